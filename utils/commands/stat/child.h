/* The measured command, held back until its counters run, and the wait for its end. */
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

#define NO_DEADLINE UINT64_MAX

struct child {
    pid_t pid; /* 0 if there is none */
    int socket;
    bool ended;
    int status; /* as the shell would give it */
    bool signalled;
    uint64_t user_nanoseconds; /* with those of the children that it waited for */
};

/* From here on, Ctrl-C and the like end the command and not us, so that its counts are printed. */
void interruptions_hold(void);

/* The last such signal, or 0. */
int interruption(void);

bool child_prepare(struct child *child, char *const *argv, struct refusal *why);

/* Lets it run. Returns 0, or the errno that kept it from starting. */
int child_release(struct child *child);

/* Returns whether it ended before that time of clock_now(). Without a child, an interruption is
 * the end. */
bool child_wait(struct child *child, uint64_t deadline);

/* Waits for its end. If it has not been released, the command is not run. */
void child_finish(struct child *child);

#endif
