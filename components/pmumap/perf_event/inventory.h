/* What PAPI is told of the native events: how many there are, and their prefixes. */
#ifndef PMUMAP_PERF_EVENT_INVENTORY_H
#define PMUMAP_PERF_EVENT_INVENTORY_H

#include <stdbool.h>

/* At init. The number lacks the events of sysfs, which is too slow to walk then. */
void inventory_describe(void);

/* Adds those, once. Call it before a user can see the number. */
void inventory_complete(void);

/* Whether the name has a `pmu::` prefix that no component lists in this spelling. */
bool inventory_lacks_prefix(const char *name);

#endif
