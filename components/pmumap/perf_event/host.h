/* What the component knows of this host. Set at init, and constant afterwards. */
#ifndef PMUMAP_PERF_EVENT_HOST_H
#define PMUMAP_PERF_EVENT_HOST_H

#include "lib/count/counter_set.h"
#include "native_maps/libpfm/library.h"

struct host {
    struct target target;
    struct engine engine;
    const struct libpfm *libpfm; /* loaded if the PMU is one that we have no map for */
};

extern struct host host;

/* Refuses a wrong setting, and with REFUSAL_PERMISSION or REFUSAL_UNSUPPORTED a host that lets us
 * count nothing. */
bool host_read(struct refusal *why);

/* Whether the event would count by itself. */
bool host_probe(const struct event *event, struct refusal *why);

/* Tells PAPI's users what the component can do here. */
void host_describe(void);

#endif
