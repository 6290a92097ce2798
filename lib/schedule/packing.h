/* Packs bundles into few runs, and finds a number of runs that no plan can go below. */
#ifndef PMUMAP_SCHEDULE_PACKING_H
#define PMUMAP_SCHEDULE_PACKING_H

#include "lib/schedule/bundles.h"
#include "lib/schedule/partition.h"

/* The items of `packing` are the bundles. Fails only for lack of memory. */
bool bundles_pack(const struct plan_request *request, const struct bundles *bundles,
                  struct packing *packing);

#endif
