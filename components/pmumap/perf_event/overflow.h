/* PAPI's hooks for PAPI_overflow and PAPI_profil, and the signal handler that serves both. */
#ifndef PMUMAP_PERF_EVENT_OVERFLOW_H
#define PMUMAP_PERF_EVENT_OVERFLOW_H

#include "components/pmumap/compat/papi_internals.h"

int overflow_set(EventSetInfo_t *info, int column, int threshold);
int overflow_set_profile(EventSetInfo_t *info, int column, int threshold);
int overflow_stop_profiling(ThreadInfo_t *thread, EventSetInfo_t *info);
void overflow_dispatch(int signal, hwd_siginfo_t *cause, void *machine_context);

#endif
