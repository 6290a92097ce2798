/* The facts that decide what can be counted: collected here, interpreted by the maps. */
#ifndef PMUMAP_MODEL_TARGET_H
#define PMUMAP_MODEL_TARGET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "lib/base/refusal.h"

struct map;

struct target {
    const struct map *map;      /* the one whose names need no prefix: chosen, or else host_map */
    const struct map *host_map; /* the map of the processor we run on, or NULL */
    bool chosen;                /* `map` was asked for by name */
    bool has_pmu;               /* the kernel drives this processor's counters */
    bool watchdog;              /* the NMI watchdog is on */
    uint64_t facts[4];          /* what host_map's learn() read, in its own terms */
    char cpuinfo[1024];         /* the start of /proc/cpuinfo */
};

/* Reads the host. `choice` names the map to list (PMUMAP_CPU, --cpu), or is NULL or empty. */
bool target_read(struct target *target, const char *choice, struct refusal *why);

/* The map whose events and presets are listed: none on a host without a PMU, unless chosen. */
const struct map *target_listed_map(const struct target *target);

/* Copies the first processor's value for a key of /proc/cpuinfo, such as "cpu family". */
bool target_field(const struct target *target, const char *key, char *value, size_t size);
long target_number(const struct target *target, const char *key, long if_missing);

#endif
