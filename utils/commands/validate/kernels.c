/* The list of kernels, their lengths, and those that only call on Linux. */
#include "utils/commands/validate/kernels.h"

#include <assert.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "lib/base/text.h"

enum {
    RUN_NANOSECONDS = 300000,
    LEAST_TURNS = 256,
    MOST_TURNS = 1 << 22,
    FAULT_TURNS = 64,
    NAP_MICROSECONDS = 100,
};

static long long cpu_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

char *kernel_memory_map(size_t size, int protection, int advice)
{
    char *memory = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, size, advice); /* fails only where there are no huge pages */
    return memory;
}

static bool faults_open(struct kernel *kernel)
{
    static char *pages;
    kernel->stride = (size_t)sysconf(_SC_PAGESIZE);
    if (!pages)
        pages = kernel_memory_map(kernel->stride * 2 * FAULT_TURNS, PROT_READ | PROT_WRITE,
                                  MADV_NOHUGEPAGE);
    kernel->memory = pages;
    return pages;
}

static void faults_prepare(struct kernel *kernel, unsigned long turns)
{
    madvise(kernel->memory, turns * kernel->stride, MADV_DONTNEED);
}

__attribute__((no_sanitize_address)) static void faults_run(struct kernel *kernel,
                                                            unsigned long turns)
{
    for (unsigned long turn = 0; turn < turns; turn++)
        ((volatile char *)kernel->memory)[turn * kernel->stride] = 1;
}

static void spin_run(struct kernel *kernel, unsigned long microseconds)
{
    (void)kernel;
    const long long end = cpu_nanoseconds() + 1000LL * (long)microseconds;
    while (cpu_nanoseconds() < end)
        continue;
}

static void sleep_run(struct kernel *kernel, unsigned long microseconds)
{
    (void)kernel;
    nanosleep(&(struct timespec){.tv_nsec = 1000 * (long)microseconds}, NULL);
}

static void naps_run(struct kernel *kernel, unsigned long turns)
{
    while (turns-- > 0)
        sleep_run(kernel, NAP_MICROSECONDS);
}

struct kernel *kernels_add(struct kernels *kernels, const char *name, struct kernel kernel)
{
    assert(kernels->count < KERNELS_MAX);
    text_copy(kernel.name, sizeof kernel.name, name);
    kernel.random = (uint32_t)kernels->count;
    kernels->all[kernels->count] = kernel;
    return &kernels->all[kernels->count++];
}

void kernels_make(struct kernels *kernels, const struct cache_sizes *caches)
{
    kernels->count = 0;
    exact_kernels_add(kernels);
    memory_kernels_add(kernels, caches);
    kernels_add(kernels, "faults",
                (struct kernel){.kind = K_FAULTS,
                                .per_turn = {[PAGE_FAULTS] = 1},
                                .turns = FAULT_TURNS,
                                .open = faults_open,
                                .prepare = faults_prepare,
                                .run = faults_run});
    kernels_add(
        kernels, "spin",
        (struct kernel){
            .kind = K_SPIN, .per_turn = {[CPU_NANOSECONDS] = 1000}, .turns = 500, .run = spin_run});
    kernels_add(kernels, "sleep",
                (struct kernel){.kind = K_SLEEP, .turns = 1000, .run = sleep_run});
    kernels_add(
        kernels, "naps",
        (struct kernel){.kind = K_NAPS, .per_turn = {[SWITCHES] = 1}, .turns = 8, .run = naps_run});
}

void kernel_prepare(struct kernel *kernel, unsigned long turns)
{
    if (kernel->prepare)
        kernel->prepare(kernel, turns);
}

/* The better of two, since a first run may fault or be interrupted. */
static long long kernel_time(struct kernel *kernel, unsigned long turns)
{
    long long times[2];
    for (size_t i = 0; i < LENGTH_OF(times); i++) {
        kernel_prepare(kernel, turns);
        const long long start = cpu_nanoseconds();
        kernel->run(kernel, turns);
        times[i] = cpu_nanoseconds() - start;
    }
    return times[0] < times[1] ? times[0] : times[1];
}

/* By time, so that a slow processor or an emulator takes no longer than a fast one. */
static unsigned long turns_choose(struct kernel *kernel)
{
    const unsigned long most = kernel->most_turns ? kernel->most_turns : MOST_TURNS;
    unsigned long turns = LEAST_TURNS;
    while (turns < most && kernel_time(kernel, turns) < RUN_NANOSECONDS * 2 / 3)
        turns *= 2;
    return turns;
}

bool kernel_ready(struct kernel *kernel)
{
    if (kernel->open && !kernel->open(kernel))
        return false;
    if (kernel->turns == 0)
        kernel->turns = turns_choose(kernel);
    return true;
}
