/* All the maps and sources of event names that there are. */
#ifndef PMUMAP_REGISTRY_H
#define PMUMAP_REGISTRY_H

#include "lib/model/catalog.h"

extern const struct registry registry;
extern const struct family generic_family, p4_family, itanium_family, power8_family, amd_family,
    intel_family, arm_family, power9_family;

extern const struct source map_source;     /* the machine's own map */
extern const struct source foreign_source; /* those of other processors */

#endif
