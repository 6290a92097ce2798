/* pmumap stat: counts a command and its children, or a running process. */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/launcher.h"
#include "utils/commands/stat/child.h"
#include "utils/commands/stat/pass.h"
#include "utils/commands/stat/regions.h"
#include "utils/input/lists.h"
#include "utils/runs.h"

struct session {
    const struct job *job;
    struct results results;
    struct tally sums;
    struct ending ending;
    size_t passes_run;
    off_t input_start;
    bool failed;
};

static void progress_print(const struct job *job, size_t pass)
{
    const char *names[PLAN_MAX_ITEMS];
    fprintf(stderr, "pmumap: pass %zu of %zu: ", pass + 1, job->plan.run_count);
    run_print(stderr, names, run_names(&job->selection, &job->plan, pass, names));
}

/* Warns if the calls of a region differ between passes, whose counts are then not comparable. */
static void calls_compare(const struct tally *tally, size_t passes)
{
    for (size_t i = 0; i < tally->count; i++) {
        const struct place *place = &tally->places[i];
        for (size_t pass = 1; pass < passes; pass++) {
            if (place->runs[pass].calls == place->runs[0].calls)
                continue;
            complain(STATUS_YES,
                     "a thread entered the region '%s' %llu times in pass 1 and %llu in pass %zu, "
                     "so the passes did different work",
                     json_string_value(json_object_get(place->labels, "region")),
                     (unsigned long long)place->runs[0].calls,
                     (unsigned long long)place->runs[pass].calls, pass + 1);
            return;
        }
    }
}

/* Slurm gives a batch script a rank too, but no step. */
static bool is_rank(void)
{
    const struct launcher launcher = launcher_read();
    return launcher.rank != NO_RANK &&
           (launcher.size > 0 || strcmp(launcher.rank_variable, "SLURM_PROCID") != 0);
}

/* Returns whether it has counts. */
static bool pass_take(struct session *session, size_t pass, struct tally *tally,
                      struct outcome *outcome)
{
    if (session->job->plan.run_count > 1)
        progress_print(session->job, pass);
    if (session->passes_run > 0)
        lseek(STDIN_FILENO, session->input_start, SEEK_SET);
    struct refusal why;
    const bool counted = pass_run(pass, tally, &session->results, outcome, &why);
    const bool differs = session->passes_run++ > 0 && outcome->status != session->ending.status;
    if (differs && is_rank() && !interruption()) {
        complain(STATUS_NO,
                 "this pass ended with status %d. Most launchers let a program call MPI_Init only "
                 "once; put stat before mpirun, with --regions",
                 outcome->status);
        session->ending.status = outcome->status;
        tally_drop_pass(tally, pass);
        return false;
    }
    if (differs && counted && !interruption())
        complain(STATUS_NO, "this pass ended with status %d, so it may have done other work",
                 outcome->status);
    if (session->ending.status == 0 || outcome->signalled)
        session->ending.status = outcome->status;
    if (!counted)
        session->failed = complain(STATUS_NO, "%s", why.reason);
    return counted;
}

/* Returns whether another may follow. One that was cut short is kept only if it is the first. */
static bool repeat_take(struct session *session)
{
    const size_t wanted = session->job->plan.run_count;
    struct tally tally = {.job = session->job};
    struct outcome outcome;
    size_t passes = 0;
    double seconds = 0;
    bool goes_on = true;
    while (goes_on && passes < wanted && pass_take(session, passes, &tally, &outcome)) {
        passes++;
        seconds += outcome.seconds;
        goes_on = !outcome.signalled && !interruption();
    }
    const bool whole = goes_on && passes == wanted;
    session->failed |= passes < wanted;
    if (whole || (passes > 0 && session->ending.passes == 0)) {
        calls_compare(&tally, passes);
        tally_merge(&session->sums, &tally);
        if (session->job->repeats)
            figures_note_repeat(&session->results.figures, &tally, &session->sums);
        spread_add(&session->ending.seconds, seconds);
        session->ending.passes = passes;
    }
    tally_clear(&tally);
    return whole;
}

static void repeats_take(struct session *session)
{
    const struct job *job = session->job;
    session->input_start = lseek(STDIN_FILENO, 0, SEEK_CUR);
    struct stat input;
    if ((job->plan.run_count > 1 || job->repeats > 1) && fstat(STDIN_FILENO, &input) == 0 &&
        S_ISFIFO(input.st_mode))
        complain(STATUS_YES, "standard input is a pipe; what one pass reads, the next will miss");
    while (repeat_take(session) && session->ending.seconds.count < job->repeats)
        continue;
    session->failed |= session->ending.seconds.count < job->repeats;
}

static int job_run(const struct job *job, const struct invocation *invocation)
{
    struct session session = {.job = job, .sums = {.job = job}};
    struct refusal why;
    if (!results_open(&session.results, job, invocation->options[OPTION_OUTPUT], invocation->format,
                      &why))
        return complain(STATUS_BAD_INPUT, "%s", why.reason);
    interruptions_hold();
    repeats_take(&session);
    const bool has_counts = session.ending.passes > 0;
    session.ending.missing_ranks = ranks_missing(&session.results.ranks);
    if (has_counts)
        results_write(&session.results, &session.sums, &session.ending);
    tally_clear(&session.sums);
    session.failed |=
        missing_ranks_complain(session.ending.missing_ranks,
                               "a rank reports only if it marks a region. " REGIONS_REMOTE_NEEDS) !=
        STATUS_YES;
    json_decref(session.ending.missing_ranks);
    if (session.results.unserved) {
        complain(STATUS_NO,
                 "%s is undefined, as the run was too short for each event to have a turn on the "
                 "counters; give --passes",
                 session.results.unserved);
        session.failed = true;
    }
    if (!results_close(&session.results, has_counts || session.results.row_count > 0, &why))
        return complain(STATUS_BAD_INPUT, "%s", why.reason);
    return session.ending.status == 0 && session.failed ? STATUS_NO : session.ending.status;
}

static int stat_run(const struct invocation *invocation)
{
    static struct job job;
    int status = job_read(&job, invocation);
    if (status == STATUS_YES)
        status = job_run(&job, invocation);
    job_free(&job);
    return status;
}

const struct command stat_command = {
    .name = "stat",
    .summary = "count a command and its children, or a running process",
    .help = "Usage: pmumap stat [-e EVENTS] [-M GROUPS] [OPTION...] -- COMMAND...\n"
            "       pmumap stat [-e EVENTS] [-M GROUPS] [OPTION...] -p PID\n"
            "Counts a command and its children, and ends with its exit status.\n"
            "With neither -e nor -M, it gives the metrics of the groups basic and os.\n"
            "Events count user mode. Add :u:k to a name to count the kernel too.\n"
            "\n"
            "  -e, --events EVENTS      what to count; may be repeated\n"
            "  -f, --file FILE          read the events from FILE\n"
            "  -M, --metrics GROUPS     give these metrics (see pmumap list --metrics)\n"
            "  --passes                 rerun the command if the events do not fit together\n"
            "  --multiplex              share the counters in one run, which gives estimates\n"
            "  -r, --repeat N           run it N times, and give the mean and spread\n"
            "  -I, --interval TIME      give a timeline as it runs, as in -I 100ms\n"
            "  -p, --pid PID            count a running process, until it ends or Ctrl-C\n"
            "  --regions                count each PAPI_hl_region of each thread\n"
            "  --bind core:0,2-3        pin the command; also package:0, numa:1, pu:5\n"
            "  --per core|package|numa  count all that the CPUs do while the command runs\n"
            "  --per thread             with -p, give each thread's counts\n"
            "  -o, --output FILE        write to FILE, with %r for rank, %h host and %p pid\n"
            "\n"
            "Examples:\n"
            "  pmumap stat -M topdown --bind core:1 -- ./program\n"
            "  pmumap stat --passes --file events.txt --csv -o counts.csv -- ./program\n"
            "  mpirun -n 4 pmumap stat --regions --json -o rank%r.json -- ./program\n"
            "  pmumap stat -e PAGE-FAULTS -I 1s -p 4711\n",
    .operands = OPERANDS_COMMAND,
    .options = LIST_OPTIONS | 1U << OPTION_METRICS | 1U << OPTION_PASSES | 1U << OPTION_MULTIPLEX |
               1U << OPTION_REPEAT | 1U << OPTION_INTERVAL | 1U << OPTION_PID |
               1U << OPTION_REGIONS | 1U << OPTION_BIND | 1U << OPTION_PER | 1U << OPTION_OUTPUT,
    .counts = true,
    .run = stat_run,
};
