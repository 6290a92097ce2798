#include "utils/commands/stat/pass.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "lib/count/clock.h"
#include "utils/commands/stat/components.h"
#include "utils/commands/stat/coverage.h"
#include "utils/output/status.h"
#include "utils/topology.h"

/* One for each CPU, or one for the command. */
struct sets {
    size_t count;
    struct measurement *measurements;
};

static bool sets_start(const struct pass *pass, pid_t process, const struct sets *sets,
                       struct refusal *why)
{
    struct count_options options = {.levels = LEVEL_USER,
                                    .task = pass->cpus ? 0 : process,
                                    .cpu = ANY_CPU,
                                    .whole_cpu = pass->cpus != NULL,
                                    .inherit = !pass->cpus,
                                    .multiplex = pass->multiplex};
    for (size_t i = 0; i < sets->count; i++) {
        if (pass->cpus)
            options.cpu = hwloc_bitmap_next(pass->cpus, options.cpu);
        if (!measurement_open(&sets->measurements[i], pass->target, pass->items, pass->item_count,
                              &options, why))
            return false;
    }
    for (size_t i = 0; i < sets->count; i++)
        if (!counter_set_start(sets->measurements[i].set, why))
            return false;
    return components_start(pass->items, pass->item_count, why);
}

static bool child_bind(const struct pass *pass, const struct child *child, struct refusal *why)
{
    return !pass->binding ||
           hwloc_set_proc_cpubind(topology_get(), child->pid, pass->binding, 0) == 0 ||
           refuse_errno(why, "--bind: cannot pin the command");
}

static bool child_measure(const struct pass *pass, struct child *child, const struct sets *sets,
                          struct item_counts *counts, struct outcome *outcome, struct refusal *why)
{
    if (!child_bind(pass, child, why) || !sets_start(pass, child->pid, sets, why)) {
        child_abandon(child);
        return false;
    }
    const uint64_t start = clock_now();
    const int error = child_run(child);
    *outcome =
        (struct outcome){child->status, child->signalled, (double)(clock_now() - start) / 1e9};
    if (error)
        return refuse(why, REFUSAL_SYSTEM, "cannot run %s: %s", pass->argv[0], strerror(error));
    for (size_t i = 0; i < sets->count; i++)
        if (!measurement_stop(&sets->measurements[i], counts + i * pass->item_count, why))
            return false;
    return components_stop(pass->items, counts, why);
}

/* Other components' events, and whole CPUs, are counted whatever becomes of the command's own. */
static bool follows_command(const struct pass *pass)
{
    for (size_t i = 0; !pass->cpus && i < pass->item_count; i++)
        if (pass->items[i]->event_count > 0 && pass->items[i]->events[0]->unit != UNIT_UNCORE)
            return true;
    return false;
}

bool pass_run(const struct pass *pass, struct item_counts *counts, struct outcome *outcome,
              struct refusal *why)
{
    *outcome = (struct outcome){0};
    struct child child;
    if (!child_prepare(&child, pass->argv, why))
        return false;
    /* Each event takes a descriptor on each CPU. The command keeps the limit it would have had. */
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});

    struct coverage coverage = {.log = -1, .clock = -1};
    if (follows_command(pass))
        coverage_watch(&coverage, &child);
    struct sets sets = {.count = pass->cpus ? (size_t)hwloc_bitmap_weight(pass->cpus) : 1};
    sets.measurements = allocate(sets.count * sizeof *sets.measurements);
    const bool counted = child_measure(pass, &child, &sets, counts, outcome, why) &&
                         coverage_check(&coverage, &child, why);
    for (size_t i = 0; i < sets.count; i++)
        measurement_close(&sets.measurements[i]);
    free(sets.measurements);
    coverage_close(&coverage);
    setrlimit(RLIMIT_NOFILE, &files);
    return counted;
}
