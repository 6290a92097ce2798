/* The kernels in assembly, of which every instruction is known. */
#include "utils/commands/validate/assembly.h"
#include "utils/commands/validate/kernels.h"

#ifdef HAS_ASSEMBLY

enum {
    STEPS = 8 /* in a turn */
};

/* Each step has a line of its own, so that no core fuses or gathers two accesses. */
#define EACH_STEP(step) ".irp at, 0, 128, 256, 384, 512, 640, 768, 896\n" step ".endr\n"
static uint32_t lines[STEPS * 128 / sizeof(uint32_t)];

/* POWER turns a branch over one instruction into a predicate, so these pass over two. */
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
KERNEL(coin_run, "", MULTIPLY INCREMENT IF_NEGATIVE OVER_TWO, "", CLOBBERS)
KERNEL(loads_run, "", EACH_STEP(LOAD("\\at")), "", CLOBBERS)
KERNEL(stores_run, "", EACH_STEP(STORE("\\at") ADD), "", CLOBBERS)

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

/* FP_KERNELS' words, as numbers. */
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

void exact_kernels_add(struct kernels *kernels)
{
    INTEGER_ADD(adds, K_ADDS, [INSTRUCTIONS] = 2 * STEPS);
    INTEGER_ADD(multiplies, K_MULTIPLIES, [INSTRUCTIONS] = STEPS, [CYCLES] = 3 * STEPS);
    INTEGER_ADD(taken, K_TAKEN, [INSTRUCTIONS] = 3 * STEPS, [TAKEN] = STEPS);
    INTEGER_ADD(untaken, K_NOT_TAKEN, [INSTRUCTIONS] = 4 * STEPS, [NOT_TAKEN] = STEPS);
    INTEGER_ADD(jumps, K_JUMPS, [INSTRUCTIONS] = 3 * STEPS, [JUMPS] = STEPS);
    INTEGER_ADD(coin,
                K_COIN, [INSTRUCTIONS] = 5, [TAKEN] = 0.5, [NOT_TAKEN] = 0.5, [MISPREDICTED] = 0.5);
    INTEGER_ADD(loads, K_LOADS, [INSTRUCTIONS] = 2 * STEPS, [LOADS] = STEPS);
    INTEGER_ADD(stores, K_STORES, [INSTRUCTIONS] = 2 * STEPS, [STORES] = STEPS);
    FP_KERNELS(FP_ADD)
}

#else

void exact_kernels_add(struct kernels *kernels)
{
    (void)kernels;
}

#endif
