/* The units and packages that count an uncore event. */
#ifndef PMUMAP_MODEL_UNCORE_H
#define PMUMAP_MODEL_UNCORE_H

#include "lib/model/event.h"

/* Whether the kernel has any uncore PMU. */
bool uncore_exists(void);

/* Makes an uncore event that names no CPU unavailable. */
void uncore_require_cpu(struct event *event);

/* Whether that is all that keeps the event from being counted. */
bool uncore_lacks_only_cpu(const struct event *event);

/* One count of `name` is worth `scale` of the unit, which is "" if sysfs gives none. */
typedef void uncore_callback(const char *name, double scale, const char *unit, void *context);

/*
 * For a name such as uncore_imc/cas_count_read/, visits that event of the PMUs uncore_imc and
 * uncore_imc_N, on each CPU that stands for a package. Returns false if there is none.
 */
bool uncore_visit(const char *name, uncore_callback *visit, void *context);

#endif
