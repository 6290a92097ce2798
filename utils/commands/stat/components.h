/* What only a running PAPI knows: its other components' events, and its figure for the clock. */
#ifndef PMUMAP_UTILS_COMMANDS_STAT_COMPONENTS_H
#define PMUMAP_UTILS_COMMANDS_STAT_COMPONENTS_H

#include "utils/measurement.h"

/* The item for an event of another component, or NULL. */
struct item *component_item_find(const char *name);

/* Both pass over the items of our own component. After a failure, nothing more can be counted. */
bool components_start(const struct item *const *items, size_t count, struct refusal *why);
bool components_stop(const struct item *const *items, struct item_counts *counts,
                     struct refusal *why);

/* In hertz, or NAN. */
double papi_clock_rate(void);

#endif
