/*
 * PAPI's high-level API. Each thread that marks regions runs an event set for each component, and
 * reads them at every begin and end. lib/regions keeps the calls.
 */
#include "components/pmumap/entry/high_level.h"

#include <errno.h>

#include "components/pmumap/compat/repairs.h"
#include "components/pmumap/perf_event/component.h"
#include "components/pmumap/perf_event/event_set.h"
#include "components/pmumap/perf_event/presets.h"
#include "lib/count/clock.h"
#include "lib/regions/team.h"

int PAPI_hl_stop(void); /* NOLINT(readability-redundant-declaration): papi.h gives no prototype */

/* Sets are made, started, stopped and destroyed under the process's client_lock. */
struct marking_thread {
    struct region_thread calls;
    bool has_sets, is_counting;
    bool was_shut_down; /* by another thread, since it last began to count */
    int failure;        /* of making its sets, which is not tried again */
    int *handles;
    long long now[]; /* the values at its last end, read or stop */
};

static _Thread_local struct marking_thread *own;
static pthread_key_t thread_end_key;

static struct region_events events;
static enum {
    EVENTS_UNKNOWN,
    EVENTS_CHOSEN,
    EVENTS_FAILED,
} choice;
static struct refusal choice_failure;
static bool is_forked; /* from a process that had regions open */

/* Sets */

HOT int sets_read(const struct marking_thread *thread, long long *values)
{
    int outcome = PAPI_OK;
    for (size_t i = 0; i < events.set_count && likely(outcome == PAPI_OK); i++)
        if (likely(events.sets[i].count > 0))
            outcome = PAPI_read(thread->handles[i], values + VALUE_COUNTS + events.sets[i].first);
    return outcome;
}

/* The loss lies within every open call. */
__attribute__((cold)) static int calls_lose(const struct marking_thread *thread, int outcome,
                                            const char *reason)
{
    for (struct call *call = thread->calls.open; call; call = call->outer) {
        if (call->state == CALL_OPEN)
            regions_complain(thread->calls.process, "a call of the region '%s' is left out: %s",
                             call->region->name, reason);
        WRITE_ONCE(call->state, CALL_LOST);
    }
    return entry_fail(outcome);
}

__attribute__((cold)) static int read_fail(const struct marking_thread *thread, int outcome)
{
    return calls_lose(thread, outcome,
                      outcome == PAPI_ECLOST ? report_last()
                                             : outcome_reason(outcome, report_count()));
}

/* Open calls keep what they have counted so far, and go on if counting does. */
static void counting_end(struct marking_thread *thread, const char *cause)
{
    const int outcome =
        thread->is_counting && thread->calls.open ? sets_read(thread, thread->now) : PAPI_OK;
    if (outcome != PAPI_OK)
        read_fail(thread, outcome);
    if (thread->is_counting && thread->calls.open)
        regions_complain(
            thread->calls.process,
            "counting was stopped inside the region '%s' by %s, so it lacks what came after",
            thread->calls.open->region->name, cause);
    thread->is_counting = false;
}

static void sets_stop(struct marking_thread *thread)
{
    for (size_t i = 0; thread->has_sets && i < events.set_count; i++) {
        const EventSetInfo_t *info = event_set_find(thread->handles[i]);
        if (info && info->state & PAPI_RUNNING)
            PAPI_stop(thread->handles[i], NULL);
    }
    _papi_hl_events_running = 0;
}

static void sets_destroy(struct marking_thread *thread)
{
    sets_stop(thread);
    for (size_t i = 0; thread->has_sets && i < events.set_count; i++) {
        if (thread->handles[i] == PAPI_NULL)
            continue;
        PAPI_cleanup_eventset(thread->handles[i]);
        PAPI_destroy_eventset(&thread->handles[i]);
    }
    thread->has_sets = false;
}

static int sets_create(struct marking_thread *thread)
{
    int outcome = PAPI_OK;
    for (size_t i = 0; i < events.set_count; i++) {
        thread->handles[i] = PAPI_NULL;
        if (outcome == PAPI_OK && events.sets[i].count > 0)
            outcome = region_set_create(&events.sets[i], &thread->handles[i]);
    }
    thread->has_sets = true;
    /* stat's counts do not depend on the defaults that the program has chosen. */
    const int first = events.stat_folder ? thread->handles[0] : PAPI_NULL;
    if (outcome == PAPI_OK && events.stat_folder)
        outcome = PAPI_set_opt(
            PAPI_DOMAIN, &(PAPI_option_t){.domain = {.eventset = first, .domain = PAPI_DOM_USER}});
    if (outcome == PAPI_OK && events.stat_folder)
        outcome = PAPI_set_opt(
            PAPI_GRANUL,
            &(PAPI_option_t){.granularity = {.eventset = first, .granularity = PAPI_GRN_THR}});
    for (size_t i = 0; outcome == PAPI_OK && i < events.column_count; i++) {
        struct region_column *column = &events.columns[i];
        int code = PAPI_NULL;
        if ((outcome = PAPI_event_name_to_code(column->name, &code)) == PAPI_OK)
            outcome = PAPI_add_event(thread->handles[column->set], code);
        const struct definition *formula =
            column->formula && outcome == PAPI_OK ? definition_of_column(code) : column->formula;
        if (column->formula != formula) /* PAPI has been initialised again */
            column->formula = formula;
    }
    return outcome;
}

static long long count_less(const struct region_column *column, long long count, long long earlier)
{
    double reals[2];
    memcpy(reals, (long long[]){count, earlier}, sizeof reals);
    reals[0] -= reals[1];
    if (column->is_real)
        memcpy(&count, reals, sizeof count);
    return column->is_real ? count
                           : (long long)((unsigned long long)count - (unsigned long long)earlier);
}

static size_t place_of(const struct region_column *column)
{
    return VALUE_COUNTS + events.sets[column->set].first + column->position;
}

/* The counts begin at 0 again, so the open calls' first values move as far. */
static int sets_start(struct marking_thread *thread)
{
    int outcome = PAPI_OK;
    for (size_t i = 0; outcome == PAPI_OK && i < events.set_count; i++)
        if (events.sets[i].count > 0)
            outcome = PAPI_start(thread->handles[i]);
    if (outcome != PAPI_OK)
        return outcome;
    for (struct call *call = thread->calls.open; call; call = call->outer)
        for (const struct region_column *column = events.columns;
             column < events.columns + events.column_count; column++)
            call->values[place_of(column)] =
                count_less(column, call->values[place_of(column)], thread->now[place_of(column)]);
    sets_read(thread, thread->now); /* so that the first region does not warm the reads up */
    thread->is_counting = true;
    _papi_hl_events_running = 1;
    return PAPI_OK;
}

/* PAPI_thread_init fails only if the program has called it, or has threads that count already. */
static int papi_provide(void)
{
    const int version = PAPI_is_initialized() ? (int)PAPI_VER_CURRENT
                                              : FRAMEWORK(PAPI_library_init)(PAPI_VER_CURRENT);
    PAPI_thread_init(_papi_gettid);
    return version == PAPI_VER_CURRENT ? PAPI_OK : version;
}

static int counting_begin(struct marking_thread *thread)
{
    struct team *team = thread->calls.process->team;
    if (thread->failure)
        return calls_lose(thread, thread->failure, "its thread has no counters");
    if (_papi_rate_events_running)
        PAPI_rate_stop();
    if (team)
        team_give_way(team);
    const unsigned reports = report_count();
    int outcome = papi_provide();
    if (outcome == PAPI_OK && thread->was_shut_down)
        repair_thread_record();
    thread->was_shut_down &= outcome != PAPI_OK;
    if (outcome == PAPI_OK && !thread->has_sets)
        outcome = thread->failure = sets_create(thread);
    if (outcome == PAPI_OK)
        outcome = sets_start(thread);
    if (outcome != PAPI_OK) {
        regions_complain(thread->calls.process, "the regions of a thread cannot be counted: %s",
                         outcome_reason(outcome, reports));
        sets_destroy(thread);
    }
    const struct event_set *set =
        team && outcome == PAPI_OK ? event_set_find(thread->handles[0])->ctl_state : NULL;
    if (team)
        team_follow(team, set ? set->counters : NULL);
    if (set && thread->calls.team && !events.marked_threads_only)
        team_start(team, &host.engine, set->members, set->member_count);
    return outcome;
}

/* Threads and processes */

/* The calling thread's, or NULL. A forked child leaves its parent's regions to the parent. */
static struct marking_thread *thread_find(void)
{
    if (own && own->calls.process != process_state->regions) {
        is_forked = own->calls.open != NULL;
        sets_destroy(own);
        own = NULL;
    }
    return own;
}

/* Under stat, a thread that goes on without its sets is counted like one that marks no region. */
static void thread_release(void (*release)(struct marking_thread *), const char *cause,
                           bool goes_on)
{
    struct regions *regions = own->calls.process;
    guard_lock(&regions->client_lock);
    counting_end(own, cause);
    if (own->calls.team) /* the other threads' own event sets may need the counters */
        team_stop(regions->team, false);
    if (regions->team)
        team_give_way(regions->team);
    release(own);
    if (regions->team && goes_on)
        team_follow(regions->team, NULL);
    guard_unlock(&regions->client_lock);
}

static void thread_end(void *unused)
{
    (void)unused;
    if (thread_find() && own->has_sets)
        thread_release(sets_destroy, "the end of its thread", false);
}

static void events_choose(struct regions *regions)
{
    const char *folder = secure_getenv(REGIONS_VARIABLE);
    const bool is_for_stat = folder && *folder;
    events = (struct region_events){.stat_folder = is_for_stat ? strdup(folder) : NULL};
    const int outcome = papi_provide();
    refuse_no_memory(&choice_failure);
    if (outcome != PAPI_OK)
        refuse(&choice_failure, REFUSAL_SYSTEM, "PAPI_library_init: %s",
               outcome_reason(outcome, report_count()));
    const bool chosen =
        outcome == PAPI_OK && pthread_key_create(&thread_end_key, thread_end) == 0 &&
        (is_for_stat ? events.stat_folder && region_events_from_stat(&events, &choice_failure)
                     : region_events_from_environment(&events, regions));
    choice = chosen ? EVENTS_CHOSEN : EVENTS_FAILED;
}

static bool regions_prepare(struct regions *regions)
{
    if (choice == EVENTS_UNKNOWN)
        events_choose(regions);
    if (!regions->threads)
        regions->column_count = events.column_count;
    if (events.stat_folder && !regions->records)
        regions->records = records_create(events.stat_folder, events.column_count);
    if (regions->records && !regions->team)
        regions->team = team_create(regions->records, events.column_count);
    if (choice == EVENTS_FAILED)
        regions_complain(regions, "no region can be counted: %s", choice_failure.reason);
    return choice == EVENTS_CHOSEN && (!events.stat_folder || regions->team);
}

static struct marking_thread *thread_create(struct regions *regions)
{
    const size_t size = sizeof *own + (VALUE_COUNTS + events.column_count) * sizeof(long long);
    struct marking_thread *thread = calloc(1, size + events.set_count * sizeof(int));
    if (thread && regions_add_thread(regions, &thread->calls)) {
        thread->handles = (void *)((char *)thread + size);
        return thread;
    }
    regions_complain(regions, "the regions of a thread cannot be counted: out of memory");
    free(thread);
    return NULL;
}

/* If counting cannot start, the call is still begun, so that its end finds it. */
__attribute__((cold)) static int begin_prepare(const char *name)
{
    struct regions *regions = regions_get();
    if (!name || !regions)
        return entry_fail(name ? PAPI_ENOMEM : PAPI_EINVAL);
    const int callers_errno = errno;
    guard_lock(&regions->client_lock);
    if (!thread_find() && regions_prepare(regions))
        own = thread_create(regions);
    if (own)
        pthread_setspecific(thread_end_key, own);
    const int outcome = own ? counting_begin(own) : PAPI_EMISC;
    guard_unlock(&regions->client_lock);
    struct call *call = own && outcome != PAPI_OK ? call_begin(&own->calls, name) : NULL;
    if (call)
        WRITE_ONCE(call->state, CALL_LOST);
    errno = callers_errno;
    return outcome == PAPI_OK ? outcome : entry_fail(outcome);
}

/* The framework would free the thread's sets, and give their handles to others. */
PUBLIC int PAPI_unregister_thread(void)
{
    if (thread_find() && own->has_sets)
        thread_release(sets_destroy, __func__, true);
    else if (own && own->was_shut_down)
        repair_thread_record();
    return FRAMEWORK(PAPI_unregister_thread)();
}

/* The other threads have stopped calling PAPI, but may still end. */
void high_level_release(const char *cause)
{
    struct regions *regions = process_state ? process_state->regions : NULL;
    if (!process_state || (!thread_find() && !regions))
        return;
    guard_lock(&regions->client_lock);
    if (regions->team)
        team_stop(regions->team, true);
    for (struct region_thread *each = regions->threads; each; each = each->next) {
        struct marking_thread *thread = (void *)each;
        counting_end(thread, cause);
        if (!events.all_grow && each->open)
            calls_lose(thread, PAPI_ENOINIT, "PAPI has forgotten the definitions of its events");
        if (thread == own)
            sets_destroy(thread);
        thread->has_sets = false;
        thread->was_shut_down = thread != own;
    }
    guard_unlock(&regions->client_lock);
}

PUBLIC void PAPI_shutdown(void)
{
    if (thread_find() && own->was_shut_down)
        repair_thread_record();
    high_level_release(__func__);
    FRAMEWORK(PAPI_shutdown)();
}

/* As late as can be: the program's own exit handlers and destructors may mark regions. */
__attribute__((destructor(101))) static void process_end(void)
{
    struct regions *regions = process_state ? process_state->regions : NULL;
    if (regions && regions->records)
        records_finish(regions->records);
    else if (regions && regions->threads)
        papi_file_write(regions, &events.facts);
}

/* Regions */

HOT struct marking_thread *thread_if_counting(void)
{
    struct marking_thread *thread = own;
    return likely(thread && thread->is_counting && thread->calls.process == process_state->regions)
               ? thread
               : NULL;
}

/* Later reads work, so a loss before this call need not cost it its counts. */
__attribute__((cold)) static int begin_retry(struct marking_thread *thread, struct call *call,
                                             int outcome)
{
    WRITE_ONCE(call->state, CALL_LOST);
    read_fail(thread, outcome);
    WRITE_ONCE(call->state, CALL_OPEN);
    outcome = sets_read(thread, call->values);
    return outcome == PAPI_OK ? outcome : read_fail(thread, outcome);
}

PUBLIC int PAPI_hl_region_begin(const char *region)
{
    struct marking_thread *thread = thread_if_counting();
    if (unlikely(!thread || !region)) {
        const int outcome = begin_prepare(region);
        if (outcome != PAPI_OK)
            return outcome;
        thread = own;
    }
    struct call *call = call_begin(&thread->calls, region);
    if (unlikely(!call)) {
        regions_complain(thread->calls.process,
                         "a call of the region '%s' is left out: out of memory", region);
        return entry_fail(PAPI_ENOMEM);
    }
    call->values[VALUE_CYCLES] = _papi_os_vector.get_real_cycles();
    const int outcome = sets_read(thread, call->values);
    return likely(outcome == PAPI_OK) ? outcome : begin_retry(thread, call, outcome);
}

/* A formula is computed from the growth of its terms. PAPI's files have only whole numbers. */
OUT_OF_LINE void values_derive(const long long *now, const long long *first, long long *values)
{
    const struct region_column *end = events.columns + events.column_count;
    long long *growth = __builtin_alloca((VALUE_COUNTS + events.column_count) * sizeof *growth);
    for (const struct region_column *column = events.columns; column < end; column++)
        growth[place_of(column)] =
            count_less(column, now[place_of(column)], first[place_of(column)]);
    for (const struct region_column *column = events.columns; column < end; column++) {
        const size_t place = place_of(column);
        const struct definition *definition = column->is_instant ? NULL : column->formula;
        double terms[DEFINITION_MAX_TERMS], exact = 0;
        for (size_t i = 0; definition && i < definition->term_count; i++)
            terms[i] = (double)growth[place - column->position + column->terms[i]];
        values[place] = column->is_instant ? now[place] : growth[place];
        if (column->is_real)
            memcpy(&exact, &values[place], sizeof exact);
        exact = definition ? definition_value(definition, terms) : exact + (exact < 0 ? -0.5 : 0.5);
        if (definition || column->is_real)
            values[place] = exact > -0x1p63 && exact < 0x1p63 ? (long long)exact : -1;
    }
}

/* What a call has gained up to the thread's last values. */
HOT void values_grow(const long long *now, const struct call *call, long long *values)
{
    const long long *first = call->values;
    const size_t width = VALUE_COUNTS + (likely(events.all_grow) ? events.column_count : 0);
    for (size_t i = 0; i < width; i++)
        values[i] = (long long)((unsigned long long)now[i] - (unsigned long long)first[i]);
    if (unlikely(!events.all_grow) && call->state == CALL_OPEN)
        values_derive(now, first, values);
}

HOT int values_take(struct marking_thread *thread)
{
    const int outcome = likely(thread->is_counting) ? sets_read(thread, thread->now) : PAPI_OK;
    thread->now[VALUE_CYCLES] = _papi_os_vector.get_real_cycles();
    thread->now[VALUE_NANOSECONDS] = (long long)clock_now();
    return likely(outcome == PAPI_OK) ? outcome : read_fail(thread, outcome);
}

/* stat hears of it too, even if the process has begun no region. */
__attribute__((cold)) static int stray_complain(const char *function, const char *region,
                                                int outcome)
{
    struct regions *regions = regions_get();
    if (!region || !regions)
        return entry_fail(PAPI_EINVAL);
    if (is_forked) /* the parent may have begun it */
        return PAPI_OK;
    guard_lock(&regions->client_lock);
    if (secure_getenv(REGIONS_VARIABLE))
        regions_prepare(regions);
    guard_unlock(&regions->client_lock);
    regions_complain(regions, "%s was called for the region '%s' by a thread that had not begun it",
                     function, region);
    return entry_fail(own ? outcome : PAPI_EMISC);
}

PUBLIC int PAPI_hl_region_end(const char *region)
{
    struct marking_thread *thread = thread_if_counting();
    if (unlikely(!region || (!thread && !(thread = thread_find()))))
        return stray_complain(__func__, region, PAPI_EINVAL);
    const int outcome = values_take(thread);
    struct call *call = call_find(&thread->calls, region);
    if (unlikely(!call))
        return stray_complain(__func__, region, PAPI_EINVAL);
    values_grow(thread->now, call, call->values);
    call_end(&thread->calls, call, (uint64_t)thread->now[VALUE_NANOSECONDS]);
    return outcome;
}

/* stat has no place for the counts of part of a region. */
PUBLIC int PAPI_hl_read(const char *region)
{
    struct marking_thread *thread = thread_find();
    if (thread && thread->calls.process->records)
        return PAPI_OK;
    if (!thread || !region)
        return secure_getenv(REGIONS_VARIABLE) ? PAPI_OK
                                               : stray_complain(__func__, region, PAPI_OK);
    const int outcome = values_take(thread);
    struct call *call = call_find(&thread->calls, region);
    if (!call)
        return stray_complain(__func__, region, PAPI_OK);
    long long *values = call_add_reading(&thread->calls, call);
    if (!values)
        return calls_lose(thread, PAPI_ENOMEM, "out of memory");
    values_grow(thread->now, call, values);
    return outcome;
}

/* The rate functions call this too, if the framework's flag says that the thread counts. */
PUBLIC int PAPI_hl_stop(void)
{
    const bool was_counting = _papi_hl_events_running;
    if (thread_find() && own->is_counting)
        thread_release(sets_stop, "PAPI_hl_stop or a rate function", true);
    _papi_hl_events_running = 0;
    return was_counting ? PAPI_OK : PAPI_ENOEVNT;
}
