/* One CPU for each kind of core, and its caches. */
#ifndef PMUMAP_UTILS_COMMANDS_VALIDATE_CORES_H
#define PMUMAP_UTILS_COMMANDS_VALIDATE_CORES_H

#include "lib/model/target.h"
#include "utils/commands/validate/kernels.h"
#include "utils/topology.h"

struct core {
    const char *kind; /* its PMU's name; NULL if all cores are of one kind */
    hwloc_obj_t cpu;  /* NULL if this process may use none of the kind */
    struct cache_sizes caches;
};

/* Returns how many kinds there are. It chooses among the CPUs that the thread is bound to now. */
size_t cores_choose(const struct target *target, struct core cores[MAX_CORE_PMUS]);

/* Moves the thread there. */
bool core_bind(const struct core *core);

#endif
