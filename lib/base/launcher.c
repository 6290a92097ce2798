#include "lib/base/launcher.h"

#include <limits.h>
#include <stdlib.h>

#include "lib/base/text.h"

static long variable_number(const char *name, long otherwise)
{
    const char *text = name ? getenv(name) : NULL;
    char *end = NULL;
    const long number = text ? strtol(text, &end, 10) : -1;
    return number >= 0 && number < INT_MAX && end != text && !*end ? number : otherwise;
}

struct launcher launcher_read(void)
{
    /* Slurm comes last: the ranks that mpirun starts in a batch job inherit their daemon's. */
    static const struct {
        const char *rank, *size;
    } variables[] = {
        {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
        {"PMI_RANK", "PMI_SIZE"},
        {"PMIX_RANK", "SLURM_STEP_NUM_TASKS"},
        {"PALS_RANKID", NULL},
        {"ALPS_APP_PE", NULL},
        {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
    };
    for (size_t i = 0; i < LENGTH_OF(variables); i++) {
        const long rank = variable_number(variables[i].rank, NO_RANK);
        if (rank != NO_RANK)
            return (struct launcher){rank, variable_number(variables[i].size, 0),
                                     variables[i].rank};
    }
    return (struct launcher){.rank = NO_RANK};
}
