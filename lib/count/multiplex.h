/*
 * The totals of events that have their counters only part of the time.
 *
 * Each stretch between two reads is scaled on its own and added to a running total, so no count
 * moves from one region to another. A stretch as long as a rotation of all groups is scaled by its
 * own times. In a shorter one most groups had no turn, so what a group did count is scaled by its
 * times in all short stretches. One of those is then 0 or several times the truth, but their sum
 * for a region is right. Only integers are used: FLOPs may be what is counted.
 */
#ifndef PMUMAP_COUNT_MULTIPLEX_H
#define PMUMAP_COUNT_MULTIPLEX_H

#include "lib/count/layout.h"

struct multiplex;

/* Release it with free(). */
struct multiplex *multiplex_create(const struct layout *layout, const struct target *target);

/*
 * Both turn a reading's counts into running totals. They return a group that has waited for its
 * turn too long to have an estimate, or NULL. Only one caller at a time may advance.
 */
const struct group *multiplex_advance(struct multiplex *multiplex, uint64_t *words);
const struct group *multiplex_peek(const struct multiplex *multiplex, uint64_t *words);

/* The same for a reset, or for a start, which drops whatever was counted since the last read. */
void multiplex_begin_interval(struct multiplex *multiplex, bool for_start, uint64_t *words);

/* Adds each slot's times in the last interval that was read, up to that read. */
void multiplex_add_times(struct multiplex *multiplex, struct multiplex_times *times);

#endif
