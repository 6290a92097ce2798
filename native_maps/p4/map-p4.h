/* The Pentium 4's native events as an enumeration, with the values of PAPI's own map-p4.h. */
#ifndef PMUMAP_MAP_P4_H
#define PMUMAP_MAP_P4_H

#include <papi.h>
#include <stddef.h>

enum NativeEvent_Value_P4Processor {
    PNE_P4_FIRST = PAPI_NATIVE_MASK,
    PNE_P4_BEFORE_FIRST = PNE_P4_FIRST - 1, /* the next name gets FIRST's value */
#define P4_EVENT(name, ...) PNE_P4_##name,
#define P4_SPECIAL(name, ...) PNE_P4_##name,
#include "p4-events.def"
#undef P4_EVENT
#undef P4_SPECIAL
    PNE_P4_NATNAME_GUARD,
    PNE_P4_BRANH_RETIRED = PNE_P4_BRANCH_RETIRED /* as PAPI's header spells it */
};

/* The name that PAPI_add_named_event takes, or NULL if the code is not one of the above. */
static inline const char *pmumap_p4_event_name(int code)
{
    static const char *const names[] = {
#define P4_EVENT(name, ...) "p4::" #name,
#define P4_SPECIAL(name, ...) "p4::" #name,
#include "p4-events.def"
#undef P4_EVENT
#undef P4_SPECIAL
    };
    return code >= PAPI_NATIVE_MASK && code < PNE_P4_NATNAME_GUARD ? names[code - PAPI_NATIVE_MASK]
                                                                   : NULL;
}

#endif
