/* Slips in the framework's own bookkeeping that would give wrong answers, mended from our side. */
#ifndef PMUMAP_COMPAT_REPAIRS_H
#define PMUMAP_COMPAT_REPAIRS_H

#include "components/pmumap/compat/papi_internals.h"

/* For an unknown bare name the last component's error wins, and sysdetect's is PAPI_ECMP. */
void repair_unknown_names(void);

/* The framework's search asks for each component's information, for which we load libpfm4. From
 * PAPI 7.3, it searches at every name that it looks up. */
int repair_component_index(const char *name);

/* The framework's realloc(). Other threads may be reading the old table, so that stays until
 * repair_free_old_tables(), which is for a shutdown. */
void *pmumap_grow_table(void *table, size_t size);
void repair_free_old_tables(void);

/*
 * The framework's removal releases a user-defined event's first terms several times, leaves a moved
 * native's code behind, and leaves the counts of the last stop in their old columns.
 */
void repair_remove_column(EventSetInfo_t *info, int column);

/* Removing an event leaves overflow and profile entries pointing at the old columns. */
void repair_overflow_columns(EventSetInfo_t *info);

/* Software overflow's deadlines outlive the counts that they were set against. This takes off the
 * values at the end of an interval, or begins anew if there are none. */
void repair_deadlines(EventSetInfo_t *info, const long long *values);

/* The framework leaves the rate of POWER's cycle timer, and Arm's model, to the CPU component. */
void repair_hardware_info(const char *model);

/* A detached set stays with the thread record of the task it was attached to. */
void repair_detach(EventSetInfo_t *info);

/* A shutdown frees every thread's record, and leaves the other threads pointing at theirs. This is
 * for such a thread, once PAPI is initialised again. */
void repair_thread_record(void);

/* A cleaned-up set forgets what it was attached to, but not that it was. */
void repair_cleanup(EventSetInfo_t *info);

/* The framework's init parses every mapping of the process twice, which is half of its time. It
 * needs only the executable's: the list of libraries is made anew for whoever asks. */
int pmumap_update_address_maps(papi_mdi_t *system);

#endif
