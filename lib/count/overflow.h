/* The samples of a layout whose events overflow, and whether taking them has cost counts. */
#ifndef PMUMAP_COUNT_OVERFLOW_H
#define PMUMAP_COUNT_OVERFLOW_H

#include "lib/count/layout.h"

/* Whether this descriptor is one of the layout's, and may have a sample waiting. */
bool overflow_is_pending(const struct layout *layout, int descriptor);

/* As counter_set_sample(). */
bool overflow_take_sample(const struct layout *layout, int descriptor, bool first,
                          struct sample *sample);

/* Whether the kernel has kept an event from counting since the last call, by throttling it. */
bool throttling_cost_counts(const struct layout *layout, bool is_disabled);

#endif
