/* Arranges requests into groups, and opens only the descriptors that the last layout lacks. */
#ifndef PMUMAP_COUNT_LAYOUT_H
#define PMUMAP_COUNT_LAYOUT_H

#include "lib/count/set.h"

/*
 * On success, the descriptors taken over from `old`, which may be NULL, are no longer its own.
 * On failure it returns NULL, and `old` is as it was.
 */
struct layout *layout_open(const struct counter_request *requests, size_t count, struct layout *old,
                           struct refusal *why);

void layout_close(struct layout *layout, bool same_process);

#endif
