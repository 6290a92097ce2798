#include "utils/output/value.h"

#include <inttypes.h>
#include <stdlib.h>

#include "lib/base/text.h"
#include "utils/output/status.h"

json_t *value_of_text(const char *text)
{
    json_t *value = text ? json_string(text) : json_null();
    if (value)
        return value;
    char *ascii = duplicate(text); /* it is not UTF-8 */
    for (char *letter = ascii; *letter; letter++)
        if ((unsigned char)*letter > '~')
            *letter = '?';
    value = json_string(ascii);
    free(ascii);
    return value;
}

json_t *value_of_code(uint64_t code)
{
    return json_sprintf("0x%" PRIx64, code);
}

json_t *value_of_counters(const struct map *map, uint32_t counters)
{
    json_t *names = json_array();
    for (; counters; counters &= counters - 1)
        json_array_append_new(names, json_string(map->counter_names[__builtin_ctz(counters)]));
    return names;
}

static void cell_append(const json_t *value, char *cell)
{
    if (json_is_string(value))
        text_append(cell, CELL_SIZE, "%s", json_string_value(value));
    else if (json_is_integer(value))
        text_append(cell, CELL_SIZE, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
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
