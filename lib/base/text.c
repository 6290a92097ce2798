#include "lib/base/text.h"

#include <ctype.h>
#include <locale.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool text_copy(char *buffer, size_t size, const char *text)
{
    size_t length = strnlen(text, size - 1);
    memcpy(buffer, text, length);
    buffer[length] = '\0';
    return text[length] == '\0';
}

bool text_append(char *buffer, size_t size, const char *format, ...)
{
    size_t used = strlen(buffer);
    va_list arguments;
    va_start(arguments, format);
    int wanted = vsnprintf(buffer + used, size - used, format, arguments);
    va_end(arguments);
    return wanted >= 0 && (size_t)wanted < size - used;
}

bool text_join(char *buffer, size_t size, const char *separator, const char *text)
{
    return text_append(buffer, size, "%s%s", *buffer ? separator : "", text);
}

char *text_trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    char *end = text + strlen(text);
    while (end > text && isspace((unsigned char)end[-1]))
        end--;
    *end = '\0';
    return text;
}

void text_to_lower(char *text)
{
    for (; *text; text++)
        *text = (char)tolower((unsigned char)*text);
}

void text_replace_controls(char *text, char replacement)
{
    for (; *text; text++)
        if ((unsigned char)*text < ' ' || *text == '\x7f')
            *text = replacement;
}

double text_to_number(const char *text, char **end)
{
    /* The C library has this locale ready, so nothing is allocated that could be lacking. */
    const locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    const double number = strtod_l(text, end, plain);
    freelocale(plain);
    return number;
}

void text_append_number(char *buffer, size_t size, long double value)
{
    const long double magnitude = value < 0 ? -value : value;
    const int decimals = magnitude >= 1000 || magnitude == 0 ? 0
                         : magnitude >= 100                  ? 1
                         : magnitude >= 10                   ? 2
                                                             : 3;
    if (!isfinite(value))
        text_append(buffer, size, "undefined");
    else if ((magnitude > 0 && magnitude < 0.01L) || magnitude >= 1e20L)
        text_append(buffer, size, "%.3Lg", value);
    else
        text_append(buffer, size, "%.*Lf", decimals, value);
}
