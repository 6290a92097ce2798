/* Results are built as JSON values, whichever format they are printed in. */
#ifndef PMUMAP_UTILS_OUTPUT_VALUE_H
#define PMUMAP_UTILS_OUTPUT_VALUE_H

#include <jansson.h>

#include "lib/model/map.h"

enum {
    CELL_SIZE = 4096
};

/* A string from any bytes, or null for NULL. Text that is not UTF-8 gets escapes such as \xe9. */
json_t *value_of_text(const char *text);

/* An integer if it is whole, and null if it is undefined. */
json_t *value_of_real(long double value);

/* Strings for people: about four digits, or "undefined"; a name in a tree; a share from 0 to 1. */
json_t *value_rounded(long double value);
json_t *value_indented(const char *name, unsigned depth);
json_t *value_of_bar(double share);

/* A string, since JSON's numbers lose the low bits of a 64-bit code. */
json_t *value_of_code(uint64_t code);

/* An array of the counters' names. */
json_t *value_of_counters(const struct map *map, uint32_t counters);

/* A value as one cell of CELL_SIZE: null is empty, and an array's members are joined by commas. */
void cell_write(const json_t *value, char *cell);

#endif
