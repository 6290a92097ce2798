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

/* What the opener's last snapshot has shown; see turns_read(). */
enum turn {
    TURN_UNKNOWN,
    TURN_FOUND_WAITING,
    TURN_WAITING,
};

struct group {
    struct counter *counters; /* the leader first */
    size_t count;
    size_t word;
    const struct group *residence, *witness; /* if it needs them */
    uint64_t base_enabled;
    uint64_t base_missed;                    /* enabled less running, at the base */
    uint64_t anchor_enabled, anchor_running; /* while it waits, the first is less the set's time */
    enum turn turn;
};

/* All in one block. */
struct layout {
    struct counter *counters;
    struct counter *end;
    struct group *groups;
    size_t group_count;
    size_t word_count;
    size_t slot_count;
    long long *offsets;    /* by slot */
    uint64_t *spare_words; /* room for one group's snapshot, for a start or a stop */

    bool hardware;
    bool sampling;
    bool shared;         /* some group is */
    bool one_read;       /* a single read() gives every total */
    bool follows_caller; /* some counter counts the thread that opened it */
    bool private;        /* all do, on every CPU and without its children */
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `each` is being declared */
#define FOR_EACH_COUNTER(each, layout)                                                             \
    for (struct counter *each = (layout)->counters; (each) < (layout)->end; (each)++)
#define FOR_EACH_GROUP(each, layout)                                                               \
    for (struct group *each = (layout)->groups; (each) < (layout)->groups + (layout)->group_count; \
         (each)++)
/* NOLINTEND(bugprone-macro-parentheses) */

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

/* The name of a hardware member, if it has one. */
const char *group_name(const struct group *group);

__attribute__((cold)) bool group_refuse_lost(const struct group *group, struct refusal *why);
__attribute__((cold)) bool group_refuse_read(const struct group *group, ssize_t got,
                                             struct refusal *why);

static inline uint64_t group_time_missed(const struct group *group, const uint64_t *words)
{
    return words[group->word + WORD_ENABLED] - words[group->word + WORD_RUNNING];
}

static inline bool descriptor_read(const struct group *group, const struct counter *counter,
                                   uint64_t *words, size_t count, struct refusal *why)
{
    const ssize_t got = kernel_read(counter->handle.descriptor, words, count * sizeof *words);
    return likely(got == (ssize_t)(count * sizeof *words)) || group_refuse_read(group, got, why);
}

/* Takes the kernel's totals. REFUSAL_LOST if it has given up on a pinned group. */
__attribute__((always_inline)) static inline bool group_read(const struct group *group,
                                                             uint64_t *words, struct refusal *why)
{
    const struct counter *leader = group->counters;
    uint64_t *own = words + group->word;
    if (!leader->request.read_alone)
        return descriptor_read(group, leader, own, WORD_TOTALS + group->count, why);
    for (size_t i = 1; i < group->count; i++)
        if (!descriptor_read(group, &leader[i], &own[WORD_TOTALS + i], 1, why))
            return false;
    /* By itself, the leader gives its total where a group gives its size. */
    if (!descriptor_read(group, leader, own, WORD_TOTALS, why))
        return false;
    own[WORD_TOTALS] = own[WORD_MEMBERS];
    return true;
}

#endif
