/* The measured command, held back until its counters run. */
#ifndef PMUMAP_UTILS_COMMANDS_STAT_CHILD_H
#define PMUMAP_UTILS_COMMANDS_STAT_CHILD_H

#include <stdint.h>
#include <sys/types.h>

#include "lib/base/refusal.h"

/* As the shell has them. */
enum {
    CHILD_NOT_EXECUTABLE = 126,
    CHILD_NOT_FOUND = 127,
    CHILD_SIGNALLED = 128,
};

struct child {
    pid_t pid;
    int socket;
    int status; /* as the shell would give it */
    bool signalled;
    uint64_t user_nanoseconds; /* with those of the children that it waited for */
};

bool child_prepare(struct child *child, char *const *argv, struct refusal *why);

/* Lets it run, and waits for its end. Returns 0, or the errno that kept it from starting. */
int child_run(struct child *child);

/* Ends it without running the command. */
void child_abandon(struct child *child);

#endif
