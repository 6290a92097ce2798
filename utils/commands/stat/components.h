/* What only a running PAPI knows: its other components' events, and its figure for the clock. */
#ifndef PMUMAP_UTILS_COMMANDS_STAT_COMPONENTS_H
#define PMUMAP_UTILS_COMMANDS_STAT_COMPONENTS_H

#include "utils/measurement.h"

/* The item for an event of another component, or NULL. */
struct item *component_item_find(const char *name);

/* For the caller to free. It may be empty. */
char *component_item_unit(const struct item *item);

/* Both pass over the items of our own component. After a failure, nothing more can be counted. */
bool components_start(const struct item *const *items, size_t count, struct refusal *why);
bool components_read(const struct item *const *items, bool stop, struct item_counts *counts,
                     struct refusal *why);

/* In hertz, or NAN. */
double papi_clock_rate(void);

#endif
