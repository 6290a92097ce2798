#include "utils/input/tokens.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void tokens_of_text(struct tokens *words, const char *text)
{
    *words = (struct tokens){.line = 1, .descriptor = -1, .next = text, .end = strchr(text, '\0')};
}

bool tokens_open(struct tokens *words, const char *path)
{
    const bool is_input = strcmp(path, "-") == 0;
    tokens_of_text(words, "");
    words->origin = is_input ? "stdin" : path;
    words->descriptor = is_input ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (words->descriptor < 0)
        complain(STATUS_BAD_INPUT, "%s: %s", words->origin, strerror(errno));
    return words->descriptor >= 0;
}

void tokens_close(struct tokens *words)
{
    if (words->descriptor >= 0)
        close(words->descriptor);
    words->descriptor = -1;
}

enum status tokens_complain(const struct tokens *words, enum status status, const char *message)
{
    return words->origin ? complain(status, "%s:%zu: %s", words->origin, words->line, message)
                         : complain(status, "%s", message);
}

static bool buffer_fill(struct tokens *words)
{
    if (words->descriptor < 0)
        return false;
    fflush(stdout); /* whoever writes to us may be waiting for the last answer */
    const ssize_t size = read(words->descriptor, words->buffer, sizeof words->buffer);
    if (size <= 0) {
        words->error = size < 0 ? errno : 0;
        tokens_close(words);
        return false;
    }
    words->next = words->buffer;
    words->end = words->buffer + size;
    return true;
}

static inline int byte_peek(struct tokens *words)
{
    return words->next < words->end || buffer_fill(words) ? (unsigned char)*words->next : EOF;
}

static bool ends_line(int byte)
{
    return byte == '\n' || byte == '\r' || byte == EOF || byte == '\0';
}

/* Spreadsheets add the semicolons and quotes. */
static bool separates(int byte)
{
    return byte == ' ' || byte == '\t' || byte == '\f' || byte == ',' || byte == ';' ||
           byte == '"' || byte == '\'';
}

/* The length of a byte order mark, no-break space or zero-width space at the word's end, or 0. */
static size_t invisible_ending(const char *word, size_t length)
{
    static const char *const marks[] = {"\xef\xbb\xbf", "\xc2\xa0", "\xe2\x80\x8b", NULL};
    for (const char *const *mark = marks; *mark; mark++) {
        const size_t size = strlen(*mark);
        if (length >= size && memcmp(word + length - size, *mark, size) == 0)
            return size;
    }
    return 0;
}

/* Returns the length, which is 0 at a line's end, and the buffer's size if that is too small. */
static size_t word_read(struct tokens *words)
{
    size_t length = 0;
    bool in_terms = false; /* pmu/event=1,umask=2/ is one name */
    for (int byte; length < sizeof words->word && !ends_line(byte = byte_peek(words));) {
        if (byte == '#')
            break;
        if (byte == '{' || byte == '}') {
            static size_t groups;
            if (length > 0)
                break;
            words->group = byte == '{' ? ++groups : 0;
            words->next++;
            continue;
        }
        words->next++;
        in_terms ^= byte == '/';
        size_t dropped = !in_terms && separates(byte);
        words->word[length++] = (char)byte;
        if (byte > '~')
            dropped = invisible_ending(words->word, length);
        length -= dropped;
        if (dropped && length > 0)
            break;
    }
    return length;
}

static enum token fail(const struct tokens *words, const char *message)
{
    tokens_complain(words, STATUS_BAD_INPUT, message);
    return TOKEN_ERROR;
}

static enum token line_finish(struct tokens *words)
{
    const int byte = byte_peek(words);
    if (byte == EOF)
        return words->error ? fail(words, strerror(words->error)) : TOKEN_END;
    words->next++;
    if (byte == '\r' && byte_peek(words) == '\n')
        words->next++;
    words->line_ended = true;
    return TOKEN_LINE_END;
}

enum token tokens_next(struct tokens *words)
{
    words->line += words->line_ended;
    words->line_ended = false;
    const size_t length = word_read(words);
    if (length == sizeof words->word)
        return fail(words, "a name is too long; the limit is 511 characters");
    words->word[length] = '\0';
    while (length == 0 && !ends_line(byte_peek(words)))
        words->next++; /* a comment */
    if (byte_peek(words) == '\0')
        return fail(words, "a NUL byte, as in UTF-16 or a binary file; save the list as UTF-8");
    return length > 0 ? TOKEN_WORD : line_finish(words);
}
