/* A set's open groups of counters, and what the kernel does with all of them. */
#ifndef PMUMAP_COUNT_LAYOUT_H
#define PMUMAP_COUNT_LAYOUT_H

#include "lib/count/counter.h"
#include "lib/count/kernel.h"

/* A reading is what read() gives for each group, end to end: these words, then the totals. */
enum {
    WORD_MEMBERS,
    WORD_ENABLED,
    WORD_RUNNING,
    WORD_TOTALS,
};

/* How its owner can read a group for as long as its pages stay the same; see read.h. */
enum group_state {
    GROUP_UNKNOWN, /* only through the kernel */
    GROUP_RUNNING,
    GROUP_WAITING,
};

/* counter_set.c says who may write what. */
struct group {
    struct counter *counters, *end; /* the leader first */
    size_t count;
    size_t word;        /* its place in a reading */
    bool read_alone;    /* as its counters are */
    bool logs_switches; /* some member does */
    /* The events that tell its times, if it needs them; see enum counter_role. */
    const struct group *running_reference, *enabled_reference;

    uint64_t missed; /* time without its counters that needs no report, or has had one */

    enum group_state state;
    uint64_t enabled, running; /* its times at the owner's last read through the kernel */
};

/* All in one block. */
struct layout {
    struct counter *counters, *end;
    struct group *groups, *groups_end;
    size_t word_count;
    size_t slot_count;

    bool hardware;
    bool only_software;
    bool sampling;
    bool has_enabled_reference;
    bool one_counter_a_slot; /* and no other counter */
    bool multiplexed;        /* some group is */
    bool follows_caller;     /* some counter counts the thread that opened it */
    bool private;            /* all do, on every CPU and without its children */
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `each` is being declared */
#define FOR_EACH_COUNTER(each, layout_or_group)                                                    \
    for (struct counter *each = (layout_or_group)->counters, *each##_end = (layout_or_group)->end; \
         (each) < each##_end; (each)++)
#define FOR_EACH_GROUP(each, layout)                                                               \
    for (struct group *each = (layout)->groups, *each##_end = (layout)->groups_end;                \
         (each) < each##_end; (each)++)
/* NOLINTEND(bugprone-macro-parentheses) */

/*
 * Opens only the descriptors that `old`, which may be NULL, lacks. On failure it returns NULL.
 * Otherwise the two share descriptors until layout_close() is told which of them stays.
 */
struct layout *layout_open(const struct request_list *list, const struct layout *old,
                           struct refusal *why);
void layout_close(struct layout *layout, const struct layout *staying, bool same_process);

/* A copy of the model's counters of one task for each thread of a process; see threads.h. */
struct layout *layout_open_threads(const struct layout *model, pid_t process, struct refusal *why);

/* Puts new events, opened for the calling thread, behind the layout's descriptors. */
bool layout_reopen(struct layout *layout, bool same_process, struct refusal *why);

/*
 * Both act on every group, or on none if they fail. The first group is enabled last and disabled
 * first, so its time lies within the others'.
 */
bool layout_enable(const struct layout *layout, struct refusal *why);
bool layout_disable(const struct layout *layout, struct refusal *why);

static inline size_t layout_group_count(const struct layout *layout)
{
    return (size_t)(layout->groups_end - layout->groups);
}

/* A hardware member's request, if it has one, or else the leader's. */
const struct counter_request *group_request(const struct group *group);

__attribute__((cold)) bool group_refuse_lost(const struct group *group, struct refusal *why);
__attribute__((cold)) bool group_refuse_read(const struct group *group, ssize_t got,
                                             struct refusal *why);

/* For a group that logs switches; see switch_log_replaces(). */
void group_restart_switches(const struct group *group);
void group_count_switches(const struct group *group, uint64_t *words);

/* Whether this descriptor is one of the layout's, and may have a sample waiting. */
bool overflow_is_pending(const struct layout *layout, int descriptor);

/* As counter_set_sample(). */
bool overflow_take_sample(const struct layout *layout, int descriptor, bool first,
                          struct sample *sample);

/* Whether the signal has found the program where its overflow left it. Then the program has not run
 * in between, however long the thread was in the kernel or off its CPU. */
bool overflow_is_prompt(const struct layout *layout, int descriptor, uintptr_t signal_address);

/* Whether the kernel has throttled an event since the last call, so that counts are lost unless the
 * program has stood still. */
bool throttling_cost_counts(const struct layout *layout, bool is_disabled);

/* The program may have closed the descriptor and opened a file. So one word must be as expected. */
HOT bool counter_read(const struct group *group, const struct counter *counter, uint64_t *words,
                      size_t count, size_t known_word, uint64_t expected, struct refusal *why)
{
    const ssize_t got =
        kernel_read(READ_ONCE(counter->handle.descriptor), words, count * sizeof *words);
    return likely(got == (ssize_t)(count * sizeof *words) && words[known_word] == expected) ||
           group_refuse_read(group, got, why);
}

HOT bool descriptors_read(const struct group *group, uint64_t *words, struct refusal *why)
{
    const struct counter *leader = group->counters;
    uint64_t *own = words + group->word;
    if (!group->read_alone)
        return counter_read(group, leader, own, WORD_TOTALS + group->count, WORD_MEMBERS,
                            group->count, why);
    /* Each gives its id in the word after its own, which the next read then fills. */
    for (const struct counter *member = leader + 1; member < group->end; member++)
        if (!counter_read(group, member, &words[member->word], 2, 1, READ_ONCE(member->handle.id),
                          why))
            return false;
    /* By itself, the leader gives its total first and its id last. */
    if (!counter_read(group, leader, own, WORD_TOTALS + 1, WORD_TOTALS,
                      READ_ONCE(leader->handle.id), why))
        return false;
    own[WORD_TOTALS] = own[WORD_MEMBERS];
    return true;
}

/* Takes the kernel's totals. REFUSAL_LOST if it has given up on a pinned group. */
HOT bool group_read(const struct group *group, uint64_t *words, struct refusal *why)
{
    if (!descriptors_read(group, words, why))
        return false;
    if (unlikely(group->logs_switches))
        group_count_switches(group, words);
    return true;
}

/* Each reader has its own, on its stack. One word more takes the last member's id. */
#define READING_ON_STACK(layout)                                                                   \
    ((uint64_t *)__builtin_alloca(((layout)->word_count + 1) * sizeof(uint64_t)))

/* Whether any time that it misses is a loss. */
static inline bool group_must_run(const struct group *group)
{
    const struct counter_request *leader = &group->counters->request;
    return group->enabled_reference ||
           !(leader->multiplexed || leader->partial || leader->role == ROLE_ENABLED_REFERENCE);
}

/* How long such a group has gone without its counters, but for a constant. */
static inline uint64_t group_time_missed(const struct group *group, const uint64_t *words)
{
    const uint64_t enabled = words[group->word + WORD_ENABLED];
    return unlikely(group->enabled_reference)
               ? words[group->enabled_reference->word + WORD_ENABLED] - enabled
               : enabled - words[group->word + WORD_RUNNING];
}

#endif
