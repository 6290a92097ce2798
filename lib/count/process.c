#include "lib/count/process.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "lib/base/host_files.h"
#include "lib/base/text.h"
#include "lib/count/kernel.h"

enum {
    NOTED_DESCRIPTORS = 1 << 16, /* a child leaves higher ones open until its exec */
    DEFAULT_MLOCK_KB = 516,
};

struct process_state *process_state;
_Thread_local uintptr_t process_thread;

static _Thread_local volatile sig_atomic_t holding_lock;
static _Atomic uintptr_t last_serial;

/* A flat table, so that a child finds it whole whenever it was forked. */
static uint64_t descriptor_ids[NOTED_DESCRIPTORS] SPARSE;
static _Atomic int descriptor_end;

static _Atomic size_t lockable_pages;

static void state_wipe(void)
{
    memset(process_state, 0, sizeof *process_state);
}

static void state_create(void)
{
    void *page = mmap(NULL, sizeof *process_state, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return;
    process_state = page;
    /* The kernel sees every fork, even a bare clone(). Before Linux 4.14, the C library must do. */
    if (madvise(page, sizeof *process_state, MADV_WIPEONFORK) < 0)
        pthread_atfork(NULL, NULL, state_wipe);
}

bool process_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, state_create);
    return process_state != NULL;
}

struct identity identity_of_caller(void)
{
    uintptr_t none = 0;
    if (process_state->process == none)
        atomic_compare_exchange_strong(&process_state->process, &none, ++last_serial);
    if (process_thread == 0)
        process_thread = ++last_serial;
    return (struct identity){process_state->process, process_thread};
}

bool process_lock(void)
{
    if (holding_lock)
        return false;
    holding_lock = true;
    pthread_mutex_lock(&process_state->lock);
    return true;
}

void process_unlock(void)
{
    pthread_mutex_unlock(&process_state->lock);
    holding_lock = false;
}

static uint64_t descriptor_id(int descriptor)
{
    uint64_t id = 0;
    return kernel_control(descriptor, PERF_EVENT_IOC_ID, (uintptr_t)&id) == 0 ? id : 0;
}

uint64_t descriptor_claim(int descriptor)
{
    const uint64_t id = descriptor_id(descriptor);
    if (descriptor >= NOTED_DESCRIPTORS)
        return id;
    __atomic_store_n(&descriptor_ids[descriptor], id, __ATOMIC_RELAXED);
    int end = descriptor_end;
    while (end <= descriptor &&
           !atomic_compare_exchange_weak(&descriptor_end, &end, descriptor + 1))
        continue;
    return id;
}

bool descriptor_has_id(int descriptor, uint64_t id)
{
    return id != 0 && descriptor_id(descriptor) == id;
}

void descriptor_close(int descriptor, uint64_t id, bool same_process)
{
    if (!same_process && !descriptor_has_id(descriptor, id))
        return;
    if (descriptor < NOTED_DESCRIPTORS)
        __atomic_store_n(&descriptor_ids[descriptor], 0, __ATOMIC_RELAXED);
    kernel_close(descriptor);
}

void descriptors_close_inherited(void)
{
    for (int descriptor = atomic_exchange(&descriptor_end, 0); descriptor-- > 0;) {
        descriptor_close(descriptor, descriptor_ids[descriptor], false);
        descriptor_ids[descriptor] = 0;
    }
}

/* The kernel allows each user so much for each CPU, and then charges the process's own limit. */
void optional_pages_prepare(void)
{
    static _Atomic size_t allowance_kb;
    if (allowance_kb == 0)
        allowance_kb =
            (size_t)(host_file_number(DEFAULT_MLOCK_KB, "/proc/sys/kernel/perf_event_mlock_kb") *
                     sysconf(_SC_NPROCESSORS_ONLN));
    struct rlimit own = {0};
    getrlimit(RLIMIT_MEMLOCK, &own);
    const rlim_t own_kb = own.rlim_cur / 1024 < INT32_MAX ? own.rlim_cur / 1024 : INT32_MAX;
    lockable_pages = (size_t)((own_kb + allowance_kb) / ((size_t)getpagesize() / 1024));
}

struct perf_event_mmap_page *optional_pages_map(int descriptor, size_t pages, unsigned parts)
{
    const size_t taken = atomic_fetch_add(&process_state->optional_pages, pages) + pages;
    struct perf_event_mmap_page *page =
        taken <= lockable_pages / parts ? kernel_map(descriptor, pages) : NULL;
    if (!page)
        process_state->optional_pages -= pages;
    return page;
}

void optional_pages_unmap(struct perf_event_mmap_page *page, size_t pages)
{
    kernel_unmap(page, pages);
    process_state->optional_pages -= pages;
}
