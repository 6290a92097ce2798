/*
 * The native events of the first Itanium. These values number the table and are not PAPI event
 * codes: add an event by the name that pmumap_itanium_event_name() gives.
 */
#ifndef PMUMAP_MAP_ITANIUM_H
#define PMUMAP_MAP_ITANIUM_H

#include <papi.h>
#include <stddef.h>

enum NativeEvent_Value_ITANIUMProcessor {
    PNE_ITANIUM_FIRST = PAPI_NATIVE_MASK,
    PNE_ITANIUM_BEFORE_FIRST = PNE_ITANIUM_FIRST - 1, /* so that the list starts at FIRST */
#define ITANIUM_EVENT(name, code, counters, most, filters, text) PNE_ITANIUM_##name,
#include "itanium-events.def"
#undef ITANIUM_EVENT
    PNE_ITANIUM_NATNAME_GUARD
};

/* The name that PAPI_add_named_event takes, or NULL for a value out of range. */
static inline const char *pmumap_itanium_event_name(int code)
{
    static const char *const names[] = {
#define ITANIUM_EVENT(name, code, counters, most, filters, text) "itanium::" #name,
#include "itanium-events.def"
#undef ITANIUM_EVENT
    };
    if (code < PNE_ITANIUM_FIRST || code >= PNE_ITANIUM_NATNAME_GUARD)
        return NULL;
    return names[code - PNE_ITANIUM_FIRST];
}

#endif
