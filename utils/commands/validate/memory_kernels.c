/*
 * The kernels for the caches, the TLB and page faults. A chase loads from random lines of a region,
 * and each address depends on the load before; a scatter stores to them, and a call jumps to them.
 * As the order never repeats, no prefetcher can follow it, and a cache of C bytes serves C / REGION
 * of the turns whatever its policy of replacement. A stream is the opposite: it adds up its region
 * in order, so that the prefetchers bring nearly every line.
 */
#include <endian.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "utils/commands/validate/assembly.h"
#include "utils/commands/validate/kernels.h"

enum {
    L1_REGION = 4096,
    DATA_REGION = 32 << 20,
    CODE_REGION = 4 << 20,
    PAGES = 16384,       /* four times the largest TLB */
    FILLING_BYTE = 0x40, /* not 0, since Linux and hypervisors merge pages of zeros */
    FILLING = FILLING_BYTE * 0x01010101, /* even, as NEXT must add an odd number */
    FAULT_TURNS = 64,
};

/* A sanitizer's own accesses would be counted too. */
#define UNSANITIZED __attribute__((no_sanitize("address", "undefined")))

/* Macros, since a function is not inlined into one that has other sanitizers. */
#define NEXT(random, loaded) (RANDOM_FACTOR * (random) + 1 + (loaded))

#define SLOT(region, random)                                                                       \
    ((volatile uint32_t *)(void *)((region).memory +                                               \
                                   (size_t)((uint64_t)(random) * (region).slots >> 32) *           \
                                       (region).stride))

UNSANITIZED static void chase_run(struct kernel *kernel, unsigned long turns)
{
    const struct kernel_region region = kernel->region;
    uint32_t random = kernel->random;
    for (; turns > 0; turns--)
        random = NEXT(random, *SLOT(region, random));
    kernel->random = random;
}

UNSANITIZED static void scatter_run(struct kernel *kernel, unsigned long turns)
{
    const struct kernel_region region = kernel->region;
    uint32_t random = kernel->random;
    for (; turns > 0; turns--, random = NEXT(random, FILLING))
        *SLOT(region, random) = FILLING;
    kernel->random = random;
}

static char *memory_map(size_t size, int protection, int advice)
{
    char *memory = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, size, advice); /* fails only where there are no huge pages */
    return memory;
}

/* All kernels share one region, in huge pages if it may, to keep page walks out of the caches. */
static char *data_map(void)
{
    static char *data;
    if (!data && (data = memory_map(DATA_REGION, PROT_READ | PROT_WRITE, MADV_HUGEPAGE)))
        memset(data, FILLING_BYTE, DATA_REGION);
    return data;
}

/* All are Linux's one page of zeros: they take no memory, and no TLB can join neighbours. */
static char *zero_pages_map(void)
{
    static char *pages;
    if (!pages)
        pages = memory_map(PAGES * (size_t)getpagesize(), PROT_READ, MADV_NOHUGEPAGE);
    return pages;
}

static char *fault_pages_map(void)
{
    static char *pages;
    if (!pages)
        pages = memory_map((size_t)getpagesize() * 2 * FAULT_TURNS, PROT_READ | PROT_WRITE,
                           MADV_NOHUGEPAGE);
    return pages;
}

static void pages_discard(struct kernel *kernel, unsigned long turns)
{
    madvise(kernel->region.memory, turns * kernel->region.stride, MADV_DONTNEED);
}

UNSANITIZED static void faults_run(struct kernel *kernel, unsigned long turns)
{
    for (unsigned long turn = 0; turn < turns; turn++)
        ((volatile char *)kernel->region.memory)[turn * kernel->region.stride] = 1;
}

static struct kernel *region_add(struct kernels *kernels, const char *name, enum kernel_kind kind,
                                 size_t size, void (*run)(struct kernel *, unsigned long))
{
    return kernels_add(kernels, name,
                       (struct kernel){.kind = kind,
                                       .map = data_map,
                                       .run = run,
                                       .region = {NULL, (uint32_t)(size / LINE), LINE}});
}

/* A size that outgrows the upper cache and fits the lower one, or 0 if they are too alike. */
static size_t region_between(size_t upper, size_t lower, size_t times, size_t most)
{
    const size_t size = times * upper < lower / 2 ? times * upper : lower / 2;
    return size >= 2 * upper && size <= most ? size : 0;
}

static double share_beyond(size_t cache, size_t size)
{
    return 1 - (double)cache / (double)size;
}

#ifdef HAS_ASSEMBLY

UNSANITIZED static void call_run(struct kernel *kernel, unsigned long turns)
{
    const struct kernel_region region = kernel->region;
    uint32_t random = kernel->random;
    for (; turns > 0; turns--, random = NEXT(random, FILLING))
        CALL(SLOT(region, random)); /* NOLINT(performance-no-int-to-ptr) */
    kernel->random = random;
}

/* Each line begins with a return. */
static char *code_map(void)
{
    static char *code;
    if (code || !(code = memory_map(CODE_REGION, PROT_READ | PROT_WRITE, MADV_NORMAL)))
        return code;
    for (size_t at = 0; at < CODE_REGION; at += LINE)
        *(uint32_t *)(void *)(code + at) = RETURN_CODE;
    __builtin___clear_cache(code, code + CODE_REGION);
    if (mprotect(code, CODE_REGION, PROT_READ | PROT_EXEC) != 0) {
        munmap(code, CODE_REGION);
        code = NULL;
    }
    return code;
}

/* Sums a line as four pairs of doubles. The filling is about 32, so no sum is a denormal. */
UNSANITIZED FP_FUNCTION static void stream_run(struct kernel *kernel, unsigned long turns)
{
    typedef double pair __attribute__((vector_size(16)));
    const struct kernel_region region = kernel->region;
    uint32_t slot = kernel->random % region.slots;
    pair sum = {0, 0};
    for (; turns > 0; turns--, slot = slot + 1 < region.slots ? slot + 1 : 0) {
        const volatile pair *line = (void *)(region.memory + (size_t)slot * LINE);
        sum += (line[0] + line[1]) + (line[2] + line[3]);
    }
    __asm__ volatile("" : : "m"(sum));
    kernel->random = slot;
}

/* Takes the coming turns' lines out of every cache. To outgrow today's L3 would take gigabytes. */
static void lines_flush(struct kernel *kernel, unsigned long turns)
{
    const struct kernel_region region = kernel->region;
    const bool in_order = kernel->run == stream_run;
    for (uint32_t at = kernel->random; turns > 0;
         turns--, at = in_order ? at + 1 : NEXT(at, FILLING)) {
        const volatile void *line = SLOT(region, at);
        if (in_order)
            line = region.memory + (size_t)(at % region.slots) * LINE;
        __asm__ volatile(FLUSH : : "r"(line) : "memory");
    }
    __asm__ volatile(FLUSH_WAIT : : : "memory");
}

static struct kernel *flushed(struct kernel *kernel, enum quantity quantity)
{
    kernel->prepare = lines_flush;
    kernel->most_turns = kernel->region.slots / 64; /* so that few lines come up twice in a run */
    kernel->per_turn[quantity] = 1;
    return kernel;
}

static struct kernel *stream_add(struct kernels *kernels, const char *name, enum kernel_kind kind,
                                 size_t size)
{
    struct kernel *kernel = region_add(kernels, name, kind, size, stream_run);
    kernel->per_turn[DOUBLE_OPERATIONS] = STREAM_OPERATIONS;
    return kernel;
}

static void assembly_kernels_add(struct kernels *kernels, const struct cache_sizes *caches)
{
    size_t size = region_between(caches->l1_code, caches->l2, 8, CODE_REGION);
    if (size) {
        struct kernel *kernel = region_add(kernels, "call-l2", K_CALL_L2, size, call_run);
        kernel->map = code_map;
        kernel->per_turn[CODE_FROM_L2] = share_beyond(caches->l1_code, size);
    }
    if (!CAN_FLUSH)
        return;
    flushed(region_add(kernels, "chase-memory", K_CHASE_MEMORY, DATA_REGION, chase_run),
            LOADS_FROM_MEMORY)
        ->per_turn[CYCLES] = 300;
    flushed(region_add(kernels, "scatter-memory", K_SCATTER_MEMORY, DATA_REGION, scatter_run),
            STORES_TO_MEMORY);
    flushed(region_add(kernels, "call-memory", K_CALL_MEMORY, CODE_REGION, call_run),
            CODE_FROM_MEMORY)
        ->map = code_map;

    stream_add(kernels, "stream-l1", K_STREAM_L1, L1_REGION);
    if ((size = region_between(caches->l1_data, caches->l2, 4, DATA_REGION)))
        stream_add(kernels, "stream-l2", K_STREAM_L2, size)->per_turn[LOADS_FROM_L2] = 1;
    if ((size = region_between(caches->l2, caches->l3, 4, DATA_REGION)))
        stream_add(kernels, "stream-l3", K_STREAM_L3, size)->per_turn[LOADS_FROM_L3] = 1;
    flushed(stream_add(kernels, "stream-memory", K_STREAM_MEMORY, DATA_REGION), LOADS_FROM_MEMORY);
}

#endif

void memory_kernels_add(struct kernels *kernels, const struct cache_sizes *caches)
{
    region_add(kernels, "chase-l1", K_CHASE_L1, L1_REGION, chase_run);
    size_t size = region_between(caches->l1_data, caches->l2, 4, DATA_REGION);
    if (size) {
        const double misses = share_beyond(caches->l1_data, size);
        region_add(kernels, "chase-l2", K_CHASE_L2, size, chase_run)->per_turn[LOADS_FROM_L2] =
            misses;
        region_add(kernels, "scatter-l2", K_SCATTER_L2, size, scatter_run)->per_turn[STORES_TO_L2] =
            misses;
    }
    size = region_between(caches->l2, caches->l3, 4, DATA_REGION);
    if (size) {
        double *per_turn = region_add(kernels, "chase-l3", K_CHASE_L3, size, chase_run)->per_turn;
        per_turn[LOADS_FROM_L3] = share_beyond(caches->l2, size);
        per_turn[LOADS_FROM_L2] = share_beyond(caches->l1_data, size) - per_turn[LOADS_FROM_L3];
    }
    kernels_add(kernels, "chase-pages",
                (struct kernel){.kind = K_CHASE_PAGES,
                                .per_turn = {[PAGE_WALKS] = 1},
                                .map = zero_pages_map,
                                .run = chase_run,
                                .region = {NULL, PAGES, (size_t)getpagesize()}});
#ifdef HAS_ASSEMBLY
    assembly_kernels_add(kernels, caches);
#endif
    kernels_add(kernels, "faults",
                (struct kernel){.kind = K_FAULTS,
                                .per_turn = {[PAGE_FAULTS] = 1},
                                .turns = FAULT_TURNS,
                                .map = fault_pages_map,
                                .prepare = pages_discard,
                                .run = faults_run,
                                .region.stride = (size_t)getpagesize()});
}
