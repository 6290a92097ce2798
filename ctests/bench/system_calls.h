#ifndef PMUMAP_BENCH_SYSTEM_CALLS_H
#define PMUMAP_BENCH_SYSTEM_CALLS_H

#include <stdbool.h>

/* From now on the thread's system calls are counted, and slow. False where they cannot be. */
bool system_calls_watch(void);
extern volatile long system_calls;

/* Stock tests attach, inherit and multiplex by opening a hardware event. With this set, that event
 * becomes a software one, so that stock gets as far without a PMU. */
extern bool hardware_probe_passes;

#endif
