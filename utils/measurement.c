#include "utils/measurement.h"

#include <sched.h>
#include <string.h>

void item_counts_add(const struct item *item, struct item_counts *sums,
                     const struct item_counts *counts, int sign)
{
    if (item->is_real) { /* PAPI hands over a double's bits */
        double sum = 0, count = 0;
        memcpy(&sum, sums->terms, sizeof sum);
        memcpy(&count, counts->terms, sizeof count);
        sum += sign * count;
        memcpy(sums->terms, &sum, sizeof sum);
        return;
    }
    for (size_t i = 0; i < DEFINITION_MAX_TERMS; i++) {
        __builtin_add_overflow(sums->terms[i], sign * counts->terms[i], &sums->terms[i]);
        sums->times[i].enabled += (uint64_t)sign * counts->times[i].enabled;
        sums->times[i].running += (uint64_t)sign * counts->times[i].running;
    }
}

double item_share(const struct item *item, const struct item_counts *counts)
{
    double share = 1;
    for (const struct multiplex_times *times = counts->times;
         times < counts->times + item->event_count; times++)
        if ((double)times->running < share * (double)times->enabled)
            share = (double)times->running / (double)times->enabled;
    return share;
}

bool item_is_machine_wide(const struct item *item)
{
    return item->papi_code || (item->event_count > 0 && item->events[0]->unit == UNIT_UNCORE);
}

bool item_sum(const struct item *item, const struct item_counts *counts, long long *sum)
{
    const struct definition *definition = item->definition;
    *sum = definition ? 0 : counts->terms[0];
    for (size_t i = 0; definition && i < definition->term_count; i++) {
        long long product = 0;
        if (!definition->is_sum ||
            __builtin_mul_overflow(definition->weights[i], counts->terms[i], &product) ||
            __builtin_add_overflow(*sum, product, sum))
            return false;
    }
    return true;
}

static struct engine *engine_get(const struct target *target, struct refusal *why)
{
    static struct engine engine;
    if (engine.target != target && !engine_open(&engine, target, why)) {
        engine.target = NULL;
        return NULL;
    }
    engine.hold = HOLD_NEVER; /* no set is started twice */
    return &engine;
}

bool measurement_gather(struct measurement *measurement, const struct item *const *items,
                        size_t count, struct refusal *why)
{
    *measurement = (struct measurement){.items = items, .item_count = count};
    for (size_t i = 0; i < count; i++) {
        const struct plan_item item = item_events(items[i]);
        if (!plan_gather(&item, measurement->events, &measurement->event_count))
            return refuse(why, REFUSAL_TOO_MANY, "an event set holds at most %d events",
                          SET_MAX_EVENTS);
    }
    return true;
}

static size_t slot_of(const struct measurement *measurement, const struct event *event)
{
    size_t slot = 0;
    while (measurement->events[slot] != event)
        slot++;
    return slot;
}

bool measurement_open(struct measurement *measurement, const struct target *target,
                      const struct count_options *options, struct refusal *why)
{
    if (measurement->event_count == 0)
        return true;
    struct set_member members[SET_MAX_EVENTS];
    for (size_t slot = 0; slot < measurement->event_count; slot++)
        members[slot] = (struct set_member){.event = measurement->events[slot], .slot = slot};
    struct engine *engine = engine_get(target, why);
    measurement->set = engine ? counter_set_create(engine, why) : NULL;
    if (!measurement->set ||
        !counter_set_update(measurement->set, members, measurement->event_count, options, why))
        return false;
    for (size_t i = 0; options->multiplex && i < measurement->item_count; i++) {
        const struct item *item = measurement->items[i];
        for (size_t term = 1; term < item->event_count; term++)
            counter_set_group(measurement->set, members, measurement->event_count, options,
                              slot_of(measurement, item->events[0]),
                              slot_of(measurement, item->events[term]));
    }
    return true;
}

bool measurement_start(struct measurement *measurement, struct refusal *why)
{
    return !measurement->set || counter_set_start(measurement->set, why);
}

void measurement_spread(const struct measurement *measurement, const long long *slots,
                        const struct multiplex_times *times, struct item_counts *counts)
{
    for (size_t i = 0; i < measurement->item_count; i++) {
        for (size_t term = 0; term < measurement->items[i]->event_count; term++) {
            const size_t slot = slot_of(measurement, measurement->items[i]->events[term]);
            counts[i].terms[term] = slots[slot];
            counts[i].times[term] = times ? times[slot] : (struct multiplex_times){0};
        }
    }
}

bool measurement_read(struct measurement *measurement, bool stop, struct item_counts *counts,
                      struct refusal *why)
{
    long long slots[SET_MAX_EVENTS];
    struct multiplex_times times[SET_MAX_EVENTS] = {0};
    if (!measurement->set)
        return true;
    if (!(stop ? counter_set_stop : counter_set_read)(measurement->set, slots, why))
        return false;
    counter_set_times(measurement->set, times);
    if (counts)
        measurement_spread(measurement, slots, times, counts);
    return true;
}

void measurement_close(struct measurement *measurement)
{
    if (measurement->set)
        counter_set_destroy(measurement->set);
    measurement->set = NULL;
}

static bool trial_run(const struct target *target, const struct item *const *items, size_t count,
                      const struct count_options *options, void (*work)(void),
                      struct item_counts *counts, struct refusal *why)
{
    struct measurement measurement;
    const bool started = measurement_gather(&measurement, items, count, why) &&
                         measurement_open(&measurement, target, options, why) &&
                         measurement_start(&measurement, why);
    if (started && work)
        work();
    const bool counted = started && measurement_read(&measurement, true, counts, why);
    measurement_close(&measurement);
    return counted;
}

bool measurement_try(const struct target *target, const struct item *const *items, size_t count,
                     bool cpu_wide, void (*work)(void), struct item_counts *counts,
                     struct refusal *why)
{
    struct count_options options = COUNT_OWN_THREAD;
    options.whole_cpu = cpu_wide;
    options.cpu = cpu_wide ? sched_getcpu() : ANY_CPU;
    return trial_run(target, items, count, &options, work, counts, why);
}

bool measurement_try_inherited(const struct target *target, const struct item *const *items,
                               size_t count, struct refusal *why)
{
    struct count_options options = COUNT_OWN_THREAD;
    options.inherit = true;
    return trial_run(target, items, count, &options, NULL, NULL, why);
}
