#include "utils/results/output.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "lib/base/text.h"
#include "utils/results/output.h"

enum {
    MAX_COLUMNS = 16,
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

struct layout {
    size_t width, indent;
    size_t count;
    size_t aligned; /* the columns after these go below their row */
    struct column columns[MAX_COLUMNS];
};

static size_t terminal_width(FILE *out)
{
    const char *columns = getenv("COLUMNS");
    long width = columns ? strtol(columns, NULL, 10) : 0;
    struct winsize window;
    if (width <= 0 && ioctl(fileno(out), TIOCGWINSZ, &window) == 0)
        width = window.ws_col ? window.ws_col : 80;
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
static size_t text_tame(char *text)
{
    size_t width = 0;
    for (; *text; text++) {
        if (iscntrl((unsigned char)*text))
            *text = '?';
        width += ((unsigned char)*text & 0xc0) != 0x80;
    }
    return width;
}

void paragraph_print(FILE *out, const char *format, ...)
{
    char text[CELL_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    text_tame(text);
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

static size_t cell_show(const json_t *value, char *cell)
{
    cell_write(value, cell);
    return text_tame(cell);
}

static bool is_figure(const char *cell)
{
    return strpbrk(cell, "0123456789") && !cell[strspn(cell, "0123456789.e+-%")];
}

static struct column column_measure(const json_t *rows, const char *key, struct table_style style)
{
    struct column column = {.key = key};
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *value = json_object_get(json_array_get(rows, i), key);
        char cell[CELL_SIZE];
        const size_t width = cell_show(value, cell);
        if (width > column.width)
            column.width = width;
        column.numeric |= json_is_number(value) || (style.figures && is_figure(cell));
    }
    if (style.header && column.width > 0 && column.width < strlen(key))
        column.width = strlen(key);
    return column;
}

/* Only the last column may fold in place, and only if that leaves it room to be read. */
static void layout_fit(struct layout *layout)
{
    size_t used = layout->indent;
    for (; layout->aligned < layout->count; layout->aligned++) {
        size_t width = layout->columns[layout->aligned].width;
        if (layout->aligned + 1 == layout->count && width > NARROWEST_PROSE)
            width = NARROWEST_PROSE;
        if (layout->aligned > 0 && used + width > layout->width)
            return;
        used += width + GAP;
    }
}

static void row_print(FILE *out, const struct layout *layout, const json_t *row)
{
    char cells[MAX_COLUMNS][CELL_SIZE];
    size_t widths[MAX_COLUMNS] = {0};
    size_t filled = 1; /* so that no line ends in spaces */
    for (size_t i = 0; i < layout->count; i++) {
        widths[i] = cell_show(json_object_get(row, layout->columns[i].key), cells[i]);
        if (*cells[i] && i < layout->aligned)
            filled = i + 1;
    }
    size_t place = (size_t)fprintf(out, "%*s", (int)layout->indent, "");
    for (size_t i = 0; i < filled; i++) {
        const struct column *column = &layout->columns[i];
        const int padding = (int)(column->width - widths[i]);
        place += (size_t)fprintf(out, "%*s", column->numeric ? padding : 0, "");
        if (i + 1 == filled)
            folded_print(out, cells[i], place, layout->width);
        else
            place +=
                (size_t)fprintf(out, "%s%*s", cells[i], GAP + (column->numeric ? 0 : padding), "");
    }
    for (size_t i = layout->aligned; i < layout->count; i++) {
        if (!*cells[i])
            continue;
        place = (size_t)fprintf(out, "%*s", (int)layout->indent + HANGING_INDENT, "");
        folded_print(out, cells[i], place, layout->width);
    }
}

void table_print(FILE *out, json_t *rows, struct table_style style)
{
    struct layout layout = {.width = terminal_width(out), .indent = style.indent};
    json_t *first = json_array_get(rows, 0);
    json_t *headings = json_object();
    for (void *at = json_object_iter(first); at && layout.count < MAX_COLUMNS;
         at = json_object_iter_next(first, at)) {
        const struct column column = column_measure(rows, json_object_iter_key(at), style);
        if (column.width == 0)
            continue;
        layout.columns[layout.count++] = column;
        json_object_set_new(headings, column.key, table_heading(column.key));
    }
    layout_fit(&layout);
    if (style.header && layout.count > 0)
        row_print(out, &layout, headings);
    for (size_t i = 0; layout.count > 0 && i < json_array_size(rows); i++)
        row_print(out, &layout, json_array_get(rows, i));
    json_decref(headings);
}
