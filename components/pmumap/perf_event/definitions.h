/* The core's two tables of events that are defined by natives: presets, and the user's own. */
#ifndef PMUMAP_PERF_EVENT_DEFINITIONS_H
#define PMUMAP_PERF_EVENT_DEFINITIONS_H

#include "components/pmumap/compat/papi_internals.h"
#include "components/pmumap/perf_event/formula.h"
#include "components/pmumap/perf_event/natives.h"

struct definition {
    const char *name;
    int derivation;
    struct formula formula; /* used for DERIVED_POSTFIX */
    size_t count;
    const struct native *natives[PAPI_EVENTS_IN_DERIVED_EVENT];
    const char *note, *short_text, *long_text; /* each may be NULL */
};

/* Defines, or defines anew, the preset of that name, or else an event of the user's. */
bool definition_store(const struct definition *definition, struct refusal *why);

/* The public code of a preset or user's event, in any letter case. PAPI_NULL if there is none. */
int definition_code(const char *name);

/* The entry for such a code, whose count is 0 if it is not defined. NULL for any other code. */
hwi_presets_t *definition_entry(int code);

/* Empties both tables. At shutdown the core has freed their strings, but kept the rest. */
void definitions_clear(bool already_freed);

#endif
