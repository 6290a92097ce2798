#include "lib/count/process.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>

struct process_state *process_state;
_Thread_local uint64_t process_thread;

static _Thread_local volatile sig_atomic_t holding_lock;
static _Atomic uint64_t last_serial;

static void state_wipe(void)
{
    memset(process_state, 0, sizeof *process_state);
}

static void state_create(void)
{
    void *page = mmap(NULL, sizeof *process_state, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return;
    process_state = page;
    /* The kernel sees every fork, even a bare clone(). Before Linux 4.14, the C library must do. */
    if (madvise(page, sizeof *process_state, MADV_WIPEONFORK) < 0)
        pthread_atfork(NULL, NULL, state_wipe);
}

bool process_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, state_create);
    return process_state != NULL;
}

struct identity identity_of_caller(void)
{
    uint64_t none = 0;
    if (process_state->process == none)
        atomic_compare_exchange_strong(&process_state->process, &none, ++last_serial);
    if (process_thread == 0)
        process_thread = ++last_serial;
    return (struct identity){process_state->process, process_thread};
}

bool process_lock(void)
{
    if (holding_lock)
        return false;
    holding_lock = true;
    pthread_mutex_lock(&process_state->lock);
    return true;
}

void process_unlock(void)
{
    pthread_mutex_unlock(&process_state->lock);
    holding_lock = false;
}
