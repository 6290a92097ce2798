/* Prints rows of values as text, JSON or CSV. */
#ifndef PMUMAP_UTILS_OUTPUT_OUTPUT_H
#define PMUMAP_UTILS_OUTPUT_OUTPUT_H

#include <stdio.h>

#include "utils/output/value.h"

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

#endif
