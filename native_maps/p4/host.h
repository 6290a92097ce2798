/* What kind of Pentium 4 this is. Any other host stands for a late model with an L3. */
#ifndef PMUMAP_P4_HOST_H
#define PMUMAP_P4_HOST_H

#include "lib/model/target.h"

enum p4_fact {
    P4_LATE_MODEL = 1 << 0,
    P4_L3 = 1 << 1,
    P4_WATCHDOG = 1 << 2,
    P4_HYPER_THREADING = 1 << 3, /* as the driver sees it, even with the second CPU offline */
    P4_MAY_WATCH_CPU = 1 << 4,   /* this process may count what other tasks do */
};

bool p4_detect(const struct target *target);
void p4_learn(struct target *target);
bool p4_has(const struct target *target, enum p4_fact fact);

/* Takes the calling thread's running events to every CPU's counters. */
bool p4_visit_each_cpu(struct refusal *why);

#endif
