/* PAPI's hooks for a set that counts. */
#ifndef PMUMAP_PERF_EVENT_COUNTING_H
#define PMUMAP_PERF_EVENT_COUNTING_H

#include "components/pmumap/compat/papi_internals.h"

int counting_start(hwd_context_t *context, hwd_control_state_t *state);
int counting_stop(hwd_context_t *context, hwd_control_state_t *state);
int counting_read(hwd_context_t *context, hwd_control_state_t *state, long long **counts,
                  int flags);
int counting_reset(hwd_context_t *context, hwd_control_state_t *state);
int counting_write(hwd_context_t *context, hwd_control_state_t *state, long long *values);

#endif
