/* A set that counts: the values of its columns, and the framework's hooks. */
#include <math.h>

#include "components/pmumap/compat/repairs.h"
#include "components/pmumap/perf_event/component.h"
#include "components/pmumap/perf_event/event_set.h"
#include "components/pmumap/perf_event/presets.h"
#include "components/pmumap/perf_event/report.h"
#include "lib/count/threads.h"

#define ON_STACK(count) ((long long *)__builtin_alloca((size_t)(count) * sizeof(long long)))

/* From the counts of slots to the values of columns */

void columns_free(struct columns *columns)
{
    free(columns->counts);
    free(columns->terms);
    free(columns->formulas);
    *columns = (struct columns){0};
}

const struct definition *definition_of_column(int code)
{
    const hwi_presets_t *entry = IS_NATIVE(code) ? NULL : definition_entry(code);
    const int place =
        entry ? definitions_find(host.target.definitions, entry->symbol) : NOT_DEFINED;
    return place == NOT_DEFINED ? NULL : host.target.definitions->entries[place];
}

static size_t term_count_of(const EventInfo_t *event)
{
    size_t count = 0;
    while (count < PAPI_EVENTS_IN_DERIVED_EVENT && event->pos[count] >= 0)
        count++;
    return count;
}

static struct column_term *column_add(struct columns *columns, const EventInfo_t *event,
                                      size_t column, bool multiplexed, struct column_term *term)
{
    const int code = (int)event->event_code;
    const struct definition *definition = definition_of_column(code);
    columns->has_conditions |= definition && definition_has_conditions(definition);
    const size_t count = term_count_of(event);
    const bool never_negative = multiplexed && IS_PRESET(code) && count > 1;
    if (definition && (!definition->is_sum || never_negative))
        columns->formulas[columns->formula_count++] =
            (struct column_formula){definition, event, column, never_negative};
    for (size_t i = 0; i < count; i++, term++) {
        *term = (struct column_term){definition ? (uint64_t)definition->weights[i] : 1,
                                     (uint32_t)event->pos[i], i == count - 1};
        columns->plain &= term->weight == 1 && term->slot == column;
        if (term->slot >= columns->slot_count)
            columns->slot_count = term->slot + 1;
    }
    return term;
}

static bool columns_build(struct columns *columns, const EventSetInfo_t *info, bool multiplexed,
                          struct refusal *why)
{
    const size_t count = (size_t)info->NumberOfEvents;
    size_t term_count = 0;
    for (size_t i = 0; i < count; i++)
        term_count += term_count_of(&info->EventInfoArray[i]);
    columns_free(columns);
    columns->terms = calloc(term_count + 1, sizeof *columns->terms);
    columns->formulas = calloc(count + 1, sizeof *columns->formulas);
    if (!columns->terms || !columns->formulas)
        return refuse_no_memory(why);
    columns->plain = true;
    struct column_term *term = columns->terms;
    for (size_t i = 0; i < count; i++)
        term = column_add(columns, &info->EventInfoArray[i], i, multiplexed, term);
    columns->terms_end = term;
    columns->plain &= columns->formula_count == 0;
    columns->summed = columns->formula_count == 0 && columns->slot_count <= FEW_SLOTS;
    columns->counts = calloc(2 * columns->slot_count + count, sizeof *columns->counts);
    if (!columns->counts)
        return refuse_no_memory(why);
    columns->last_counts = columns->counts + columns->slot_count;
    columns->last_values = columns->last_counts + columns->slot_count;
    return true;
}

static bool formula_value(const struct column_formula *formula, const long long *counts,
                          long long *value, struct refusal *why)
{
    double terms[DEFINITION_MAX_TERMS];
    for (size_t i = 0; i < formula->definition->term_count; i++)
        terms[i] = (double)counts[formula->event->pos[i]];
    const double exact = definition_value(formula->definition, terms);
    const bool fits = exact > -0x1p63 && exact < 0x1p63; /* NAN does not */
    *value = fits ? (long long)exact : -1;
    return fits || refuse(why, REFUSAL_INVALID, "%s has no value: %s", formula->definition->name,
                          isnan(exact) ? "it needs the clock rate, which this host does not give"
                                       : "it takes more than 63 bits; scale its formula down");
}

bool columns_evaluate(const struct columns *columns, const long long *counts, long long *values,
                      struct refusal *why)
{
    columns_sum(columns, counts, values);
    bool defined = true;
    for (const struct column_formula *formula = columns->formulas;
         formula < columns->formulas + columns->formula_count; formula++) {
        long long *value = &values[formula->column];
        if (!formula->definition->is_sum && !formula_value(formula, counts, value, why))
            defined = false;
        else if (formula->never_negative && *value < 0)
            *value = 0;
    }
    return defined;
}

/* The calls on a set */

static bool columns_prepare(struct event_set *set, struct refusal *why)
{
    if (set->unopened) {
        struct set_member *members = event_set_copy_members(set, 0, why);
        if (!members || !event_set_replace(set, members, set->member_count, &set->options, why))
            return false;
    }
    if (!columns_build(&set->columns, set->info, set->options.multiplex, why))
        return false;
    set->prepared = true;
    static const struct registers never_open = {.reader = NO_READER};
    const struct registers *registers = counter_set_registers(set->counters);
    set->registers = set->columns.plain && registers ? registers : &never_open;
    set->term_registers = !set->columns.plain && set->columns.summed ? registers : NULL;
    return true;
}

static bool conditions_hold(const struct event_set *set, pid_t task, struct refusal *why)
{
    const struct count_options scope = count_options_of(&set->options);
    for (int i = 0; i < set->info->NumberOfEvents; i++) {
        const struct definition *definition =
            definition_of_column((int)set->info->EventInfoArray[i].event_code);
        if (definition && !definition_holds(&host.target, definition, task, scope.cpu, why))
            return false;
    }
    return true;
}

bool counting_prepare_anew(struct event_set *set, struct refusal *why)
{
    if (!set->prepared && !columns_prepare(set, why))
        return false;
    const pid_t task = set->options.task;
    if (!set->columns.has_conditions || !set->options.all_threads)
        return !set->columns.has_conditions || conditions_hold(set, task, why);
    struct thread_list threads;
    bool hold = threads_list(task, &threads, why);
    for (size_t i = 0; hold && i < threads.count; i++)
        hold = conditions_hold(set, threads.ids[i], why) || !thread_is_alive(task, threads.ids[i]);
    free(threads.ids);
    return hold;
}

int counting_start(hwd_context_t *context, hwd_control_state_t *state)
{
    (void)context;
    struct event_set *set = state;
    struct refusal why;
    return counting_prepare(set, &why) && counter_set_start(set->counters, &why) ? PAPI_OK
                                                                                 : report(&why);
}

bool counting_read_columns(struct event_set *set, long long *values, struct refusal *why)
{
    long long *counts = ON_STACK(set->columns.slot_count);
    return counter_set_read(set->counters, counts, why) &&
           columns_evaluate(&set->columns, counts, values, why);
}

/* PAPI_read is ours, so only the framework's timer calls this. */
int counting_read(hwd_context_t *context, hwd_control_state_t *state, long long **counts, int flags)
{
    (void)context, (void)flags;
    struct event_set *set = state;
    struct refusal why;
    *counts = set->columns.counts;
    return counter_set_read(set->counters, *counts, &why) ? PAPI_OK : report(&why);
}

/* PAPI_stop is ours, so the framework calls this only if it cannot start its timer. */
int counting_stop(hwd_context_t *context, hwd_control_state_t *state)
{
    (void)context;
    struct event_set *set = state;
    struct refusal why;
    return counter_set_stop(set->counters, set->columns.last_counts, &why) ? PAPI_OK : report(&why);
}

void counting_stop_timer(EventSetInfo_t *info)
{
    _papi_hwi_stop_timer(_papi_os_info.itimer_num, _papi_os_info.itimer_sig);
    _papi_hwi_stop_signal(_papi_os_info.itimer_sig);
    repair_deadlines(info, info->sw_stop);
}

static bool counters_write(struct event_set *set, const long long *counts, struct refusal *why)
{
    if (!overflows_by_timer(set->info))
        return counter_set_write(set->counters, counts, why);
    long long *values = ON_STACK(set->info->NumberOfEvents);
    const bool has_values = counting_read_values(set, values, why);
    if (!counter_set_write(set->counters, counts, why))
        return false;
    repair_deadlines(set->info, has_values ? values : NULL);
    return true;
}

int counting_reset(hwd_context_t *context, hwd_control_state_t *state)
{
    (void)context;
    struct refusal why;
    return counters_write(state, NULL, &why) ? PAPI_OK : report(&why);
}

/* A value can be written only to an event that is one counter's count. */
static bool values_are_writable(const EventSetInfo_t *info, const long long *values,
                                struct refusal *why)
{
    for (int i = 0; i < info->NumberOfEvents; i++) {
        const EventInfo_t *event = &info->EventInfoArray[i];
        const bool is_sum = event->derived != NOT_DERIVED && event->derived != DERIVED_CMPD;
        if (is_sum)
            return refuse(why, REFUSAL_UNSUPPORTED,
                          "event %d of the set is derived, so no one counter holds its value", i) ||
                   advise(why, "use PAPI_reset");
        for (int earlier = 0; earlier < i; earlier++)
            if (info->EventInfoArray[earlier].pos[0] == event->pos[0] &&
                values[earlier] != values[i])
                return refuse(why, REFUSAL_CONFLICT,
                              "events %d and %d of the set are one counter, and get one value",
                              earlier, i);
    }
    return true;
}

int counting_write(hwd_context_t *context, hwd_control_state_t *state, long long *values)
{
    (void)context;
    struct event_set *set = state;
    struct refusal why;
    if (!values_are_writable(set->info, values, &why))
        return report(&why);
    const size_t slot_count = set->columns.slot_count;
    long long *counts = memset(ON_STACK(slot_count), 0, slot_count * sizeof *counts);
    for (int i = 0; i < set->info->NumberOfEvents; i++)
        counts[set->info->EventInfoArray[i].pos[0]] = values[i];
    return counters_write(set, counts, &why) ? PAPI_OK : report(&why);
}
