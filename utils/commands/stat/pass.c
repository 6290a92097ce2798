#include "utils/commands/stat/pass.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "utils/commands/stat/child.h"
#include "utils/library.h"
#include "utils/output/status.h"
#include "utils/topology.h"

struct sets {
    size_t wanted, opened;
    int *handles;
};

static bool sets_start(const struct pass *pass, pid_t process, struct sets *sets,
                       struct refusal *why)
{
    struct scope scope = {.process = pass->cpus ? 0 : process,
                          .cpu_wide = pass->cpus != NULL,
                          .multiplex = pass->multiplex};
    for (int cpu = -1; sets->opened < sets->wanted; sets->opened++) {
        cpu = pass->cpus ? hwloc_bitmap_next(pass->cpus, cpu) : 0;
        scope.cpu = (unsigned)cpu;
        if (!library_set_open(pass->names, pass->name_count, scope, &sets->handles[sets->opened],
                              why))
            return false;
    }
    for (size_t i = 0; i < sets->opened; i++)
        if (!library_set_start(sets->handles[i], why))
            return false;
    return true;
}

static bool child_bind(const struct pass *pass, const struct child *child, struct refusal *why)
{
    return !pass->binding ||
           hwloc_set_proc_cpubind(topology_get(), child->pid, pass->binding, 0) == 0 ||
           refuse_errno(why, "--bind: cannot pin the command");
}

static bool child_measure(const struct pass *pass, struct child *child, struct sets *sets,
                          long long *counts, struct outcome *outcome, struct refusal *why)
{
    if (!child_bind(pass, child, why) || !sets_start(pass, child->pid, sets, why)) {
        child_abandon(child);
        return false;
    }
    const long long start = PAPI_get_real_nsec();
    const int error = child_run(child);
    *outcome = (struct outcome){child->status, child->signalled,
                                (double)(PAPI_get_real_nsec() - start) / 1e9};
    if (error)
        return refuse(why, REFUSAL_SYSTEM, "cannot run %s: %s", pass->argv[0], strerror(error));
    for (size_t i = 0; i < sets->opened; i++)
        if (!library_set_stop(sets->handles[i], counts + i * pass->name_count, why))
            return false;
    return true;
}

bool pass_run(const struct pass *pass, long long *counts, struct outcome *outcome,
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

    struct sets sets = {.wanted = pass->cpus ? (size_t)hwloc_bitmap_weight(pass->cpus) : 1};
    sets.handles = allocate(sets.wanted * sizeof *sets.handles);
    const bool counted = child_measure(pass, &child, &sets, counts, outcome, why);
    for (size_t i = 0; i < sets.opened; i++)
        library_set_close(sets.handles[i]);
    free(sets.handles);
    setrlimit(RLIMIT_NOFILE, &files);
    return counted;
}
