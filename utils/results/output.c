#include "utils/results/output.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"

/* Messages and memory */

enum status complain(enum status status, const char *format, ...)
{
    char message[4096];
    WITH_ARGUMENTS(format, vsnprintf(message, sizeof message, format, arguments));
    text_replace_controls(message, '?');
    fflush(stdout);
    fprintf(stderr, "pmumap: %s\n", message);
    return status;
}

void quit(const char *format, ...)
{
    char message[4096];
    WITH_ARGUMENTS(format, vsnprintf(message, sizeof message, format, arguments));
    exit(complain(STATUS_BAD_INPUT, "%s", message));
}

void out_of_memory(void)
{
    quit("out of memory");
}

void *allocate(size_t size)
{
    void *memory = calloc(1, size ? size : 1);
    if (!memory)
        out_of_memory();
    return memory;
}

char *duplicate(const char *text)
{
    const size_t size = strlen(text) + 1;
    return memcpy(allocate(size), text, size);
}

void *array_grow(void *array, size_t count, size_t element_size)
{
    if (count & (count - 1)) /* it is full only at a power of two */
        return array;
    void *grown = reallocarray(array, count ? 2 * count : 1, element_size);
    if (!grown)
        out_of_memory();
    return grown;
}

char *formatted(const char *format, ...)
{
    static char *text;
    char *earlier = text;
    int length = 0;
    WITH_ARGUMENTS(format, length = vasprintf(&text, format, arguments));
    if (length < 0)
        out_of_memory();
    free(earlier);
    return text;
}

const char *text_keep(const char *text)
{
    static json_t *texts;
    void *known = text ? json_object_iter_at(texts, text) : NULL;
    if (known || !text)
        return json_object_iter_key(known);
    if (!texts)
        texts = json_object();
    json_object_set_new_nocheck(texts, text, json_null());
    return text_keep(text);
}

size_t key_number(json_t **keys, const char *key)
{
    if (!*keys)
        *keys = json_object();
    const json_t *known = json_object_get(*keys, key);
    if (known)
        return (size_t)json_integer_value(known);
    const size_t number = json_object_size(*keys);
    json_object_set_new_nocheck(*keys, key, json_integer((json_int_t)number));
    return number;
}

/* Values */

json_t *value_of_text(const char *text)
{
    if (!text)
        return json_null();
    json_t *value = json_string(text);
    if (value)
        return value;
    char *ascii = allocate(4 * strlen(text) + 1), *end = ascii;
    for (; *text; text++)
        end += sprintf(end, (unsigned char)*text > '~' ? "\\x%02x" : "%c", (unsigned char)*text);
    value = json_string(ascii);
    free(ascii);
    return value;
}

json_t *value_of_real(long double value)
{
    if (value > -0x1p63L && value < 0x1p63L && (long double)(json_int_t)value == value)
        return json_integer((json_int_t)value);
    return isfinite((double)value) ? json_real((double)value) : json_null();
}

json_t *value_rounded(long double value)
{
    char text[CELL_SIZE] = "";
    text_append_number(text, sizeof text, value);
    return json_string(text);
}

json_t *value_of_bar(double share)
{
    static const char full[] = "####################", empty[] = "....................";
    if (!(share >= 0 && share <= 1))
        return json_null();
    const int length = (int)(share * (sizeof full - 1) + 0.5);
    return json_sprintf("%.*s%s", length, full, empty + length);
}

json_t *value_of_code(uint64_t code)
{
    return json_sprintf("0x%" PRIx64, code);
}

json_t *value_of_counters(const struct map *map, uint32_t counters)
{
    json_t *names = json_array();
    for (; counters; counters &= counters - 1)
        json_array_append_new(
            names, json_string(map_counter_name(map, (unsigned)__builtin_ctz(counters))));
    return names;
}

static void cell_append(const json_t *value, char *cell)
{
    if (json_is_string(value))
        text_append(cell, CELL_SIZE, "%s", json_string_value(value));
    else if (json_is_integer(value))
        text_append(cell, CELL_SIZE, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_real(value))
        text_append(cell, CELL_SIZE, "%.10g", json_real_value(value));
    else if (json_is_boolean(value))
        text_append(cell, CELL_SIZE, "%s", json_is_true(value) ? "yes" : "no");
    for (size_t i = 0; i < json_array_size(value); i++) {
        if (i > 0)
            text_append(cell, CELL_SIZE, ", ");
        cell_append(json_array_get(value, i), cell);
    }
}

void cell_write(const json_t *value, char *cell)
{
    cell[0] = '\0';
    cell_append(value, cell);
}

void json_print(FILE *out, const json_t *value)
{
    json_dumpf(value, out, JSON_INDENT(2));
    fputc('\n', out);
}

/* The apostrophe keeps a spreadsheet from running text as a formula. */
static void csv_print_cell(FILE *out, const char *cell, bool is_text)
{
    const char first = cell[strspn(cell, " ")];
    const char *guard = is_text && first && strchr("=+-@\t\r\n", first) ? "'" : "";
    if (!strpbrk(cell, ",\"\r\n")) {
        fprintf(out, "%s%s", guard, cell);
        return;
    }
    fprintf(out, "\"%s", guard);
    for (; *cell; cell++) {
        if (*cell == '"')
            fputc('"', out);
        fputc(*cell, out);
    }
    fputc('"', out);
}

void csv_print_header(FILE *out, json_t *row)
{
    for (void *at = json_object_iter(row); at;) {
        fputs(json_object_iter_key(at), out);
        at = json_object_iter_next(row, at);
        fputc(at ? ',' : '\n', out);
    }
}

void csv_print_row(FILE *out, json_t *row)
{
    for (void *at = json_object_iter(row); at;) {
        const json_t *value = json_object_iter_value(at);
        char cell[CELL_SIZE];
        cell_write(value, cell);
        csv_print_cell(out, json_is_string(value) ? json_string_value(value) : cell,
                       !json_is_number(value));
        at = json_object_iter_next(row, at);
        fputc(at ? ',' : '\n', out);
    }
}

void rows_print(FILE *out, enum format format, json_t *rows)
{
    if (format == FORMAT_JSON) {
        json_print(out, rows);
    } else if (format == FORMAT_TEXT) {
        table_print(out, rows, (struct table_style){.header = true});
    } else {
        csv_print_header(out, json_array_get(rows, 0));
        for (size_t i = 0; i < json_array_size(rows); i++)
            csv_print_row(out, json_array_get(rows, i));
    }
    json_decref(rows);
}
