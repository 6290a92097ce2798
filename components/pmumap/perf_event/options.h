/* PAPI's hooks for a set's options. Each takes effect whether events were added before or after. */
#ifndef PMUMAP_PERF_EVENT_OPTIONS_H
#define PMUMAP_PERF_EVENT_OPTIONS_H

#include "components/pmumap/compat/papi_internals.h"

int options_set_domain(hwd_control_state_t *state, int domain);
int options_control(hwd_context_t *context, int option, _papi_int_option_t *value);

#endif
