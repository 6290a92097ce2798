/* Notices that the kernel has taken our events from a task, as it does at a setuid program's exec.
 */
#ifndef PMUMAP_UTILS_COMMANDS_STAT_COVERAGE_H
#define PMUMAP_UTILS_COMMANDS_STAT_COVERAGE_H

#include <linux/perf_event.h>

#include "utils/commands/stat/child.h"

struct coverage {
    int log;                           /* of the command's own execs and mappings, or -1 */
    struct perf_event_mmap_page *page; /* of the log, or NULL */
    int clock;                         /* the time counted, with the children's; or -1 */
};

/* What cannot be opened goes unwatched. */
void coverage_watch(struct coverage *coverage, pid_t process);

/* `child` has ended, or is NULL for a process that is not ours. Refuses counts that were cut short.
 */
bool coverage_check(const struct coverage *coverage, const struct child *child,
                    struct refusal *why);
void coverage_close(struct coverage *coverage);

#endif
