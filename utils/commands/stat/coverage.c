#include "utils/commands/stat/coverage.h"

#include <unistd.h>

#include "lib/count/clock.h"
#include "lib/count/kernel.h"

enum {
    LOG_PAGES = 2
};

void coverage_watch(struct coverage *coverage, pid_t process)
{
    const struct perf_event_attr log = {.size = sizeof log,
                                        .type = PERF_TYPE_SOFTWARE,
                                        .config = PERF_COUNT_SW_DUMMY,
                                        .exclude_kernel = true,
                                        .comm = true,
                                        .mmap = true,
                                        .write_backward = true};
    const struct perf_event_attr clock = {.size = sizeof clock,
                                          .type = PERF_TYPE_SOFTWARE,
                                          .config = PERF_COUNT_SW_TASK_CLOCK,
                                          .exclude_kernel = true,
                                          .inherit = true};
    coverage->log = kernel_open(&log, process, -1, -1);
    coverage->page = coverage->log < 0 ? NULL : kernel_map(coverage->log, 1 + LOG_PAGES);
    coverage->clock = kernel_open(&clock, process, -1, -1);
}

/* A backward log has its newest record at the head. */
static const struct perf_event_header *record_at(const struct perf_event_mmap_page *page,
                                                 uint64_t offset)
{
    const size_t size = (size_t)sysconf(_SC_PAGESIZE);
    return (const void *)((const char *)page + size +
                          (page->data_head + offset) % (LOG_PAGES * size));
}

/* An exec goes on to map the program. Where the log shows an exit instead, the kernel ended it. */
static bool log_ends_at_exec(const struct perf_event_mmap_page *page)
{
    const struct perf_event_header *last = record_at(page, 0);
    const struct perf_event_header *before = record_at(page, last->size);
    return last->type == PERF_RECORD_EXIT && before->type == PERF_RECORD_COMM &&
           (before->misc & PERF_RECORD_MISC_COMM_EXEC);
}

/* An inherited event has no log, so a child's loss shows only as time that the clock has missed. */
static bool clock_missed_much(int clock, const struct child *child)
{
    const uint64_t slack = 20 * MILLISECONDS; /* user time is sampled at the timer's ticks */
    uint64_t counted = 0;
    return kernel_read(clock, &counted, sizeof counted) == sizeof counted &&
           child->user_nanoseconds > 2 * counted + slack;
}

bool coverage_check(const struct coverage *coverage, const struct child *child, struct refusal *why)
{
    const bool itself = coverage->page && log_ends_at_exec(coverage->page);
    if (!itself && !(child && coverage->clock >= 0 && clock_missed_much(coverage->clock, child)))
        return true;
    return refuse(why, REFUSAL_LOST,
                  "the counts are cut short, because the kernel stops counting at the exec of a "
                  "setuid, setgid, file-capability or unreadable program, which the command %s; "
                  "run a plain copy of it, or count whole CPUs with --per",
                  itself ? "is" : "has run");
}

void coverage_close(struct coverage *coverage)
{
    if (coverage->page)
        kernel_unmap(coverage->page, 1 + LOG_PAGES);
    if (coverage->log >= 0)
        kernel_close(coverage->log);
    if (coverage->clock >= 0)
        kernel_close(coverage->clock);
}
