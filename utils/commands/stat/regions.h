/* Has the command's libpapi count its high-level regions, and collects what it has recorded. */
#ifndef PMUMAP_UTILS_COMMANDS_STAT_REGIONS_H
#define PMUMAP_UTILS_COMMANDS_STAT_REGIONS_H

#include <limits.h>

#include "lib/regions/records.h"
#include "utils/commands/stat/tally.h"
#include "utils/ranks.h"

#define REGIONS_REMOTE_NEEDS                                                                       \
    "A rank on another host must share the current folder, and receive " REGIONS_VARIABLE

struct regions {
    const struct pass_items *items;
    struct measurement measurement; /* which is never opened */
    char folder[PATH_MAX];
};

/* For the next command that is started. Whatever it returns, regions_remove() follows. */
bool regions_prepare(struct regions *regions, const struct pass_items *items, struct refusal *why);

/* Files nothing unless the records of every process are whole. Notes the ranks that have none. */
bool regions_collect(const struct regions *regions, size_t pass, pid_t command, struct tally *tally,
                     struct ranks *ranks, struct refusal *why);

void regions_remove(struct regions *regions);

#endif
