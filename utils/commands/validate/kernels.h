/* Kernels: small loops whose counts for each turn are known. They know nothing of PAPI. */
#ifndef PMUMAP_UTILS_COMMANDS_VALIDATE_KERNELS_H
#define PMUMAP_UTILS_COMMANDS_VALIDATE_KERNELS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What happens in one turn of a kernel. A kernel states only those that it is used for. */
enum quantity {
    INSTRUCTIONS,
    CYCLES, /* typical, not exact */
    TAKEN,  /* these four are of conditional branches */
    NOT_TAKEN,
    PREDICTED,
    MISPREDICTED,
    JUMPS,
    LOADS,
    STORES,
    LOADS_FROM_L2,
    LOADS_FROM_L3,
    LOADS_FROM_MEMORY,
    STORES_TO_L2,
    STORES_TO_MEMORY,
    CODE_FROM_L2,
    CODE_FROM_MEMORY,
    PAGE_WALKS,
    SINGLE_OPERATIONS,
    DOUBLE_OPERATIONS,
    FP_SCALARS, /* from here to FP_ROOTS, instructions */
    SINGLE_VECTORS,
    DOUBLE_VECTORS,
    FP_ADDS,
    FP_MULTIPLIES,
    FP_FUSED,
    FP_DIVIDES,
    FP_ROOTS,
    PAGE_FAULTS,
    SWITCHES,
    CPU_NANOSECONDS,
    QUANTITY_COUNT,
};

/* What an expectation names a kernel by. Those of floating point share four kinds. */
enum kernel_kind {
    K_ADDS = 1 << 0,
    K_MULTIPLIES = 1 << 1,
    K_TAKEN = 1 << 2,
    K_NOT_TAKEN = 1 << 3,
    K_JUMPS = 1 << 4,
    K_COIN = 1 << 5,
    K_LOADS = 1 << 6,
    K_STORES = 1 << 7,
    K_FP_PLAIN = 1 << 8,
    K_FMA_SINGLE = 1 << 9,
    K_FMA_DOUBLE = 1 << 10,
    K_FP_SLOW = 1 << 11,
    K_CHASE_L1 = 1 << 12,
    K_CHASE_L2 = 1 << 13,
    K_CHASE_L3 = 1 << 14,
    K_CHASE_MEMORY = 1 << 15,
    K_CHASE_PAGES = 1 << 16,
    K_SCATTER_L2 = 1 << 17,
    K_SCATTER_MEMORY = 1 << 18,
    K_CALL_L2 = 1 << 19,
    K_CALL_MEMORY = 1 << 20,
    K_FAULTS = 1 << 21,
    K_SPIN = 1 << 22,
    K_SLEEP = 1 << 23,
    K_NAPS = 1 << 24,
    K_NOPS = 1 << 25,
    K_STREAM_L1 = 1 << 26,
    K_STREAM_L2 = 1 << 27,
    K_STREAM_L3 = 1 << 28,
    K_STREAM_MEMORY = 1 << 29,
};

/* The addresses that a kernel goes to: `slots` of them, `stride` bytes apart. */
struct kernel_region {
    char *memory;
    uint32_t slots;
    size_t stride;
};

struct kernel {
    char name[32];
    enum kernel_kind kind;
    double per_turn[QUANTITY_COUNT];
    unsigned long turns;      /* of the shorter run; 0 until kernel_ready() has timed it */
    unsigned long most_turns; /* 0 for no limit */
    double turn_nanoseconds;  /* as kernel_ready() timed it */

    /* Only `run` is counted, and the others may be NULL. */
    char *(*map)(void); /* gives the region's memory, or NULL */
    void (*prepare)(struct kernel *kernel, unsigned long turns);
    void (*run)(struct kernel *kernel, unsigned long turns);

    struct kernel_region region;
    uint32_t random; /* or a stream's position. It goes on from run to run, so nothing repeats. */
};

enum {
    RANDOM_FACTOR = 1664525, /* random = random * this + an odd number. Its high bits are used. */
    LINE = 64, /* bytes. Longer cache lines change neither a chase's misses nor a stream's bytes. */
    STREAM_OPERATIONS = 8, /* of floating point, for each line */
    KERNELS_MAX = 56,
};

/* In bytes; 0 if there is none, or its size is unknown. */
struct cache_sizes {
    size_t l1_data, l1_code, l2, l3;
};

struct kernels {
    size_t count;
    struct kernel all[KERNELS_MAX];
};

/* Those that this processor can run, and that these caches leave room for. */
void kernels_make(struct kernels *kernels, const struct cache_sizes *caches);

/* Maps and warms its memory, and chooses its turns. False if the memory cannot be had. */
bool kernel_ready(struct kernel *kernel);

void kernel_prepare(struct kernel *kernel, unsigned long turns);

/* Between kernels.c and memory_kernels.c. */
struct kernel *kernels_add(struct kernels *kernels, const char *name, struct kernel kernel);
void memory_kernels_add(struct kernels *kernels, const struct cache_sizes *caches);

#endif
