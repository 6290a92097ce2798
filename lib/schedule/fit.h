/* The one scheduler: whether events fit on the counters together, going by their rules alone. */
#ifndef PMUMAP_SCHEDULE_FIT_H
#define PMUMAP_SCHEDULE_FIT_H

#include "lib/model/map.h"

/* Events with alternatives must be of one map. The others take no part and always fit. */
struct event_list {
    const struct event *const *events;
    size_t count;
    bool cpu_wide;
};

enum {
    NO_COUNTER = -1
};

struct placement {
    int counter; /* NO_COUNTER for an event without alternatives */
    unsigned alternative;
};

/* `placements` is NULL, or receives one entry for each event: that on the first of its PMUs. */
bool schedule_fit(const struct target *target, const struct event_list *list,
                  struct placement *placements);

/* schedule_fit() with rules left out, to find which rule a set breaks. */
struct waivers {
    uint64_t registers; /* bit n: ignore shared register n */
    bool watchdog;
};
bool schedule_fit_waiving(const struct target *target, const struct event_list *list,
                          struct waivers waivers);

/* For a list that does not fit: the first PMU on which it does not. */
size_t schedule_crowded_pmu(const struct target *target, const struct event_list *list);

/* The counters of a PMU that an event may use, by any of its alternatives. */
uint32_t schedule_counters(const struct event *event, size_t pmu, bool cpu_wide);

/* Whether the event needs a companion, and the list has none for it. */
bool schedule_lacks_companion(const struct event_list *list, const struct event *event);

static inline uint32_t alternative_counters(const struct alternative *alternative, size_t pmu,
                                            bool cpu_wide)
{
    const bool usable = alternative->pmu == pmu && !(alternative->per_task_only && cpu_wide);
    return usable ? alternative->counters : 0;
}

/* Whether the two are the same to the scheduler. */
bool alternatives_alike(const struct alternative *one, const struct alternative *other);

#endif
