/*
 * A map describes one processor. Shared code reads it and never asks which processor it is.
 *
 * The code for processors with one kind of PMU is a family. Each of them is a model, which is only
 * rows of data. A map is made of a model's rows when it is first detected or named. No row holds a
 * pointer, so loading the library relocates none.
 */
#ifndef PMUMAP_MODEL_MAP_H
#define PMUMAP_MODEL_MAP_H

#include "lib/base/dictionary.h"
#include "lib/model/event.h"
#include "lib/model/target.h"

enum {
    MAP_MAX_COUNTERS = 32,
    MAP_MAX_REGISTERS = 64,
    MAP_MAX_SPARES = 3,
    MAP_MAX_MODIFIERS = 64,
    MAP_MAX_FIELDS = 24,
    COUNTER_NAME_SIZE = 16,
    MODELS_SIZE = 48, /* of a list of models in a row */
};

/* A row of models.def. Its lists are divided by commas. */
struct model {
    char name[16];     /* for PMUMAP_CPU and --cpu */
    char title[48];    /* such as "Pentium 4" */
    char names[112];   /* its own, and those of the sets of models that it is in */
    char hosts[80];    /* a pattern for fnmatch() that target->identity matches */
    char aliases[48];  /* further `pmu::` prefixes. Offline, libpfm4 is asked under the first */
    char kinds[48];    /* a hybrid's kinds of core, which are models, in the order of their PMUs */
    char pmu[16];      /* in sysfs, where it is such a kind */
    char any_pmus[16]; /* a pattern. It serves a host with any number of PMUs, if all match it */
    uint8_t general_counters, fixed_counters;
    uint8_t most_counters;                /* where a chip may have more general ones; else 0 */
    uint8_t general_counters_without_smt; /* 0 if the same */
    uint8_t vector_granules;              /* the length of its SVE vectors, in units of 128 bits */
};

#define MODEL(own, long_name, sets, ...)                                                           \
    {.name = own, .title = long_name, .names = own "," sets, __VA_ARGS__},

/* The head of a row of family_tables.h. Its strings follow it, and then the next row. */
struct event_row {
    uint64_t code;
    uint32_t size;
    enum {
        ROW_END,
        ROW_EVENT,
        ROW_MASK,
        ROW_ALSO
    } kind;
};

static inline const struct event_row *row_next(const struct event_row *row)
{
    return (const void *)((const char *)row + row->size);
}

/* Flags in a row's code. */
#define THIN_NEEDS_MASK (UINT64_C(1) << 63) /* the whole code of an event that has no default */
#define THIN_MERGES (UINT64_C(1) << 62)     /* masks with this flag may be given together */
#define THIN_FIELD_A (UINT64_C(1) << 61)    /* one mask with this flag may be given */
#define THIN_FIELD_B (UINT64_C(1) << 60)    /* together with one that has this */
#define THIN_ABSENT UINT64_MAX              /* this kind of core has no such row */

/* The code that stands for one of the kernel's generic events. The first row that applies holds. */
struct generic_code {
    char models[MODELS_SIZE];
    uint32_t type, config;
    uint64_t code, config1;
};

/* A file in the driver's folder of sysfs, so that perf's spellings can be read on any host. */
struct sysfs_file {
    char models[MODELS_SIZE];
    char path[32], text[32];
};

/* A field of the code that a name may set, such as :c=1. */
struct code_setting {
    char name[8];
    uint8_t shift, width;
    char description[86];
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

/* Events agree on a shared register's value. An exclusive one serves a single event. */
struct shared_register {
    const char *name;
    bool exclusive;
    unsigned spares; /* further registers, at most MAP_MAX_SPARES, any of which will do instead */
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

struct family {
    const char *name; /* as in PNE_NAME_ and map-NAME.h */
    /*
     * Its maps have every event, and their own replace the kernel's generic ones. The other maps
     * are thin: they have the events of their presets and metrics, and libpfm4 has the rest.
     */
    bool whole;
    /* Why nothing counts on a host that shows no PMU. If NULL, such a host gets no map. */
    const char *no_driver;

    /* FAMILY_TABLES of family_tables.h gives these. */
    const struct model *models;
    size_t model_count;
    const struct event_row *rows;
    size_t row_count;
    struct map *maps;          /* room for each model's, */
    struct map_event *entries; /* and for row_count events and masks in each */

    const char *presets, *metrics;   /* as a site's files have them */
    const struct map_alias *aliases; /* NULL, or ends with an empty one */
    const struct generic_code *generic_codes;
    size_t generic_code_count;
    const struct sysfs_file *sysfs_files;
    size_t sysfs_file_count;
    const struct code_setting *settings;
    size_t setting_count;
    const char (*counter_names)[COUNTER_NAME_SIZE];
    uint32_t general_counters; /* the lowest ones, of which a machine may lack some */
    const struct shared_register *registers;
    struct alternative watchdog; /* what the NMI watchdog takes, as an event would */
    const char *watchdog_remedy; /* besides turning it off; or NULL */
    struct driver_quirks quirks;

    /* On its own host, sets the target's machine, traits and facts. May be NULL. */
    void (*learn)(struct target *target);
    /*
     * Both are NULL where the rows have the masks. Otherwise the first, if there are any, gives the
     * n-th modifier of an event, or false past the last. The second makes a config of the row's
     * code, which it finds in event->config.
     */
    bool (*modifier)(size_t event, size_t n, struct modifier *modifier);
    bool (*encode)(const struct target *target, const struct choices *choices, struct event *event,
                   struct refusal *why);
    /*
     * Sets the alternatives and limits of the raw code in event->config on one kind of core. Where
     * target->host_map is not event->map, the host's facts do not apply.
     */
    void (*constrain)(const struct target *target, const struct model *kind, struct event *event);
    /* Decodes an encoded event into at most MAP_MAX_FIELDS fields, and returns how many. */
    size_t (*fields)(const struct target *target, const struct event *event, struct field *fields);
};

/* An event, or one of its masks. */
struct map_event {
    struct dictionary_key key;
    const char *description;
    uint32_t rows[MAX_CORE_PMUS]; /* by kind of core: 1 + the offset of that with its code, or 0 */
    struct map_event *next_mask;
};

struct map {
    const char *name, *title;
    const struct family *family;
    const struct model *_Atomic model;
    size_t kind_count;                        /* 1 unless it is a hybrid */
    const struct model *kinds[MAX_CORE_PMUS]; /* for each PMU. A single kind is that of all */
    char prefixes[256];       /* the `pmu::` names that it answers to, divided by commas */
    struct map_event *events; /* in the order of the PNE_ enum */
    size_t event_count;
    struct dictionary index;
};

/*
 * Whether a list such as "skx+smt,golden-cove,-gnr" is for something that has these names. It must
 * have all the parts of one item, and none of those after a '-'. An empty list is for everything.
 * What has the name "width=8" also has "width".
 */
bool names_are_listed(const char *names, const char *list);

static inline bool model_is(const struct model *model, const char *list)
{
    return names_are_listed(model->names, list);
}

/* Whether that is its name or an alias, in any letter case. */
bool model_has_prefix(const struct model *model, const char *prefix);
bool map_has_prefix(const struct map *map, const char *prefix);

/* Makes the map on first use. Safe from several threads. */
const struct map *family_map(const struct family *family, size_t model);

/* Finds an event by its name or alias, in any letter case. */
bool map_find_event(const struct map *map, const char *name, size_t *index);

/* The code of an event or mask on one kind of core, or THIN_ABSENT. */
static inline uint64_t map_event_code(const struct map *map, const struct map_event *entry,
                                      size_t kind)
{
    const char *rows = (const char *)map->family->rows;
    return entry->rows[kind]
               ? ((const struct event_row *)(const void *)&rows[entry->rows[kind] - 1])->code
               : THIN_ABSENT;
}

/* Writes the name for a constant of a map-NAME.h, given without its "PNE_", if there is one. */
bool registry_constant_name(const struct registry *registry, const char *constant, char *name,
                            size_t size);

/* Bit n is set if a thread of the target's machine has general counter n. */
uint32_t model_general_counters(const struct target *target, const struct model *kind);
unsigned map_most_counters(const struct map *map);

/* How many events the map's counters take at once, as PAPI reports it. */
unsigned target_counters_at_once(const struct target *target, const struct map *map);

/* Gives what the NMI watchdog takes of one PMU, or returns false if it takes nothing. */
bool map_watchdog(const struct target *target, const struct map *map, size_t pmu,
                  struct alternative *taken);

static inline bool target_watchdog_takes_counter(const struct target *target)
{
    struct alternative taken;
    return target->map && target_is_host(target) ? map_watchdog(target, target->map, 0, &taken)
                                                 : target->watchdog;
}

extern const struct driver_quirks no_quirks;

static inline const struct driver_quirks *target_quirks(const struct target *target)
{
    return target->host_map ? &target->host_map->family->quirks : &no_quirks;
}

static inline bool map_is_whole(const struct map *map)
{
    return map->family->whole;
}

/* The name in sysfs of a hybrid's n-th PMU. NULL for a map of one kind of core. */
static inline const char *map_pmu_name(const struct map *map, size_t kind)
{
    return map->kind_count > 1 ? map->kinds[kind]->pmu : NULL;
}

static inline const char *map_counter_name(const struct map *map, unsigned counter)
{
    return map->family->counter_names[counter];
}

static inline const char *map_no_driver(const struct map *map)
{
    return map->family->no_driver;
}

static inline const char *map_no_multiplex(const struct map *map)
{
    return map->family->quirks.no_multiplex;
}

#endif
