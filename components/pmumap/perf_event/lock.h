/* Guards the component's tables of names. No function of natives.h may be called under it. */
#ifndef PMUMAP_PERF_EVENT_LOCK_H
#define PMUMAP_PERF_EVENT_LOCK_H

void tables_lock(void);
void tables_unlock(void);

/* From now on a fork waits for the lock, so that no child finds the tables half changed. */
void tables_guard_forks(void);

#endif
