/* The one scheduler: whether events fit on the counters together, going by their alternatives
 * alone. */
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

/* `placements` is NULL, or receives one entry for each event. */
bool schedule_fit(const struct target *target, const struct event_list *list,
                  struct placement *placements);

/* The counters that an event may use, by any of its alternatives. */
uint32_t schedule_counters(const struct event *event, bool cpu_wide);

/* schedule_fit() with rules left out, to find which rule a set breaks. */
struct waivers {
    uint64_t registers; /* bit n: ignore shared register n */
    bool reservation;
};
bool schedule_fit_waiving(const struct target *target, const struct event_list *list,
                          struct waivers waivers);

#endif
