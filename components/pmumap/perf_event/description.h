/* PAPI's hook for what a native event or mask means, and why it does not count here. */
#ifndef PMUMAP_PERF_EVENT_DESCRIPTION_H
#define PMUMAP_PERF_EVENT_DESCRIPTION_H

#include "components/pmumap/compat/papi_internals.h"

int description_write(unsigned code, PAPI_event_info_t *info);

#endif
