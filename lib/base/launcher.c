#include "lib/base/launcher.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "lib/base/text.h"

static long variable_number(const char *name, long otherwise)
{
    const char *text = name ? getenv(name) : NULL;
    char *end = NULL;
    const long number = text ? strtol(text, &end, 10) : -1;
    return number >= 0 && number < INT_MAX && end != text && !*end ? number : otherwise;
}

/* A rank talks to its launcher through the socket that PMI_FD names. */
static long proxy_find(void)
{
    const int descriptor = (int)variable_number("PMI_FD", -1);
    struct ucred peer = {0};
    if (descriptor >= 0)
        getsockopt(descriptor, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    return peer.pid;
}

struct launcher launcher_read(void)
{
    /* Slurm comes last: the ranks that mpirun starts in a batch job inherit their daemon's. */
    static const struct {
        const char *rank, *size, *job[2];
    } variables[] = {
        {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", {"PMIX_NAMESPACE"}},
        {"PMI_RANK", "PMI_SIZE", {"PMI_JOBID"}},
        {"PMIX_RANK", "SLURM_STEP_NUM_TASKS", {"PMIX_NAMESPACE"}},
        {"PALS_RANKID", NULL, {"PALS_APID"}},
        {"ALPS_APP_PE", NULL, {"ALPS_APP_ID"}},
        {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", {"SLURM_JOB_ID", "SLURM_STEP_ID"}},
    };
    for (size_t i = 0; i < LENGTH_OF(variables); i++) {
        struct launcher launcher = {.rank = variable_number(variables[i].rank, NO_RANK)};
        if (launcher.rank == NO_RANK)
            continue;
        launcher.size = variable_number(variables[i].size, 0);
        launcher.rank_variable = variables[i].rank;
        for (size_t n = 0; n < LENGTH_OF(variables[i].job); n++) {
            const char *part = variables[i].job[n] ? getenv(variables[i].job[n]) : NULL;
            if (part)
                text_append(launcher.job, sizeof launcher.job, "%s%s", n ? "." : "", part);
        }
        launcher.proxy = *launcher.job ? 0 : proxy_find();
        return launcher;
    }
    return (struct launcher){.rank = NO_RANK};
}
