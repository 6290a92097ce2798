/*
 * Random sequences of API calls, with handlers, threads and forks, against a model.
 *
 *   model [SEED [ROUNDS]]
 *
 * The test reads counters of its own before and after each call. A count must lie between the least
 * and the most that those readings allow, however busy the machine is. Round N uses SEED + N.
 * CUnit is not used, since it is safe neither in threads nor in handlers.
 */
#include <errno.h>
#include <papi.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>

#include "ctests/api/model.h"
#include "ctests/support/papi_sets.h"
#include "ctests/support/random.h"
#include "ctests/support/workload.h"

enum {
    DEFAULT_ROUNDS = 40,
    STEPS = 400,
    NESTED_STEPS = 40,
    ORDINARY_USER = 49999,
};

const struct choice choices[CHOICES] = {
    {"perf::PAGE-FAULTS", .faults = 1},
    {"perf::MINOR-FAULTS", .minor = 1},
    {"perf::TASK-CLOCK", .clock = 1},
    {.name = "perf::EMULATION-FAULTS"},
    {"perf::MINOR-FAULTS:u=1:k=0", .minor = 1, .domain = PAPI_DOM_USER},
    {"perf::PAGE-FAULTS:u=0:k=1", .faults = 1, .domain = PAPI_DOM_KERNEL, .privileged = true},
    {"perf::CONTEXT-SWITCHES", .switches = 1, .privileged = true},
    {"SUM", .faults = 1, .minor = 1, .derived = true},
    {"THRICE", .minor = 3, .derived = true},
    {"perf::PAGE-FAULTS:cpu=99999", .refused = true},
};

static const char definitions[] =
    "CPU,perf\nEVENT,SUM,DERIVED_ADD,perf::PAGE-FAULTS,perf::MINOR-FAULTS\n"
    "EVENT,THRICE,DERIVED_POSTFIX,N0|3|*|N1|+|,perf::MINOR-FAULTS,perf::EMULATION-FAULTS\n";

static int codes[CHOICES];

#define GIVES(call, expected) outcome_check(call, expected, #call)
#define SUCCEEDS(call) GIVES(call, PAPI_OK)

static bool outcome_check(int outcome, int expected, const char *call)
{
    if (outcome != expected)
        fail(own, "%s gave %d, not %d", call, outcome, expected);
    return outcome == PAPI_OK;
}

static int pick(size_t limit)
{
    return (int)random_below(&own->random, limit);
}

/* Adds to the line of the trace that the step began. */
static void note(const char *text, long number)
{
    char *line = own->trace[(own->step - 1) % TRACE];
    snprintf(line + strlen(line), sizeof own->trace[0] - strlen(line), " %s %ld", text, number);
}

/* Steps that change a stopped set */

static int unless_running(const struct set *set, int outcome)
{
    return own->running == set ? PAPI_EISRUN : outcome;
}

static void sampling_restart(struct set *set)
{
    set->least_sampled = set->most_sampled = set->samples = 0;
}

static struct column *column_find(struct set *set, const struct choice *choice)
{
    for (size_t i = 0; i < set->count; i++)
        if (set->columns[i].choice == choice)
            return &set->columns[i];
    return NULL;
}

static void step_add(struct set *set)
{
    const int index = pick(5) ? pick(CHOICES) : 0;
    const struct choice *choice = &choices[index];
    note(choice->name, index);
    if (choice->privileged && !privileged)
        return;
    /* PAPI's core refuses a defined event if one of its terms overflows. */
    if (choice->derived && choice->faults && set->threshold)
        return;
    const int outcome = choice->refused            ? PAPI_EINVAL
                        : column_find(set, choice) ? PAPI_ECNFLCT
                                                   : PAPI_OK;
    if (GIVES(PAPI_add_event(set->handle, codes[index]), unless_running(set, outcome)))
        set->columns[set->count++] = (struct column){.choice = choice, .stopped = -1};
    if (own->running != set)
        sampling_restart(set);
}

static void step_remove(struct set *set)
{
    if (!set->count)
        return;
    struct column *column = &set->columns[pick(set->count)];
    const struct choice *choice = column->choice;
    note(choice->name, choice - choices);
    if (!GIVES(PAPI_remove_event(set->handle, codes[choice - choices]),
               unless_running(set, PAPI_OK)))
        return;
    set->count--;
    memmove(column, column + 1, (size_t)(set->columns + set->count - column) * sizeof *column);
    if (choice == SAMPLED)
        set->threshold = 0;
    sampling_restart(set);
}

static void step_domain(struct set *set)
{
    const int domains[] = {PAPI_DOM_USER, PAPI_DOM_ALL, PAPI_DOM_KERNEL};
    PAPI_option_t option = {.domain = {.eventset = set->handle}};
    option.domain.domain = domains[pick(privileged ? 3 : 2)];
    const int domain = option.domain.domain;
    note("to", domain);
    if (!GIVES(PAPI_set_opt(PAPI_DOMAIN, &option), unless_running(set, PAPI_OK)))
        return;
    set->domain = domain;
    sampling_restart(set);
}

static void step_inherit(struct set *set)
{
    const bool inherit = pick(2);
    note("to", inherit);
    if (own->running == set)
        return;
    PAPI_option_t option = {.inherit = {set->handle, inherit}};
    if (GIVES(PAPI_set_opt(PAPI_INHERIT, &option),
              inherit && set->threshold ? PAPI_ENOSUPP : PAPI_OK))
        set->inherited = inherit;
    sampling_restart(set);
}

static void step_multiplex(struct set *set)
{
    if (!GIVES(PAPI_set_multiplex(set->handle),
               unless_running(set, set->multiplexed ? PAPI_EINVAL : PAPI_OK)))
        return;
    set->multiplexed = true;
    sampling_restart(set);
}

static void step_overflow(struct set *set)
{
    const int threshold = set->threshold && pick(3) == 0 ? 0 : 5 + pick(60);
    note("each", threshold);
    const int outcome = !column_find(set, SAMPLED) ? PAPI_ENOEVNT
                        : set->inherited           ? PAPI_ENOSUPP
                                                   : PAPI_OK;
    if (!GIVES(PAPI_overflow(set->handle, codes[0], threshold, 0, sample_take),
               unless_running(set, outcome)))
        return;
    set->threshold = threshold;
    sampling_restart(set);
}

static void set_make(struct set *set, int handle)
{
    if (handle == PAPI_NULL)
        SUCCEEDS(PAPI_create_eventset(&handle));
    SUCCEEDS(PAPI_assign_eventset_component(handle, 0));
    *set = (struct set){.handle = handle, .domain = PAPI_DOM_USER};
}

static void step_cleanup(struct set *set)
{
    if (!GIVES(PAPI_cleanup_eventset(set->handle), unless_running(set, PAPI_OK)))
        return;
    if (pick(2))
        SUCCEEDS(PAPI_destroy_eventset(&set->handle));
    set_make(set, set->handle);
}

/* Steps that count */

static struct moment change_begin(struct set *set, const long long *written)
{
    const struct moment now = {.before = raws_read(own, set)};
    long long stopped[CHOICES] = {0};
    if (own->running != set)
        SUCCEEDS(PAPI_read(set->handle, stopped));
    for (size_t i = 0; i < set->count; i++) {
        struct column *column = &set->columns[i];
        column->ceiling = own->running != set
                              ? stopped[i]
                              : column->written + most_counted(set, column->choice,
                                                               &set->origin.before, &now.before);
        if (written && written[i] > column->ceiling)
            column->ceiling = written[i];
    }
    own->change_began = now.before;
    own->watched = set;
    own->phase = CHANGING;
    return now;
}

static void origin_move(struct set *set, const struct moment *now, const long long *written)
{
    set->origin = *now;
    for (size_t i = 0; i < set->count; i++)
        set->columns[i].written = written ? written[i] : 0;
    own->phase = STEADY;
}

static void step_start(struct set *set)
{
    if (!set->count)
        return;
    if (own->running) {
        GIVES(PAPI_start(set->handle), PAPI_EISRUN);
        return;
    }
    own->forks = 0;
    struct moment now = change_begin(set, NULL);
    SUCCEEDS(PAPI_start(set->handle));
    now.after = raws_read(own, set);
    own->running = set;
    set->started = now;
    origin_move(set, &now, NULL);
}

static void step_stop(struct set *set)
{
    long long counts[CHOICES];
    if (own->running != set) {
        GIVES(PAPI_stop(set->handle, counts), PAPI_ENOTRUN);
        return;
    }
    struct moment now = change_begin(set, NULL);
    SUCCEEDS(PAPI_stop(set->handle, counts));
    now.after = raws_read(own, set);
    own->phase = UNREADABLE;
    own->watched = own->running = NULL;
    counts_check(own, set, counts, &now, "PAPI_stop");
    for (size_t i = 0; i < set->count; i++)
        set->columns[i].stopped = counts[i];
    if (set->threshold)
        samples_check(set, &now);
}

static void step_read(struct set *set)
{
    long long counts[CHOICES];
    if (own->running == set)
        running_read(own, set, "PAPI_read");
    else if (SUCCEEDS(PAPI_read(set->handle, counts)))
        stopped_counts_check(set, counts, "PAPI_read of a stopped set");
}

static void stopped_counts_zero(struct set *set)
{
    for (size_t i = 0; i < set->count; i++)
        set->columns[i].stopped = 0;
}

static void step_reset(struct set *set)
{
    if (own->running != set) {
        SUCCEEDS(PAPI_reset(set->handle));
        stopped_counts_zero(set);
        return;
    }
    struct moment now = change_begin(set, NULL);
    SUCCEEDS(PAPI_reset(set->handle));
    now.after = raws_read(own, set);
    origin_move(set, &now, NULL);
}

static void step_accum(struct set *set)
{
    long long sums[CHOICES] = {0};
    if (own->running != set) {
        SUCCEEDS(PAPI_accum(set->handle, sums));
        stopped_counts_check(set, sums, "PAPI_accum of a stopped set");
        stopped_counts_zero(set);
        return;
    }
    struct moment now = change_begin(set, NULL);
    SUCCEEDS(PAPI_accum(set->handle, sums));
    now.after = raws_read(own, set);
    counts_check(own, set, sums, &now, "PAPI_accum");
    origin_move(set, &now, NULL);
}

static void step_write(struct set *set)
{
    if (own->running != set)
        return;
    long long values[CHOICES] = {0};
    bool derived = false;
    for (size_t i = 0; i < set->count; i++) {
        values[i] = (long long)pick(1000) << pick(40);
        derived |= set->columns[i].choice->derived;
    }
    struct moment now = change_begin(set, values);
    const bool written = GIVES(PAPI_write(set->handle, values), derived ? PAPI_ENOSUPP : PAPI_OK);
    now.after = raws_read(own, set);
    if (written)
        origin_move(set, &now, values);
    own->phase = STEADY;
}

static void step_work(struct set *set)
{
    (void)set;
    fault_pages((size_t)pick(pick(10) ? 8 : 100));
    fault_pages_in_kernel((size_t)pick(4));
    const int other = pick(40);
    if (other == 0)
        sleep_times(1);
    else if (other == 1)
        spin(pick(1500));
    else if (other == 2)
        run_on_cpu(cpu_allowed(pick(4)));
    else if (other < 8)
        run_anywhere();
}

/* Only a set that is used often takes the fast paths. */
static void step_repeat(struct set *set)
{
    const int pattern = pick(3);
    note("pattern", pattern);
    for (int i = 10 + pick(80); i > 0; i--) {
        if (pattern == 0 && (!own->running || own->running == set))
            (own->running ? step_stop : step_start)(set);
        step_read(set);
        if (pattern == 1)
            step_reset(set);
        if (pick(8) == 0)
            step_work(set);
    }
}

/* Steps with other tasks */

static void model_run(struct model *model, int steps);

static void *thread_run(void *owners)
{
    const struct model *owner = owners;
    SUCCEEDS(PAPI_register_thread());
    struct model model = {.random = owner->random, .nested = true};
    model_run(&model, NESTED_STEPS);
    for (int i = 0; owner->running && i < 20; i++)
        running_read(owner, owner->running, "another thread's read");
    SUCCEEDS(PAPI_unregister_thread());
    return NULL;
}

static void step_thread(struct set *set)
{
    pthread_t thread;
    if (own->nested)
        return;
    if (pthread_create(&thread, NULL, thread_run, own) != 0)
        fail(own, "cannot make a thread");
    for (int i = 0; i < 50; i++)
        step_read(set);
    pthread_join(thread, NULL);
}

struct loan {
    struct model *lender;
    struct set *set;
    atomic_bool returned;
};

static void *borrower_count(void *argument)
{
    struct loan *loan = argument;
    struct model model = {.random = loan->lender->random, .nested = true};
    own = &model;
    raws_open(model.descriptors[0], false);
    raws_open(model.descriptors[1], true);
    for (int i = 1 + pick(20); i > 0; i--) {
        step_start(loan->set);
        step_work(loan->set);
        (pick(2) ? step_read : step_reset)(loan->set);
        step_stop(loan->set);
    }
    raws_close(model.descriptors[0]);
    raws_close(model.descriptors[1]);
    own = NULL;
    loan->returned = true;
    return NULL;
}

/* Another thread starts the set, and so is counted by it, while this one goes on reading it. */
static void step_lend(struct set *set)
{
    struct loan loan = {own, set, false};
    pthread_t thread;
    if (own->running || !set->count || set->threshold)
        return;
    step_reset(set);
    if (pthread_create(&thread, NULL, borrower_count, &loan) != 0)
        fail(own, "cannot make a thread");
    while (!loan.returned) {
        long long counts[CHOICES];
        SUCCEEDS(PAPI_read(set->handle, counts));
        for (size_t i = 0; i < set->count; i++)
            if (counts[i] < 0 || counts[i] > (set->columns[i].choice->clock ? 1LL << 34 : 1 << 20))
                fail(own, "a read of a lent set gave %lld", counts[i]);
    }
    pthread_join(thread, NULL);
}

static void *deputy_act(void *argument)
{
    static void (*const actions[])(struct set *) = {step_stop, step_reset, step_accum, step_write};
    const struct loan *loan = argument;
    own = loan->lender;
    actions[pick(4)](loan->set);
    own = NULL;
    return NULL;
}

/* Another thread acts on the running set while this one makes no call, not even in a handler. */
static void step_delegate(struct set *set)
{
    struct loan loan = {own, set, false};
    pthread_t thread;
    sigset_t all, before;
    if (own->running != set || set->threshold)
        return;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    if (pthread_create(&thread, NULL, deputy_act, &loan) != 0)
        fail(own, "cannot make a thread");
    pthread_join(thread, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void library_start(void)
{
    GIVES(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
    SUCCEEDS(PAPI_thread_init(pthread_self));
    SUCCEEDS(PAPI_multiplex_init());
    for (size_t i = 0; i < CHOICES; i++)
        SUCCEEDS(PAPI_event_name_to_code(choices[i].name, &codes[i]));
}

/* Whatever the child does with its copy of a set, the parent's goes on. */
static void child_run(const struct set *set, int action)
{
    long long counts[CHOICES];
    struct model model = {.random = own->random, .nested = true};
    own->phase = UNREADABLE;
    if (action & 1)
        PAPI_stop(set->handle, counts);
    if (action & 2)
        PAPI_shutdown();
    library_start();
    model_run(&model, NESTED_STEPS);
    _exit(EXIT_SUCCESS);
}

static void step_fork(struct set *set)
{
    const int action = pick(4);
    note("action", action);
    if (!own->may_fork)
        return;
    own->forks++;
    const pid_t child = fork();
    if (child == 0)
        child_run(set, action);
    int status = -1;
    if (waitpid(child, &status, 0) != child || status != 0)
        fail(own, "the child ended with status %#x", status);
}

#define STEP(name, weight, on_running)                                                             \
    {                                                                                              \
#name, step_##name, weight, on_running                                                     \
    }

/* Out of 100: how often each is taken, and then how often on the running set, if there is one. */
static const struct step {
    const char *name;
    void (*take)(struct set *set);
    int weight, on_running;
} all_steps[] = {
    STEP(add, 16, 5),      STEP(remove, 5, 5),   STEP(domain, 2, 5),  STEP(inherit, 2, 0),
    STEP(multiplex, 1, 5), STEP(overflow, 4, 5), STEP(cleanup, 1, 5), STEP(start, 13, 5),
    STEP(stop, 8, 95),     STEP(read, 10, 70),   STEP(reset, 4, 80),  STEP(accum, 4, 80),
    STEP(write, 3, 100),   STEP(work, 16, 100),  STEP(lend, 2, 0),    STEP(delegate, 2, 100),
    STEP(repeat, 5, 100),  STEP(thread, 1, 100), STEP(fork, 1, 100)};

static void step_take(void)
{
    const struct step *step = all_steps;
    for (int left = pick(100); left >= step->weight; step++)
        left -= step->weight;
    struct set *set = &own->sets[pick(SETS)];
    if (own->running && pick(100) < step->on_running)
        set = own->running;
    snprintf(own->trace[own->step % TRACE], sizeof own->trace[0], "%d: set %d %s", own->step,
             (int)(set - own->sets), step->name);
    own->step++;
    step->take(set);
    GIVES(PAPI_num_events(set->handle), (int)set->count);
}

static timer_t timer_start(long nanoseconds)
{
    timer_t timer = NULL;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGALRM};
    event._sigev_un._tid = (pid_t)syscall(SYS_gettid);
    const struct itimerspec period = {{.tv_nsec = nanoseconds}, {.tv_nsec = nanoseconds}};
    if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0 ||
        timer_settime(timer, 0, &period, NULL) != 0)
        fail(own, "no timer: %s", strerror(errno));
    return timer;
}

/* The outermost sets are left to the shutdown, and one may still be running. */
static void model_run(struct model *model, int steps)
{
    own = model;
    raws_open(model->descriptors[0], false);
    raws_open(model->descriptors[1], true);
    for (int i = 0; i < SETS; i++)
        set_make(&model->sets[i], PAPI_NULL);
    timer_t timer = timer_start(pick(2) ? 150000 + pick(200000) : 0);
    while (model->step < steps)
        step_take();
    timer_delete(timer);
    if (model->running && (model->nested || model->running->threshold))
        step_stop(model->running);
    for (int i = 0; model->nested && i < SETS; i++) {
        SUCCEEDS(PAPI_cleanup_eventset(model->sets[i].handle));
        SUCCEEDS(PAPI_destroy_eventset(&model->sets[i].handle));
    }
    own = NULL;
    raws_close(model->descriptors[0]);
    raws_close(model->descriptors[1]);
}

static void *rival_run(void *model)
{
    SUCCEEDS(PAPI_register_thread());
    model_run(model, STEPS);
    return NULL;
}

/* A round forks, or runs two models at once. With both, a child could inherit a lock of PAPI's. */
static void round_run(void)
{
    const bool alone = round_seed % 3 != 0;
    struct model first = {.random = round_seed, .may_fork = alone};
    struct model second = {.random = ~round_seed};
    pthread_t rival = 0;
    library_start();
    if (!alone && pthread_create(&rival, NULL, rival_run, &second) != 0)
        fail(NULL, "cannot make a thread");
    model_run(&first, STEPS);
    if (!alone)
        pthread_join(rival, NULL);
    PAPI_shutdown();
    if (perf_descriptor_count() || perf_mapping_count())
        fail(&first, "the shutdown left descriptors or mappings");
}

int main(int argc, char **argv)
{
    if (!host_counts()) {
        puts("SKIPPED: perf_event_open is not permitted here");
        return 77;
    }
    variable_file_set("PAPI_USER_EVENTS_FILE", definitions);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler_read, .sa_flags = SA_RESTART},
              NULL);

    const unsigned long seed = argc > 1 ? strtoul(argv[1], NULL, 0) : 1;
    const unsigned long rounds = argc > 2 ? strtoul(argv[2], NULL, 0) : DEFAULT_ROUNDS;
    for (round_seed = seed; round_seed < seed + rounds; round_seed++) {
        /* Every second round is an ordinary user's, if such a one may count. */
        const bool drops = round_seed % 2 && geteuid() == 0 && host_paranoia() <= 2;
        if (drops && (seteuid(ORDINARY_USER) != 0 || prctl(PR_SET_DUMPABLE, 1) != 0))
            fail(NULL, "cannot become an ordinary user: %s", strerror(errno));
        privileged = host_counts_kernel();
        round_run();
        if (drops && seteuid(0) != 0)
            fail(NULL, "cannot become root again: %s", strerror(errno));
    }
    printf("%ld counts checked, %ld reads in handlers, %ld samples\n", counts_checked,
           handler_reads, samples_taken);
    return argc == 1 && !(counts_checked && handler_reads && samples_taken);
}
