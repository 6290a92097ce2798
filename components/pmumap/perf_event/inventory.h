/* What PAPI is told of the native events: how many there are, and their prefixes. */
#ifndef PMUMAP_PERF_EVENT_INVENTORY_H
#define PMUMAP_PERF_EVENT_INVENTORY_H

#include "lib/base/refusal.h"

/* At init. The number lacks the events of sysfs, which is too slow to walk then. */
void inventory_describe(void);

/* Adds those, once. Call it before a user can see the number. */
void inventory_complete(void);

/* Whether the name has a `pmu::` prefix that no component lists in this spelling. */
bool inventory_lacks_prefix(const char *name);

/* The component perf_event_uncore offers the events that libpfm4 names outside the cores. */

/* At init, once the host is read. It looks for no PMU yet, since that loads libpfm4. */
bool uncore_component_open(struct refusal *why);

/* Looks for them, once, and disables the component if there is none. Returns whether it is
 * enabled. Call it before a user can see the component's info. */
bool uncore_component_complete(void);

/* Returns the error that the component is disabled with. */
int uncore_component_disable(const struct refusal *why);

#endif
