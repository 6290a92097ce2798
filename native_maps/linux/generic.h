/* The kernel's own events, which mean the same on every processor. */
#ifndef PMUMAP_GENERIC_H
#define PMUMAP_GENERIC_H

#include <linux/perf_event.h>

#include "lib/model/catalog.h"

/* The type and the config of a generic event, for the tables of translate_generic(). */
#define GENERIC_CACHE(cache, operation, result)                                                    \
    PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##operation << 8 |    \
                            PERF_COUNT_HW_CACHE_RESULT_##result << 16
#define GENERIC_HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name

extern const struct source generic_source; /* perf::EVENT */
extern const struct source raw_source;     /* rNNNN */

/* Its presets serve a processor that nothing else has presets for. */
extern const struct map generic_map;

/* How many of its events the machine lists. */
size_t generic_event_count(const struct target *target);

#endif
