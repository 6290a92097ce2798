/* One origin of event names. The catalog asks each in turn. */
#ifndef PMUMAP_MODEL_SOURCE_H
#define PMUMAP_MODEL_SOURCE_H

#include "lib/model/name.h"

/* Receives a listed name. Returning false ends the listing. */
typedef bool event_visitor(const char *name, void *context);

struct source {
    /* Visits the events that the machine has. Returns false if the visitor did. */
    bool (*list)(const struct machine *machine, event_visitor *visit, void *context);
    /* Encodes a name. REFUSAL_UNKNOWN, which needs no reason, passes it to the next source. */
    bool (*resolve)(const struct machine *machine, const struct name *name, struct event *event,
                    struct refusal *why);
    /* Gives the n-th modifier of a resolved event, or returns false past the last. */
    bool (*modifier)(const struct event *event, size_t n, struct modifier *modifier);
};

extern const struct source processor_source; /* the machine's own map */
extern const struct source generic_source;   /* the kernel's perf:: events */
extern const struct source raw_source;       /* rNNNN */
extern const struct source sysfs_source;     /* pmu/event/ */
extern const struct source libpfm_source;
extern const struct source foreign_source; /* the maps of other processors */

static inline bool source_pass(struct refusal *why)
{
    why->kind = REFUSAL_UNKNOWN;
    return false;
}

static inline bool source_no_modifier(const struct event *event, size_t n,
                                      struct modifier *modifier)
{
    (void)event, (void)n, (void)modifier;
    return false;
}

#endif
