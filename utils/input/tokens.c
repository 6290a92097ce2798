#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/text.h"
#include "lib/base/text_file.h"
#include "utils/input/lists.h"

enum {
    LONGEST_LINE = 16 << 20
};

/* Spreadsheets add the semicolons and quotes, and scripts the backslash at a line's end. */
#define SEPARATORS " \t\f,;\"'\\"
#define WORD_ENDS SEPARATORS "{}\n"

/* Takes the text over. */
static void text_open(struct tokens *words, char *text)
{
    words->text = text;
    if (!(words->in = fmemopen(text, strlen(text), "r")))
        out_of_memory();
}

void tokens_of_text(struct tokens *words, const char *text)
{
    *words = (struct tokens){0};
    text_open(words, duplicate(text));
}

/* Whoever writes to us may be waiting for our last answer. */
static ssize_t flush_and_read(void *descriptor, char *buffer, size_t size)
{
    fflush(stdout);
    return read(*(int *)descriptor, buffer, size);
}

bool tokens_open(struct tokens *words, const struct target *target, const char *path)
{
    const bool is_input = strcmp(path, "-") == 0;
    *words = (struct tokens){.origin = is_input ? "stdin" : path};
    words->descriptor = is_input ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (words->descriptor < 0) {
        complain(STATUS_BAD_INPUT, "%s: %s", words->origin, strerror(errno));
        return false;
    }
    char start[2];
    if (!c_source_is(path) &&
        !(pread(words->descriptor, start, 2, 0) == 2 && text_is_utf16(start, 2))) {
        words->in =
            fopencookie(&words->descriptor, "r", (cookie_io_functions_t){.read = flush_and_read});
        if (!words->in)
            out_of_memory();
        return true;
    }
    close(words->descriptor);
    struct refusal why;
    char *text = text_file_read(is_input ? "/dev/stdin" : path, &why);
    if (!text) {
        complain(STATUS_BAD_INPUT, "%s", why.reason);
        return false;
    }
    if (c_source_is(path))
        c_source_reduce(target, text);
    text_open(words, text);
    return true;
}

void tokens_close(struct tokens *words)
{
    fclose(words->in);
    if (!words->text)
        close(words->descriptor);
    free(words->text);
    free(words->buffer);
    free(words->group_lines);
}

enum status tokens_complain(const struct tokens *words, enum status status, const char *format, ...)
{
    char message[CELL_SIZE];
    WITH_ARGUMENTS(format, vsnprintf(message, sizeof message, format, arguments));
    return words->origin ? complain(status, "%s:%zu: %s", words->origin, words->line, message)
                         : complain(status, "%s", message);
}

static enum token fail(const struct tokens *words, const char *message)
{
    tokens_complain(words, STATUS_BAD_INPUT, "%s", message);
    return TOKEN_ERROR;
}

/* Lines */

/* Points `rest` at the next line and returns TOKEN_WORD, if there is one. getline() would not end
 * a line at CR, nor stop at a limit. */
static enum token line_read(struct tokens *words)
{
    FILE *in = words->in;
    int letter = getc_unlocked(in);
    if (letter == '\n' && words->after_return)
        letter = getc_unlocked(in);
    if (letter == EOF && !ferror(in))
        return TOKEN_END;
    words->line++;
    char *line = words->buffer;
    size_t length = 0;
    for (size_t capacity = words->capacity;; letter = getc_unlocked(in)) {
        if (length == capacity) {
            if (length == LONGEST_LINE)
                return fail(words, "a line is too long; the limit is 16 MiB");
            line = words->buffer = array_grow(line, length, 1);
            capacity = words->capacity = length ? 2 * length : 1;
        }
        if (letter <= '\r' && (letter == '\n' || letter == '\r' || letter == EOF || !letter))
            break;
        line[length++] = (char)letter;
    }
    if (!letter)
        return fail(words, "a NUL byte, as in UTF-16 or a binary file; save the list as UTF-8");
    line[length] = '\0';
    words->after_return = letter == '\r';
    words->rest = line;
    return ferror(in) ? fail(words, strerror(errno)) : TOKEN_WORD;
}

/* As in the shell, but also where it could not be meant as a part of the list. */
static bool begins_comment(const char *line, const char *hash)
{
    if (hash == line || strchr(" \t\f", hash[-1]) || !hash[1 + strspn(hash + 1, " \t")])
        return true;
    return strchr(SEPARATORS "{}", hash[-1]) && strchr(" \t", hash[1]);
}

/* Blanks the comments of scripts and of C, and what cannot be seen. */
static enum token line_clean(struct tokens *words)
{
    char *const line = words->rest;
    for (char *at = line; *at; at++) {
        while (!words->in_comment && (signed char)at[0] > '/' && at[1]) /* most of any name */
            at++;
        const bool slash = *at == '/' && (at == line || strchr(SEPARATORS "{}", at[-1]));
        if (words->in_comment ? at[0] == '*' && at[1] == '/' : slash && at[1] == '*') {
            words->in_comment = !words->in_comment;
            memset(at, ' ', 2);
        } else if (words->in_comment) {
            *at = ' ';
        } else if (*at == '#' && !begins_comment(line, at)) {
            return fail(words, "a # inside a word begins no comment; put a space before it");
        } else if (*at == '#' || (slash && at[1] == '/')) {
            *at = '\0';
            break;
        } else if (*at & 0x80) {
            const size_t size = text_invisible_ending(line, (size_t)(at + 1 - line));
            memset(at + 1 - size, ' ', size);
        }
    }
    return TOKEN_WORD;
}

/* Skips the start of `export PAPI_EVENTS=...` or of `int events[] = {...}`. */
static void assignment_skip(struct tokens *words)
{
    char *sign = strchr(words->rest, '=');
    if (!sign)
        return;
    *sign = '\0';
    const bool is_array = strchr(words->rest, ']') || sign[1 + strspn(sign + 1, " \t")] == '{';
    const bool is_variable =
        strstr(words->rest, "PAPI_EVENTS") || strstr(words->rest, "TAU_METRICS");
    *sign = '=';
    words->in_array |= is_array && !is_variable;
    if (is_array || is_variable)
        words->rest = sign + 1;
}

/* Words */

/*
 * A group's modifiers follow its }, but belong to each of its names. So its lines are joined into
 * one, which keeps their line ends. Returns TOKEN_WORD, or TOKEN_ERROR.
 */
static enum token group_lines_join(struct tokens *words)
{
    const size_t first_line = words->line;
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        out_of_memory();
    fputs(words->rest, out);
    enum token token = TOKEN_WORD;
    while (!strchr(words->rest, '}') && ftell(out) < LONGEST_LINE &&
           (token = line_read(words)) == TOKEN_WORD && (token = line_clean(words)) == TOKEN_WORD)
        fprintf(out, "\n%s", words->rest);
    if (fclose(out) != 0)
        out_of_memory();
    free(words->group_lines);
    words->rest = words->group_lines = text;
    words->line = first_line;
    return token == TOKEN_ERROR || strchr(text, '}') ? token
                                                     : fail(words, "a group's { is never closed");
}

/* Gives the length of what follows a group's }, such as ":uk". */
static size_t modifiers_length(const char *after_brace)
{
    return *after_brace == ':' ? strcspn(after_brace, WORD_ENDS) : 0;
}

static enum token group_open(struct tokens *words)
{
    static size_t groups;
    if (words->group)
        return fail(words, "a group in braces cannot hold another");
    if (!strchr(words->rest, '}') && group_lines_join(words) != TOKEN_WORD)
        return TOKEN_ERROR;
    words->group = ++groups;
    const char *modifiers = strchr(words->rest, '}') + 1;
    const size_t length = modifiers_length(modifiers);
    /* Only perf has groups, so this e is never libpfm4's edge. */
    if (length == strlen(":e") && modifiers[1] == 'e')
        text_copy(words->group_modifiers, sizeof words->group_modifiers, ":excl");
    else if (!text_append(words->group_modifiers, sizeof words->group_modifiers, "%.*s",
                          (int)length, modifiers))
        return fail(words, "a group's modifiers are too long; the limit is 127 characters");
    return TOKEN_WORD;
}

static enum token group_close(struct tokens *words)
{
    if (!words->group)
        return fail(words, "a } closes no group");
    words->group = 0;
    words->group_modifiers[0] = '\0';
    words->rest += modifiers_length(words->rest);
    return TOKEN_WORD;
}

/* The braces of a C array make no group. Returns TOKEN_WORD, or TOKEN_ERROR. */
static enum token brace_take(struct tokens *words)
{
    const bool opens = *words->rest++ == '{';
    words->in_array |= opens && words->rest[strspn(words->rest, " \t")] == '"';
    if (!words->in_array)
        return opens ? group_open(words) : group_close(words);
    words->in_array = opens;
    return TOKEN_WORD;
}

static enum token word_take(struct tokens *words)
{
    char *end = words->rest;
    for (;; end++) {
        end += strcspn(end, WORD_ENDS "/:^");
        if (*end == '/') /* pmu/event=1,umask=2/ is one name */
            end = strchr(end + 1, '/') ? strchr(end + 1, '/') : end;
        else if ((*end != ':' && *end != '^') || tau_separates(words->rest, end))
            break;
    }
    const size_t length = (size_t)(end - words->rest);
    if (length + strlen(words->group_modifiers) >= sizeof words->word)
        return fail(words, "a name is too long; the limit is 511 characters");
    stpcpy(mempcpy(words->word, words->rest, length), words->group_modifiers);
    words->rest = end + (*end == ':' || *end == '^');
    return TOKEN_WORD;
}

enum token tokens_next(struct tokens *words)
{
    if (!words->rest) {
        enum token token = line_read(words);
        if (token != TOKEN_WORD || (token = line_clean(words)) != TOKEN_WORD)
            return token;
        assignment_skip(words);
    }
    for (;;) {
        words->rest += strspn(words->rest, SEPARATORS);
        if (*words->rest == '\n') { /* within a group */
            words->rest++;
            words->line++;
        } else if (*words->rest != '{' && *words->rest != '}') {
            break;
        } else if (brace_take(words) == TOKEN_ERROR) {
            return TOKEN_ERROR;
        }
    }
    if (*words->rest)
        return word_take(words);
    words->rest = NULL;
    return TOKEN_LINE_END;
}
