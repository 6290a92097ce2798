/* A machine's presets and the user's own events: names that stand for a formula over events. */
#ifndef PMUMAP_MODEL_DEFINITIONS_H
#define PMUMAP_MODEL_DEFINITIONS_H

#include "lib/base/arena.h"
#include "lib/model/formula.h"
#include "lib/model/map.h"

enum {
    DEFINITION_MAX_TERMS = 12,
    DEFINITIONS_MAX = 256,
    NOT_DEFINED = -1,
};

struct definition {
    const char *name;
    const char *note, *short_description, *long_description; /* each may be NULL */
    /* Why it is not offered here, as a clause that follows "NAME: ". NULL if it is. */
    const char *missing;

    size_t term_count;                       /* 0 only if it is missing */
    const char *terms[DEFINITION_MAX_TERMS]; /* distinct events, as the catalog spells them */
    const struct formula *formula;           /* mentions every term; NULL without terms */
    bool is_sum;                             /* of the terms, with these weights */
    int64_t weights[DEFINITION_MAX_TERMS];

    /* What it takes for granted of the counted thread. Each is 0 if nothing. */
    unsigned pmus;            /* bit n: it stays on the hybrid's kinds of core that count it */
    unsigned vector_granules; /* its vectors have the length that the weights are for */
};

/* What the library is told of PAPI and of the kernel, since it knows neither. */
struct definition_sources {
    size_t preset_count;
    const char *(*preset_name)(size_t place); /* NULL for an unused place */
    const char *(*preset_description)(size_t place);
    size_t max_terms, max_user_events;
    const char *table;               /* the text of papi_events.csv */
    const char *(*table_name)(void); /* what that calls this host's processor, or NULL */
    const char *presets_file;        /* replaces the presets; or NULL */
    const char *events_file;         /* adds to them; or NULL */
    /* Whether the driver has a generic event. NULL takes it for granted. */
    bool (*probe)(const struct event *event, struct refusal *why);
    /* Receives each skipped line, and REFUSAL_INVALID for a file with nothing in it. */
    void (*warn)(const struct refusal *why);
};

/*
 * The sources of the PAPI that is linked in, which need not be initialised, with the files that the
 * environment names. The caller adds `probe` and `warn`. The component defines this, since only it
 * can read PAPI's tables.
 */
struct definition_sources presets_sources(void);

/* PAPI's presets in its order, then the user's events. All zero is an empty table. */
struct definitions {
    struct definition_sources sources;
    size_t count;
    const char *names[DEFINITIONS_MAX];
    struct definition *entries[DEFINITIONS_MAX]; /* NULL for a preset that nothing mentions */
    struct dictionary_key keys[DEFINITIONS_MAX];
    struct dictionary index;
    struct arena texts; /* all that the definitions point to */
};

/*
 * Fills target->definitions, which must be empty: from the presets' file, or else from the map,
 * PAPI's table or the generic presets; then from the file of the user's events.
 */
bool definitions_load(const struct target *target, const struct definition_sources *sources,
                      struct refusal *why);

/* The target's, loaded on first use from the sources that they hold. A file that cannot be read is
 * told to `warn`, as REFUSAL_INVALID. */
const struct definitions *definitions_of(const struct target *target);

/* For an event of another processor, appends to the reason which of our presets stands for it. */
void successor_advise(const struct target *target, const struct event *event, struct refusal *why);

void definitions_free(struct definitions *definitions);

/* Gives a name the next place, with no definition yet. It keeps the name, which may be NULL. */
void definitions_append(struct definitions *definitions, const char *name);

/* The place of a preset or a user's event, in any letter case, or NOT_DEFINED. */
int definitions_find(const struct definitions *definitions, const char *name);

static inline bool definition_has_conditions(const struct definition *definition)
{
    return definition->pmus || definition->vector_granules;
}

/* Checks them for a task, which is 0 for the calling thread, or for `cpu` if that is 0 or more.
 * `why` may be NULL. */
bool definition_holds(const struct target *target, const struct definition *definition, pid_t task,
                      int cpu, struct refusal *why);

/* The definition at a place; or NULL, with the reason, if the calling thread cannot count it. */
const struct definition *definitions_get(const struct target *target, size_t place,
                                         struct refusal *why);

/* Copies a definition and its formula, but not its texts, into the table, in place of any of that
 * name. */
bool definitions_store(struct definitions *definitions, const struct definition *definition,
                       const struct formula_stack *stack, struct refusal *why);

#endif
