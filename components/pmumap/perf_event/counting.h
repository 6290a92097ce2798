/* PAPI's hooks for a set that counts. */
#ifndef PMUMAP_COUNTING_H
#define PMUMAP_COUNTING_H

#include "components/pmumap/perf_event/papi_core.h"

int counting_start(hwd_context_t *context, hwd_control_state_t *state);
int counting_stop(hwd_context_t *context, hwd_control_state_t *state);
int counting_read(hwd_context_t *context, hwd_control_state_t *state, long long **counts,
                  int flags);
int counting_reset(hwd_context_t *context, hwd_control_state_t *state);
int counting_write(hwd_context_t *context, hwd_control_state_t *state, long long *values);

#endif
