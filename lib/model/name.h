/*
 * The syntax of event names:
 *     [pmu::]EVENT[:PART...]      a PART is a mask or a qualifier, NAME or NAME=NUMBER
 *     pmu/TERMS/[ukh][:PART...]   perf's spelling
 */
#ifndef PMUMAP_MODEL_NAME_H
#define PMUMAP_MODEL_NAME_H

#include "lib/model/map.h"

enum {
    NAME_MAX_PARTS = 64
};

struct name_part {
    const char *key;
    const char *value_text; /* NULL when the part is bare */
    uint64_t value;         /* 1 when the part is bare */
};

/* Its pointers lead into its own `text`, so it cannot be copied. */
struct name {
    const char *pmu; /* NULL when none is given */
    const char *event;
    bool perf_style;
    size_t part_count;
    struct name_part parts[NAME_MAX_PARTS];
    char text[EVENT_NAME_SIZE];
};

bool name_parse(const char *text, struct name *name, struct refusal *why);

/* A decimal number, or a hexadecimal one after 0x. */
bool name_parse_number(const char *text, uint64_t *value);

/* Gives the n-th modifier of an event, or returns false past the last. */
typedef bool modifier_getter(const struct event *event, size_t n, struct modifier *modifier);

/*
 * Matches the parts against the event's modifiers, if `modifier` is not NULL, and then the
 * qualifiers. Sets event->qualifiers and `choices`, and appends each part to event->name in its
 * listed spelling.
 */
bool name_apply_parts(const struct name *name, modifier_getter *modifier, struct event *event,
                      struct choices *choices, struct refusal *why);

/* The n-th qualifier that every event takes. Those that cannot change a count come last. */
const struct modifier *name_qualifier(enum qualifier qualifier);

bool name_is_qualifier(const char *key);

/* What follows `pmu::`, or else the whole text. */
const char *name_after_prefix(const char *text);

/* Where the first mask or qualifier starts, or else the end. */
const char *name_parts_start(const char *text);

#endif
