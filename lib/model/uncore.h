/* The units and packages that count an uncore event. */
#ifndef PMUMAP_MODEL_UNCORE_H
#define PMUMAP_MODEL_UNCORE_H

#include "lib/base/arena.h"
#include "lib/model/event.h"

/* Whether the kernel has any uncore PMU. */
bool uncore_exists(void);

/* Makes an uncore event that names no CPU unavailable. */
void uncore_require_cpu(struct event *event);

/* Whether that is all that keeps the event from being counted. */
bool uncore_lacks_only_cpu(const struct event *event);

/* One count of `name` is worth `scale` of the unit, which is "" if sysfs gives none. */
struct uncore_event {
    const char *name, *unit;
    double scale;
};

/*
 * For a name such as uncore_imc/cas_count_read/, gives that event of the PMUs uncore_imc and
 * uncore_imc_N, on each CPU that stands for a package. Returns how many there are, which may be
 * more than it has room for.
 */
size_t uncore_expand(const char *name, struct arena *texts,
                     struct uncore_event events[SET_MAX_EVENTS]);

#endif
