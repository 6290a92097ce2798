/* Finding a processor's map: the host's, or the one that a name chooses. */
#ifndef PMUMAP_MODEL_DETECTION_H
#define PMUMAP_MODEL_DETECTION_H

#include "lib/model/target.h"

/* Reads the host. `choice` names the map to list (PMUMAP_CPU, --cpu), or is NULL or empty. */
bool target_read(struct target *target, const struct registry *registry, const char *choice,
                 struct refusal *why);

/* The n-th map, the whole ones first, or NULL past the last. */
const struct map *registry_map(const struct registry *registry, size_t n);

/* The map that answers to this name or prefix, in any letter case, or NULL. */
const struct map *registry_find(const struct registry *registry, const char *name);

/* The same for a user's choice, with the valid names in the refusal. */
const struct map *registry_choose(const struct registry *registry, const char *name,
                                  struct refusal *why);

/* Forgets the watchdog if it runs on no CPU of the task, or not on `cpu` if that is 0 or more.
 * Returns whether it did. */
bool target_drop_absent_watchdog(struct target *target, pid_t task, int cpu);

#endif
