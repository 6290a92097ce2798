/* What PAPI is told of the native events at init: how many there are, and their prefixes. */
#ifndef PMUMAP_PERF_EVENT_INVENTORY_H
#define PMUMAP_PERF_EVENT_INVENTORY_H

void inventory_describe(void);

#endif
