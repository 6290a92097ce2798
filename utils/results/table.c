#include "utils/results/output.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "lib/base/text.h"

enum {
    GAP = 2,
    HANGING_INDENT = 4,
    NARROWEST_PROSE = 30,
    NARROWEST_TERMINAL = 20,
};

struct column {
    const char *key;
    size_t width;
    bool numeric;
};

struct table {
    FILE *out;
    size_t width;
    struct table_style style;
    struct table_rows rows;
    json_t *headings;
    size_t count;
    size_t aligned; /* the columns after these go below their row */
    struct column *columns;
};

static size_t terminal_width(FILE *out)
{
    const char *columns = getenv("COLUMNS");
    long width = columns ? strtol(columns, NULL, 10) : 0;
    struct winsize window;
    if (width <= 0 && ioctl(fileno(out), TIOCGWINSZ, &window) == 0)
        width = window.ws_col; /* 0 under some launchers, even if their output goes to a file */
    if (width <= 0)
        return SIZE_MAX;
    return width < NARROWEST_TERMINAL ? NARROWEST_TERMINAL : (size_t)width;
}

/* Ends the line, on which the cursor stands at `indent`. */
static void folded_print(FILE *out, const char *text, size_t indent, size_t width)
{
    const size_t room = width - indent;
    while (strlen(text) > room) {
        const char *space = memrchr(text, ' ', room + 1);
        const size_t length = space && space > text ? (size_t)(space - text) : room;
        fprintf(out, "%.*s\n%*s", (int)length, text, (int)indent, "");
        text += length + strspn(text + length, " ");
    }
    fprintf(out, "%s\n", text);
}

/* Keeps a name from breaking its line or steering the terminal. Returns its width in characters. */
static size_t text_sanitize(char *text)
{
    size_t width = 0;
    for (; *text; text++) {
        if ((unsigned char)text[0] == 0xc2 && ((unsigned char)text[1] & 0xe0) == 0x80)
            text[0] = text[1] = '?'; /* a control code of Latin-1 */
        if (iscntrl((unsigned char)*text))
            *text = '?';
        width += ((unsigned char)*text & 0xc0) != 0x80;
    }
    return width;
}

void paragraph_print(FILE *out, const char *format, ...)
{
    char text[CELL_SIZE];
    WITH_ARGUMENTS(format, vsnprintf(text, sizeof text, format, arguments));
    text_sanitize(text);
    folded_print(out, text, 0, terminal_width(out));
}

json_t *table_heading(const char *key)
{
    char heading[64];
    text_copy(heading, sizeof heading, key);
    heading[0] = (char)toupper((unsigned char)heading[0]);
    for (char *letter = heading; (letter = strchr(letter, '_'));)
        *letter = ' ';
    return json_string(heading);
}

/* Names */

/* The bracket that closes this one, or NULL. */
static char *bracket_end(char *open)
{
    const char close = *open == '(' ? ')' : '>';
    size_t depth = 0;
    for (char *at = open; *at; at++) {
        depth += *at == *open;
        if (*at == close && --depth == 0)
            return at;
    }
    return NULL;
}

static bool stretch_replace(char *from, const char *to, const char *shorter)
{
    if (to - from <= (ptrdiff_t)strlen(shorter))
        return false;
    memmove(mempcpy(from, shorter, strlen(shorter)), to, strlen(to) + 1);
    return true;
}

/* What a C++ name can do without, from the least telling on. */
enum detail {
    DETAIL_ARGUMENTS,
    DETAIL_NAMESPACE, /* or a return type; not the class */
    DETAIL_BRACKETS,  /* and what follows them */
    DETAIL_CLASS_TEMPLATE,
    DETAIL_CLASS,
    DETAIL_COUNT,
};

/* Drops it if it begins here. An operator is nothing without its class. */
static bool detail_drop(enum detail detail, const char *name, char *at)
{
    char *end = *at == (detail == DETAIL_CLASS_TEMPLATE ? '<' : '(') ? bracket_end(at) : NULL;
    if (detail == DETAIL_ARGUMENTS)
        return end && stretch_replace(at + 1, end, "..");
    if (detail == DETAIL_BRACKETS)
        return end && at > name && !strchr(end, ':') && stretch_replace(at, strchr(end, '\0'), "");
    if (detail == DETAIL_CLASS_TEMPLATE)
        return end && end[1] == ':' && !strstr(end, "::operator") &&
               stretch_replace(at + 1, end, "..");
    if (at > name && (isalnum((unsigned char)at[-1]) || at[-1] == '_'))
        return false;
    end = end ? end + 1 : at;
    while (isalnum((unsigned char)*end) || *end == '_')
        end++;
    if (at == name && *end == ' ' && strstr(end, "::") && strchr(end, '('))
        return stretch_replace(at, end + 1, "");
    if (end == at || strncmp(end, "::", 2) != 0 ||
        strncmp(end, "::operator", strlen("::operator")) == 0)
        return false;
    return (detail == DETAIL_CLASS || *at == '(' || strstr(end + 2, "::")) &&
           stretch_replace(at, end + 2, "");
}

static bool details_drop_one(char *name)
{
    for (enum detail detail = 0; detail < DETAIL_COUNT; detail++)
        for (char *at = name; *at; at++)
            if (detail_drop(detail, name, at))
                return true;
    return false;
}

static char *character_at(char *text, size_t place)
{
    for (; *text; text++)
        if (((unsigned char)*text & 0xc0) != 0x80 && place-- == 0)
            break;
    return text;
}

void name_shorten(char *name, size_t width)
{
    while (text_sanitize(name) > width && details_drop_one(name + strspn(name, " ")))
        continue;
    const size_t length = text_sanitize(name), tail = width / 4;
    if (length > width)
        stretch_replace(character_at(name, width - tail - 2), character_at(name, length - tail),
                        "..");
}

/* Tables */

static size_t cell_show(const json_t *value, char *cell)
{
    cell_write(value, cell);
    return text_sanitize(cell);
}

static bool is_figure(const char *cell)
{
    return strcmp(cell, "undefined") == 0 ||
           (strpbrk(cell, "0123456789") && !cell[strspn(cell, "0123456789.e+-%~*")]);
}

/* Widens the row's columns, and adds those that are new. `places` has each one's, by key. */
static void row_measure(struct table *table, json_t *places, json_t *row)
{
    for (void *at = json_object_iter(row); at; at = json_object_iter_next(row, at)) {
        const char *key = json_object_iter_key(at);
        const size_t place = key_number(&places, key);
        if (place >= table->count)
            *ARRAY_ADD(table->columns, table->count) =
                (struct column){.key = json_object_iter_key(json_object_iter_at(places, key))};
        struct column *column = &table->columns[place];
        char cell[CELL_SIZE];
        const json_t *value = json_object_iter_value(at);
        const size_t width = cell_show(value, cell);
        column->width = MAX(width, column->width);
        column->numeric |= json_is_number(value) || (table->style.figures && is_figure(cell));
    }
}

static void table_measure(struct table *table, json_t *places)
{
    for (size_t i = 0; i < table->rows.count; i++) {
        json_t *row = table->rows.make(i, table->rows.context);
        row_measure(table, places, row);
        json_decref(row);
    }
    for (size_t i = 0; table->style.header && i < table->count; i++) {
        const char *key = table->columns[i].key;
        if (table->columns[i].width > 0)
            json_object_set_new(table->headings, key,
                                table->style.one_line ? json_string(key) : table_heading(key));
    }
    row_measure(table, places, table->headings);
    row_measure(table, places, table->rows.units);
    size_t filled = 0;
    for (size_t i = 0; i < table->count; i++)
        if (table->columns[i].width > 0)
            table->columns[filled++] = table->columns[i];
    table->count = filled;
}

static void row_print(const struct table *table, const json_t *row)
{
    FILE *out = table->out;
    char cell[CELL_SIZE];
    size_t place = 0, blanks = table->style.indent; /* held back, so that no line ends in spaces */
    bool ended = false;
    for (size_t i = 0; i < table->aligned; i++) {
        const struct column *column = &table->columns[i];
        size_t width = cell_show(json_object_get(row, column->key), cell);
        if (width > column->width) {
            name_shorten(cell, column->width);
            width = text_sanitize(cell);
        }
        blanks += column->numeric ? column->width - width : 0;
        if (*cell) {
            place += (size_t)fprintf(out, "%*s", (int)blanks, "");
            blanks = 0;
        }
        ended = !table->style.one_line && *cell && i + 1 == table->aligned;
        if (ended)
            folded_print(out, cell, place, table->width);
        else
            fputs(cell, out);
        place += width;
        blanks += GAP + (column->numeric ? 0 : column->width - width);
    }
    fputs(ended ? "" : "\n", out);
    for (size_t i = table->aligned; !table->style.one_line && i < table->count; i++) {
        if (cell_show(json_object_get(row, table->columns[i].key), cell) == 0)
            continue;
        place = (size_t)fprintf(out, "%*s", (int)table->style.indent + HANGING_INDENT, "");
        folded_print(out, cell, place, table->width);
    }
}

static bool row_has_figures(const struct table *table, const json_t *row)
{
    for (size_t i = 1; i < table->aligned; i++)
        if (json_string_length(json_object_get(row, table->columns[i].key)) > 0)
            return true;
    return false;
}

static void table_write(const struct table *table, bool skips_empty_rows)
{
    if (table->style.header)
        row_print(table, table->headings);
    if (row_has_figures(table, table->rows.units))
        row_print(table, table->rows.units);
    for (size_t i = 0; i < table->rows.count; i++) {
        json_t *row = table->rows.make(i, table->rows.context);
        if (!skips_empty_rows || row_has_figures(table, row))
            row_print(table, row);
        json_decref(row);
    }
}

/* Only the last column may fold in place, and only if that leaves it room to be read. */
static void columns_fold(struct table *table)
{
    size_t used = table->style.indent;
    for (; table->aligned < table->count; table->aligned++) {
        size_t width = table->columns[table->aligned].width;
        if (table->aligned + 1 == table->count && width > NARROWEST_PROSE)
            width = NARROWEST_PROSE;
        if (table->aligned > 0 && used + width > table->width)
            return;
        used += width + GAP;
    }
}

/* Each table has the names, which get two fifths of the width and whatever the others leave. */
static void tables_write(struct table table)
{
    const struct column names = {table.columns->key, table.columns->width, false};
    const size_t least = MIN(names.width, table.width / 5 * 2);
    for (bool is_further = false;; is_further = true) {
        size_t used = least;
        for (table.aligned = 1; table.aligned < table.count; table.aligned++) {
            const size_t width = GAP + table.columns[table.aligned].width;
            if (table.aligned > 1 && used + width > table.width)
                break;
            used += width;
        }
        const size_t room = least + (used < table.width ? table.width - used : 0);
        table.columns[0] = (struct column){names.key, MIN(room, names.width), false};
        table_write(&table, is_further);
        if (table.aligned == table.count)
            return;
        fputc('\n', table.out);
        table.columns += table.aligned - 1;
        table.count -= table.aligned - 1;
    }
}

void table_print_rows(FILE *out, struct table_rows rows, struct table_style style)
{
    json_t *places = json_object();
    struct table table = {out, terminal_width(out), style, rows, .headings = json_object()};
    table_measure(&table, places);
    if (table.count > 0 && style.one_line) {
        tables_write(table);
    } else if (table.count > 0) {
        columns_fold(&table);
        table_write(&table, false);
    }
    free(table.columns);
    json_decref(table.headings);
    json_decref(places);
}

static json_t *array_row(size_t place, void *array)
{
    return json_incref(json_array_get(array, place));
}

void table_print(FILE *out, json_t *rows, struct table_style style)
{
    table_print_rows(out, (struct table_rows){json_array_size(rows), array_row, rows, NULL}, style);
}
