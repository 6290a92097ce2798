/* Aligned text that fits the terminal, or COLUMNS. Into a file or a pipe, no line is folded. */
#ifndef PMUMAP_UTILS_OUTPUT_TABLE_H
#define PMUMAP_UTILS_OUTPUT_TABLE_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

struct table_style {
    bool header;  /* made of the keys */
    bool figures; /* strings such as "1.50" and "12%" are aligned as numbers */
    size_t indent;
};

/* `rows` is an array of objects with the same keys. Empty columns are left out. */
void table_print(FILE *out, json_t *rows, struct table_style style);

__attribute__((format(printf, 2, 3))) void paragraph_print(FILE *out, const char *format, ...);

/* "used_by" gives "Used by". */
json_t *table_heading(const char *key);

#endif
