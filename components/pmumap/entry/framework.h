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
    X(PAPI_write)                                                                                  \
    X(PAPI_library_init)                                                                           \
    X(PAPI_shutdown)                                                                               \
    X(PAPI_unregister_thread)                                                                      \
    X(PAPI_overflow)                                                                               \
    X(PAPI_sprofil)                                                                                \
    X(PAPI_set_opt)                                                                                \
    X(PAPI_set_multiplex)                                                                          \
    X(PAPI_remove_event)                                                                           \
    X(PAPI_destroy_eventset)                                                                       \
    X(PAPI_add_event)                                                                              \
    X(PAPI_query_event)                                                                            \
    X(PAPI_event_name_to_code)                                                                     \
    X(PAPI_get_event_info)                                                                         \
    X(PAPI_get_component_index)                                                                    \
    X(PAPI_get_component_info)                                                                     \
    X(PAPI_get_cmp_opt)                                                                            \
    X(PAPI_enum_cmp_event)                                                                         \
    X(PAPI_perror)

#define FRAMEWORK(function) pmumap_framework_##function

#define PRAGMA(text) _Pragma(#text)
#define WEAKEN(function) PRAGMA(weak function)
#define KEEP(function)                                                                             \
    extern __typeof__(function) FRAMEWORK(function)                                                \
        __attribute__((alias(#function), visibility("hidden")));

#endif
