/* All the maps and sources of event names that there are. */
#ifndef PMUMAP_REGISTRY_H
#define PMUMAP_REGISTRY_H

#include "lib/model/detection.h"

extern const struct registry registry;
extern const char registry_metrics[];

#endif
