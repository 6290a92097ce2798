/* A set's open groups of counters, and what the kernel does with all of them. */
#ifndef PMUMAP_COUNT_LAYOUT_H
#define PMUMAP_COUNT_LAYOUT_H

#include "lib/count/counter.h"
#include "lib/count/kernel.h"

/* A snapshot is what read() gives for each group, end to end: these words, then the totals. */
enum {
    WORD_MEMBERS,
    WORD_ENABLED,
    WORD_RUNNING,
    WORD_TOTALS,
};

struct group {
    struct counter *counters; /* the leader first */
    size_t count;
    size_t word;
    const struct group *residence; /* of a shared group on a hybrid */
    uint64_t base_enabled;
    uint64_t base_missed; /* enabled less running, at the base */
    uint64_t anchor_enabled, anchor_running;
};

/* All in one block. */
struct layout {
    struct counter *counters;
    struct counter *end;
    struct group *groups;
    size_t group_count;
    size_t word_count;
    size_t slot_count;
    long long *offsets;      /* by slot */
    uint64_t *stopped_words; /* room for a snapshot, if one read gives it */

    bool hardware;
    bool sampling;
    bool shared;         /* some group is */
    bool one_read;       /* a single read() gives every total */
    bool follows_caller; /* some counter counts the thread that opened it */
    bool private;        /* all do, on every CPU and without its children */
};

#define FOR_EACH_COUNTER(counter, layout)                                                          \
    for (struct counter *counter = (layout)->counters; (counter) < (layout)->end; (counter)++)
#define FOR_EACH_GROUP(group, layout)                                                              \
    for (struct group *group = (layout)->groups;                                                   \
         (group) < (layout)->groups + (layout)->group_count; (group)++)

/*
 * Opens only the descriptors that `old`, which may be NULL, lacks. On failure it returns NULL.
 * Otherwise the two share descriptors until layout_close() is told which of them stays.
 */
struct layout *layout_open(const struct request_list *list, const struct layout *old,
                           struct refusal *why);
void layout_close(struct layout *layout, const struct layout *staying, bool same_process);

/* The same counters once more, opened for the calling thread. */
struct layout *layout_reopen(const struct layout *layout, struct refusal *why);

/* For a forked child: whether it still has all the descriptors. */
bool layout_is_open(const struct layout *layout);

/*
 * Both act on every group, or on none if they fail. The first group is enabled last and disabled
 * first, so its time lies within the others'.
 */
bool layout_enable(const struct layout *layout, struct refusal *why);
bool layout_disable(const struct layout *layout, struct refusal *why);

/* Takes the kernel's totals. REFUSAL_LOST if it has given up on a pinned group. */
bool group_read(const struct group *group, uint64_t *words, struct refusal *why);

__attribute__((cold)) bool group_refuse_lost(const struct group *group, struct refusal *why);

/* The name of a hardware member, if it has one. */
const char *group_name(const struct group *group);

#endif
