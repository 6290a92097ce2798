/*
 * The kernels for the caches and the TLB. Each turn goes to a random line of a region, and a load's
 * address depends on the load before. As the order never repeats, no prefetcher can follow it, and
 * a cache of C bytes serves C / REGION of the turns whatever its policy of replacement.
 */
#include <endian.h>
#include <sys/mman.h>
#include <unistd.h>

#include "utils/commands/validate/assembly.h"
#include "utils/commands/validate/kernels.h"

enum {
    LINE = 64, /* longer lines change no share */
    L1_REGION = 4096,
    DATA_REGION = 32 << 20,
    CODE_REGION = 4 << 20,
    PAGES = 16384, /* four times the largest TLB */
    FILLING = 2,   /* not 0, since Linux and hypervisors merge pages of zeros */
    WARMING_PASSES = 3,
};

#define BARE __attribute__((no_sanitize("address", "undefined")))

/* Macros, since a function is not inlined into one that has other sanitizers. */
#define NEXT(random, loaded) (RANDOM_FACTOR * (random) + 1 + (loaded))

/* A copy that stays in registers. */
struct region {
    char *memory;
    uint32_t slots;
    size_t stride;
};

static inline struct region region_of(const struct kernel *kernel)
{
    return (struct region){kernel->memory, (uint32_t)kernel->slots, kernel->stride};
}

#define SLOT(region, random)                                                                       \
    ((volatile uint32_t *)(void *)((region).memory +                                               \
                                   (size_t)((uint64_t)(random) * (region).slots >> 32) *           \
                                       (region).stride))

BARE static void chase_run(struct kernel *kernel, unsigned long turns)
{
    const struct region region = region_of(kernel);
    uint32_t random = kernel->random;
    for (; turns > 0; turns--)
        random = NEXT(random, *SLOT(region, random));
    kernel->random = random;
}

BARE static void scatter_run(struct kernel *kernel, unsigned long turns)
{
    const struct region region = region_of(kernel);
    uint32_t random = kernel->random;
    for (; turns > 0; turns--, random = NEXT(random, FILLING))
        *SLOT(region, random) = FILLING;
    kernel->random = random;
}

static void region_fill(char *memory, size_t size, uint32_t word)
{
    for (size_t at = 0; at < size; at += LINE)
        *(uint32_t *)(void *)(memory + at) = word;
}

/* A victim cache takes a line only when the cache above it lets go, hence several passes. */
static void region_warm(const struct kernel *kernel)
{
    for (int pass = 0; !kernel->prepare && pass < WARMING_PASSES; pass++)
        for (size_t slot = 0; slot < kernel->slots; slot++)
            (void)*(volatile char *)(kernel->memory + slot * kernel->stride);
}

/* All kernels share one region, in huge pages if it may, to keep page walks out of the caches. */
static bool data_open(struct kernel *kernel)
{
    static char *data;
    if (!data && (data = kernel_memory_map(DATA_REGION, PROT_READ | PROT_WRITE, MADV_HUGEPAGE)))
        region_fill(data, DATA_REGION, FILLING);
    kernel->memory = data;
    if (data)
        region_warm(kernel);
    return data;
}

/* All are Linux's one page of zeros: they take no memory, and no TLB can join neighbours. */
static bool pages_open(struct kernel *kernel)
{
    static char *pages;
    if (!pages)
        pages = kernel_memory_map(PAGES * kernel->stride, PROT_READ, MADV_NOHUGEPAGE);
    kernel->memory = pages;
    if (pages)
        region_warm(kernel);
    return pages;
}

static struct kernel *region_add(struct kernels *kernels, const char *name, enum kernel_kind kind,
                                 size_t size, void (*run)(struct kernel *, unsigned long))
{
    return kernels_add(
        kernels, name,
        (struct kernel){
            .kind = kind, .open = data_open, .run = run, .slots = size / LINE, .stride = LINE});
}

/* A region that is `times` the upper cache, or half of the lower one. 0 if too few would miss. */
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

BARE static void call_run(struct kernel *kernel, unsigned long turns)
{
    const struct region region = region_of(kernel);
    uint32_t random = kernel->random;
    for (; turns > 0; turns--, random = NEXT(random, FILLING))
        CALL(SLOT(region, random)); /* NOLINT(performance-no-int-to-ptr) */
    kernel->random = random;
}

/* Each line begins with a return. */
static char *code_make(void)
{
    char *code = kernel_memory_map(CODE_REGION, PROT_READ | PROT_WRITE, MADV_NORMAL);
    if (!code)
        return NULL;
    region_fill(code, CODE_REGION, RETURN_CODE);
    __builtin___clear_cache(code, code + CODE_REGION);
    if (mprotect(code, CODE_REGION, PROT_READ | PROT_EXEC) == 0)
        return code;
    munmap(code, CODE_REGION);
    return NULL;
}

static bool code_open(struct kernel *kernel)
{
    static char *code;
    if (!code)
        code = code_make();
    kernel->memory = code;
    if (code)
        region_warm(kernel);
    return code;
}

/* Takes the coming turns' lines out of every cache. To outgrow today's L3 would take gigabytes. */
static void lines_flush(struct kernel *kernel, unsigned long turns)
{
    const struct region region = region_of(kernel);
    for (uint32_t random = kernel->random; turns > 0; turns--, random = NEXT(random, FILLING))
        __asm__ volatile(FLUSH : : "r"(SLOT(region, random)) : "memory");
    __asm__ volatile(FLUSH_WAIT : : : "memory");
}

static struct kernel *flushed(struct kernel *kernel, enum quantity quantity)
{
    kernel->prepare = lines_flush;
    kernel->most_turns = kernel->slots / 64; /* so that few lines come up twice in a run */
    kernel->per_turn[quantity] = 1;
    return kernel;
}

static void assembly_kernels_add(struct kernels *kernels, const struct cache_sizes *caches)
{
    const size_t size = region_between(caches->l1_code, caches->l2, 8, CODE_REGION);
    if (size) {
        struct kernel *kernel = region_add(kernels, "call-l2", K_CALL_L2, size, call_run);
        kernel->open = code_open;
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
        ->open = code_open;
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
                                .open = pages_open,
                                .run = chase_run,
                                .slots = PAGES,
                                .stride = (size_t)sysconf(_SC_PAGESIZE)});
#ifdef HAS_ASSEMBLY
    assembly_kernels_add(kernels, caches);
#endif
}
