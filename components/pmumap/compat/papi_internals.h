/* PAPI's internal headers, and what differs between its releases. */
#ifndef PMUMAP_COMPAT_PAPI_INTERNALS_H
#define PMUMAP_COMPAT_PAPI_INTERNALS_H

#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* They rely on this order. */
// clang-format off
#include <papi.h>
#include <papi_internal.h>
#include <papi_vector.h>
#include <extras.h>
#include <threads.h>
#include <cpus.h>
// clang-format on

#ifndef PAPI_NO_MEMORY_MANAGEMENT
#error "PAPI's framework must release our strings with free()"
#endif

extern papi_vector_t _perf_event_vector;
extern papi_vector_t _perf_event_uncore_vector;
extern hwi_presets_t user_defined_events[];
extern int user_defined_events_count;

/* Only the first component gets presets, so configure puts ours there. Tools take the second for
 * the uncore's. */
enum {
    OUR_COMPONENT,
    UNCORE_COMPONENT,
};

static inline bool component_is_ours(int index)
{
    return index == OUR_COMPONENT || index == UNCORE_COMPONENT;
}

#if PAPI_VERSION >= PAPI_VERSION_NUMBER(7, 2, 0, 0)

extern int num_all_presets;

/* 7.2 adds to this at each init, which would shift the presets' codes the second time. */
static inline void papi_presets_renumber(void)
{
    num_all_presets = 0;
}

#define PAPI_TERM_NAMES_OF(preset, term)                                                           \
    {                                                                                              \
        &(preset)->name[term], &(preset)->base_name[term], &(preset)->default_name[term]           \
    }

static inline void papi_term_set_code(hwi_presets_t *preset, size_t term, int code)
{
    preset->code[term] = preset->default_code[term] = (unsigned)code;
}

#else

static inline void papi_presets_renumber(void)
{
}

/* Where the framework keeps heap copies of a term's name. */
#define PAPI_TERM_NAMES_OF(preset, term)                                                           \
    {                                                                                              \
        &(preset)->name[term]                                                                      \
    }

static inline void papi_term_set_code(hwi_presets_t *preset, size_t term, int code)
{
    preset->code[term] = (unsigned)code;
}

#endif
#endif
