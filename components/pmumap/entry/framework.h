/*
 * The calls that we answer in the place of PAPI's framework. framework_papi.c makes its own
 * definitions of them weak, and keeps each under a second name, for what we pass on.
 */
#ifndef PMUMAP_ENTRY_FRAMEWORK_H
#define PMUMAP_ENTRY_FRAMEWORK_H

#define ENTRY_POINTS(X)                                                                            \
    X(PAPI_start)                                                                                  \
    X(PAPI_stop)                                                                                   \
    X(PAPI_read)                                                                                   \
    X(PAPI_read_ts)                                                                                \
    X(PAPI_reset)                                                                                  \
    X(PAPI_accum)                                                                                  \
    X(PAPI_add_event)                                                                              \
    X(PAPI_query_event)                                                                            \
    X(PAPI_event_name_to_code)                                                                     \
    X(PAPI_get_event_info)                                                                         \
    X(PAPI_get_component_info)                                                                     \
    X(PAPI_thread_init)

#define FRAMEWORK(function) pmumap_framework_##function

#endif
