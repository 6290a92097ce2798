/* Fills PAPI's table of presets. */
#ifndef PMUMAP_PRESETS_H
#define PMUMAP_PRESETS_H

#include "native_maps/refusal.h"

/* From the user's file, or else the map, PAPI's table for the processor, or the generic events. */
bool presets_load(struct refusal *why);

/* After the core has freed their strings. */
void presets_forget(void);

/* In any letter case, and with white space around it. PAPI_NULL if it is no preset's name. */
int presets_code_of(const char *text);

#endif
