#include "utils/measurement.h"

#include <sched.h>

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

bool measurement_open(struct measurement *measurement, const struct target *target,
                      const struct item *const *items, size_t count,
                      const struct count_options *options, struct refusal *why)
{
    *measurement = (struct measurement){.items = items, .item_count = count};
    for (size_t i = 0; i < count; i++) {
        const struct plan_item own = item_events(items[i]);
        if (!plan_gather(&own, measurement->events, &measurement->event_count))
            return refuse(why, REFUSAL_TOO_MANY, "an event set holds at most %d events",
                          SET_MAX_EVENTS);
    }
    struct set_member members[SET_MAX_EVENTS];
    for (size_t slot = 0; slot < measurement->event_count; slot++)
        members[slot] = (struct set_member){.event = measurement->events[slot], .slot = slot};
    struct engine *engine = engine_get(target, why);
    measurement->set = engine ? counter_set_create(engine, why) : NULL;
    return measurement->set &&
           counter_set_update(measurement->set, members, measurement->event_count, options, why);
}

bool measurement_stop(struct measurement *measurement, struct item_counts *counts,
                      struct refusal *why)
{
    long long slots[SET_MAX_EVENTS];
    if (counter_set_stop(measurement->set, slots, why) != READ_COUNTED)
        return false;
    for (size_t i = 0; counts && i < measurement->item_count; i++)
        for (size_t term = 0; term < measurement->items[i]->event_count; term++)
            for (size_t slot = 0; slot < measurement->event_count; slot++)
                if (measurement->events[slot] == measurement->items[i]->events[term])
                    counts[i].terms[term] = slots[slot];
    return true;
}

void measurement_close(struct measurement *measurement)
{
    if (measurement->set)
        counter_set_destroy(measurement->set);
    measurement->set = NULL;
}

bool measurement_try(const struct target *target, const struct item *const *items, size_t count,
                     bool cpu_wide, void (*work)(void), struct item_counts *counts,
                     struct refusal *why)
{
    struct count_options options = COUNT_OWN_THREAD;
    options.whole_cpu = cpu_wide;
    options.cpu = cpu_wide ? sched_getcpu() : ANY_CPU;
    struct measurement measurement;
    const bool started = measurement_open(&measurement, target, items, count, &options, why) &&
                         counter_set_start(measurement.set, why);
    if (started && work)
        work();
    const bool counted = started && measurement_stop(&measurement, counts, why);
    measurement_close(&measurement);
    return counted;
}
