/* The list of kernels and their lengths, with those that need no memory of their own. */
#include "utils/commands/validate/kernels.h"

#include <assert.h>
#include <time.h>

#include "lib/base/text.h"
#include "utils/commands/validate/assembly.h"

enum {
    RUN_NANOSECONDS = 300000,
    LEAST_TURNS = 256,
    MOST_TURNS = 1 << 22,
    STEPS = 8, /* in a turn of a kernel in assembly */
    WARMING_PASSES = 3,
    NAP_MICROSECONDS = 100,
};

/* The kernels in assembly, of which every instruction is known */
#ifdef HAS_ASSEMBLY

/* Repeats the step. Each has a cache line of its own, so that no core merges two accesses. */
#define EACH_STEP(step) ".irp at, 0, 128, 256, 384, 512, 640, 768, 896\n" step ".endr\n"
static uint32_t lines[STEPS * 128 / sizeof(uint32_t)];

/* A branch's target and what it skips. POWER would turn a branch over one into a predicate. */
#define OVER_TWO "2f\n" ADD ADD "2:\n"

/* Aligned so that no loop spans two pages, where QEMU would not count it on POWER. */
#define KERNEL(function, setup, turn, ending, ...)                                                 \
    static void function(struct kernel *kernel, unsigned long turns)                               \
    {                                                                                              \
        uint32_t value = kernel->random, other = 0;                                                \
        __asm__ volatile(                                                                          \
            setup ".p2align 8\n1:\n" turn LOOP_END ending                                          \
            : [turns] "+&r"(turns), [value] "+&" BASE_REGISTER(value), [other] "+&r"(other)        \
            : [data] BASE_REGISTER(lines), [factor] "r"(RANDOM_FACTOR)                             \
            : __VA_ARGS__);                                                                        \
        kernel->random = value;                                                                    \
    }

KERNEL(adds_run, "", EACH_STEP(ADD ADD), "", CLOBBERS)
KERNEL(multiplies_run, "", EACH_STEP(MULTIPLY), "", CLOBBERS)
KERNEL(taken_run, "", EACH_STEP(ADD IF_ALWAYS OVER_TWO), "", CLOBBERS)
KERNEL(untaken_run, "", EACH_STEP(IF_NEVER OVER_TWO), "", CLOBBERS)
KERNEL(jumps_run, "", EACH_STEP(ADD ADD JUMP OVER_TWO), "", CLOBBERS)
KERNEL(loads_run, "", EACH_STEP(LOAD("\\at")), "", CLOBBERS)
KERNEL(stores_run, "", EACH_STEP(STORE("\\at") ADD), "", CLOBBERS)
/* The next number is made before the branch, so that mispredictions are all that it waits for. */
KERNEL(coin_run, "", COPY MULTIPLY INCREMENT IF_NEGATIVE OVER_TWO, "", CLOBBERS)
/* Nothing depends on anything, and no core has too few integer units for half of its width. */
KERNEL(nops_run, "", EACH_STEP(".rept 4\n" COPY "nop\n .endr\n"), "", CLOBBERS)

#define FP_RUN(operation, precision, width, bytes, present, setup, instruction, ending)            \
    FP_FUNCTION KERNEL(operation##_##precision##_##width, setup, EACH_STEP(instruction), ending,   \
                       CLOBBERS, FP_CLOBBERS)
FP_KERNELS(FP_RUN)

/* Adds the loop's own two instructions to what the kernel says of its steps. */
static void loop_add(struct kernels *kernels, const char *name, struct kernel kernel)
{
    double *per_turn = kernel.per_turn;
    per_turn[INSTRUCTIONS] += 2;
    per_turn[TAKEN] += 1;
    per_turn[PREDICTED] = per_turn[TAKEN] + per_turn[NOT_TAKEN] - per_turn[MISPREDICTED];
    kernels_add(kernels, name, kernel);
}

#define INTEGER_ADD(name, its_kind, ...)                                                           \
    loop_add(kernels, #name,                                                                       \
             (struct kernel){.kind = (its_kind), .run = name##_run, .per_turn = {__VA_ARGS__}})

/* The operations and precisions that FP_KERNELS names, for FP_ADD to paste together. */
enum {
    QUANTITY_OF_add = FP_ADDS,
    QUANTITY_OF_multiply = FP_MULTIPLIES,
    QUANTITY_OF_fma = FP_FUSED,
    QUANTITY_OF_divide = FP_DIVIDES,
    QUANTITY_OF_root = FP_ROOTS,
    BYTES_OF_single = 4,
    BYTES_OF_double = 8,
};

static void fp_add(struct kernels *kernels, const char *name, int operation, int element_bytes,
                   int vector_bytes, void (*run)(struct kernel *, unsigned long))
{
    const bool single = element_bytes == BYTES_OF_single;
    const int lanes = vector_bytes ? vector_bytes / element_bytes : 1;
    struct kernel kernel = {.kind = K_FP_PLAIN, .run = run, .per_turn = {[INSTRUCTIONS] = STEPS}};
    if (operation == FP_FUSED)
        kernel.kind = single ? K_FMA_SINGLE : K_FMA_DOUBLE;
    else if (operation == FP_DIVIDES || operation == FP_ROOTS)
        kernel.kind = K_FP_SLOW;
    kernel.per_turn[operation] = STEPS;
    kernel.per_turn[!vector_bytes ? FP_SCALARS : single ? SINGLE_VECTORS : DOUBLE_VECTORS] = STEPS;
    kernel.per_turn[single ? SINGLE_OPERATIONS : DOUBLE_OPERATIONS] =
        STEPS * lanes * (operation == FP_FUSED ? 2 : 1);
    loop_add(kernels, name, kernel);
}

#define FP_ADD(operation, precision, width, bytes, present, ...)                                   \
    if (present)                                                                                   \
        fp_add(kernels, #operation "-" #precision "-" #width, QUANTITY_OF_##operation,             \
               BYTES_OF_##precision, bytes, operation##_##precision##_##width);

static void exact_kernels_add(struct kernels *kernels)
{
    INTEGER_ADD(adds, K_ADDS, [INSTRUCTIONS] = 2 * STEPS);
    INTEGER_ADD(multiplies, K_MULTIPLIES, [INSTRUCTIONS] = STEPS, [CYCLES] = 3 * STEPS);
    INTEGER_ADD(taken, K_TAKEN, [INSTRUCTIONS] = 3 * STEPS, [TAKEN] = STEPS);
    INTEGER_ADD(untaken, K_NOT_TAKEN, [INSTRUCTIONS] = 4 * STEPS, [NOT_TAKEN] = STEPS);
    INTEGER_ADD(jumps, K_JUMPS, [INSTRUCTIONS] = 3 * STEPS, [JUMPS] = STEPS);
    INTEGER_ADD(coin,
                K_COIN, [INSTRUCTIONS] = 6, [TAKEN] = 0.5, [NOT_TAKEN] = 0.5, [MISPREDICTED] = 0.5);
    INTEGER_ADD(loads, K_LOADS, [INSTRUCTIONS] = 2 * STEPS, [LOADS] = STEPS);
    INTEGER_ADD(stores, K_STORES, [INSTRUCTIONS] = 2 * STEPS, [STORES] = STEPS);
    INTEGER_ADD(nops, K_NOPS, [INSTRUCTIONS] = 8 * STEPS);
    FP_KERNELS(FP_ADD)
}

#endif

/* The kernels for the software events */

static long long cpu_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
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

/* The list */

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
#ifdef HAS_ASSEMBLY
    exact_kernels_add(kernels);
#endif
    memory_kernels_add(kernels, caches);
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
static void turns_choose(struct kernel *kernel)
{
    const unsigned long most = kernel->most_turns ? kernel->most_turns : MOST_TURNS;
    long long time = 0;
    for (kernel->turns = LEAST_TURNS;
         (time = kernel_time(kernel, kernel->turns)) < RUN_NANOSECONDS * 2 / 3 &&
         kernel->turns < most;)
        kernel->turns *= 2;
    kernel->turn_nanoseconds = (double)(time > 0 ? time : 1) / (double)kernel->turns;
}

bool kernel_ready(struct kernel *kernel)
{
    struct kernel_region *region = &kernel->region;
    if (kernel->map && !(region->memory = kernel->map()))
        return false;
    /* A victim cache takes a line only when the cache above it lets go, hence several passes. */
    for (int pass = 0; !kernel->prepare && pass < WARMING_PASSES; pass++)
        for (size_t slot = 0; slot < region->slots; slot++)
            (void)*(volatile char *)(region->memory + slot * region->stride);
    if (kernel->turns == 0)
        turns_choose(kernel);
    return true;
}
