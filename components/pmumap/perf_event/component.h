/* What the component knows of this host. Set at init, and constant afterwards. */
#ifndef PMUMAP_PERF_EVENT_COMPONENT_H
#define PMUMAP_PERF_EVENT_COMPONENT_H

#include "lib/count/counter_set.h"
#include "native_maps/libpfm/library.h"

struct host {
    struct target target;
    struct engine engine;
    const struct libpfm *libpfm; /* loaded if the PMU is one that we have no map for */
};

extern struct host host;

/* Whether the event would count by itself. */
bool host_probe(const struct event *event, struct refusal *why);

#endif
