/*
 * The native events of the POWER8, POWER8E and POWER8NVL. A PNE_ value is a place in the table,
 * not a PAPI event code; pmumap_power8_event_name() gives the name to add.
 */
#ifndef PMUMAP_MAP_POWER8_H
#define PMUMAP_MAP_POWER8_H

#include <papi.h>
#include <stddef.h>

enum NativeEvent_Value_POWER8Processor {
    PNE_POWER8_FIRST = PAPI_NATIVE_MASK,
    PNE_POWER8_BEFORE_FIRST = PNE_POWER8_FIRST - 1, /* the next name gets FIRST's value */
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
    if (code < PNE_POWER8_FIRST || code >= PNE_POWER8_NATNAME_GUARD)
        return NULL;
    return names[code - PNE_POWER8_FIRST];
}

#endif
