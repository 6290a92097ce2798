/* From an encoded event and a set's options to what the kernel is asked for. */
#ifndef PMUMAP_PERF_EVENT_REQUEST_H
#define PMUMAP_PERF_EVENT_REQUEST_H

#include "lib/count/counters.h"
#include "lib/model/event.h"

enum {
    ANY_CPU = -1
};

struct set_options {
    int domain;
    pid_t task;     /* 0 unless attached */
    int cpu;        /* ANY_CPU unless attached to one */
    bool whole_cpu; /* PAPI_GRN_SYS: every task, on `cpu` or else on `home_cpu` */
    int home_cpu;
    bool inherit;
    bool multiplex;
};

/* `period` is 0, or the overflow threshold. Leaves the slot and the group to the caller. */
bool request_build(const struct event *event, const struct set_options *options, uint64_t period,
                   struct counter_request *request, struct refusal *why);

/* Whether the event would count in a set with default options. Asks the kernel only if in doubt. */
bool request_probe(const struct event *event, struct refusal *why);

/* Whether the kernel lets us count at all with these options. */
bool request_probe_options(const struct set_options *options, struct refusal *why);

#endif
