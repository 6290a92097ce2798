/* The kernel's own events, which mean the same on every processor. */
#ifndef PMUMAP_GENERIC_H
#define PMUMAP_GENERIC_H

#include <linux/perf_event.h>

#include "lib/model/map.h"

/* The type and the config of a generic event, for the tables of translate_generic(). */
#define GENERIC_CACHE(cache, operation, result)                                                    \
    PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##operation << 8 |    \
                            PERF_COUNT_HW_CACHE_RESULT_##result << 16
#define GENERIC_HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name

/* Its presets serve a processor that nothing else has presets for. */
extern const struct map generic_map;

/* How many of its events the machine lists. */
size_t generic_event_count(const struct target *target);

/* What moves a software event, by its config. */
bool software_is_clock(uint64_t config);
bool software_is_page_fault(uint64_t config);
bool software_is_scheduling(uint64_t config);

/* Whether :u, :k and :h apply. The kernel files switches under its own level, and other PMUs know
 * no levels. */
bool event_has_levels(const struct event *event);

#endif
