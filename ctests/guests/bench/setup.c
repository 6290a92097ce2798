/* Prints what the calls before and after the counting take, on whichever PAPI the loader finds.
 *   setup NATIVE PRESET...
 * The native event is one that only libpfm4 knows, if the processor has a thin map. */
#include <err.h>
#include <papi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "ctests/guests/bench/clock.h"
#include "ctests/guests/bench/sets.h"

enum {
    REPEATS = 8,
    MULTIPLEXED_EVENTS = 12,
    OVERFLOWS = 16,
    PERIOD = 5000000, /* more than a tick, at which QEMU notices an overflow */
};

static const char *native;
static char **presets;
static long long values[MULTIPLEXED_EVENTS];
static volatile int overflows;

static long long cost_of(void (*work)(void))
{
    const long long before = instructions_so_far();
    work();
    return instructions_so_far() - before;
}

static void once_measure(const char *name, void (*work)(void))
{
    printf("%s\t2\t%lld\n", name, cost_of(work));
}

/* The cheapest has no timer tick in it. */
static void again_measure(const char *name, void (*work)(void))
{
    long long least = cost_of(work);
    for (int i = 1; i < REPEATS; i++) {
        const long long cost = cost_of(work);
        least = cost < least ? cost : least;
    }
    printf("%s\t2\t%lld\n", name, least);
}

static void set_count_and_destroy(int set)
{
    MUST(PAPI_start(set));
    MUST(PAPI_stop(set, values));
    set_destroy(set);
}

static void native_life(void)
{
    const int set = set_new();
    MUST(PAPI_add_named_event(set, native));
    set_count_and_destroy(set);
}

static void init_and_native_life(void)
{
    if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT)
        errx(EXIT_FAILURE, "PAPI_library_init failed");
    MUST(PAPI_thread_init(pthread_self));
    native_life();
}

static void presets_life(void)
{
    const int set = set_new();
    for (char **preset = presets; *preset; preset++)
        MUST(PAPI_add_named_event(set, *preset));
    set_count_and_destroy(set);
}

/* A stop this early is refused, as not every event has had a turn. */
static void multiplexed_life(void)
{
    const int set = set_new();
    MUST(PAPI_set_multiplex(set));
    for (int i = 0; i < MULTIPLEXED_EVENTS; i++) {
        char name[PAPI_MAX_STR_LEN];
        snprintf(name, sizeof name, "perf::INSTRUCTIONS:period=%d", 1000000000 + i);
        MUST(PAPI_add_named_event(set, name));
    }
    MUST(PAPI_start(set));
    PAPI_stop(set, values);
    set_destroy(set);
}

static void native_query(void)
{
    MUST(PAPI_query_named_event(native));
}

static void event_describe(const char *name)
{
    static PAPI_event_info_t info;
    int code = PAPI_NULL;
    MUST(PAPI_event_name_to_code(name, &code));
    MUST(PAPI_get_event_info(code, &info));
}

static void native_describe(void)
{
    event_describe(native);
}

static void preset_describe(void)
{
    event_describe(presets[0]);
}

static void presets_query(void)
{
    int code = PAPI_PRESET_MASK;
    for (int more = PAPI_enum_event(&code, PAPI_ENUM_FIRST); more == PAPI_OK;
         more = PAPI_enum_event(&code, PAPI_ENUM_EVENTS))
        PAPI_query_event(code);
}

static void natives_list(void)
{
    static PAPI_event_info_t info;
    int code = PAPI_NATIVE_MASK;
    for (int more = PAPI_enum_cmp_event(&code, PAPI_ENUM_FIRST, 0); more == PAPI_OK;
         more = PAPI_enum_cmp_event(&code, PAPI_ENUM_EVENTS, 0)) {
        int part = code;
        do
            PAPI_get_event_info(part, &info);
        while (PAPI_enum_cmp_event(&part, PAPI_NTV_ENUM_UMASKS, 0) == PAPI_OK);
    }
}

static void overflow_note(int own, void *address, long long vector, void *context)
{
    (void)own, (void)address, (void)vector, (void)context;
    overflows++;
}

static void sampled_life(void)
{
    const int set = set_new();
    MUST(PAPI_add_event(set, PAPI_TOT_INS));
    MUST(PAPI_overflow(set, PAPI_TOT_INS, PERIOD, 0, overflow_note));
    MUST(PAPI_start(set));
    MUST(PAPI_stop(set, values));
    MUST(PAPI_overflow(set, PAPI_TOT_INS, 0, 0, overflow_note));
    set_destroy(set);
}

/* The longest gap between two looks at the clock is the one that the signal fell into. */
static void overflow_measure(void)
{
    const int set = set_new();
    for (char **preset = presets; *preset; preset++)
        MUST(PAPI_add_named_event(set, *preset));
    MUST(PAPI_overflow(set, PAPI_TOT_INS, PERIOD, 0, overflow_note));
    MUST(PAPI_start(set));
    long long least = PERIOD;
    for (long long earlier = instructions_so_far(), last = earlier; overflows < OVERFLOWS;) {
        const int before = overflows;
        while (overflows == before) {
            earlier = last;
            last = instructions_so_far();
        }
        const long long gap = instructions_so_far() - earlier;
        least = gap < least ? gap : least;
    }
    MUST(PAPI_stop(set, values));
    printf("an overflow's signal\t1\t%lld\n", least);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        errx(EXIT_FAILURE, "usage: setup NATIVE PRESET...");
    native = argv[1];
    presets = argv + 2;
    once_measure("init, and count a native event", init_and_native_life);
    again_measure("a set's life, one native event", native_life);
    again_measure("a set's life, four presets", presets_life);
    again_measure("a set's life, twelve multiplexed", multiplexed_life);
    again_measure("a set's life, with overflow", sampled_life);
    again_measure("query a native event", native_query);
    again_measure("query every preset", presets_query);
    once_measure("describe a native event, at first", native_describe);
    again_measure("describe a native event", native_describe);
    again_measure("describe a preset", preset_describe);
    once_measure("list every native event", natives_list);
    if (getenv("interrupts"))
        overflow_measure();
    once_measure("shutdown", PAPI_shutdown);
    return 0;
}
