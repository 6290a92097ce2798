#include "lib/count/process.h"

#include <signal.h>
#include <stdlib.h>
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
pthread_key_t process_thread_key;

static _Thread_local volatile sig_atomic_t holding_lock;
static _Atomic uintptr_t last_process, last_thread;

/* A flat table, so that a child finds it whole whenever it was forked. */
static uint64_t descriptor_ids[NOTED_DESCRIPTORS] SPARSE;
static _Atomic int descriptor_end;

static void state_wipe(void)
{
    memset(process_state, 0, sizeof *process_state);
}

static void state_create(void)
{
    if (pthread_key_create(&process_thread_key, NULL) != 0)
        return;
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

void identity_set_to_caller(struct identity *identity)
{
    uintptr_t none = 0;
    if (process_state->process == none)
        atomic_compare_exchange_strong(&process_state->process, &none, ++last_process);
    uintptr_t thread = (uintptr_t)pthread_getspecific(process_thread_key);
    if (!thread) {
        thread = ++last_thread;
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is never used as an address */
        pthread_setspecific(process_thread_key, (void *)thread);
    }
    identity->thread = thread;
    identity->process = process_number();
}

bool process_lock(void)
{
    if (holding_lock)
        return false;
    holding_lock = true;
    pthread_mutex_lock(&process_state->lock);
    return true;
}

void process_unlock(bool locked)
{
    if (!locked)
        return;
    pthread_mutex_unlock(&process_state->lock);
    holding_lock = false;
}

/* Descriptors */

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
    WRITE_ONCE(descriptor_ids[descriptor], id);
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

void descriptor_close(int descriptor, uint64_t id)
{
    if (descriptor_has_id(descriptor, id))
        kernel_close(descriptor);
}

void descriptors_close_inherited(void)
{
    for (int descriptor = atomic_exchange(&descriptor_end, 0); descriptor-- > 0;) {
        descriptor_close(descriptor, descriptor_ids[descriptor]);
        descriptor_ids[descriptor] = 0;
    }
}

/* Mappings */

/* The kernel allows each user so much for each CPU, and then charges the process's own limit. */
static size_t lockable_pages(void)
{
    static _Atomic size_t allowance_kb;
    if (allowance_kb == 0)
        allowance_kb =
            (size_t)(host_file_number(DEFAULT_MLOCK_KB, "/proc/sys/kernel/perf_event_mlock_kb") *
                     sysconf(_SC_NPROCESSORS_ONLN));
    struct rlimit own = {0};
    getrlimit(RLIMIT_MEMLOCK, &own);
    const rlim_t own_kb = own.rlim_cur / 1024 < INT32_MAX ? own.rlim_cur / 1024 : INT32_MAX;
    return (size_t)((own_kb + allowance_kb) / ((size_t)getpagesize() / 1024));
}

static size_t mapping_size(const struct mapping *mapping)
{
    return mapping->pages * (size_t)getpagesize();
}

/* Its thread may be reading it, so the address stays valid. Hardware events must keep their pages,
 * as rdpmc faults in a process that has none. */
static bool software_mapping_revoke(void)
{
    const bool locked = process_lock();
    struct mapping *mapping = locked ? LIST_FIRST(&process_state->software_mappings) : NULL;
    const bool revoked = mapping && mmap(mapping->page, mapping_size(mapping), PROT_READ,
                                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_POPULATE, -1,
                                         0) != MAP_FAILED;
    if (revoked) {
        LIST_REMOVE(mapping, link);
        mapping->link.le_prev = NULL;
    }
    process_unlock(locked);
    return revoked;
}

struct mapping *mapping_create(int descriptor, size_t pages, enum mapping_use use)
{
    struct mapping *mapping = malloc(sizeof *mapping);
    if (!mapping)
        return NULL;
    *mapping = (struct mapping){.pages = pages, .use = use};
    if (use == MAPPING_NEEDED) {
        while (!(mapping->page = kernel_map(descriptor, pages)) && software_mapping_revoke())
            continue;
    } else if (atomic_fetch_add(&process_state->optional_pages, pages) + pages <=
               lockable_pages() / (use == MAPPING_HARDWARE ? 2 : 4)) {
        mapping->page = kernel_map(descriptor, pages);
    }
    if (!mapping->page) {
        mapping_destroy(mapping, true);
        return NULL;
    }
    if (use == MAPPING_SOFTWARE) {
        const bool locked = process_lock();
        LIST_INSERT_HEAD(&process_state->software_mappings, mapping, link);
        process_unlock(locked);
    }
    return mapping;
}

void mapping_destroy(struct mapping *mapping, bool same_process)
{
    if (mapping && same_process) {
        const bool locked = process_lock();
        if (mapping->link.le_prev)
            LIST_REMOVE(mapping, link);
        process_unlock(locked);
        if (mapping->page)
            kernel_unmap(mapping->page, mapping->pages);
        if (mapping->use != MAPPING_NEEDED)
            process_state->optional_pages -= mapping->pages;
    }
    free(mapping);
}

bool mapping_replace(struct mapping *mapping, struct mapping *replacement)
{
    const size_t size = mapping_size(mapping);
    const bool moved = mremap(replacement->page, size, size, MREMAP_MAYMOVE | MREMAP_FIXED,
                              mapping->page) != MAP_FAILED;
    mapping_destroy(replacement, !moved);
    return moved;
}

/* Affinity */

bool affinity_save(struct affinity *affinity, struct refusal *why)
{
    affinity->cpu = sched_getcpu();
    return (affinity->cpu >= 0 &&
            sched_getaffinity(0, sizeof affinity->allowed, &affinity->allowed) == 0) ||
           refuse_errno(why, "cannot tell which CPUs this thread may use");
}

void thread_move_to(size_t cpu)
{
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    sched_setaffinity(0, sizeof only, &only);
}

bool affinity_restore(const struct affinity *affinity, struct refusal *why)
{
    thread_move_to((size_t)affinity->cpu);
    return sched_setaffinity(0, sizeof affinity->allowed, &affinity->allowed) == 0 ||
           refuse_errno(why, "cannot give this thread its CPUs back");
}
