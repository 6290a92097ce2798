#include "lib/count/multiplex.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/count/clock.h"

enum {
    FRACTION_BITS = 24, /* of a scale factor */
    /* The kernel rotates only if its timer finds the task running, so some turns last long. */
    SPARE_TURNS = 20,
};

#define ONE (UINT64_C(1) << FRACTION_BITS)

/* After so much running in short stretches, their times are halved, so that old ones fade. */
#define LONGEST_MEMORY (UINT64_C(1) << 31)

/* A state has these words for each group, */
enum {
    LAST_ENABLED, /* the kernel's times at the last read */
    LAST_RUNNING,
    TIME,          /* for which the totals should stand */
    SCALED_TIME,   /* for which they do: the running time, scaled as the counts were */
    LONG_TIME,     /* the part of TIME that was not in short stretches */
    SHORT_RUNNING, /* the running time in short stretches */
    LAST_TURN,     /* TIME when it last ran */
    GROUP_WORDS,
};

/* and then these for each counter. */
enum {
    LAST_COUNT, /* the kernel's */
    TOTAL,
    FRACTION, /* kept, or rare events would round away */
    FACTOR,   /* for quick reads */
    COUNTER_WORDS,
};

struct multiplex {
    const struct layout *layout;
    uint64_t turn;     /* for which the kernel runs some groups before it rotates them */
    uint64_t rotation; /* in which each has had one */
    uint64_t timeout;
    const struct group *leading; /* the first that is multiplexed */
    size_t size, counters_place; /* of a state and in it, in words */

    /* Other readers copy the current state while the next is written. */
    _Atomic unsigned version;
    uint64_t *states[2];

    /* A quick read, one soon after the last, leaves the state as it is and only keeps its reading.
     */
    uint64_t quick_until; /* an enabled time of the leading group */
    bool has_quick_reading;
    bool is_of_several_threads; /* so one group's time tells nothing, and no read is quick */
    uint64_t *quick_reading;

    /* The states in which this interval and the one before it began. */
    unsigned first_version;
    uint64_t *first, *earlier_first;
    uint64_t words[];
};

/* Where a group's words begin in a state. The counters' begin at the groups' end. */
static size_t place_of(const struct layout *layout, const struct group *group)
{
    return (size_t)(group - layout->groups) * GROUP_WORDS;
}

struct multiplex *multiplex_create(const struct layout *layout, const struct target *target)
{
    const size_t size = layout_group_count(layout) * GROUP_WORDS +
                        (size_t)(layout->end - layout->counters) * COUNTER_WORDS;
    const size_t bytes = (4 * size + layout->word_count) * sizeof(uint64_t);
    struct multiplex *multiplex = malloc(sizeof *multiplex + bytes);
    if (!multiplex)
        return NULL;
    /* Unlike calloc, this touches every page now, so that none faults during a count. */
    explicit_bzero(multiplex->words, bytes);
    const struct group *leading = NULL;
    uint64_t rotating = 0;
    const uint64_t turn = target->mux_interval_ms * MILLISECONDS;
    bool several = false;
    pid_t first_task = -1;
    FOR_EACH_GROUP (group, layout) {
        const struct counter_request *own = &group->counters->request;
        if (!own->multiplexed)
            continue;
        leading = leading ? leading : group;
        first_task = first_task < 0 ? own->pid : first_task;
        if (own->pid < 0 || own->pid == first_task) /* each thread rotates its own groups */
            rotating++;
        else
            several = true;
    }
    /* An inherited set's times are sums over the children. */
    const long tasks = layout->counters->request.attr.inherit ? sysconf(_SC_NPROCESSORS_ONLN) : 1;
    *multiplex =
        (struct multiplex){.layout = layout,
                           .turn = turn,
                           .rotation = rotating * turn,
                           .timeout = (2 * rotating + SPARE_TURNS) * turn * (uint64_t)tasks,
                           .leading = leading,
                           .is_of_several_threads = several,
                           .size = size,
                           .counters_place = place_of(layout, layout->groups_end),
                           .states = {multiplex->words, multiplex->words + size},
                           .first = multiplex->words + 2 * size,
                           .earlier_first = multiplex->words + 3 * size,
                           .quick_reading = multiplex->words + 4 * size};
    return multiplex;
}

/* Another reader may have got further, and times from user space may be ahead of the kernel's. */
HOT uint64_t growth(uint64_t from, uint64_t to)
{
    return (int64_t)(to - from) > 0 ? to - from : 0;
}

HOT uint64_t larger(uint64_t one, uint64_t other)
{
    return one > other ? one : other;
}

/* time / running, but at least 1. */
HOT uint64_t factor_of(uint64_t time, uint64_t running)
{
    if ((int64_t)time <= (int64_t)running)
        return ONE;
    for (; unlikely(time >> (64 - FRACTION_BITS)); time /= 2)
        running = (running + 1) / 2;
    return (time << FRACTION_BITS) / running;
}

/* Multiplies in two halves, so that the product may take all 64 bits. */
HOT uint64_t scale(uint64_t count, uint64_t factor, uint64_t *fraction)
{
    const uint64_t low = count % ONE * factor + *fraction;
    *fraction = low % ONE;
    return count / ONE * factor + low / ONE;
}

/* The reference makes up for the waiting that the kernel has forgotten as children ended. */
HOT uint64_t enabled_of(const struct group *group, const uint64_t *words)
{
    const uint64_t own = words[group->word + WORD_ENABLED];
    return unlikely(group->running_reference) && group->counters->request.attr.inherit
               ? larger(own, words[group->running_reference->word + WORD_ENABLED])
               : own;
}

/* A stretch's time on the group's own kind of core. Each group is read at a moment of its own, so
 * its own time is better if the task was on no other kind. */
static uint64_t time_on_its_kind(const struct multiplex *multiplex, const uint64_t *state,
                                 const struct group *group, const uint64_t *words, uint64_t time)
{
    const uint64_t *last = state + place_of(multiplex->layout, group->running_reference);
    const uint64_t *now = words + group->running_reference->word;
    return now[WORD_ENABLED] - now[WORD_RUNNING] == last[LAST_ENABLED] - last[LAST_RUNNING]
               ? time
               : growth(last[LAST_RUNNING], now[WORD_RUNNING]);
}

/*
 * The ratio of the times in short stretches swings with each turn, most of all the first. Two
 * things keep that out of the sums: a turn is taken to last its full length, and the time that
 * earlier factors have left unscaled, or scaled twice, is evened out.
 */
static uint64_t short_factor(const struct multiplex *multiplex, const uint64_t *own,
                             uint64_t unscaled)
{
    const uint64_t time = own[TIME] - own[LONG_TIME];
    const uint64_t turn = time < multiplex->turn ? time : multiplex->turn;
    return factor_of(time + unscaled, larger(own[SHORT_RUNNING], turn));
}

/* Adds a stretch to a group's times, and returns the factor for its counts. `quick_factor` is 0, or
 * what they have been given with. */
static uint64_t stretch_add(const struct multiplex *multiplex, uint64_t *own, uint64_t time,
                            uint64_t running, uint64_t quick_factor)
{
    /* A wait that was reported as a loss is not made up for. */
    if (running > 0 && own[TIME] - own[LAST_TURN] > multiplex->timeout) {
        own[SCALED_TIME] = own[LONG_TIME] = own[TIME];
        own[SHORT_RUNNING] = 0;
    }
    const uint64_t earlier = own[TIME] - own[LONG_TIME];
    const uint64_t unscaled = own[TIME] - own[SCALED_TIME];
    uint64_t factor = larger(quick_factor, ONE);
    own[TIME] += time;
    if (running > 0 && time >= multiplex->rotation) {
        factor = factor_of(time, running);
        own[LONG_TIME] += time;
        own[SCALED_TIME] += time;
    } else if (running > 0) {
        own[SHORT_RUNNING] += running;
        if (!quick_factor)
            factor =
                time > earlier ? factor_of(time, running) : short_factor(multiplex, own, unscaled);
        own[SCALED_TIME] += scale(running, factor, &(uint64_t){ONE / 2});
    }
    if (running > 0)
        own[LAST_TURN] = own[TIME];
    if (own[SHORT_RUNNING] > LONGEST_MEMORY) {
        own[SHORT_RUNNING] /= 2;
        own[LONG_TIME] += (own[TIME] - own[LONG_TIME]) / 2;
    }
    return factor;
}

/* Writes the state that follows from a reading, and puts the totals into the reading. */
static const struct group *state_advance(const struct multiplex *multiplex, const uint64_t *state,
                                         uint64_t *next_state, uint64_t *words, bool is_quick)
{
    const struct group *starved = NULL;
    const uint64_t *last = state + multiplex->counters_place;
    uint64_t *next = next_state + multiplex->counters_place;
    size_t place = 0;
    FOR_EACH_GROUP (group, multiplex->layout) {
        uint64_t own[GROUP_WORDS];
        memcpy(own, state + place, sizeof own);
        const uint64_t running = growth(own[LAST_RUNNING], words[group->word + WORD_RUNNING]);
        uint64_t time = growth(own[LAST_ENABLED], enabled_of(group, words));
        own[LAST_ENABLED] += time;
        own[LAST_RUNNING] += running;
        if (group->running_reference)
            time = time_on_its_kind(multiplex, state, group, words, time);
        uint64_t factor = ONE, next_factor = ONE;
        if (group->counters->request.multiplexed) {
            factor = stretch_add(multiplex, own, larger(time, running), running,
                                 is_quick ? last[FACTOR] : 0);
            next_factor = short_factor(multiplex, own, own[TIME] - own[SCALED_TIME]);
        }
        if (time > 0 && own[TIME] - own[LAST_TURN] > multiplex->timeout)
            starved = group;
#pragma GCC unroll 8
        for (size_t i = 0; i < GROUP_WORDS; i++)
            WRITE_ONCE(next_state[place + i], own[i]);
        place += GROUP_WORDS;

        FOR_EACH_COUNTER (counter, group) {
            uint64_t fraction = last[FRACTION];
            const uint64_t counted = growth(last[LAST_COUNT], words[counter->word]);
            words[counter->word] = last[TOTAL] + scale(counted, factor, &fraction);
            WRITE_ONCE(next[LAST_COUNT], last[LAST_COUNT] + counted);
            WRITE_ONCE(next[TOTAL], words[counter->word]);
            WRITE_ONCE(next[FRACTION], fraction);
            WRITE_ONCE(next[FACTOR], next_factor);
            last += COUNTER_WORDS;
            next += COUNTER_WORDS;
        }
    }
    return starved;
}

static unsigned version_of(const struct multiplex *multiplex)
{
    return atomic_load_explicit(&multiplex->version, memory_order_acquire);
}

static uint64_t *state_of(const struct multiplex *multiplex)
{
    return multiplex->states[version_of(multiplex) % 2];
}

/* Factors hold for a quarter of a turn, once there have been short stretches to learn them from. */
static const struct group *state_publish(struct multiplex *multiplex, uint64_t *words,
                                         bool is_quick)
{
    const unsigned version = version_of(multiplex);
    uint64_t *next = multiplex->states[(version + 1) % 2];
    atomic_thread_fence(memory_order_release); /* a reader who sees what follows sees `version` */
    const struct group *starved =
        state_advance(multiplex, state_of(multiplex), next, words, is_quick);
    atomic_store_explicit(&multiplex->version, version + 1, memory_order_release);

    const uint64_t *own = next + place_of(multiplex->layout, multiplex->leading);
    const uint64_t known =
        starved || multiplex->is_of_several_threads ? 0 : own[TIME] - own[LONG_TIME];
    multiplex->quick_until =
        own[LAST_ENABLED] + (known < multiplex->turn / 4 ? known : multiplex->turn / 4);
    multiplex->has_quick_reading = false;
    return starved;
}

static void quick_reading_publish(struct multiplex *multiplex)
{
    if (multiplex->has_quick_reading)
        state_publish(multiplex, multiplex->quick_reading, true);
}

HOT bool read_is_quick(const struct multiplex *multiplex, const uint64_t *words)
{
    return enabled_of(multiplex->leading, words) < multiplex->quick_until;
}

/* The totals that state_advance() will give for this reading. */
static void quick_totals(const struct multiplex *multiplex, uint64_t *words)
{
    const uint64_t *last = state_of(multiplex) + multiplex->counters_place;
    FOR_EACH_COUNTER (counter, multiplex->layout) {
        uint64_t *total = &words[counter->word];
        const uint64_t counted = *total - last[LAST_COUNT];
        *total = last[TOTAL];
        if ((int64_t)counted > 0)
            *total += scale(counted, last[FACTOR], &(uint64_t){last[FRACTION]});
        last += COUNTER_WORDS;
    }
}

const struct group *multiplex_advance(struct multiplex *multiplex, uint64_t *words)
{
    if (!read_is_quick(multiplex, words)) {
        quick_reading_publish(multiplex);
        return state_publish(multiplex, words, false);
    }
    memcpy(multiplex->quick_reading, words, multiplex->layout->word_count * sizeof *words);
    multiplex->has_quick_reading = true;
    quick_totals(multiplex, words);
    return NULL;
}

const struct group *multiplex_peek(const struct multiplex *multiplex, uint64_t *words)
{
    uint64_t *state = __builtin_alloca(2 * multiplex->size * sizeof *state);
    unsigned version = 0;
    do {
        version = version_of(multiplex);
        for (size_t i = 0; i < multiplex->size; i++)
            state[i] = READ_ONCE(multiplex->states[version % 2][i]);
        atomic_thread_fence(memory_order_acquire);
    } while (version != version_of(multiplex));
    return state_advance(multiplex, state, state + multiplex->size, words, false);
}

/* Whoever is copying the state meanwhile finds that the set has been started, and drops it. */
static void state_skip_to(struct multiplex *multiplex, uint64_t *words)
{
    uint64_t *state = state_of(multiplex);
    FOR_EACH_GROUP (group, multiplex->layout) {
        if (group == multiplex->leading)
            multiplex->quick_until += enabled_of(group, words) - state[LAST_ENABLED];
        WRITE_ONCE(state[LAST_ENABLED], enabled_of(group, words));
        WRITE_ONCE(state[LAST_RUNNING], words[group->word + WORD_RUNNING]);
        state += GROUP_WORDS;
    }
    FOR_EACH_COUNTER (counter, multiplex->layout) {
        WRITE_ONCE(state[LAST_COUNT], words[counter->word]);
        words[counter->word] = state[TOTAL];
        state += COUNTER_WORDS;
    }
}

/* A base is always published, so that other readers' totals are not below it. */
void multiplex_begin_interval(struct multiplex *multiplex, bool for_start, uint64_t *words)
{
    const bool is_quick = !for_start && read_is_quick(multiplex, words);
    if (!is_quick)
        quick_reading_publish(multiplex);
    if (for_start)
        state_skip_to(multiplex, words);
    else
        state_publish(multiplex, words, is_quick);
    uint64_t *first = multiplex->earlier_first;
    multiplex->earlier_first = multiplex->first;
    multiplex->first = first;
    multiplex->first_version = version_of(multiplex);
    memcpy(first, state_of(multiplex), multiplex->size * sizeof *first);
}

void multiplex_add_times(struct multiplex *multiplex, struct multiplex_times *times)
{
    quick_reading_publish(multiplex);
    const unsigned version = version_of(multiplex);
    const bool was_read = version != multiplex->first_version;
    FOR_EACH_GROUP (group, multiplex->layout) {
        const size_t place = place_of(multiplex->layout, group);
        const uint64_t *from = (was_read ? multiplex->first : multiplex->earlier_first) + place;
        const uint64_t *to = multiplex->states[version % 2] + place;
        FOR_EACH_COUNTER (counter, group) {
            if (counter->request.role != ROLE_MEMBER || !counter->request.multiplexed)
                continue;
            times[counter->slot].enabled += to[TIME] - from[TIME];
            times[counter->slot].running += growth(from[LAST_RUNNING], to[LAST_RUNNING]);
            times[counter->slot].scaled += to[SCALED_TIME] - from[SCALED_TIME];
        }
    }
}
