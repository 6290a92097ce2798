/* The events that a command line names, however they were typed, pasted or saved. */
#ifndef PMUMAP_UTILS_INPUT_LISTS_H
#define PMUMAP_UTILS_INPUT_LISTS_H

#include "utils/command.h"

/* tokens.c: splits a list into words, a line at a time */

enum token {
    TOKEN_WORD,
    TOKEN_LINE_END,
    TOKEN_END,
    TOKEN_ERROR, /* already reported */
};

struct tokens {
    char word[EVENT_NAME_SIZE];
    size_t line;        /* that of the last token */
    size_t group;       /* the same for all words in one pair of braces; 0 outside braces */
    const char *origin; /* the file's name, or NULL for an argument */

    FILE *in;
    char *text;     /* what `in` reads; or NULL, and it reads */
    int descriptor; /* this */
    char *buffer;   /* the current line */
    size_t capacity;
    bool after_return; /* the line ended in CR, so an LF that comes next belongs to it */
    char *rest;        /* of the current line, or NULL between lines */
    bool in_comment, in_array;
    char *group_lines;         /* of the last group that had several, joined; or NULL */
    char group_modifiers[128]; /* as in {A,B}:u */
};

/* Receives what a word stands for. `words` holds the name as it was given, and where. */
typedef enum status event_list_callback(struct item *item, const struct tokens *words,
                                        void *context);

void tokens_of_text(struct tokens *words, const char *text);

/* "-" is standard input. Of a C source, only the target's event names come. Reports a failure. */
bool tokens_open(struct tokens *words, const struct target *target, const char *path);
void tokens_close(struct tokens *words);

enum token tokens_next(struct tokens *words);

/* complain(), with the file and line. */
__attribute__((format(printf, 3, 4))) enum status
tokens_complain(const struct tokens *words, enum status status, const char *format, ...);

/* dialects.c: names as perf, PAPI_EVENTS, TAU and C programs have them */

/*
 * Finds the item that a word of a list means. For a word that needs no counter, such as one of
 * TAU's timers, it succeeds with NULL.
 */
bool dialect_find(const struct target *target, const char *word, struct item **item,
                  struct refusal *why);

/* Whether this ':' or '^' ends the word, as in TAU_METRICS, and does not begin a mask. */
bool tau_separates(const char *word, const char *mark);

/* Whether the file is of C or C++, by the ending of its name. */
bool c_source_is(const char *path);

/* Blanks all but its line ends, presets, PNE_ constants and the strings that name an event. */
void c_source_reduce(const struct target *target, char *text);

/* nearest.c: suggestions for a misspelt name */

/* Adds the nearest names or masks to item_find()'s refusal of this text. False if none is near. */
bool nearest_suggest(const struct target *target, const char *text, struct refusal *why);

/* lists.c */

/* Visits each known name and reports the others. Returns the worst status. */
enum status event_lists_visit(const struct invocation *invocation, struct lists lists,
                              event_list_callback *visit, void *context);

/* Reports an event of another processor, unless a prefix shows that this was meant. */
bool stray_report(const struct target *target, const struct item *item, const struct tokens *words);

/* An event_list_callback that adds the item to a `struct selection`, unless it is there. */
enum status selection_add(struct item *item, const struct tokens *words, void *selection);

#endif
