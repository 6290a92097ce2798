/* Splits a list of events into names, in constant memory, however it was typed or saved. */
#ifndef PMUMAP_UTILS_INPUT_TOKENS_H
#define PMUMAP_UTILS_INPUT_TOKENS_H

#include "lib/model/event.h"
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

    bool line_ended;
    int descriptor; /* -1 when there is no more to read */
    int error;
    const char *next, *end;
    char buffer[16384];
};

void tokens_of_text(struct tokens *words, const char *text);

/* "-" is standard input. Reports a failure. */
bool tokens_open(struct tokens *words, const char *path);
void tokens_close(struct tokens *words);

enum token tokens_next(struct tokens *words);

/* complain(), with the file and line. */
enum status tokens_complain(const struct tokens *words, enum status status, const char *message);

#endif
