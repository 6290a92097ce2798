/* Copies the target's definitions into PAPI's two tables: of presets, and of the user's events. */
#ifndef PMUMAP_PERF_EVENT_PRESETS_H
#define PMUMAP_PERF_EVENT_PRESETS_H

#include "components/pmumap/compat/papi_internals.h"
#include "lib/model/definitions.h"

/* Gives the host's target its definitions, and fills both tables. */
bool presets_load(struct refusal *why);

/* By preset, where a query needs no more than this. */
enum {
    QUERY_ASKS,
    QUERY_PRESENT,
    QUERY_ABSENT,
};
extern __attribute__((visibility("hidden"))) uint8_t query_answers[PAPI_MAX_PRESET_EVENTS];

/* Empties both tables. `already_freed`: PAPI's shutdown has freed the presets' term names. */
void definitions_clear(bool already_freed);

/*
 * The definition of a public code, with its terms in the order of PAPI's `pos`. NULL with the
 * reason for a preset that this host lacks, and with REFUSAL_UNKNOWN for any other code.
 */
const struct definition *definition_of_code(int code, struct refusal *why);

/* On a hybrid, such a preset is there only for a thread that is bound to those cores. */
bool definition_is_for_some_cores(int code);

/* Checks that for the calling thread, and fills PAPI's entry if the thread at init was not bound.
 */
bool definition_offer(int code, struct refusal *why);

/* For the terms' counts: 0 if a divisor is, and NAN if it needs the clock rate and that is unknown.
 * Safe in a signal handler. */
double definition_value(const struct definition *definition, const double *counts);

/* The public code of a preset or user's event, in any letter case. PAPI_NULL if there is none. */
int definition_code(const char *name);

/* PAPI's entry for such a code, whose count is 0 if it is not defined. NULL for any other code. */
hwi_presets_t *definition_entry(int code);

#endif
