#include "utils/output/output.h"

#include <string.h>

#include "utils/output/table.h"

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
