/* The command's calls of public PAPI. A refusal carries the reason that PAPI would print. */
#ifndef PMUMAP_UTILS_LIBRARY_H
#define PMUMAP_UTILS_LIBRARY_H

#include <papi.h>
#include <sys/types.h>

#include "lib/base/refusal.h"

/* Starts PAPI for this host, once. The other functions do so themselves. */
void library_start(void);

/* What a set counts. All zero is the calling thread. */
struct scope {
    pid_t process; /* with its descendants */
    bool cpu_wide;
    unsigned cpu;
    bool multiplex;
};

bool library_set_open(const char *const *names, size_t count, struct scope scope, int *set,
                      struct refusal *why);
bool library_set_start(int set, struct refusal *why);
bool library_set_stop(int set, long long *counts, struct refusal *why);
void library_set_close(int set);

/* Counts the events together while `work` runs. `work` and `counts` may be NULL. */
bool library_count(const char *const *names, size_t count, struct scope scope, void (*work)(void),
                   long long *counts, struct refusal *why);

#endif
