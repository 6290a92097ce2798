/*
 * The kernel takes its events from a task that executes a setuid, setgid, file-capability or
 * unreadable program, and nothing in the counts shows it. But an event's log does: where an exec
 * goes on to map its program, this one is followed at once by the record of an exit.
 */
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/count/clock.h"
#include "lib/count/kernel.h"
#include "utils/commands/stat/stat.h"

enum {
    RING_SIZE = 1 << 15,
    NAME_SIZE = 16,
};

/* A task that maps its program on another CPU, and comes back to exit, takes longer than this. */
#define AT_ONCE (MILLISECONDS / 2)

struct log {
    int descriptor;
    bool is_inherited;
    struct perf_event_mmap_page *page;
    /* The last record, if it was of an exec. */
    uint32_t task;
    uint64_t time;
    char name[NAME_SIZE];
};

/* The start of the records of an exec and of an exit. Every record ends with its time. */
struct log_record {
    struct perf_event_header header;
    uint32_t process, thread_or_parent;
    char name[NAME_SIZE];
};

static size_t mapping_size(void)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    return page + (page > RING_SIZE ? page : RING_SIZE);
}

static void log_open(struct watch *watch, int cpu)
{
    const struct perf_event_attr attr = {.size = sizeof attr,
                                         .type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_DUMMY,
                                         .sample_type = PERF_SAMPLE_TIME,
                                         .sample_id_all = true,
                                         .inherit = cpu != ANY_CPU,
                                         .exclude_kernel = true,
                                         .comm = true,
                                         .mmap = true,
                                         .watermark = true,
                                         .wakeup_watermark = RING_SIZE / 4};
    const int descriptor = kernel_open(&attr, watch->process, cpu, -1);
    if (descriptor < 0)
        return;
    void *page = mmap(NULL, mapping_size(), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (page == MAP_FAILED) {
        kernel_close(descriptor);
        return;
    }
    kernel_signal(descriptor, SIGIO);
    *ARRAY_ADD(watch->logs, watch->count) =
        (struct log){.descriptor = descriptor, .is_inherited = attr.inherit, .page = page};
}

/* Children inherit a log only if it is of one CPU. The process has one more, for wherever it goes.
 */
void watch_open(struct watch *watch, pid_t process)
{
    watch->process = process;
    log_open(watch, ANY_CPU);
    cpu_set_t allowed;
    if (sched_getaffinity(process, sizeof allowed, &allowed) != 0)
        CPU_ZERO(&allowed);
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed))
            log_open(watch, (int)cpu);
}

static void ring_copy(const struct log *log, uint64_t offset, void *to, size_t size)
{
    const char *ring = (const char *)log->page + log->page->data_offset;
    for (size_t i = 0; i < size; i++)
        ((char *)to)[i] = ring[(offset + i) & (log->page->data_size - 1)];
}

static void log_read(struct watch *watch, struct log *log)
{
    const uint64_t head = __atomic_load_n(&log->page->data_head, __ATOMIC_ACQUIRE);
    struct log_record record;
    for (uint64_t tail = log->page->data_tail; tail < head; tail += record.header.size) {
        uint64_t time = 0;
        ring_copy(log, tail, &record, sizeof record);
        ring_copy(log, tail + record.header.size - sizeof time, &time, sizeof time);
        if (record.header.type == PERF_RECORD_EXIT && record.process == log->task &&
            (!log->is_inherited || time - log->time < AT_ONCE)) {
            if ((pid_t)log->task == watch->process)
                watch->lost_process = true;
            else if (!watch->lost_child)
                watch->lost_child = text_keep(log->name);
        }
        const bool is_exec = record.header.type == PERF_RECORD_COMM &&
                             (record.header.misc & PERF_RECORD_MISC_COMM_EXEC);
        log->task = is_exec ? record.process : 0;
        log->time = time;
        memcpy(log->name, record.name, NAME_SIZE - 1);
    }
    __atomic_store_n(&log->page->data_tail, head, __ATOMIC_RELEASE);
}

void watch_read(struct watch *watch)
{
    for (size_t i = 0; i < watch->count; i++)
        log_read(watch, &watch->logs[i]);
}

/* An inherited event hangs up when the last task that has it ends. */
bool watch_sees_children(const struct watch *watch)
{
    const struct log *last = watch->count ? &watch->logs[watch->count - 1] : NULL;
    struct pollfd state = {.fd = last ? last->descriptor : -1};
    return last && last->is_inherited && poll(&state, 1, 0) == 0;
}

void watch_close(struct watch *watch)
{
    for (size_t i = 0; i < watch->count; i++) {
        munmap(watch->logs[i].page, mapping_size());
        kernel_close(watch->logs[i].descriptor);
    }
    free(watch->logs);
}
