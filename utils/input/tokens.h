/* Splits a list of events into names, a line at a time, however it was typed or saved. */
#ifndef PMUMAP_UTILS_INPUT_TOKENS_H
#define PMUMAP_UTILS_INPUT_TOKENS_H

#include "lib/model/event.h"
#include "lib/model/target.h"
#include "utils/output/status.h"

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

    int descriptor; /* -1 when there is no more to read */
    char *buffer;
    size_t start, end, capacity; /* of the lines that are still to come */
    bool after_return;
    char *rest; /* of the current line, or NULL between lines */
    bool in_comment, in_array;
    char *group_lines;         /* of the last group that had several, joined; or NULL */
    char group_modifiers[128]; /* as in {A,B}:u */
};

struct item;

/* Receives what a word stands for. `words` holds the name as it was given, and where. */
typedef enum status event_list_callback(struct item *item, const struct tokens *words,
                                        void *context);

void tokens_of_text(struct tokens *words, const char *text);

/* "-" is standard input. Of a C source, only the target's event names come. Reports a failure. */
bool tokens_open(struct tokens *words, const struct target *target, const char *path);
void tokens_close(struct tokens *words);

enum token tokens_next(struct tokens *words);

/* complain(), with the file and line. */
enum status tokens_complain(const struct tokens *words, enum status status, const char *message);

#endif
