/* Gives scripts the facts of host.h as its exit status: host_counts [kernel|cpus|cycles|tsc] */
#include <err.h>
#include <string.h>

#include "ctests/support/host.h"

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        bool (*holds)(void);
    } facts[] = {{"", host_counts},
                 {"kernel", host_counts_kernel},
                 {"cpus", host_counts_cpus},
                 {"cycles", host_counts_cycles},
                 {"tsc", host_counts_tsc}};
    for (size_t i = 0; i < sizeof facts / sizeof facts[0]; i++)
        if (strcmp(argc > 1 ? argv[1] : "", facts[i].name) == 0)
            return !facts[i].holds();
    errx(2, "unknown fact %s", argv[1]);
}
