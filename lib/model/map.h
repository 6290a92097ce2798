/* The descriptor of one processor. Shared code reads it and never asks which processor it is. */
#ifndef PMUMAP_MODEL_MAP_H
#define PMUMAP_MODEL_MAP_H

#include "lib/model/event.h"
#include "lib/model/target.h"

enum {
    MAP_MAX_COUNTERS = 32,
    MAP_MAX_REGISTERS = 64,
    MAP_MAX_SPARES = 3,
    MAP_MAX_MODIFIERS = 64,
    MAP_MAX_FIELDS = 24,
    MAP_INDEX_SIZE = 4096,
    PRESET_MAX_TERMS = 7, /* PAPI keeps eight, and needs one to end the list */
};

struct map_event {
    const char *name;
    const char *description;
};

/* Another accepted spelling of an event's name. */
struct map_alias {
    const char *alias;
    const char *name;
};

/* A `:NAME` or `:NAME=VALUE` part that an event takes. */
struct modifier {
    const char *name;
    const char *description;
    uint64_t max;      /* the largest value; 0 for a mask, which takes none */
    const char *alias; /* another accepted spelling, or NULL */
};

/* The modifiers that a name gave, by their place in the event's list. A bare one has value 1. */
struct choices {
    uint64_t given; /* bit n: modifier n is there */
    uint64_t values[MAP_MAX_MODIFIERS];
};

/*
 * A preset is a weighted sum. A term of weight 0 is programmed only to serve the others. A preset
 * without terms is left out, and its note says why and what to count instead.
 */
struct preset_term {
    int weight;
    const char *event;
};

struct preset {
    const char *name;
    struct preset_term terms[PRESET_MAX_TERMS];
    const char *note;                             /* where it differs from its name, or NULL */
    bool (*offered)(const struct target *target); /* NULL: on every part */
    unsigned divisor;                             /* of the sum; 0 for none */
};

/* Events agree on a shared register's value. An exclusive one serves a single event. */
struct shared_register {
    const char *name;
    bool exclusive;
    unsigned spares; /* further registers, at most MAP_MAX_SPARES, any of which will do instead */
};

/* What something else holds before any event is placed. */
struct reservation {
    const char *holder; /* such as "the NMI watchdog" */
    const char *remedy;
    struct alternative alternative; /* takes one of its counters, as an event does */
};

/* One decoded field or register value, for `pmumap explain`. */
struct field {
    const char *name;
    uint64_t value;
    const char *meaning; /* or NULL */
};

/* What the kernel's driver needs worked around. */
struct driver_quirks {
    uint64_t counting_period; /* the sample period that a counting event must be given */
    bool base_after_enable;   /* a counter's value jumps when it is enabled */
    const char *no_multiplex; /* why the kernel must not share the counters, or NULL */
    const char *no_overflow;  /* why a counter must not be given another period, or NULL */
    uint64_t least_jump;      /* what a count gains at least after a sampler had its counter */
    /* Makes the calling thread's running events the last users of their counters. May be NULL. */
    bool (*claim_counters)(struct refusal *why);
    bool exclusive; /* it may put two groups on one counter, so ask for the PMU alone */
};

struct thin_map;

struct map_index {
    _Atomic bool built;
    uint16_t slots[MAP_INDEX_SIZE];
};

struct map {
    const char *name;            /* for PMUMAP_CPU and --cpu */
    const char *title;           /* such as "Pentium 4" */
    const char *const *prefixes; /* the `pmu::` names that it answers to; ends with NULL */
    const char *no_driver;       /* why nothing counts on such a host that shows no PMU */
    /* NULL if the map is whole. A thin one has no hooks but `fields` and `reserved`: see family.h.
     */
    const struct thin_map *thin;

    const struct map_event *events; /* in the order of the PNE_ enum */
    size_t event_count;
    const struct map_alias *aliases;
    size_t alias_count;
    struct map_index *index; /* zeroed storage, which the first look-up fills */
    const struct preset *presets;
    size_t preset_count;

    unsigned counters_at_once; /* what PAPI reports */
    const char *const *counter_names;
    const struct shared_register *registers;
    struct driver_quirks quirks;

    /* Whether the machine has this processor, with or without a driver. */
    bool (*detect)(const struct target *target);
    /* On its own host, fills target->facts once, so that encoding reads no file. May be NULL. */
    void (*learn)(struct target *target);
    /* Gives the n-th modifier of an event, or returns false past the last. May be NULL. */
    bool (*modifier)(size_t event, size_t n, struct modifier *modifier);
    /*
     * Sets the config, alternatives and limits of event->index. The event arrives as a raw core
     * event, with its name set. Where target->host_map is another map, the host's facts do not
     * apply.
     */
    bool (*encode)(const struct target *target, const struct choices *choices, struct event *event,
                   struct refusal *why);
    /* Sets the alternatives and limits of the raw code in event->config. */
    void (*constrain)(const struct target *target, struct event *event);
    /*
     * Replaces the config of a generic hardware event by the raw code that it stands for, or
     * returns false if there is none. NULL leaves those events to the kernel.
     */
    bool (*translate_generic)(const struct target *target, struct event *event);
    /* Decodes an encoded event into at most MAP_MAX_FIELDS fields, and returns how many. */
    size_t (*fields)(const struct target *target, const struct event *event, struct field *fields);
    /* What is taken on one PMU of this machine, or NULL. May itself be NULL. */
    const struct reservation *(*reserved)(const struct target *target, size_t pmu);
};

extern const struct driver_quirks no_quirks;

/* Those of the host's driver. */
const struct driver_quirks *target_quirks(const struct target *target);

/* Whether it has every event of its processor. A thin map leaves most to libpfm4. */
bool map_is_whole(const struct map *map);
unsigned map_most_counters(const struct map *map);
const char *map_counter_name(const struct map *map, unsigned counter);
const char *map_no_driver(const struct map *map);
const char *map_no_multiplex(const struct map *map);
const char *map_pmu_name(const struct map *map, size_t kind);
unsigned target_counters_at_once(const struct target *target, const struct map *map);
bool target_watchdog_takes_counter(const struct target *target);
bool registry_constant_name(const struct registry *registry, const char *constant, char *name,
                            size_t size);

bool map_has_prefix(const struct map *map, const char *prefix);

/* Finds an event by its name or alias, in any letter case. */
bool map_find_event(const struct map *map, const char *name, size_t *index);

#endif
