/* The PMUs that the kernel describes in sysfs. */
#ifndef PMUMAP_SYSFS_H
#define PMUMAP_SYSFS_H

#include "lib/model/catalog.h"

extern const struct source sysfs_source; /* pmu/event/ */

/* The config of an event that the PMU lists. False, with `config` as it was, if it lists none. */
bool sysfs_event_config(const char *pmu, const char *name, uint64_t *config);

/* Puts a value into the event's configs, at the bits that the PMU's format file gives the term. */
bool sysfs_set_term(const char *pmu, const char *term, uint64_t value, struct event *event,
                    struct refusal *why);

/* Gives an uncore event that names no CPU the one of its PMU, if that PMU has only one. */
void sysfs_uncore_cpu_choose(struct event *event);

#endif
