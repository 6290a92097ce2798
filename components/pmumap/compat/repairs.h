/* Slips in the core's own bookkeeping that would give wrong answers, mended from our side. */
#ifndef PMUMAP_COMPAT_REPAIRS_H
#define PMUMAP_COMPAT_REPAIRS_H

#include "components/pmumap/compat/papi_internals.h"

/* For an unknown bare name the last component's error wins, and sysdetect's is PAPI_ECMP. */
void repair_unknown_names(void);

/* The core moves its table of sets when it grows, under threads that are reading it. */
void repair_set_table(void);

/* Removing a user-defined event releases its first terms several times, even if others use them. */
int repair_natives(EventSetInfo_t *core);

/* Removing an event leaves the counts of the last stop in their old columns. By slot, what stays.
 */
void repair_stopped_counts(EventSetInfo_t *core, const bool *stays);

/* Removing an event leaves overflow and profile entries pointing at the old columns. */
void repair_overflow_columns(EventSetInfo_t *core);

/* Software overflow's deadlines outlive the counts that they were set against. */
void repair_deadlines(EventSetInfo_t *core);

/* A detached set stays with the thread record of the task it was attached to. */
void repair_detach(EventSetInfo_t *core);

/* A cleaned-up set forgets what it was attached to, but not that it was. */
void repair_cleanup(EventSetInfo_t *core);

#endif
