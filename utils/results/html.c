/* The page's frame and tables. */
#include <stdlib.h>
#include <string.h>

#include "utils/results/print.h"

enum {
    OPEN_SECTIONS = 3,
    /* In a table, in a wide window and in a narrow one. The whole name is in its tooltip. */
    LONGEST_NAME = 72,
    LONGEST_NARROW_NAME = 32,
};

/* An imbalance stands out if it costs this much of the whole run. */
#define NOTABLE_IMBALANCE 0.02

/* page_head.html. Its colours are Okabe and Ito's, which colour-blind readers can tell apart. */
extern const char page_head[];

void html_text(FILE *out, const char *before, const char *text, const char *after)
{
    json_t *valid = value_of_text(text);
    fputs(before, out);
    for (text = json_string_value(valid); text && *text; text++) {
        if (strchr("<>&\"'", *text))
            fprintf(out, "&#%d;", *text);
        else
            fputc((unsigned char)*text < ' ' ? ' ' : *text, out);
    }
    fputs(after, out);
    json_decref(valid);
}

static void lines_print(FILE *out, const char *before, json_t *lines)
{
    for (size_t i = 0; i < json_array_size(lines); i++)
        html_text(out, before, json_string_value(json_array_get(lines, i)), "</p>\n");
    json_decref(lines);
}

void section_link(FILE *out, const struct section *section, bool in_tree)
{
    char name[CELL_SIZE];
    section_title(section, name);
    html_text(out, "<td class=name title=\"", name, "\"");
    section_name(section, name);
    char *bare = name + strspn(name, " ");
    fprintf(out, " style='text-indent:%.1fem'>", in_tree ? 0.4 * (double)(bare - name) : 0);
    name_shorten(bare, LONGEST_NAME);
    fprintf(out, "<a class=wide href='#s%zu'>", section->number);
    html_text(out, "", bare, "</a>");
    name_shorten(bare, LONGEST_NARROW_NAME);
    fprintf(out, "<a class=narrow href='#s%zu'>", section->number);
    html_text(out, "", bare, "</a></td>");
}

/* Notes which of the row's columns have something in them. It takes the row over. */
static void columns_note(json_t *columns, json_t *cells)
{
    for (void *at = json_object_iter(cells); at; at = json_object_iter_next(cells, at)) {
        const char *heading = json_object_iter_key(at);
        const bool is_filled = json_string_length(json_object_iter_value(at)) > 0;
        if (is_filled || !json_object_get(columns, heading))
            json_object_set_new(columns, heading, json_boolean(is_filled));
    }
    json_decref(cells);
}

static const char *column_class(const char *heading)
{
    if (strcmp(heading, "Name") == 0)
        return "name";
    const bool is_text = strcmp(heading, "Unit") == 0 || strcmp(heading, "Max at") == 0 ||
                         strcmp(heading, "Note") == 0;
    return is_text ? "text dim" : "";
}

static void headings_print(FILE *out, json_t *columns, const json_t *units)
{
    for (void *at = json_object_iter(columns); at; at = json_object_iter_next(columns, at)) {
        const char *heading = json_object_iter_key(at);
        if (json_is_false(json_object_iter_value(at)))
            continue;
        fprintf(out, "<th class='%s'>", column_class(heading));
        html_text(out, "", heading, "");
        if (json_string_length(json_object_get(units, heading)) > 0)
            html_text(out, "<br>", json_string_value(json_object_get(units, heading)), "");
    }
}

/* It takes the row over. A change that exceeds its spread stands out, as does the column `hot`. */
static void cells_print(FILE *out, json_t *columns, json_t *cells, const char *hot)
{
    for (void *at = json_object_iter(columns); at; at = json_object_iter_next(columns, at)) {
        const char *heading = json_object_iter_key(at);
        const char *cell = json_string_value(json_object_get(cells, heading));
        if (json_is_false(json_object_iter_value(at)))
            continue;
        const bool is_hot = strcmp(heading, hot) == 0 || (cell && strstr(cell, "%*"));
        fprintf(out, "<td class='%s'>", is_hot ? "hot" : column_class(heading));
        html_text(out, "", cell, "</td>");
    }
    json_decref(cells);
}

static void time_bar_print(FILE *out, const struct summary *summary, const struct row *rows)
{
    const struct row *seconds = row_find(rows, KIND_TIME, "seconds");
    const struct row *self = row_find(rows, KIND_TIME, "self_seconds");
    const long double mean = seconds ? seconds->mean : 0, own = self ? self->mean : mean;
    const double whole = summary->seconds;
    fprintf(out,
            "<td><div class='stack time'><span class=self style='width:%.1f%%'></span>"
            "<span class=inner style='width:%.1f%%'></span>"
            "<span class=late style='width:%.1f%%'></span></div></td>",
            100 * fraction_of(own, whole), 100 * fraction_of(mean - own, whole),
            100 * fraction_of(seconds ? seconds->range.most - mean : 0, whole));
}

static void tree_row_print(FILE *out, const struct summary *summary, const struct section *section,
                           json_t *times, json_t *figures)
{
    struct row *rows = section_rows(section);
    const struct row *seconds = row_find(rows, KIND_TIME, "seconds");
    const bool is_late =
        seconds && seconds->range.most - seconds->mean > NOTABLE_IMBALANCE * summary->seconds;
    fputs("<tr>", out);
    section_link(out, section, true);
    cells_print(out, times, cells_of_time(summary, section, rows), is_late ? "Imbalance" : "");
    time_bar_print(out, summary, rows);
    profile_draw(out, section, seconds);
    json_t *cells = json_object();
    cells_add_asked(summary, rows, cells, NULL);
    cells_print(out, figures, cells, "");
    fputs("</tr>\n", out);
    free(rows);
}

static void tree_print(FILE *out, const struct summary *summary)
{
    json_t *times = json_object(), *figures = json_object(), *units = json_object();
    for (struct section *const *at = summary->tree; *at; at++) {
        struct row *rows = section_rows(*at);
        json_t *cells = json_object();
        cells_add_asked(summary, rows, cells, units);
        columns_note(figures, cells);
        columns_note(times, cells_of_time(summary, *at, rows));
        free(rows);
    }
    fputs("<h2>Where the time goes</h2>\n<div class=scroll><table><tr><th class=name>Region", out);
    headings_print(out, times, NULL);
    fprintf(out, "<th><th class=text>%s", summary->has_spread ? "By rank" : "");
    headings_print(out, figures, units);
    fputs("</tr>\n", out);
    for (struct section *const *at = summary->tree; *at; at++)
        tree_row_print(out, summary, *at, times, figures);
    fputs("</table></div>\n<p class=legend><span><i class='key self'></i>self</span> "
          "<span><i class='key inner'></i>inner regions</span> "
          "<span><i class='key late'></i>imbalance</span> <span>~ an estimate</span></p>\n",
          out);
    html_text(out, "<p>", summary_legend(summary), "</p>\n");
    json_decref(times);
    json_decref(figures);
    json_decref(units);
}

static void details_print(FILE *out, const struct summary *summary, const struct section *section,
                          bool open)
{
    char title[CELL_SIZE];
    section_title(section, title);
    html_text(out, open ? "<details open><summary>" : "<details><summary>", title, "</summary>");
    struct row *rows = section_rows(section);
    json_t *columns = json_object();
    for (const struct row *row = rows; row->quantity; row++)
        columns_note(columns, cells_of_row(summary, row));
    json_object_del(columns, "Breakdown"); /* which has a chart of its own */
    fprintf(out, "<div class=scroll><table id=s%zu><tr>", section->number);
    headings_print(out, columns, NULL);
    fprintf(out, "<th class=text>%s</tr>\n",
            section->sample_count > 1 && !section->part ? "By rank" : "");
    for (const struct row *row = rows; row->quantity; row++) {
        fputs("<tr>", out);
        cells_print(out, columns, cells_of_row(summary, row), "");
        profile_draw(out, section, row);
        fputs("</tr>\n", out);
    }
    fputs("</table></div></details>\n", out);
    json_decref(columns);
    free(rows);
}

void summary_print_page(FILE *out, const struct summary *summary, struct peak peak)
{
    fputs(page_head, out);
    lines_print(out, "<p>", summary_describe(summary));
    lines_print(out, "<p class=hot>", job_warnings(&summary->job));
    tree_print(out, summary);
    lines_print(out, "<p>", summary_reasons(summary));
    breakdowns_draw(out, summary);
    roofline_draw(out, summary, peak);
    timeline_draw(out, summary);
    fputs("<h2>Events and metrics</h2><p>A metric's total and mean come from the summed counts. "
          "Here, imbalance is how far the maximum lies above the mean.</p>\n",
          out);
    for (size_t i = 0; summary->tree[i]; i++)
        details_print(out, summary, summary->tree[i], i < OPEN_SECTIONS);
    fputs("</body></html>\n", out);
}
