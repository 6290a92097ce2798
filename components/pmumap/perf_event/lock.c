#include "components/pmumap/perf_event/lock.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void tables_lock(void)
{
    pthread_mutex_lock(&lock);
}

void tables_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

static void fork_handlers_add(void)
{
    pthread_atfork(tables_lock, tables_unlock, tables_unlock);
}

void tables_guard_forks(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fork_handlers_add);
}
