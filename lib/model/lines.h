/*
 * Reads definitions and metrics, ours and a site's: lines of fields, in blocks that CPU lines head.
 * A line may be as an editor or a spreadsheet saves it.
 */
#ifndef PMUMAP_MODEL_LINES_H
#define PMUMAP_MODEL_LINES_H

#include "lib/base/arena.h"
#include "lib/model/map.h"

struct lines {
    struct arena *arena; /* keeps each line that is read, so that its fields last */
    const char *path;    /* of a site's file. Without one, other processors' blocks are not read */
    char names[256];     /* what a CPU line may call this processor; see lines_name_processor() */
    /* Whether another name in a CPU line of a site's file means it too. May be NULL. */
    bool (*has_other_name)(struct lines *lines, const char *name);
    const struct registry *known; /* if not NULL, a CPU line must name one of its models */
    /* Takes the rest of any other line. A refusal skips the line. */
    bool (*statement)(struct lines *lines, const char *keyword, struct refusal *why);
    void (*warn)(const struct refusal *why); /* is told of skipped lines; or NULL */

    bool in_block, applies, any_applies;
    bool after_cpu_line; /* several in a row head one block */
    bool ended;          /* a statement has refused the whole file */
    size_t number, statements, skipped;
    struct refusal first_skipped; /* or empty */
    char *rest;                   /* of the line, whose fields are cut out in place */
    char separator;
};

/* `map` may be NULL, and `traits` is as in struct target. */
void lines_name_processor(struct lines *lines, const struct map *map, const char *traits);

/* Fails if there is no memory, or a statement has ended it. */
bool lines_load(struct lines *lines, const char *text, struct refusal *why);

/* What a field holds says which separators belong to it even without quotes. */
enum field_kind {
    FIELD_TEXT,
    FIELD_EVENT,   /* those in pmu/event=1,umask=2/ */
    FIELD_FORMULA, /* the same, and those in brackets */
};

/* Skips empty fields, with which spreadsheets pad a row. Empty past the last. */
char *field_take(struct lines *lines, enum field_kind kind);

#endif
