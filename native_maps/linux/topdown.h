/* Intel's top-down metrics, which Linux opens only in a group that `slots` leads. */
#ifndef PMUMAP_LINUX_TOPDOWN_H
#define PMUMAP_LINUX_TOPDOWN_H

#include "lib/model/catalog.h"

/* Marks an event as the slots, or as a metric whose leader has that name. */
void topdown_lead(struct event *event);
void topdown_follow(struct event *event, const char *leader);

/* For a processor without a map. Goes by the event's encodings, and so by no spelling. Leaves other
 * events as they are. */
void topdown_constrain(const struct target *target, struct event *event);

#endif
