#include "utils/commands/report/html.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "utils/commands/report/document.h"
#include "utils/ranks.h"
#include "utils/results/output.h"

enum {
    COLOURS = 8,
    OPEN_SECTIONS = 3,
    CHART_WIDTH = 300,
    CHART_HEIGHT = 100,
    NOTABLE_IMBALANCE = 10, /* percent */
};

/* The colours are Okabe and Ito's, which readers with colour blindness can tell apart. */
static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" "
    "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<title>pmumap report</title><style>\n"
    ":root{color-scheme:light dark;--ink:#1c2430;--dim:#5d6878;--line:#dfe3e9;--paper:#fff;"
    "--bar:#0072b2;--band:#b5d8ec;--hot:#b84a00}\n"
    "@media(prefers-color-scheme:dark){:root{--ink:#e4e8ee;--dim:#9aa5b4;--line:#333b47;"
    "--paper:#161a20;--bar:#56b4e9;--band:#27506a;--hot:#ff9d57}}\n"
    "body{font:14px/1.45 system-ui,sans-serif;color:var(--ink);background:var(--paper);"
    "max-width:1120px;margin:24px auto;padding:0 20px}\n"
    "h1{font-size:22px;margin:0 0 4px}h2{font-size:16px;margin:26px 0 6px}\n"
    "p{margin:2px 0;color:var(--dim);overflow-wrap:anywhere}a{color:inherit}\n"
    "table{border-collapse:collapse;width:100%;font-variant-numeric:tabular-nums}\n"
    "th,td{padding:3px 8px;text-align:right;border-bottom:1px solid "
    "var(--line);white-space:nowrap}\n"
    "th{color:var(--dim);font-weight:500}.text{text-align:left}.dim{color:var(--dim)}\n"
    ".name{text-align:left;white-space:pre-wrap;overflow-wrap:anywhere;min-width:9em}\n"
    ".hot{color:var(--hot);font-weight:600}.wide{width:45%}.widest{width:80%}\n"
    ".stack{display:flex;height:20px;border-radius:3px;overflow:hidden}\n"
    ".stack span{color:#000;font-size:12px;line-height:20px;text-align:center;overflow:hidden}\n"
    ".key{display:inline-block;width:11px;height:11px;border-radius:2px;margin:0 5px 0 0}\n"
    ".legend span{margin-right:16px;white-space:nowrap}\n"
    ".c0{background:#3dbb95}.c1{background:#ee7c3b}.c2{background:#56b4e9}.c3{background:#e9b63c}"
    ".c4{background:#cc79a7}.c5{background:#f0e442}.c6{background:#8f9cf0}.c7{background:#aaa}\n"
    ".bar{background:var(--bar)}.band{background:var(--band)}\n"
    "svg{display:block}.solid{fill:var(--bar)}.faint{fill:var(--band)}\n"
    ".curve{fill:none;stroke:var(--bar);stroke-width:1.5;stroke-linecap:round;"
    "vector-effect:non-scaling-stroke}\n"
    ".charts{display:grid;grid-template-columns:repeat(auto-fill,minmax(250px,1fr));gap:14px "
    "22px}\n"
    "figure{margin:6px 0 0}figcaption{overflow-wrap:anywhere}\n"
    "figure svg{width:100%;height:80px;border:solid var(--line);border-width:1px 0}\n"
    ".axis{display:flex;justify-content:space-between;color:var(--dim);font-size:12px}\n"
    "details{margin:8px 0;overflow-x:auto}summary{font-weight:600;cursor:pointer}\n"
    "</style></head><body>\n<h1>pmumap report</h1>\n";

/* Every text of the user's goes through here. */
static void text_print(FILE *out, const char *before, const char *text, const char *after)
{
    fputs(before, out);
    for (; *text; text++) {
        if (strchr("<>&\"'", *text))
            fprintf(out, "&#%d;", *text);
        else
            fputc((unsigned char)*text < ' ' ? ' ' : *text, out);
    }
    fputs(after, out);
}

static void figure_print(FILE *out, const json_t *row, const char *key)
{
    char cell[CELL_SIZE];
    row_figure(row, key, cell);
    text_print(out, "<td>", cell, "</td>");
}

static void imbalance_print(FILE *out, const json_t *row)
{
    const double imbalance = row_number(row, "imbalance");
    if (imbalance >= 0 && row_number(row, "samples") > 1)
        fprintf(out, "<td%s>%.1f%%</td>", imbalance >= NOTABLE_IMBALANCE ? " class=hot" : "",
                imbalance);
    else
        fputs("<td></td>", out);
}

static double fraction_of(double value, double whole)
{
    return whole > 0 && value > 0 ? fmin(value / whole, 1) : 0;
}

/* A column for each rank, or for each bin of them. It is solid up to the least value there. */
static void profile_print(FILE *out, const json_t *row)
{
    const json_t *profile = json_object_get(row, "profile");
    const size_t bins = json_array_size(profile);
    fputs("<td>", out);
    if (bins > 1)
        fprintf(out, "<svg width=144 height=20 viewBox='0 0 %zu 20' preserveAspectRatio=none>",
                bins);
    for (size_t end = 2; bins > 1 && end-- > 0;) {
        fprintf(out, "<path class=%s d='", end ? "faint" : "solid");
        for (size_t i = 0; i < bins; i++) {
            const double value = json_number_value(json_array_get(json_array_get(profile, i), end));
            fprintf(out, "M%zu 20h.85V%.1fh-.85z", i,
                    20 - 20 * fraction_of(value, row_number(row, "max")));
        }
        fputs("'/>", out);
    }
    fputs(bins > 1 ? "</svg></td>" : "</td>", out);
}

/* The first row of a section is its time. */
struct section {
    size_t first, end;
    const json_t *time;
};

static int sections_compare(const void *first, const void *second)
{
    const struct section *one = first, *other = second;
    const double longer = row_number(other->time, "max") - row_number(one->time, "max");
    if (longer > 0 || longer < 0)
        return longer > 0 ? 1 : -1;
    return (one->first > other->first) - (one->first < other->first);
}

static void section_link_print(FILE *out, const struct section *section)
{
    char title[CELL_SIZE];
    section_title(section->time, title);
    fprintf(out, "<tr><td class=name><a href='#s%zu'>", section->first);
    text_print(out, "", title, "</a></td>");
}

static void times_print(FILE *out, const struct section *sections, size_t count)
{
    const double longest = row_number(sections->time, "max");
    fputs("<h2>Time, and its spread over ranks and threads</h2>\n<table><tr><th class=text>Region"
          "<th class='text wide'>Mean, and on to the slowest<th>Mean (s)<th>Max (s)<th>Imbalance"
          "<th class=text>By rank<th class=text>Slowest</tr>\n",
          out);
    for (const struct section *section = sections; section < sections + count; section++) {
        const double mean = 100 * fraction_of(row_number(section->time, "mean"), longest);
        const double most = 100 * fraction_of(row_number(section->time, "max"), longest);
        section_link_print(out, section);
        fprintf(out,
                "<td><div class=stack><span class=bar style='width:%.1f%%'></span>"
                "<span class=band style='width:%.1f%%'></span></div></td>",
                mean, fmax(most - mean, 0));
        figure_print(out, section->time, "mean");
        figure_print(out, section->time, "max");
        imbalance_print(out, section->time);
        profile_print(out, section->time);
        text_print(out, "<td class='text dim'>", row_text(section->time, "max_at"), "</td></tr>\n");
    }
    fputs("</table>\n", out);
}

/* A breakdown with a single top, such as a CPI stack, is drawn by that one's children. */
static const char *stack_parent(const json_t *rows, const struct section *section,
                                const char *group)
{
    const char *top = NULL;
    for (size_t i = section->first; i < section->end; i++) {
        const json_t *row = json_array_get(rows, i);
        if (strcmp(row_text(row, "parent"), group) != 0)
            continue;
        if (top && strcmp(top, row_text(row, "name")) != 0)
            return group;
        top = row_text(row, "name");
    }
    return top;
}

static size_t colour_find(json_t *colours, const char *name)
{
    if (!json_object_get(colours, name))
        json_object_set_new(colours, name, json_integer((json_int_t)json_object_size(colours)));
    return (size_t)json_integer_value(json_object_get(colours, name)) % COLOURS;
}

/* A mixed cluster gets a bar for each processor. */
static void stacks_print(FILE *out, const json_t *rows, const struct section *section,
                         const char *parent, json_t *colours)
{
    const char *processor = NULL;
    section_link_print(out, section);
    fputs("<td class=widest><div class=stack>", out);
    for (size_t i = section->first; i < section->end; i++) {
        const json_t *row = json_array_get(rows, i);
        if (strcmp(row_text(row, "parent"), parent) != 0)
            continue;
        if (processor && strcmp(processor, row_text(row, "processor")) != 0)
            fputs("</div><div class=stack>", out);
        processor = row_text(row, "processor");
        const double percent = 100 * fmax(row_share(rows, section->first, section->end, i), 0);
        fprintf(out, "<span class=c%zu style='width:%.2f%%' title=\"",
                colour_find(colours, row_text(row, "name")), percent);
        text_print(out, "", row_text(row, "name"), "");
        fprintf(out, ": %.1f%%\">", percent);
        if (percent >= 4)
            fprintf(out, "%s%.0f%%", json_is_true(json_object_get(row, "estimate")) ? "~" : "",
                    percent);
        fputs("</span>", out);
    }
    fputs("</div></td></tr>\n", out);
}

static void breakdown_print(FILE *out, const json_t *rows, const struct section *sections,
                            size_t count, const char *group)
{
    json_t *colours = json_object();
    text_print(out, "<h2>Breakdown: ", group, "</h2>\n<table>");
    for (const struct section *section = sections; section < sections + count; section++) {
        const char *parent = stack_parent(rows, section, group);
        if (parent)
            stacks_print(out, rows, section, parent, colours);
    }
    fputs("</table><p class=legend>", out);
    for (void *at = json_object_iter(colours); at; at = json_object_iter_next(colours, at)) {
        fprintf(out, "<span><i class='key c%zu'></i>",
                colour_find(colours, json_object_iter_key(at)));
        text_print(out, "", json_object_iter_key(at), "</span> ");
    }
    fputs("</p>\n", out);
    json_decref(colours);
}

static void breakdowns_print(FILE *out, const json_t *rows, const struct section *sections,
                             size_t count)
{
    json_t *done = json_object();
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const char *group = row_text(row, "group");
        if (!*row_text(row, "parent") || json_object_get(done, group))
            continue;
        json_object_set_new(done, group, json_null());
        breakdown_print(out, rows, sections, count, group);
    }
    json_decref(done);
}

/* The intervals that fall in one column of a chart. */
struct column {
    double least, sum, most;
    size_t count;
};

static double columns_fill(struct column *columns, const json_t *intervals, double duration)
{
    double top = 0;
    for (size_t i = 0; i < json_array_size(intervals); i++) {
        const json_t *row = json_array_get(intervals, i);
        if (isnan(row_number(row, "mean")) || isnan(row_number(row, "max")))
            continue;
        struct column *column =
            &columns[(size_t)(CHART_WIDTH * fraction_of(row_number(row, "time"), duration))];
        column->least = fmin(column->count ? column->least : INFINITY, row_number(row, "min"));
        column->most = fmax(column->most, row_number(row, "max"));
        column->sum += row_number(row, "mean");
        column->count++;
        top = fmax(top, column->most);
    }
    return top;
}

static void point_print(FILE *out, size_t x, double value, double top)
{
    fprintf(out, "%zu,%.1f ", x, CHART_HEIGHT * (1 - fraction_of(value, top)));
}

static void chart_print(FILE *out, const json_t *intervals, double duration)
{
    struct column columns[CHART_WIDTH + 1] = {0};
    const double top = columns_fill(columns, intervals, duration);
    const json_t *first = json_array_get(intervals, 0);
    json_t *peak = value_rounded(top);
    text_print(out, "<figure><figcaption><b>", row_text(first, "name"), "</b><br>");
    text_print(out, "<span class=dim>up to ", json_string_value(peak), " ");
    text_print(out, "", row_text(first, "unit"), "</span></figcaption>");
    json_decref(peak);
    fprintf(out, "<svg viewBox='0 -2 %d %d' preserveAspectRatio=none><polygon class=faint points='",
            CHART_WIDTH, CHART_HEIGHT + 4);
    for (size_t x = 0; x <= CHART_WIDTH; x++)
        if (columns[x].count)
            point_print(out, x, columns[x].most, top);
    for (size_t x = CHART_WIDTH + 1; x-- > 0;)
        if (columns[x].count)
            point_print(out, x, columns[x].least, top);
    fputs("'/><polyline class=curve points='", out);
    for (size_t x = 0; x <= CHART_WIDTH; x++)
        if (columns[x].count)
            point_print(out, x, columns[x].sum / (double)columns[x].count, top);
    fprintf(out, "'/></svg><div class=axis><span>0</span><span>%g s</span></div></figure>\n",
            duration);
}

/* Metrics come before events. */
static void timeline_print(FILE *out, const json_t *timeline)
{
    json_t *charts = json_object();
    for (int events = 0; events < 2; events++) {
        for (size_t i = 0; i < json_array_size(timeline); i++) {
            json_t *row = json_array_get(timeline, i);
            if ((strcmp(row_text(row, "kind"), "metric") != 0) != events)
                continue;
            if (!json_object_get(charts, row_text(row, "name")))
                json_object_set_new(charts, row_text(row, "name"), json_array());
            json_array_append(json_object_get(charts, row_text(row, "name")), row);
        }
    }
    const double duration =
        row_number(json_array_get(timeline, json_array_size(timeline) - 1), "time");
    fputs("<h2>Timeline</h2><p>The line is the mean, and the band goes from the least rank to the "
          "greatest.</p>\n<div class=charts>",
          out);
    for (void *at = json_object_iter(charts); at; at = json_object_iter_next(charts, at))
        chart_print(out, json_object_iter_value(at), duration);
    fputs("</div>\n", out);
    json_decref(charts);
}

static void details_print(FILE *out, const json_t *rows, const struct section *section, bool open)
{
    static const char *const figures[] = {"total", "min", "mean", "max", NULL};
    const bool mixed = rows_mix_processors(rows, section->first, section->end);
    char cell[CELL_SIZE];
    section_title(section->time, cell);
    text_print(out, open ? "<details open><summary>" : "<details><summary>", cell, "</summary>");
    fprintf(out,
            "<table id=s%zu><tr><th class=text>Name<th>Total<th>Min<th>Mean<th>Max<th>Imbalance"
            "<th class=text>By rank<th class=text>Unit<th></tr>\n",
            section->first);
    for (size_t i = section->first; i < section->end; i++) {
        const json_t *row = json_array_get(rows, i);
        fprintf(out, "<tr><td class=name>%*s", (int)(4 * row_depth(rows, section->first, i)), "");
        text_print(out, "", row_text(row, "name"), "");
        text_print(out, " <span class=dim>", mixed ? row_text(row, "processor") : "",
                   "</span></td>");
        for (const char *const *key = figures; *key; key++)
            figure_print(out, row, *key);
        imbalance_print(out, row);
        profile_print(out, row);
        row_note(row, cell);
        text_print(out, "<td class='text dim'>", row_text(row, "unit"), "</td>");
        text_print(out, "<td class='text dim'>", cell, "</td></tr>\n");
    }
    fputs("</table></details>\n", out);
}

static void runs_print(FILE *out, const json_t *runs)
{
    char cell[CELL_SIZE];
    for (size_t i = 0; i < json_array_size(runs) && i < RUNS_SHOWN; i++) {
        run_describe(json_array_get(runs, i), cell);
        text_print(out, "<p>", cell, "</p>\n");
    }
    if (json_array_size(runs) > RUNS_SHOWN)
        fprintf(out, "<p>and %zu other commands</p>\n", json_array_size(runs) - RUNS_SHOWN);
}

void html_print(FILE *out, const json_t *document)
{
    const json_t *rows = json_object_get(document, "rows");
    const json_t *timeline = json_object_get(document, "timeline");
    struct section *sections = allocate(json_array_size(rows) * sizeof *sections);
    size_t count = 0;
    for (size_t first = 0; first < json_array_size(rows); first = sections[count++].end)
        sections[count] =
            (struct section){first, section_end(rows, first), json_array_get(rows, first)};
    qsort(sections, count, sizeof *sections, sections_compare);

    fputs(head, out);
    runs_print(out, json_object_get(document, "runs"));
    char warning[CELL_SIZE];
    missing_ranks_describe(json_object_get(document, "missing_ranks"), warning);
    if (*warning)
        text_print(out, "<p><strong>", warning, "</strong></p>\n");
    if (count > 0)
        times_print(out, sections, count);
    breakdowns_print(out, rows, sections, count);
    if (json_array_size(timeline) > 0)
        timeline_print(out, timeline);
    fputs("<h2>Events and metrics</h2><p>A metric's total and mean come from the summed counts. "
          "Imbalance is how far the maximum lies above the mean.</p>\n",
          out);
    for (size_t i = 0; i < count; i++)
        details_print(out, rows, &sections[i], i < OPEN_SECTIONS);
    fputs("</body></html>\n", out);
    free(sections);
}
