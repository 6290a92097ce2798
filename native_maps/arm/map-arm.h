/*
 * The native events that the maps of Arm's and Fujitsu's cores hold. Not every processor has each.
 * A PNE_ value is a place in the table, not a PAPI event code; pmumap_arm_event_name() gives
 * the name to add.
 */
#ifndef PMUMAP_MAP_ARM_H
#define PMUMAP_MAP_ARM_H

#include <papi.h>
#include <stddef.h>

#define THIN_ALSO(models, code)

enum NativeEvent_Value_ArmProcessor {
    PNE_ARM_FIRST = PAPI_NATIVE_MASK,
    PNE_ARM_BEFORE_FIRST = PNE_ARM_FIRST - 1, /* the next name gets FIRST's value */
#define THIN_EVENT(models, name, code, description) PNE_ARM_##name,
#include "arm-events.def"
#undef THIN_EVENT
    PNE_ARM_NATNAME_GUARD
};

/* The name that PAPI_add_named_event takes for a PNE_ARM_ value, or NULL for any other. */
static inline const char *pmumap_arm_event_name(int code)
{
    static const char *const names[] = {
#define THIN_EVENT(models, name, code, description) #name,
#include "arm-events.def"
#undef THIN_EVENT
    };
    if (code < PNE_ARM_FIRST || code >= PNE_ARM_NATNAME_GUARD)
        return NULL;
    return names[code - PNE_ARM_FIRST];
}

#undef THIN_ALSO

#endif
