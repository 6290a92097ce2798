/* The PMUs that the kernel describes in sysfs. */
#ifndef PMUMAP_SYSFS_H
#define PMUMAP_SYSFS_H

#include "lib/model/event.h"

bool sysfs_has_core_pmu(void);

/* Puts a value into the event's configs, at the bits that the PMU's format file gives the term. */
bool sysfs_set_term(const char *pmu, const char *term, uint64_t value, struct event *event,
                    struct refusal *why);

#endif
