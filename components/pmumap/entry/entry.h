/* What the entry points share. */
#ifndef PMUMAP_ENTRY_ENTRY_H
#define PMUMAP_ENTRY_ENTRY_H

#include "components/pmumap/compat/papi_internals.h"
#include "components/pmumap/entry/framework.h"
#include "components/pmumap/perf_event/report.h"

#define PUBLIC __attribute__((visibility("default")))

#define DECLARE(function) extern __typeof__(function) FRAMEWORK(function);
ENTRY_POINTS(DECLARE)

/* Unlike the framework's own, it is safe before init, after shutdown and at the table's end. */
EventSetInfo_t *pmumap_find_event_set(int handle);

/* The framework's own releases a user-defined event's first terms several times. */
int pmumap_remove_event(EventSetInfo_t *info, int code);

/* Before the framework forgets every event set: closes those of the high-level API. */
void high_level_release(const char *cause);

/* What pmumap_metrics_add() has chosen. */
struct pmumap_metrics;
const struct metric_set *metrics_set_of(const struct pmumap_metrics *metrics);

static inline EventSetInfo_t *event_set_find(int handle)
{
    const DynamicArray_t *table = &_papi_hwi_system_info.global_eventset_map;
    return (unsigned)handle < (unsigned)table->totalSlots ? table->dataSlotArray[(unsigned)handle]
                                                          : NULL;
}

/* PAPI_MULTIPLEX_FORCE_SW: the framework keeps the events, and counts each in a set of its own. */
static inline bool framework_multiplexes(const EventSetInfo_t *info)
{
    return info->multiplex.flags == PAPI_MULTIPLEX_FORCE_SW;
}

/* Returns an error as the framework does, where PAPI_perror finds it. */
static inline int entry_fail(int code)
{
    return _papi_hwi_errno = code;
}

#define entry_refuse(code, ...) entry_fail(report_reason(code, __VA_ARGS__))

/* Whether the set is one whose events and counters we keep. */
static inline bool event_set_is_ours(const EventSetInfo_t *info)
{
    return info && component_is_ours(info->CmpIdx) && !framework_multiplexes(info);
}

#endif
