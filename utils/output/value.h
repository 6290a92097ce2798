/* Results are built as JSON values, whatever format they are then printed in. */
#ifndef PMUMAP_UTILS_OUTPUT_VALUE_H
#define PMUMAP_UTILS_OUTPUT_VALUE_H

#include <jansson.h>

#include "lib/model/map.h"

enum {
    CELL_SIZE = 4096
};

/* A string from any bytes, or null for NULL. */
json_t *value_of_text(const char *text);

/* A string, since JSON's numbers lose the low bits of a 64-bit code. */
json_t *value_of_code(uint64_t code);

/* An array of the counters' names. */
json_t *value_of_counters(const struct map *map, uint32_t counters);

/* A value as one cell of CELL_SIZE: null is empty, and an array's members are joined by commas. */
void cell_write(const json_t *value, char *cell);

#endif
