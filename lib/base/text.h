/* Small helpers for fixed-size arrays and text buffers. */
#ifndef PMUMAP_BASE_TEXT_H
#define PMUMAP_BASE_TEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <strings.h>
#include <sys/param.h> /* MIN and MAX */

#define LENGTH_OF(array) (sizeof(array) / sizeof((array)[0]))

/* For a large array that stays mostly untouched. Among the small variables, it would spread them
 * over more pages, and each page costs a fault or two. */
#define SPARSE __attribute__((section(".bss.sparse")))

/* In a function with `...` after `last`: runs the statement, in which those are `arguments`. */
#define WITH_ARGUMENTS(last, statement)                                                            \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, last);                                                                 \
        statement;                                                                                 \
        va_end(arguments);                                                                         \
    } while (0)

/* These cut what does not fit, and return whether all of it did. */
bool text_copy(char *buffer, size_t size, const char *text);
__attribute__((format(printf, 3, 4))) bool text_append(char *buffer, size_t size,
                                                       const char *format, ...);
/* Appends to a list, with the separator unless it is the first. */
bool text_join(char *buffer, size_t size, const char *separator, const char *text);

/* In any letter case. Most texts differ in their first letter, which is quicker to see. */
static inline bool text_equals(const char *one, const char *other)
{
    const int case_bit = 0x20;
    return ((*one ^ *other) & ~case_bit) == 0 && strcasecmp(one, other) == 0;
}

/* Cuts white space from both ends, in place. */
char *text_trim(char *text);

/* Changes the text in place. */
void text_to_lower(char *text);

/* Replaces each control character, so that users' text cannot break a line or drive a terminal. */
void text_replace_controls(char *text, char replacement);

/* strtod(), with a point as the decimal point whatever locale the measured program has chosen. */
double text_to_number(const char *text, char **end);

/* For people: about four digits, or "undefined". */
void text_append_number(char *buffer, size_t size, long double value);

#endif
