/*
 * The native events that the AMD maps hold, as PNE_AMD_EVENT and PNE_AMD_EVENT_MASK. Not
 * every processor has each. A PNE_ value is a place in the table, not a PAPI event code;
 * pmumap_amd_event_name() gives the name to add.
 */
#ifndef PMUMAP_MAP_AMD_H
#define PMUMAP_MAP_AMD_H

#include <papi.h>
#include <stddef.h>

#define THIN_ALSO(models, code)

enum NativeEvent_Value_AmdProcessor {
    PNE_AMD_FIRST = PAPI_NATIVE_MASK,
    PNE_AMD_BEFORE_FIRST = PNE_AMD_FIRST - 1, /* the next name gets FIRST's value */
#define THIN_EVENT(models, name, code, description) PNE_AMD_##name,
#define THIN_MASK(models, event, name, code, description) PNE_AMD_##event##_##name,
#include "amd-events.def"
#undef THIN_EVENT
#undef THIN_MASK
    PNE_AMD_NATNAME_GUARD
};

/* The name that PAPI_add_named_event takes for a PNE_AMD_ value, or NULL for any other. */
static inline const char *pmumap_amd_event_name(int code)
{
    static const char *const names[] = {
#define THIN_EVENT(models, name, code, description) #name,
#define THIN_MASK(models, event, name, code, description) #event ":" #name,
#include "amd-events.def"
#undef THIN_EVENT
#undef THIN_MASK
    };
    if (code < PNE_AMD_FIRST || code >= PNE_AMD_NATNAME_GUARD)
        return NULL;
    return names[code - PNE_AMD_FIRST];
}

#undef THIN_ALSO

#endif
