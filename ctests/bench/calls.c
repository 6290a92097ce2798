/* Times one kind of call on whichever libpapi is loaded: calls CASE [SET [THREADS|MICROSECONDS]].
 */
#include <papi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ctests/bench/events.h"
#include "ctests/bench/measure.h"
#include "ctests/bench/system_calls.h"
#include "ctests/support/workload.h"

enum {
    PHASE_UNITS = 2000,
    MAX_THREADS = 64
};

static const char *kind = "4"; /* a number of events, or a kind of set */
static _Thread_local int set;
static _Thread_local int other_set;
static _Thread_local long long counts[16];

static bool kind_is(const char *name)
{
    return strcmp(kind, name) == 0;
}

static int set_make(void)
{
    int made = PAPI_NULL;
    MUST(PAPI_create_eventset(&made));
    MUST(PAPI_assign_eventset_component(made, 0));
    hardware_probe_passes = true;
    if (kind_is("multiplexed"))
        MUST(PAPI_multiplex_init() || PAPI_set_multiplex(made));
    if (kind_is("inherited"))
        MUST(PAPI_set_opt(PAPI_INHERIT, &(PAPI_option_t){.inherit = {made, PAPI_INHERIT_ALL}}));
    if (kind_is("attached"))
        MUST(PAPI_attach(made, (unsigned long)idle_child()));
    hardware_probe_passes = false;
    if (kind_is("derived")) {
        MUST(PAPI_add_event(made, PAPI_TLB_TL) || PAPI_add_event(made, PAPI_TLB_DM));
    } else if (kind_is("hardware")) {
        MUST(PAPI_add_event(made, PAPI_TOT_CYC) || PAPI_add_event(made, PAPI_TOT_INS));
    } else {
        const long count = strtol(kind, NULL, 10);
        for (long i = 0; i < (count ? count : 4); i++)
            MUST(PAPI_add_named_event(made, bench_events[i]));
    }
    return made;
}

static void read_step(void)
{
    MUST(PAPI_read(set, counts));
}

static void reset_step(void)
{
    MUST(PAPI_reset(set));
}

static void accum_step(void)
{
    MUST(PAPI_accum(set, counts));
}

static void read_reset_step(void)
{
    MUST(PAPI_read(set, counts) || PAPI_reset(set));
}

/* What lies between one region and the next. */
static void stop_start_step(void)
{
    MUST(PAPI_stop(set, counts) || PAPI_start(set));
}

static void start_stop_step(void)
{
    MUST(PAPI_start(set) || PAPI_stop(set, counts));
}

static void two_sets_step(void)
{
    start_stop_step();
    MUST(PAPI_start(other_set) || PAPI_stop(other_set, counts));
}

static void life_step(void)
{
    set = set_make();
    start_stop_step();
    MUST(PAPI_cleanup_eventset(set) || PAPI_destroy_eventset(&set));
}

static void look_up_step(void)
{
    static unsigned turn;
    int code = 0;
    MUST(PAPI_event_name_to_code(bench_events[turn++ % 16], &code));
}

static void region_step(void)
{
    MUST(PAPI_hl_region_begin("step") || PAPI_hl_region_end("step"));
}

static void nothing(void)
{
}

static void poll_reads(void)
{
    for (int i = 0; i < 500; i++)
        read_step();
}

static void poll_starts(void)
{
    for (int i = 0; i < 200; i++)
        start_stop_step();
}

static bool reads_each_unit;

static void ask_for_reads(void)
{
    reads_each_unit = true;
}

static void fault_phase(void)
{
    const int pages_at_once = reads_each_unit ? 1 : PHASE_UNITS;
    for (int done = 0; done < PHASE_UNITS; done += pages_at_once) {
        fault_pages(pages_at_once);
        if (reads_each_unit)
            read_step();
    }
}

static int there[2];
static int back[2];

static void *echo(void *unused)
{
    for (char byte = 0; read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1;)
        continue;
    return unused;
}

static void switch_phase(void)
{
    char byte = 0;
    for (int i = 0; i < PHASE_UNITS; i++) {
        must(write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1, "the round trip");
        if (reads_each_unit)
            read_step();
    }
}

static void switches_report(void (*prepare)(void))
{
    pthread_t partner;
    MUST(pipe(there) || pipe(back) || pthread_create(&partner, NULL, echo, NULL));
    phase_report(prepare, switch_phase, PHASE_UNITS);
}

static pthread_barrier_t all_counting;
static pthread_mutex_t set_up = PTHREAD_MUTEX_INITIALIZER;

static void *thread_reads(void *time)
{
    pthread_mutex_lock(&set_up);
    set = set_make();
    MUST(PAPI_start(set));
    pthread_mutex_unlock(&set_up);
    pthread_barrier_wait(&all_counting);
    *(double *)time = step_time(read_step);
    return NULL;
}

static void threads_report(unsigned count)
{
    pthread_t threads[MAX_THREADS];
    double times[MAX_THREADS];
    double sum = 0;
    run_anywhere();
    MUST(PAPI_thread_init(pthread_self) || pthread_barrier_init(&all_counting, NULL, count));
    for (unsigned i = 0; i < count; i++)
        MUST(pthread_create(&threads[i], NULL, thread_reads, &times[i]));
    for (unsigned i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
        sum += times[i];
    }
    figure_report(sum / count);
}

static void first_look_ups_report(void)
{
    const double start = nanoseconds_now();
    for (int i = 0; i < 16; i++)
        look_up_step();
    figure_report((nanoseconds_now() - start) / 16);
}

static void set_memory_report(void)
{
    const int sets = 100;
    const long before = resident_kilobytes();
    for (int i = 0; i < sets; i++)
        set_make();
    figure_report((double)(resident_kilobytes() - before) / sets);
}

static pthread_barrier_t meeting;

static void *member_run(void *unused)
{
    while (pthread_barrier_wait(&meeting) <= 0)
        continue;
    return unused;
}

static void parallel_step(void)
{
    MUST(PAPI_hl_region_begin("loop"));
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
    MUST(PAPI_hl_region_end("loop"));
}

/* For stat --regions. The other threads sleep, or else each region wakes them. */
static void team_report(unsigned count, bool wakes)
{
    run_anywhere();
    MUST(pthread_barrier_init(&meeting, NULL, count));
    for (pthread_t thread; --count > 0;)
        MUST(pthread_create(&thread, NULL, member_run, NULL));
    figure_report(step_time(wakes ? parallel_step : region_step));
    exit(EXIT_SUCCESS);
}

static void region_memory_report(void)
{
    region_step();
    const long before = resident_kilobytes();
    for (int i = 0; i < 1000000; i++)
        region_step();
    figure_report((double)(resident_kilobytes() - before));
}

static const struct {
    const char *name;
    enum {
        NO_SET,
        STOPPED,
        RUNNING
    } needs;
    void (*step)(void);
    void (*before_faults)(void);
    void (*before_switches)(void);
} cases[] = {
    {"read", RUNNING, .step = read_step},
    {"reset", RUNNING, .step = reset_step},
    {"read-reset", RUNNING, .step = read_reset_step},
    {"stop-start", RUNNING, .step = stop_start_step},
    {"accum", RUNNING, .step = accum_step},
    {"start-stop", STOPPED, .step = start_stop_step},
    {"two-sets", STOPPED, .step = two_sets_step},
    {"life", NO_SET, .step = life_step},
    {"look-up", NO_SET, .step = look_up_step},
    {"region", NO_SET, .step = region_step},
    {"faults", RUNNING, .before_faults = nothing},
    {"faults-and-reads", RUNNING, .before_faults = ask_for_reads},
    {"faults-after-reads", RUNNING, .before_faults = poll_reads},
    {"faults-after-starts", STOPPED, .before_faults = poll_starts},
    {"switches", RUNNING, .before_switches = nothing},
    {"switches-and-reads", RUNNING, .before_switches = ask_for_reads},
    {"switches-after-reads", RUNNING, .before_switches = poll_reads},
    {"switches-after-starts", STOPPED, .before_switches = poll_starts},
};

static void case_report(const char *name, long microseconds)
{
    size_t i = 0;
    while (strcmp(cases[i].name, name) != 0)
        must(++i < sizeof cases / sizeof *cases, "finding that case");
    if (cases[i].needs != NO_SET)
        set = set_make();
    if (cases[i].step == two_sets_step)
        other_set = set_make();
    if (cases[i].needs == RUNNING)
        MUST(PAPI_start(set));
    if (microseconds > 0)
        regions_report(cases[i].step, microseconds);
    else if (cases[i].step)
        step_report(cases[i].step);
    else if (cases[i].before_faults)
        phase_report(cases[i].before_faults, fault_phase, PHASE_UNITS);
    else
        switches_report(cases[i].before_switches);
}

int main(int argc, char **argv)
{
    must(argc > 1, "naming a case");
    kind = argc > 2 ? argv[2] : kind;
    run_on_cpu(cpu_allowed(1));
    /* The library may be of another release than the header. */
    const int version = PAPI_get_opt(PAPI_LIB_VERSION, NULL) & ~0xffff;
    must(PAPI_library_init(version) == version, "PAPI_library_init");
    if (strcmp(argv[1], "threads") == 0)
        threads_report(argc > 3 ? (unsigned)strtol(argv[3], NULL, 10) : MAX_THREADS);
    else if (strcmp(argv[1], "first-look-up") == 0)
        first_look_ups_report();
    else if (strcmp(argv[1], "set-memory") == 0)
        set_memory_report();
    else if (strcmp(argv[1], "team") == 0 && argc > 3)
        team_report((unsigned)strtol(argv[3], NULL, 10), kind_is("waking"));
    else if (strcmp(argv[1], "region-memory") == 0)
        region_memory_report();
    else
        case_report(argv[1], argc > 3 ? strtol(argv[3], NULL, 10) : 0);
    /* Skips the high-level API's report, which is not what is timed. */
    fflush(stdout);
    _exit(EXIT_SUCCESS);
}
