/*
 * The native events that the POWER9 and POWER10 maps hold. Not every processor has each.
 * A PNE_ value is a place in the table, not a PAPI event code; pmumap_power9_event_name() gives
 * the name to add.
 */
#ifndef PMUMAP_MAP_POWER9_H
#define PMUMAP_MAP_POWER9_H

#include <papi.h>
#include <stddef.h>

#define THIN_ALSO(models, code)

enum NativeEvent_Value_POWER9Processor {
    PNE_POWER9_FIRST = PAPI_NATIVE_MASK,
    PNE_POWER9_BEFORE_FIRST = PNE_POWER9_FIRST - 1, /* the next name gets FIRST's value */
#define THIN_EVENT(models, name, code, description) PNE_POWER9_##name,
#include "power9-events.def"
#undef THIN_EVENT
    PNE_POWER9_NATNAME_GUARD
};

/* The name that PAPI_add_named_event takes for a PNE_POWER9_ value, or NULL for any other. */
static inline const char *pmumap_power9_event_name(int code)
{
    static const char *const names[] = {
#define THIN_EVENT(models, name, code, description) #name,
#include "power9-events.def"
#undef THIN_EVENT
    };
    if (code < PNE_POWER9_FIRST || code >= PNE_POWER9_NATNAME_GUARD)
        return NULL;
    return names[code - PNE_POWER9_FIRST];
}

#undef THIN_ALSO

#endif
