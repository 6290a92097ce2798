/* A source of event names, such as a map, the kernel or libpfm4. */
#ifndef PMUMAP_MODEL_SOURCE_H
#define PMUMAP_MODEL_SOURCE_H

#include "lib/model/map.h"

struct name;

/* Receives a listed name. Returning false ends the listing. */
typedef bool name_callback(const char *name, void *context);

/* The callback that adds one to a size_t. */
static inline bool name_count(const char *name, void *count)
{
    (void)name;
    ++*(size_t *)count;
    return true;
}

struct source {
    /* Visits the events that the machine has. Returns false if the callback did. */
    bool (*list)(const struct target *target, name_callback *visit, void *context);
    /* Encodes a name. REFUSAL_UNKNOWN, which needs no reason, passes it to the next source. */
    bool (*resolve)(const struct target *target, const struct name *name, struct event *event,
                    struct refusal *why);
    /* Gives the n-th modifier of a resolved event, or returns false past the last. */
    bool (*modifier)(const struct event *event, size_t n, struct modifier *modifier);
    bool portable; /* its events mean the same on every processor */
};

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
