/* Sets that overflow. counter_set.h has what their handler asks of them. */
#ifndef PMUMAP_COUNT_SAMPLING_H
#define PMUMAP_COUNT_SAMPLING_H

#include "lib/count/set.h"

/* Marks the set as spoilt if the kernel has throttled one of its overflowing events. */
void set_check_throttling(struct counter_set *set);

#endif
