/*
 * A family of processors with thin maps. A thin map holds the events that its presets and metrics
 * use, and leaves every other name to libpfm4. Its rules are on the raw code, so they cover both.
 *
 * Adding a processor, with native_maps/intel as the example:
 *  1. Give it a row in its family's `models`, and have identify() return that row's place.
 *  2. Add its bit, 1 << place, to the rows of NAME-events.def and presets.def that hold for it.
 *     lib/model/family_tables.h describes the rows.
 *  3. Extend constrain() if its counters have other rules.
 * A new family is a folder with those files and a map-NAME.h, and a line in native_maps/registry.c.
 *
 * The tables hold no pointers, so loading the library relocates nothing in them. A model becomes a
 * `struct map` when it is first detected or named.
 */
#ifndef PMUMAP_MODEL_FAMILY_H
#define PMUMAP_MODEL_FAMILY_H

#include "lib/model/map.h"

enum {
    NO_MODEL = -1,
    FAMILY_MAX_MODELS = 16,
    MODEL_MAX_PREFIXES = 5,
    MODEL_MAX_KINDS = 2,
    COUNTER_NAME_SIZE = 12,
};

/* Flags in a row's code. */
#define THIN_NEEDS_MASK (UINT64_C(1) << 63) /* the whole code of an event that has no default */
#define THIN_MERGES (UINT64_C(1) << 62)     /* masks with this flag may be given together */
#define THIN_FIELD_A (UINT64_C(1) << 61)    /* one mask with this flag may be given */
#define THIN_FIELD_B (UINT64_C(1) << 60)    /* together with one that has this */
#define THIN_ABSENT UINT64_MAX              /* this kind of core has no such row */

struct model {
    char name[16]; /* for PMUMAP_CPU and --cpu */
    char title[48];
    /* libpfm4's names for it, and other aliases. Offline, libpfm4 is asked under the first. */
    char prefixes[MODEL_MAX_PREFIXES][24];
    uint8_t general_counters, fixed_counters;
    uint8_t general_counters_without_smt; /* 0 if the same */
    /* A hybrid has the events of two other models, in the order of its PMUs, and its own presets.
     */
    uint8_t kind_count, kinds[MODEL_MAX_KINDS];
    char pmu[12]; /* in sysfs, where it is a kind of core of a hybrid */
};

/* A field of the code that a name may set, such as :c=1. */
struct code_setting {
    char name[8];
    uint8_t shift, width;
    char description[86];
};

/* The head of a row of family_tables.h. Its strings follow it, and then the next row. */
struct family_row {
    uint64_t code;
    uint32_t models;
    uint16_t size;
    uint16_t kind;
};

enum {
    ROW_END,
    ROW_EVENT,
    ROW_MASK,
    ROW_ALSO,
    ROW_PRESET,
};

/* A hook's `model` is a place in `models`, and never that of a hybrid. */
struct family {
    const char *name; /* as in PNE_NAME_ and map-NAME.h */
    const struct model *models;
    size_t model_count;
    const void *rows;       /* &family_rows, from family_tables.h */
    struct thin_map **maps; /* family_maps, likewise */
    const struct code_setting *settings;
    size_t setting_count;
    const char (*counter_names)[COUNTER_NAME_SIZE];
    size_t counter_count;
    const struct shared_register *registers;
    struct driver_quirks quirks;

    /* The host's model, or NO_MODEL. The init of every host that has a PMU may call it. */
    int (*identify)(const struct target *target);
    /* On its own host, sets target->machine's counters, and target->facts. May be NULL. */
    void (*learn)(struct target *target, unsigned model);
    /* Sets the alternatives and limits of the raw code in event->config. */
    void (*constrain)(const struct target *target, unsigned model, struct event *event);
    /*
     * The raw code that the driver gives a generic event, or false if that is not known. It serves
     * only to place the event: the kernel is still asked for the generic one. May be NULL.
     */
    bool (*generic_code)(unsigned model, const struct event *generic, uint64_t *code);
    /* The counters of which the NMI watchdog takes one. NULL if it takes none. */
    uint32_t (*watchdog_counters)(const struct target *target, unsigned model);
    /* As in struct map. May be NULL. */
    size_t (*fields)(const struct target *target, const struct event *event, struct field *fields);
};

/* An event or a mask of one model. */
struct thin_entry {
    const char *name, *description;
    uint64_t codes[MODEL_MAX_KINDS];
    size_t mask_count; /* an event's masks follow it */
};

struct thin_map {
    struct map map;
    const struct family *family;
    const struct model *model;
    size_t kind_count; /* 1 unless it is a hybrid */
    unsigned kinds[MODEL_MAX_KINDS];
    const struct thin_entry **entries; /* for each of map.events */
    struct preset *presets;            /* map.presets, which learn() may weigh for the host */
};

/* Makes the map on first use, and keeps it. NULL if there is no memory for it. */
const struct map *family_map(const struct family *family, size_t model);

/* Whether the model has this name or prefix, in any letter case. */
bool model_has_prefix(const struct model *model, const char *prefix);

/* The name in sysfs of a hybrid's n-th PMU. NULL for a map of one kind of core. */
const char *map_pmu_name(const struct map *map, size_t kind);

static inline unsigned model_most_counters(const struct model *model)
{
    return model->general_counters_without_smt ? model->general_counters_without_smt
                                               : model->general_counters;
}

/* How many general counters a thread has on the target's machine. */
unsigned model_general_counters(const struct target *target, const struct model *model);

/* How many events the map's counters take at once, as PAPI reports it. */
unsigned target_counters_at_once(const struct target *target, const struct map *map);

/* Writes the name for a constant of a map-NAME.h, given without its "PNE_". False if there is none.
 */
bool family_constant_name(const struct family *family, const char *constant, char *name,
                          size_t size);

/* Gives the event the alternatives of a raw code on one kind of core, after those that it has. */
void thin_map_place(const struct target *target, size_t kind, uint64_t code, struct event *event);

#endif
