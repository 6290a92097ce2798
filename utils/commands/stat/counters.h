/* The event sets of one pass: the command's, or one for each CPU or for each thread of a process.
 */
#ifndef PMUMAP_UTILS_COMMANDS_STAT_COUNTERS_H
#define PMUMAP_UTILS_COMMANDS_STAT_COUNTERS_H

#include "utils/commands/stat/tally.h"

struct counters {
    const struct job *job;
    const struct pass_items *items;
    size_t count;
    struct counted {
        int id;        /* of the CPU or the task */
        char name[32]; /* of a thread */
        struct measurement measurement;
    } * sets;
};

/* `task` is the command, or the job's process. Whatever it returns, counters_close() follows. */
bool counters_start(struct counters *counters, pid_t task, struct refusal *why);

/* `counts` receives a row of the items for each set. */
bool counters_read(const struct counters *counters, bool stop, struct item_counts *counts,
                   struct refusal *why);

/* Sums such rows as the job asks, and files them. */
void counters_file(const struct counters *counters, const struct item_counts *counts, size_t pass,
                   double seconds, struct tally *tally);

void counters_close(struct counters *counters);

/* Whether any of the process's threads is alive. */
bool process_is_alive(pid_t pid);

#endif
