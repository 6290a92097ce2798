/* What the kernel does with a whole group. */
#ifndef PMUMAP_GROUP_H
#define PMUMAP_GROUP_H

#include "components/pmumap/counters/set.h"

/* Both act on every group. If enabling fails, none is left enabled. */
bool groups_enable(const struct layout *layout, struct refusal *why);
bool groups_disable(const struct layout *layout, struct refusal *why);

/* Takes the kernel's totals. REFUSAL_LOST if it has given up on a pinned group. */
bool groups_read(const struct counter_set *set, const struct snapshot *snapshot,
                 struct refusal *why);

/* Runs one group alone for a moment. REFUSAL_CONFLICT if it got no counters. */
bool group_try(const struct group *group, uint64_t *words, struct refusal *why);

bool group_refuse_lost(const struct group *group, struct refusal *why);

#endif
