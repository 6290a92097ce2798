/*
 * Runs validate's kernels for Valgrind to judge, each at two lengths, and prints what they claim.
 * Those of a fixed length, which only call on Linux, are left out.
 *     run_kernels L1 L2 L3 PATTERN...      the caches' sizes in KiB, and the kernels' names
 */
#include <err.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

#include "utils/commands/validate/kernels.h"

enum {
    TURNS = 1500
};

/* validate_valgrind.sh has Valgrind count from the call of this function to its return. */
__attribute__((noinline)) void counted(struct kernel *kernel, unsigned long turns)
{
    kernel->run(kernel, turns);
    __asm__ volatile("" : : : "memory"); /* no tail call */
}

static void claims_print(const struct kernel *kernel)
{
    const double *q = kernel->per_turn;
    printf("%s %d Ir=%g Bc=%g Bcm=%g taken=%g jumps=%g Dr=%g Dw=%g", kernel->name, TURNS,
           q[INSTRUCTIONS], q[TAKEN] + q[NOT_TAKEN], q[MISPREDICTED], q[TAKEN], q[JUMPS], q[LOADS],
           q[STORES]);
    printf(" loads1=%g loads2=%g loads3=%g stores1=%g stores2=%g code1=%g code2=%g walks=%g\n",
           q[LOADS_FROM_L2] + q[LOADS_FROM_L3] + q[LOADS_FROM_MEMORY],
           q[LOADS_FROM_L3] + q[LOADS_FROM_MEMORY], q[LOADS_FROM_MEMORY],
           q[STORES_TO_L2] + q[STORES_TO_MEMORY], q[STORES_TO_MEMORY],
           q[CODE_FROM_L2] + q[CODE_FROM_MEMORY], q[CODE_FROM_MEMORY], q[PAGE_WALKS]);
}

static void kernel_run(struct kernel *kernel)
{
    kernel->turns = TURNS;
    if (!kernel_ready(kernel))
        errx(1, "%s has no memory", kernel->name);
    if (kernel->kind == K_STREAM_MEMORY) /* Valgrind ignores a flush, so start on unused lines */
        kernel->random = kernel->region.slots / 2;
    kernel->run(kernel, kernel->prepare ? 1 : 4 * TURNS); /* fills the upper cache */
    for (unsigned long turns = TURNS; turns <= 2 * TURNS; turns += TURNS) {
        kernel_prepare(kernel, turns);
        counted(kernel, turns);
    }
    claims_print(kernel);
}

int main(int argc, char **argv)
{
    if (argc < 5)
        errx(2, "usage: run_kernels L1 L2 L3 PATTERN...");
    size_t sizes[3];
    for (int i = 0; i < 3; i++)
        sizes[i] = 1024 * strtoul(argv[1 + i], NULL, 10);
    static struct kernels kernels;
    kernels_make(&kernels, &(struct cache_sizes){sizes[0], sizes[0], sizes[1], sizes[2]});
    for (int i = 4; i < argc; i++)
        for (size_t n = 0; n < kernels.count; n++)
            if (!kernels.all[n].turns && fnmatch(argv[i], kernels.all[n].name, 0) == 0)
                kernel_run(&kernels.all[n]);
    return 0;
}
