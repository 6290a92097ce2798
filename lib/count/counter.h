/* One counter's descriptor: opening it, and saying why the kernel would not. */
#ifndef PMUMAP_COUNT_COUNTER_H
#define PMUMAP_COUNT_COUNTER_H

#include "lib/count/set.h"

/* Opens counter->request. `group` holds the members that are open already, if any. */
bool counter_open(struct counter *counter, const struct group *group, struct refusal *why);
void counter_close(struct counter *counter, bool same_process);

enum counter_kind counter_kind_of(const struct counter_request *request);

#endif
