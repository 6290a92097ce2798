#include "ctests/guests/support/guest.h"

#include <err.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    ORDINARY_USER = 1000
};

int guest_attr_open(struct perf_event_attr attr, int pid, int cpu, int leader)
{
    attr.size = sizeof attr;
    const long descriptor = syscall(SYS_perf_event_open, &attr, pid, cpu, leader, 0);
    return descriptor < 0 ? -errno : (int)descriptor;
}

int guest_event_open(uint32_t type, uint64_t config, int leader)
{
    const struct perf_event_attr attr = {.type = type,
                                         .config = config,
                                         .disabled = leader == -1,
                                         .exclude_kernel = 1,
                                         .exclude_hv = 1};
    return guest_attr_open(attr, 0, -1, leader);
}

void guest_user_become(void)
{
    if (setresuid(ORDINARY_USER, ORDINARY_USER, 0) != 0)
        err(EXIT_FAILURE, "cannot become an ordinary user");
}

void guest_root_restore(void)
{
    if (setresuid(0, 0, 0) != 0)
        err(EXIT_FAILURE, "cannot become root");
}

void guest_sysctl_set(const char *name, long value)
{
    if (!getenv("PMUMAP_GUEST"))
        errx(EXIT_FAILURE, "this test changes %s, so it runs only in a guest", name);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/proc/sys/%s", name);
    FILE *file = fopen(path, "we");
    if (!file || fprintf(file, "%ld\n", value) < 0 || fclose(file) != 0)
        err(EXIT_FAILURE, "cannot set %s", path);
}
