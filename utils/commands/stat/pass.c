#include "utils/commands/stat/pass.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "lib/count/clock.h"
#include "lib/count/kernel.h"
#include "utils/commands/stat/counters.h"
#include "utils/commands/stat/coverage.h"
#include "utils/commands/stat/regions.h"
#include "utils/topology.h"

/* How often to look whether a process that is not our child has ended. */
#define PROCESS_POLL (10 * MILLISECONDS)

struct pass {
    const struct job *job;
    size_t number;
    struct pass_items items;
    struct child child;
    struct counters counters;
    struct results *results;
    uint64_t started_at, ended_at, marked_at;
    struct item_counts *counts, *marked; /* now, and at the end of the last interval */
};

static bool command_start(struct pass *pass, struct refusal *why)
{
    const struct job *job = pass->job;
    if (job->binding && hwloc_set_proc_cpubind(topology_get(), pass->child.pid, job->binding, 0))
        return refuse_errno(why, "--bind: cannot pin the command");
    pass->started_at = pass->marked_at = clock_now();
    const int error = pass->child.pid ? child_release(&pass->child) : 0;
    if (error)
        child_wait(&pass->child, NO_DEADLINE);
    return !error ||
           refuse(why, REFUSAL_SYSTEM, "cannot run %s: %s", job->argv[0], strerror(error));
}

/* Returns whether the end came before the deadline. A command beside -p only sets the time. */
static bool end_await(struct pass *pass, uint64_t deadline)
{
    const bool polls = !pass->child.pid;
    bool ended = false;
    do {
        const uint64_t next = clock_now() + PROCESS_POLL;
        ended = child_wait(&pass->child, polls && next < deadline ? next : deadline) ||
                (polls && !process_is_alive(pass->job->pid));
        pass->ended_at = clock_now();
    } while (!ended && pass->ended_at < deadline);
    return ended;
}

static void interval_stream(struct pass *pass)
{
    const size_t width = pass->items.count, size = pass->counters.count * width;
    for (size_t i = 0; i < size; i++) {
        struct item_counts growth = pass->counts[i];
        item_counts_add(pass->items.items[i % width], &growth, &pass->marked[i], -1);
        pass->marked[i] = growth;
    }
    struct tally interval = {.job = pass->job};
    counters_file(&pass->counters, pass->marked, 0,
                  (double)(pass->ended_at - pass->marked_at) / 1e9, &interval);
    results_stream(pass->results, &interval, (double)(pass->ended_at - pass->started_at) / 1e9);
    tally_clear(&interval);
    memcpy(pass->marked, pass->counts, size * sizeof *pass->counts);
    pass->marked_at = pass->ended_at;
}

/* Intervals end at whole multiples of their length, so that delays do not add up. */
static bool counters_follow(struct pass *pass, struct refusal *why)
{
    const uint64_t length = pass->job->interval;
    const size_t size = pass->counters.count * pass->items.count * sizeof *pass->counts;
    pass->counts = allocate(size);
    pass->marked = length ? allocate(size) : NULL;
    for (bool ended = false; !ended;) {
        const uint64_t now = clock_now();
        ended = end_await(pass,
                          length ? now + length - (now - pass->started_at) % length : NO_DEADLINE);
        if (!counters_read(&pass->counters, ended, pass->counts, why))
            return false;
        if (length)
            interval_stream(pass);
    }
    return true;
}

static double pass_seconds(const struct pass *pass)
{
    return pass->ended_at ? (double)(pass->ended_at - pass->started_at) / 1e9 : 0;
}

/* Whether any event is attached to the task. Machine-wide events and whole CPUs are not. */
static bool follows_command(const struct pass *pass)
{
    for (size_t i = 0; !pass->job->cpus && i < pass->items.count; i++)
        if (!item_is_machine_wide(pass->items.items[i]))
            return true;
    return false;
}

static bool tasks_count(struct pass *pass, struct tally *tally, struct refusal *why)
{
    const struct job *job = pass->job;
    const pid_t task = job->pid ? job->pid : pass->child.pid;
    /* Each event takes a descriptor on each CPU. The command keeps the limit it would have had. */
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});

    struct coverage coverage = {.log = -1, .clock = -1};
    if (follows_command(pass))
        coverage_watch(&coverage, task);
    pass->counters = (struct counters){.job = job, .items = &pass->items};
    const bool counted = counters_start(&pass->counters, task, why) && command_start(pass, why) &&
                         counters_follow(pass, why) &&
                         coverage_check(&coverage, job->pid ? NULL : &pass->child, why);
    if (counted)
        counters_file(&pass->counters, pass->counts, pass->number, pass_seconds(pass), tally);
    counters_close(&pass->counters);
    coverage_close(&coverage);
    setrlimit(RLIMIT_NOFILE, &files);
    return counted;
}

/* The program counts for itself, so we take none of the counters. */
static bool regions_count(struct pass *pass, struct tally *tally, struct refusal *why)
{
    struct regions regions;
    const bool counted =
        regions_prepare(&regions, &pass->items, why) &&
        child_prepare(&pass->child, pass->job->argv, why) && command_start(pass, why) &&
        end_await(pass, NO_DEADLINE) &&
        regions_collect(&regions, pass->number, pass->child.pid, tally, &pass->results->ranks, why);
    regions_remove(&regions);
    return counted;
}

bool pass_run(size_t number, struct tally *tally, struct results *results, struct outcome *outcome,
              struct refusal *why)
{
    const struct job *job = tally->job;
    struct pass *pass = allocate(sizeof *pass);
    pass->job = job;
    pass->number = number;
    pass->results = results;
    job_pass_items(job, number, &pass->items);
    const bool counted = job->regions
                             ? regions_count(pass, tally, why)
                             : (!job->argv[0] || child_prepare(&pass->child, job->argv, why)) &&
                                   tasks_count(pass, tally, why);
    child_finish(&pass->child);
    *outcome = pass->started_at
                   ? (struct outcome){pass->child.status, pass->child.signalled, pass_seconds(pass)}
                   : (struct outcome){0};
    free(pass->counts);
    free(pass->marked);
    free(pass);
    return counted;
}
