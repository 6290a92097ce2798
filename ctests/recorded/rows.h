/* The tables of this folder: a line of headings, then rows of fields divided by tabs. */
#ifndef PMUMAP_TEST_RECORDED_ROWS_H
#define PMUMAP_TEST_RECORDED_ROWS_H

#include <err.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/base/text_file.h"

enum {
    ROW_MAX_FIELDS = 8,
    TABLE_MAX_ROWS = 2048
};

struct table {
    char *text;
    size_t count;
    const char *rows[TABLE_MAX_ROWS][ROW_MAX_FIELDS];
};

static inline const char *environment_value(const char *name)
{
    const char *value = getenv(name);
    if (!value)
        errx(EXIT_FAILURE, "%s is not set; run this by make check", name);
    return value;
}

/* The text of a file in the folder that an environment variable names. The caller frees it. */
static inline char *file_text(const char *variable, const char *name)
{
    char path[4096] = "";
    struct refusal why;
    text_append(path, sizeof path, "%s/%s", environment_value(variable), name);
    char *text = text_file_read(path, &why);
    if (!text)
        errx(EXIT_FAILURE, "%s", why.reason);
    return text;
}

/* Skips empty lines and those that begin with '#'. A field that is "-" becomes empty. */
static inline void table_read(struct table *table, const char *name, size_t field_count)
{
    char path[256] = "";
    text_append(path, sizeof path, "ctests/recorded/%s", name);
    free(table->text);
    table->text = file_text("top_srcdir", path);
    table->count = 0;
    bool has_headings = false;
    for (char *rest = table->text, *line; (line = strsep(&rest, "\n"));) {
        if (!*line || *line == '#')
            continue;
        const char **row = table->rows[table->count];
        size_t count = 0;
        for (; line && count < field_count; count++) {
            row[count] = strsep(&line, "\t");
            row[count] += strcmp(row[count], "-") == 0;
        }
        table->count += has_headings;
        has_headings = true;
        if (line || count < field_count || table->count == TABLE_MAX_ROWS)
            errx(EXIT_FAILURE, "%s: the row of %s has not %zu fields, or is one too many", name,
                 row[0], field_count);
    }
}

#endif
