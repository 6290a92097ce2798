/* The native events of the POWER8, POWER8E and POWER8NVL. */
#ifndef PMUMAP_MAP_POWER8_H
#define PMUMAP_MAP_POWER8_H

#include <papi.h>
#include <stddef.h>

enum NativeEvent_Value_POWER8Processor {
    PNE_POWER8_NATNAME_BASE = PAPI_NATIVE_MASK - 1, /* so that the first event is the mask */
#define POWER8_EVENT(name, code, description) PNE_POWER8_##name,
#include "power8-events.def"
#undef POWER8_EVENT
    PNE_POWER8_NATNAME_GUARD
};

/* The name that PAPI_add_named_event takes for a PNE_POWER8_ value, or NULL for any other. */
static inline const char *pmumap_power8_event_name(int code)
{
    static const char *const names[] = {
#define POWER8_EVENT(name, code, description) "power8::" #name,
#include "power8-events.def"
#undef POWER8_EVENT
    };
    if (code < PAPI_NATIVE_MASK || code >= PNE_POWER8_NATNAME_GUARD)
        return NULL;
    return names[code - PAPI_NATIVE_MASK];
}

#endif
