/* What the kernel's settings and this process's capabilities let it count. */
#ifndef PMUMAP_BASE_PRIVILEGES_H
#define PMUMAP_BASE_PRIVILEGES_H

#include <limits.h>
#include <stdbool.h>

/* The highest perf_event_paranoid at which an ordinary user may count each. */
enum {
    PARANOID_CPU,
    PARANOID_KERNEL,
    PARANOID_USER,
    PARANOID_MISSING = INT_MAX, /* the kernel shows no such setting */
};

struct privileges {
    int paranoid;
    bool sys_admin, perfmon; /* the capabilities that perf_event heeds */
    bool confined;           /* the process has some, but only in a user namespace */
};

struct privileges privileges_read(void);

/* Only some kernels heed a setting above PARANOID_USER, so for that level ask the kernel too. */
static inline bool privileges_allow(const struct privileges *privileges, int level)
{
    return privileges->paranoid <= level || privileges->sys_admin ||
           (privileges->perfmon && privileges->paranoid <= PARANOID_USER);
}

#endif
