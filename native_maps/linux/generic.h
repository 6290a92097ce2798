/* The kernel's own events, which mean the same on every processor. */
#ifndef PMUMAP_GENERIC_H
#define PMUMAP_GENERIC_H

#include "native_maps/map.h"

/* Its presets serve a processor that nothing else has presets for. */
extern const struct map generic_map;

#endif
