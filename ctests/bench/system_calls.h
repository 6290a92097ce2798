#ifndef PMUMAP_BENCH_SYSTEM_CALLS_H
#define PMUMAP_BENCH_SYSTEM_CALLS_H

#include <stdbool.h>

extern _Thread_local long system_calls;

/*
 * Stock PAPI tests each option by opening a hardware event, and so refuses them all on a host
 * without a PMU. While this is set, that event is made a software one.
 */
extern bool hardware_probe_passes;

#endif
