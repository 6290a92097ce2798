/* Chooses where this host's presets come from, and defines them. */
#ifndef PMUMAP_PERF_EVENT_PRESETS_H
#define PMUMAP_PERF_EVENT_PRESETS_H

#include "lib/base/refusal.h"

/*
 * From PAPI_CSV_EVENT_FILE, or else the map, PAPI's table for the processor, or the generic events.
 * Then defines the events of PAPI_USER_EVENTS_FILE.
 */
bool presets_load(struct refusal *why);

#endif
