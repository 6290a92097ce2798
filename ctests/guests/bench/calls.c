/* Prints a line for each measure: its name, its goal, and the instructions it took. A goal is how
 * many times cheaper than stock it should be, or an earlier line and how far it may be above that.
 *   calls plain|held|lengths|region|derived|multiplexed EVENT... */
#include <err.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <papi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ctests/guests/bench/clock.h"
#include "ctests/guests/bench/sets.h"

enum {
    PASSES = 4,
    TIMED_CALLS = 256,
    SELDOM_USES = 10,
    SELDOM_MICROSECONDS = 50000,
    MOST_EVENTS = 32
};

static long long values[MOST_EVENTS];
static char **events;

#define BOTH(first, second) ((first) == PAPI_OK ? (second) : PAPI_EMISC)

/* The mean of a pass, so that work done only now and then is paid for, and with the loop's few.
 * The cheapest pass has the fewest timer ticks in it. */
#define MEASURE(name, goal, calls)                                                                 \
    do {                                                                                           \
        long long least = LLONG_MAX;                                                               \
        for (int pass = 0; pass < PASSES; pass++) {                                                \
            int outcome = PAPI_OK;                                                                 \
            long long spent = instructions_so_far();                                               \
            for (int i = 0; i < TIMED_CALLS; i++)                                                  \
                outcome |= (calls);                                                                \
            spent = instructions_so_far() - spent;                                                 \
            least = spent < least ? spent : least;                                                 \
            must(outcome, name);                                                                   \
        }                                                                                          \
        line_print(name, goal, least / TIMED_CALLS);                                               \
    } while (0)

static void line_print(const char *name, const char *goal, long long instructions)
{
    printf("%s\t%s\t%lld\n", name, goal, instructions);
}

static int set_fill(int set)
{
    for (char **event = events; *event; event++)
        must(PAPI_add_named_event(set, *event), *event);
    return set;
}

/* The first event counts instructions. */
static long long empty_region_count(int set, int uses, unsigned microseconds_apart)
{
    long long counted = 0;
    for (int i = 0; i < uses; i++) {
        if (microseconds_apart)
            usleep(microseconds_apart);
        const int started = PAPI_start(set);
        MUST(PAPI_stop(set, values));
        MUST(started);
        counted += values[0];
    }
    return counted / uses;
}

/* The least that a start and a stop can cost if they free the counters. The events are mapped, as
 * they must be for reads in user space. */
static void kernel_measure(void)
{
    static const int configs[] = {PERF_COUNT_HW_INSTRUCTIONS, PERF_COUNT_HW_CPU_CYCLES,
                                  PERF_COUNT_HW_BRANCH_INSTRUCTIONS, PERF_COUNT_HW_BRANCH_MISSES};
    int group[4] = {-1, -1, -1, -1};
    void *pages[4] = {NULL};
    for (int i = 0; i < 4 && events[i]; i++) {
        struct perf_event_attr attr = {
            .size = sizeof attr, .config = configs[i], .disabled = !i, .exclude_kernel = 1};
        group[i] = (int)syscall(SYS_perf_event_open, &attr, 0, -1, group[0], 0);
        attr.config = configs[0]; /* QEMU's Arm has no branch events */
        if (group[i] < 0)
            group[i] = (int)syscall(SYS_perf_event_open, &attr, 0, -1, group[0], 0);
        pages[i] = mmap(NULL, 1, PROT_READ, MAP_SHARED, group[i], 0);
    }
    MEASURE(
        "the kernel's enable + disable", "0",
        BOTH(ioctl(*group, PERF_EVENT_IOC_ENABLE, 0), ioctl(*group, PERF_EVENT_IOC_DISABLE, 0)));
    for (int i = 4; i-- > 0;) {
        if (pages[i])
            munmap(pages[i], 1);
        close(group[i]);
    }
}

static void start_and_stop_measure(void)
{
    const int set = set_fill(set_new());
    line_print("counted in an empty region, first use", "1", empty_region_count(set, 1, 0));
    line_print("counted in an empty region, used seldom", "2.5",
               empty_region_count(set, SELDOM_USES, SELDOM_MICROSECONDS));
    kernel_measure();
    MEASURE("start + stop", "the kernel's enable + disable*1.15",
            BOTH(PAPI_start(set), PAPI_stop(set, values)));
    line_print("counted in an empty region, used often", "2.5",
               empty_region_count(set, TIMED_CALLS, 0));
    set_destroy(set);
}

static void read_measure(const char *name, const char *goal, int set)
{
    MUST(PAPI_start(set));
    MEASURE(name, goal, PAPI_read(set, values));
    MUST(PAPI_stop(set, values));
    set_destroy(set);
}

static void read_and_reset_measure(void)
{
    const int set = set_fill(set_new());
    MUST(PAPI_start(set));
    MEASURE("read + reset", "14", BOTH(PAPI_read(set, values), PAPI_reset(set)));
    MUST(PAPI_stop(set, values));
    set_destroy(set);
}

static void attached_measure(void)
{
    const pid_t child = fork();
    if (child < 0)
        err(EXIT_FAILURE, "fork");
    if (child == 0)
        _exit(pause());
    const int set = set_new();
    MUST(PAPI_attach(set, child));
    read_measure("read, attached", "1", set_fill(set));
    kill(child, SIGKILL);
    wait(NULL);
}

static void plain_measure(void)
{
    start_and_stop_measure();
    read_measure("read", "3.9", set_fill(set_new()));
    read_and_reset_measure();

    int set = set_fill(set_new());
    MUST(PAPI_add_named_event(set, "perf::TASK-CLOCK"));
    read_measure("read, with the task clock", "1", set);

    set = set_new();
    MUST(PAPI_set_opt(PAPI_INHERIT, &(PAPI_option_t){.inherit = {set, PAPI_INHERIT_ALL}}));
    read_measure("read, inherited", "1", set_fill(set));
    attached_measure();
}

static int read_step(int set)
{
    return PAPI_read(set, values);
}

static int read_reset_step(int set)
{
    return BOTH(PAPI_read(set, values), PAPI_reset(set));
}

static int stop_start_step(int set)
{
    return BOTH(PAPI_stop(set, values), PAPI_start(set));
}

static int no_step(int set)
{
    (void)set;
    return PAPI_OK;
}

/* The mean of a step between regions, without the step that a timer tick may have fallen into. */
static long long between_regions(int (*step)(int), int set, long long microseconds)
{
    const int warm_up = microseconds < 10000 ? 16 : 2;
    const int regions = microseconds < 1000 ? 65 : 9;
    long long sum = 0;
    long long most = 0;
    for (int i = -warm_up; i < regions; i++) {
        for (const long long end = PAPI_get_real_usec() + microseconds;
             microseconds > 0 && PAPI_get_real_usec() < end;)
            continue;
        long long spent = instructions_so_far();
        const int outcome = step(set);
        spent = instructions_so_far() - spent;
        must(outcome, "a step");
        sum += i < 0 ? 0 : spent;
        most = i >= 0 && spent > most ? spent : most;
    }
    return (sum - most) / (regions - 1);
}

static void lengths_measure(void)
{
    static const struct {
        const char *name;
        int (*step)(int);
    } calls[] = {
        {"read", read_step}, {"read + reset", read_reset_step}, {"start + stop", stop_start_step}};
    static const struct {
        const char *name;
        long long microseconds;
    } lengths[] = {
        {"back to back", 0}, {"10 us", 10}, {"100 us", 100}, {"2 ms", 2000}, {"20 ms", 20000}};
    const long long clock = between_regions(no_step, PAPI_NULL, 0);
    for (size_t call = 0; call < sizeof calls / sizeof *calls; call++) {
        for (size_t length = 0; length < sizeof lengths / sizeof *lengths; length++) {
            const int set = set_fill(set_new());
            MUST(PAPI_start(set));
            const long long spent =
                between_regions(calls[call].step, set, lengths[length].microseconds);
            MUST(PAPI_stop(set, values));
            set_destroy(set);
            printf("%s, %s\t1\t%lld\n", calls[call].name, lengths[length].name, spent - clock);
        }
    }
}

static void held_measure(void)
{
    const int set = set_fill(set_new());
    MEASURE("start + stop, PMUMAP_HOLD=always", "20",
            BOTH(PAPI_start(set), PAPI_stop(set, values)));
}

static void region_measure(void)
{
    MEASURE("high-level region", "4", BOTH(PAPI_hl_region_begin("r"), PAPI_hl_region_end("r")));
}

static void derived_measure(void)
{
    int code = PAPI_NULL;
    PAPI_event_info_t info;
    MUST(PAPI_event_name_to_code(events[0], &code));
    MUST(PAPI_get_event_info(code, &info));
    if (info.count < 2)
        errx(EXIT_FAILURE, "%s is not derived", events[0]);
    const int terms = set_new();
    for (unsigned i = 0; i < info.count; i++)
        MUST(PAPI_add_event(terms, (int)info.code[i]));
    read_measure("read, its terms", "2.5", terms);
    read_measure("read, a derived preset", "read, its terms*1.6", set_fill(set_new()));
}

/* Counted by a pinned event, over several rotations. */
static long long user_instructions_of_read(int set)
{
    struct perf_event_attr attr = {.size = sizeof attr,
                                   .config = PERF_COUNT_HW_INSTRUCTIONS,
                                   .pinned = 1,
                                   .exclude_kernel = 1};
    const int counter = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
    const int reads = 4 * TIMED_CALLS;
    long long count = 0;
    for (int i = 0; i < reads; i++)
        MUST(PAPI_read(set, values));
    if (read(counter, &count, sizeof count) != sizeof count)
        err(EXIT_FAILURE, "cannot count instructions");
    close(counter);
    return count / reads;
}

static void multiplexed_measure(void)
{
    MUST(PAPI_multiplex_init());
    const int set = set_new();
    MUST(PAPI_set_multiplex(set));
    MUST(PAPI_start(set_fill(set)));
    /* Each group has a turn meanwhile. */
    for (const long long begin = PAPI_get_virt_usec(); PAPI_get_virt_usec() - begin < 100000;)
        continue;
    MEASURE("read, multiplexed", "1", PAPI_read(set, values));
    MEASURE("read + reset, multiplexed", "1", BOTH(PAPI_read(set, values), PAPI_reset(set)));
    line_print("counted in a read, multiplexed", "1", user_instructions_of_read(set));
}

int main(int argc, char **argv)
{
    if (argc < 3 || argc - 2 >= MOST_EVENTS)
        errx(EXIT_FAILURE, "usage: calls MEASURES EVENT...");
    events = argv + 2;
    if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT)
        errx(EXIT_FAILURE, "PAPI_library_init failed");
    if (strcmp(argv[1], "held") == 0)
        held_measure();
    else if (strcmp(argv[1], "lengths") == 0)
        lengths_measure();
    else if (strcmp(argv[1], "region") == 0)
        region_measure();
    else if (strcmp(argv[1], "derived") == 0)
        derived_measure();
    else if (strcmp(argv[1], "multiplexed") == 0)
        multiplexed_measure();
    else
        plain_measure();
    /* Nobody wants the high-level report, which would be written at exit. */
    fflush(stdout);
    _exit(0);
}
