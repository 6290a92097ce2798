/* The events that the kernel names itself, and what it is asked for each event. */
#ifndef PMUMAP_LINUX_H
#define PMUMAP_LINUX_H

#include <linux/perf_event.h>

#include "lib/model/catalog.h"
#include "native_maps/registry.h"

/* The type and the config of a generic event. */
#define GENERIC_CACHE(cache, operation, result)                                                    \
    PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##operation << 8 |    \
                            PERF_COUNT_HW_CACHE_RESULT_##result << 16
#define GENERIC_HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name

extern const struct source generic_source; /* perf::EVENT */
extern const struct source raw_source;     /* rNNNN */
extern const struct source sysfs_source;   /* pmu/event/ */

/* The generic events, which mean the same on every processor. Its presets serve one without a map.
 */
const struct map *generic_map(void);

/* How many of them the machine lists. */
size_t generic_event_count(const struct target *target);

/* The config of one of the PMU's events, or of terms such as event=1. False, with `config` as it
 * was, if the PMU lacks them or puts them elsewhere. */
bool sysfs_event_config(const char *pmu, const char *terms, uint64_t *config);

/* Gives an uncore event that names no CPU the one of its PMU, if that PMU has only one. */
void sysfs_uncore_cpu_choose(const char *pmu, struct event *event);

/* The name in sysfs of the PMU with this type, or NULL. It lasts until the thread asks again. */
const char *sysfs_pmu_name(uint32_t type);

/* Intel's top-down metrics open only in a group that the slots lead. These mark an event as the
 * slots, or as a metric whose leader has that name. */
void topdown_lead(struct event *event);
void topdown_follow(struct event *event, const char *leader);

/* Applies the processor's rules to the code, and fills event->encodings. */
void encodings_complete(const struct target *target, struct event *event);

#endif
