/* What the component knows of this host. Set at init, and constant afterwards. */
#ifndef PMUMAP_PERF_EVENT_HOST_H
#define PMUMAP_PERF_EVENT_HOST_H

#include "lib/model/target.h"
#include "native_maps/libpfm/library.h"

struct host {
    struct target target;
    const struct libpfm *libpfm; /* loaded if the PMU is one that we have no map for */
    bool may_count_kernel;
    bool may_count_cpus;
    bool user_reads;
};

extern struct host host;

bool host_read(struct refusal *why);

/* Tells PAPI's users what the component can do here. */
void host_describe(void);

#endif
