/*
 * The native events that the Intel maps hold, as PNE_INTEL_EVENT and PNE_INTEL_EVENT_MASK. Not
 * every processor has each. A PNE_ value is a place in the table, not a PAPI event code;
 * pmumap_intel_event_name() gives the name to add.
 */
#ifndef PMUMAP_MAP_INTEL_H
#define PMUMAP_MAP_INTEL_H

#include <papi.h>
#include <stddef.h>

#define THIN_ALSO(models, code)

enum NativeEvent_Value_IntelProcessor {
    PNE_INTEL_FIRST = PAPI_NATIVE_MASK,
    PNE_INTEL_BEFORE_FIRST = PNE_INTEL_FIRST - 1, /* the next name gets FIRST's value */
#define THIN_EVENT(models, name, code, description) PNE_INTEL_##name,
#define THIN_MASK(models, event, name, code, description) PNE_INTEL_##event##_##name,
#include "intel-events.def"
#undef THIN_EVENT
#undef THIN_MASK
    PNE_INTEL_NATNAME_GUARD
};

/* The name that PAPI_add_named_event takes for a PNE_INTEL_ value, or NULL for any other. */
static inline const char *pmumap_intel_event_name(int code)
{
    static const char *const names[] = {
#define THIN_EVENT(models, name, code, description) #name,
#define THIN_MASK(models, event, name, code, description) #event ":" #name,
#include "intel-events.def"
#undef THIN_EVENT
#undef THIN_MASK
    };
    if (code < PNE_INTEL_FIRST || code >= PNE_INTEL_NATNAME_GUARD)
        return NULL;
    return names[code - PNE_INTEL_FIRST];
}

#undef THIN_ALSO

#endif
