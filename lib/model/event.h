/* An encoded event: what a name means to the kernel and to the scheduler. */
#ifndef PMUMAP_MODEL_EVENT_H
#define PMUMAP_MODEL_EVENT_H

#include <assert.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "lib/base/refusal.h"
#include "lib/model/pmu.h"

enum {
    EVENT_NAME_SIZE = 512,
    EVENT_MAX_ALTERNATIVES = 4,
    ALTERNATIVE_MAX_SETTINGS = 6,
    SET_MAX_EVENTS = 384, /* native events in a set: as many as stock PAPI takes */
    QUALIFIER_UNSET = -1,
};

/* Linux 5.13 added it, so older headers lack the name. */
#define PERF_COUNT_SW_CGROUP_SWITCHES 11

/* What does the counting. */
enum event_unit {
    UNIT_SOFTWARE, /* the kernel */
    UNIT_CORE,     /* the processor's own counters */
    UNIT_OTHER,    /* another PMU that follows a task, such as msr */
    UNIT_UNCORE,   /* a PMU outside the cores, which sees no task */
};

/* The `:name=value` parts that every event takes. */
enum qualifier {
    QUALIFIER_USER,
    QUALIFIER_KERNEL,
    QUALIFIER_HYPERVISOR,
    QUALIFIER_GUEST,
    QUALIFIER_HOST,
    QUALIFIER_CPU,
    QUALIFIER_PINNED,
    QUALIFIER_EXCLUSIVE,
    QUALIFIER_PRECISE,
    QUALIFIER_PERIOD,
    QUALIFIER_FREQUENCY,
    QUALIFIER_HARDWARE_SAMPLING,
    QUALIFIER_COUNT,
};

/* A shared register, by its index in the map's `registers`, and the value it must hold. */
struct register_setting {
    unsigned shared_register;
    uint64_t value;
};

/* One way to put an event on the counters. */
struct alternative {
    uint64_t code;
    uint32_t counters; /* bit n: may use the map's counter n */
    uint8_t pmu;       /* on a hybrid, an event takes one alternative of each PMU that it names */
    bool paired;       /* also takes the counter after its own */
    bool per_task_only;
    unsigned setting_count;
    struct register_setting settings[ALTERNATIVE_MAX_SETTINGS];
};

/* Another event without which an event's count means nothing. */
struct companion {
    uint32_t roles;      /* any event of the set that has one of these will do */
    const char *missing; /* a clause that follows "NAME: " if there is none */
};

/* What the kernel is asked for on one PMU, in the terms of perf_event_attr. */
struct encoding {
    size_t pmu; /* of a core event: the place in the target's PMUs */
    uint32_t type;
    uint64_t config, config1, config2;
};

struct map;
struct source;
struct target;

struct event {
    const struct source *source; /* what listed it, */
    const struct map *map;       /* the table it stands in, if any, */
    size_t index;                /* and its place there */
    const char *description;

    enum event_unit unit;
    uint32_t type; /* the type and configs as the source gives them */
    uint64_t config, config1, config2;
    bool of_one_pmu; /* its name asks for one kind of core */
    size_t encoding_count;
    struct encoding encodings[MAX_CORE_PMUS]; /* one for each PMU that counts it */
    int64_t qualifiers[QUALIFIER_COUNT];

    uint32_t roles;                    /* what it does for other events, in its map's bits */
    const struct companion *companion; /* or NULL */
    /* The name of a companion that must lead its group, or NULL. A set that lacks it is given it,
     * and so needs one of these counters too. */
    const char *leader;
    uint32_t leader_counters;

    /* Why it cannot be counted, as a clause that follows "NAME: ". NULL if it can. */
    const char *unavailable;
    enum refusal_kind unavailable_kind;
    bool lacks_part; /* its name was refused for a mask or qualifier that it does not have */
    /* A limit that listings show although the event is not refused on this machine. */
    const char *caveat;

    /* For drivers that place events greedily: a lower rank is opened earlier. */
    int open_rank;
    /* It counts only on so many of the lowest counters, and the kernel does not know. Or 0. */
    unsigned low_counters;
    /* With no alternatives, the scheduler leaves the event to the kernel. */
    unsigned alternative_count;
    struct alternative alternatives[EVENT_MAX_ALTERNATIVES];

    char name[EVENT_NAME_SIZE]; /* as listed, with the masks and qualifiers that were given */
};

/* Adds an alternative, to which alternative_set_register() then adds shared registers. */
static inline struct alternative *event_add_alternative(struct event *event, uint64_t code,
                                                        uint32_t counters)
{
    assert(event->alternative_count < EVENT_MAX_ALTERNATIVES);
    struct alternative *alternative = &event->alternatives[event->alternative_count++];
    *alternative = (struct alternative){.code = code, .counters = counters};
    return alternative;
}

static inline void alternative_set_register(struct alternative *alternative,
                                            unsigned shared_register, uint64_t value)
{
    assert(alternative->setting_count < ALTERNATIVE_MAX_SETTINGS);
    alternative->settings[alternative->setting_count++] =
        (struct register_setting){shared_register, value};
}

/* Bit n is set if the event takes a counter of PMU n. */
static inline unsigned event_pmus(const struct event *event)
{
    unsigned pmus = 0;
    for (unsigned n = 0; n < event->alternative_count; n++)
        pmus |= 1U << event->alternatives[n].pmu;
    return pmus;
}

static inline bool event_accompanies(const struct event *other, const struct event *event)
{
    return event->companion && other->map == event->map && (other->roles & event->companion->roles);
}

/* Keeps the event listed and encoded, but refuses to count it. The first reason stands. */
static inline void event_mark_unavailable(struct event *event, enum refusal_kind kind,
                                          const char *reason)
{
    if (event->unavailable)
        return;
    event->unavailable = reason;
    event->unavailable_kind = kind;
}

/* Refuses an unavailable event with its reason. */
static inline bool event_available(const struct event *event, struct refusal *why)
{
    return !event->unavailable ||
           refuse_clause(why, event->unavailable_kind, event->name, event->unavailable);
}

/* What moves a software event, by its config. */
static inline bool software_is_clock(uint64_t config)
{
    return config == PERF_COUNT_SW_CPU_CLOCK || config == PERF_COUNT_SW_TASK_CLOCK;
}

static inline bool software_is_page_fault(uint64_t config)
{
    return config == PERF_COUNT_SW_PAGE_FAULTS || config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
           config == PERF_COUNT_SW_PAGE_FAULTS_MAJ;
}

static inline bool software_is_scheduling(uint64_t config)
{
    return config == PERF_COUNT_SW_CONTEXT_SWITCHES || config == PERF_COUNT_SW_CPU_MIGRATIONS ||
           config == PERF_COUNT_SW_CGROUP_SWITCHES;
}

/* Later kernels added the other software events. */
static inline bool software_is_in_every_kernel(uint64_t config)
{
    return config <= PERF_COUNT_SW_EMULATION_FAULTS;
}

/* Whether :u, :k and :h apply. The kernel files switches under its own level, and other PMUs know
 * no levels. */
static inline bool event_has_levels(const struct event *event)
{
    return event->unit == UNIT_SOFTWARE ? !software_is_scheduling(event->config)
                                        : event->unit == UNIT_CORE;
}

#endif
