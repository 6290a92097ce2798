/* The kernel's own events, which mean the same on every processor. */
#ifndef PMUMAP_GENERIC_H
#define PMUMAP_GENERIC_H

#include "native_maps/map.h"

/* Its presets serve a processor that nothing else has presets for. */
extern const struct map generic_map;

/* How many of its events the machine lists. */
size_t generic_event_count(const struct machine *machine);

/* What moves a software event, by its config. */
bool software_is_clock(uint64_t config);
bool software_is_page_fault(uint64_t config);
bool software_is_scheduling(uint64_t config);

#endif
