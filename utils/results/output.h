/* What every subcommand prints with: messages, values, and rows as a table, JSON or CSV. */
#ifndef PMUMAP_UTILS_RESULTS_OUTPUT_H
#define PMUMAP_UTILS_RESULTS_OUTPUT_H

#include <jansson.h>
#include <limits.h>
#include <stdio.h>

#include "lib/model/map.h"

/* output.c: exit statuses, messages and memory */

enum status {
    STATUS_YES,
    STATUS_NO,
    STATUS_BAD_INPUT,
};

static inline enum status status_worse(enum status one, enum status other)
{
    return one > other ? one : other;
}

/* Prints one line on standard error, and returns `status`. */
__attribute__((format(printf, 2, 3))) enum status complain(enum status status, const char *format,
                                                           ...);

/* The same for bad input after which nothing can be done: it ends the program. */
__attribute__((format(printf, 1, 2))) _Noreturn void quit(const char *format, ...);

/* These end the program when memory runs out. allocate() zeroes. */
_Noreturn void out_of_memory(void);
void *allocate(size_t size);
char *duplicate(const char *text);

/* Makes room for one more element in an array of `count`, which begins as NULL. */
void *array_grow(void *array, size_t count, size_t element_size);

/* Grows the array and its count, and points to the new element, which is not yet set. */
#define ARRAY_ADD(array, count)                                                                    \
    ((array) = array_grow((void *)(array), count, sizeof(__typeof__(*(array)))),                   \
     &(array)[(count)++])

/* A text that lasts until the next call, of which it may be an argument. */
__attribute__((format(printf, 1, 2))) char *formatted(const char *format, ...);

/* A copy that lasts until the program ends. Equal texts give equal pointers, and NULL gives NULL.
 */
const char *text_keep(const char *text);

/* Numbers keys from 0 in the order in which they first come, as for the elements of an array.
 * `keys` begins as NULL. */
size_t key_number(json_t **keys, const char *key);

/* Results are built as JSON values, whichever format they are printed in */

enum {
    CELL_SIZE = 4096
};

/* A string from any bytes, or null for NULL. Text that is not UTF-8 gets escapes such as \xe9. */
json_t *value_of_text(const char *text);

/* An integer if it is whole, and null if it is undefined. */
json_t *value_of_real(long double value);

/* Strings for people: about four digits, or "undefined"; a share from 0 to 1. */
json_t *value_rounded(long double value);
json_t *value_of_bar(double share);

/* A string, since JSON's numbers lose the low bits of a 64-bit code. */
json_t *value_of_code(uint64_t code);

/* An array of the counters' names. */
json_t *value_of_counters(const struct map *map, uint32_t counters);

/* A value as one cell of CELL_SIZE: null is empty, and an array's members are joined by commas. */
void cell_write(const json_t *value, char *cell);

enum format {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_CSV,
};

void json_print(FILE *out, const json_t *value);

/* A row is an object. The header holds its keys. */
void csv_print_header(FILE *out, json_t *row);
void csv_print_row(FILE *out, json_t *row);

/* Prints an array of rows with the same keys, and releases it. */
void rows_print(FILE *out, enum format format, json_t *rows);

/* table.c: aligned text that fits the terminal, or COLUMNS. In a file or a pipe, no line is folded
 */

struct table_style {
    bool header;  /* made of the keys */
    bool figures; /* strings such as "1.50" and "12%" are aligned as numbers */
    /* The keys are the headings as they stand, and a row keeps to one line: the first column is
     * shortened, and those that do not fit go into further tables. */
    bool one_line;
    size_t indent;
};

/* `rows` is an array of objects, whose keys are the columns. Empty columns are left out. */
void table_print(FILE *out, json_t *rows, struct table_style style);

/* The same for more rows than should be in memory. Each is made several times. */
struct table_rows {
    size_t count;
    json_t *(*make)(size_t place, void *context);
    void *context;
    json_t *units; /* a second line of headings, which make() may fill; or NULL */
};

void table_print_rows(FILE *out, struct table_rows rows, struct table_style style);

__attribute__((format(printf, 2, 3))) void paragraph_print(FILE *out, const char *format, ...);

/* "used_by" gives "Used by". */
json_t *table_heading(const char *key);

/* Cuts a long name to so many characters, in place. A C++ name loses its arguments and namespaces
 * first. */
void name_shorten(char *name, size_t width);

/* The ranks of one job start within so many seconds of each other, as their hosts' clocks have it.
 */
#define LAUNCH_SECONDS 5

/* file.c: the file of -o or --html, which has one writer */

struct output_file {
    FILE *stream;
    char path[PATH_MAX]; /* empty for standard output */
    bool is_created;     /* by us, and so removed unless it is written whole */
    bool is_replaced;    /* its older text goes at the first write */
    bool is_begun;
    int error;
};

/* Opens what the shell's > would, but leaves its text. Expands %r, %h, %p and %% in the name. NULL
 * is standard output. */
bool output_file_open(struct output_file *file, const char *name, struct refusal *why);

/* Before a write. */
FILE *output_file_begin(struct output_file *file);

/* Fails if any write has. */
bool output_file_close(struct output_file *file, struct refusal *why);

#endif
