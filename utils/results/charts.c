/* The page's drawings. */
#include <stdlib.h>
#include <string.h>

#include "utils/results/print.h"

enum {
    COLOURS = 8,
    PROFILE_BINS = 48,
    CHART_WIDTH = 300,
    CHART_HEIGHT = 100,
};

double fraction_of(long double part, long double whole)
{
    return whole > 0 && part > 0 ? fmin((double)(part / whole), 1) : 0;
}

/* A column is solid up to the least value in its bin. */
void profile_draw(FILE *out, const struct section *section, const struct row *row)
{
    struct range bins[PROFILE_BINS];
    const size_t count = row ? row_profile(section, row, PROFILE_BINS, bins) : 0;
    fputs("<td>", out);
    if (count > 1)
        fprintf(out, "<svg width=96 height=16 viewBox='0 0 %zu 20' preserveAspectRatio=none>",
                count);
    for (int solid = 0; count > 1 && solid < 2; solid++) {
        fprintf(out, "<path class=%s d='", solid ? "solid" : "faint");
        for (size_t i = 0; i < count; i++)
            fprintf(out, "M%zu 20h.85V%.1fh-.85z", i,
                    20 - 20 * fraction_of(solid ? bins[i].least : bins[i].most, row->range.most));
        fputs("'/>", out);
    }
    fputs(count > 1 ? "</svg></td>" : "</td>", out);
}

/* Breakdowns */

/* A breakdown with a single top, such as a CPI stack, is drawn by that one's children. */
static const char *stack_parent(const struct row *rows, const char *group)
{
    const char *top = NULL;
    for (const struct row *row = rows; row->quantity; row++) {
        if (row->quantity->parent != group)
            continue;
        if (top && top != row->quantity->name)
            return group;
        top = row->quantity->name;
    }
    return top;
}

/* A mixed cluster gets a bar for each processor. */
static void stacks_draw(FILE *out, const struct row *rows, const char *parent, json_t *colours)
{
    const struct schema *schema = NULL;
    bool is_defined = false;
    fputs("<td class='text dim'><div class=stack>", out);
    for (const struct row *row = rows; row->quantity; row++) {
        if (row->quantity->parent != parent || isnan(row->bar))
            continue;
        if (schema && schema != row->schema)
            fputs("</div><div class=stack>", out);
        schema = row->schema;
        is_defined = true;
        const double percent = 100 * row->bar;
        fprintf(out, "<span class=c%zu style='width:%.2f%%' title=\"",
                key_number(&colours, row->quantity->name) % COLOURS, percent);
        html_text(out, "", row->quantity->name, "");
        fprintf(out, ": %.1f%%\">", percent);
        if (percent >= 4)
            fprintf(out, "%s%.0f%%", row->total.estimate ? "~" : "", percent);
        fputs("</span>", out);
    }
    fputs(is_defined ? "</div></td>" : "undefined</div></td>", out);
}

static void breakdown_draw(FILE *out, const struct summary *summary, const char *group)
{
    json_t *colours = json_object();
    html_text(out, "<h2>Breakdown: ", group, "</h2>\n<div class=scroll><table>");
    for (struct section *const *at = summary->tree; *at; at++) {
        struct row *rows = section_rows(*at);
        const char *parent = stack_parent(rows, group);
        if (parent) {
            fputs("<tr>", out);
            section_link(out, *at, true);
            stacks_draw(out, rows, parent, colours);
            fputs("</tr>\n", out);
        }
        free(rows);
    }
    fputs("</table></div><p class=legend>", out);
    for (void *at = json_object_iter(colours); at; at = json_object_iter_next(colours, at)) {
        fprintf(out, "<span><i class='key c%zu'></i>",
                key_number(&colours, json_object_iter_key(at)) % COLOURS);
        html_text(out, "", json_object_iter_key(at), "</span> ");
    }
    fputs("</p>\n", out);
    json_decref(colours);
}

void breakdowns_draw(FILE *out, const struct summary *summary)
{
    json_t *groups = json_object();
    for (struct section *const *at = summary->tree; *at; at++) {
        struct row *rows = section_rows(*at);
        for (const struct row *row = rows; row->quantity; row++)
            if (row->quantity->parent && row->quantity->group)
                key_number(&groups, row->quantity->group);
        free(rows);
    }
    for (void *at = json_object_iter(groups); at; at = json_object_iter_next(groups, at))
        breakdown_draw(out, summary, text_keep(json_object_iter_key(at)));
    json_decref(groups);
}

/* The timeline */

struct chart {
    struct row row; /* of the first interval */
    double top;
    /* The intervals that fall in each column. */
    struct column {
        double least, sum, most;
        size_t count;
    } columns[CHART_WIDTH + 1];
};

static void chart_add(struct chart *chart, const struct row *row, double position)
{
    if (isnan(row->mean) || isnan(row->range.most))
        return;
    struct column *column = &chart->columns[(size_t)(CHART_WIDTH * position)];
    column->least = fmin(column->count ? column->least : INFINITY, (double)row->range.least);
    column->most = fmax(column->most, (double)row->range.most);
    column->sum += (double)row->mean;
    column->count++;
    chart->top = fmax(chart->top, column->most);
}

static void point_print(FILE *out, const struct chart *chart, size_t x, double value)
{
    if (chart->columns[x].count)
        fprintf(out, "%zu,%.1f ", x, CHART_HEIGHT * (1 - fraction_of(value, chart->top)));
}

static void chart_draw(FILE *out, const struct chart *chart, double duration)
{
    const struct column *columns = chart->columns;
    char unit[CELL_SIZE];
    row_rate_unit(&chart->row, unit);
    json_t *top = value_rounded(chart->top);
    html_text(out, "<figure><figcaption><b>", chart->row.quantity->name, "</b><br>");
    html_text(out, "<span class=dim>up to ", json_string_value(top), " ");
    html_text(out, "", unit, "</span></figcaption>");
    json_decref(top);
    fprintf(out, "<svg viewBox='0 -2 %d %d' preserveAspectRatio=none><polygon class=faint points='",
            CHART_WIDTH, CHART_HEIGHT + 4);
    for (size_t x = 0; x <= CHART_WIDTH; x++)
        point_print(out, chart, x, columns[x].most);
    for (size_t x = CHART_WIDTH + 1; x-- > 0;)
        point_print(out, chart, x, columns[x].least);
    fputs("'/><polyline class=curve points='", out);
    for (size_t x = 0; x <= CHART_WIDTH; x++)
        point_print(out, chart, x, columns[x].sum / fmax((double)columns[x].count, 1));
    fprintf(out, "'/></svg><div class=axis><span>0</span><span>%g s</span></div></figure>\n",
            duration);
}

void timeline_draw(FILE *out, const struct summary *summary)
{
    double duration = 0;
    for (struct section *const *at = summary->intervals; *at; at++)
        duration = (*at)->time;
    struct chart *charts = NULL;
    size_t count = 0;
    for (struct section *const *at = summary->intervals; *at; at++) {
        struct row *rows = section_rows(*at);
        for (const struct row *row = rows; row->quantity; row++) {
            size_t i = 0;
            while (i < count && !quantities_match(charts[i].row.quantity, row->quantity))
                i++;
            if (i == count)
                *ARRAY_ADD(charts, count) = (struct chart){.row = *row};
            chart_add(&charts[i], row, fraction_of((*at)->time, duration));
        }
        free(rows);
    }
    if (count == 0)
        return;
    fputs("<h2>Timeline</h2><p>The line is the mean, and the band goes from the least rank to the "
          "greatest.</p>\n<div class=charts>",
          out);
    for (enum kind kind = KIND_METRIC; kind >= KIND_EVENT; kind--)
        for (size_t i = 0; i < count; i++)
            if (charts[i].row.quantity->kind == kind)
                chart_draw(out, &charts[i], duration);
    fputs("</div>\n", out);
    free(charts);
}

/* The roofline */

enum {
    PLOT_LEFT = 64,
    PLOT_RIGHT = 584,
    PLOT_TOP = 16,
    PLOT_BOTTOM = 376,
    MOST_TICKS = 8,
    MOST_DOTS = 500, /* of the longest regions */
};

struct dot {
    const struct section *section;
    double intensity, flop_rate;
    bool estimate;
};

/* From one power of ten to another. */
struct axis {
    double low, high;
    int from, to; /* in the drawing */
};

static void axis_cover(struct axis *axis, double value)
{
    axis->low = fmin(axis->low, floor(log10(value) - 0.05));
    axis->high = fmax(axis->high, ceil(log10(value) + 0.05));
}

static double axis_place(const struct axis *axis, double value)
{
    return axis->from +
           (axis->to - axis->from) * (log10(value) - axis->low) / (axis->high - axis->low);
}

static void axes_draw(FILE *out, const struct axis *x, const struct axis *y)
{
    for (int power = (int)x->low; power <= x->high;
         power += 1 + (int)(x->high - x->low) / MOST_TICKS) {
        const double value = pow(10, power), at = axis_place(x, value);
        fprintf(out, "<path class=grid d='M%.1f %dV%d'/><text x=%.1f y=%d>%g</text>", at, PLOT_TOP,
                PLOT_BOTTOM, at, PLOT_BOTTOM + 17, value);
    }
    for (int power = (int)y->low; power <= y->high;
         power += 1 + (int)(y->high - y->low) / MOST_TICKS) {
        const double value = pow(10, power), at = axis_place(y, value);
        fprintf(out,
                "<path class=grid d='M%d %.1fH%d'/><text x=%d y=%.1f text-anchor=end>%g</text>",
                PLOT_LEFT, at, PLOT_RIGHT, PLOT_LEFT - 5, at + 4, value);
    }
    fprintf(out,
            "<text x=%d y=%d>Intensity (FLOPs a byte)</text>"
            "<text transform='translate(12 %d) rotate(-90)'>GFLOP/s</text>\n",
            (PLOT_LEFT + PLOT_RIGHT) / 2, PLOT_BOTTOM + 38, (PLOT_TOP + PLOT_BOTTOM) / 2);
}

static void roof_draw(FILE *out, const struct axis *x, const struct axis *y, struct peak peak)
{
    const double first = fmax(pow(10, x->low), pow(10, y->low) / peak.bandwidth);
    const double top = axis_place(y, peak.flop_rate);
    fprintf(out,
            "<path class=roof d='M%.1f %.1fL%.1f %.1fH%d'/>"
            "<text x=%d y=%.1f text-anchor=end>%g GFLOP/s, %g GB/s</text>\n",
            axis_place(x, first), axis_place(y, first * peak.bandwidth),
            axis_place(x, peak.flop_rate / peak.bandwidth), top, PLOT_RIGHT, PLOT_RIGHT - 4,
            top - 6, peak.flop_rate, peak.bandwidth);
}

static void dots_draw(FILE *out, const struct dot *dots, size_t count, struct peak peak)
{
    struct axis x = {INFINITY, -INFINITY, PLOT_LEFT, PLOT_RIGHT};
    struct axis y = {INFINITY, -INFINITY, PLOT_BOTTOM, PLOT_TOP};
    for (size_t i = 0; i < count; i++) {
        axis_cover(&x, dots[i].intensity);
        axis_cover(&y, dots[i].flop_rate);
    }
    if (peak.flop_rate > 0) {
        axis_cover(&x, peak.flop_rate / peak.bandwidth);
        axis_cover(&y, peak.flop_rate);
    }
    fprintf(out, "<svg class=roofline viewBox='0 0 %d %d'>", PLOT_RIGHT + 20, PLOT_BOTTOM + 44);
    axes_draw(out, &x, &y);
    if (peak.flop_rate > 0)
        roof_draw(out, &x, &y, peak);
    while (count-- > 0) { /* so that the longest lie on top */
        const struct dot *dot = &dots[count];
        const double left = axis_place(&x, dot->intensity), top = axis_place(&y, dot->flop_rate);
        char title[CELL_SIZE];
        section_title(dot->section, title);
        fprintf(out, "<a href='#s%zu'>", dot->section->number);
        html_text(out, "<title>", title, "</title>");
        fprintf(out, "<circle cx=%.1f cy=%.1f r=9></circle><text x=%.1f y=%.1f>%zu</text></a>\n",
                left, top, left, top + 4, count + 1);
    }
    fputs("</svg>\n", out);
}

static void dots_list(FILE *out, const struct dot *dots, size_t count, struct peak peak)
{
    fprintf(out,
            "<div class=scroll><table><tr><th><th class=name>Region<th>FLOPs a "
            "byte<th>GFLOP/s%s</tr>\n",
            peak.flop_rate > 0 ? "<th>Of ceiling<th class=text>Ceiling" : "");
    for (const struct dot *dot = dots; dot < dots + count; dot++) {
        const char *mark = dot->estimate ? "~" : "";
        const double by_memory = dot->intensity * peak.bandwidth;
        fprintf(out, "<tr><td class=dim>%td</td>", dot - dots + 1);
        section_link(out, dot->section, false);
        fprintf(out, "<td>%s%.3g</td><td>%s%.4g</td>", mark, dot->intensity, mark, dot->flop_rate);
        if (peak.flop_rate > 0)
            fprintf(out, "<td>%.1f%%</td><td class=text>%s</td>",
                    100 * dot->flop_rate / fmin(by_memory, peak.flop_rate),
                    by_memory < peak.flop_rate ? "bandwidth" : "FLOP rate");
        fputs("</tr>\n", out);
    }
    fputs("</table></div>", out);
}

static int dots_compare(const void *first, const void *second)
{
    const struct section *one = ((const struct dot *)first)->section;
    const struct section *other = ((const struct dot *)second)->section;
    const int order = COMPARE(other->weight, one->weight);
    return order ? order : COMPARE(one->number, other->number);
}

void roofline_draw(FILE *out, const struct summary *summary, struct peak peak)
{
    struct dot *dots = allocate(summary->count * sizeof *dots);
    size_t count = 0, measured = 0;
    for (struct section *const *at = summary->tree; *at; at++) {
        struct row *rows = section_rows(*at);
        const struct row *x = row_find(rows, KIND_METRIC, "intensity");
        const struct row *y = row_find(rows, KIND_METRIC, "flop_rate");
        if (x && y && !(*at)->part) {
            const struct dot dot = {*at, (double)x->total.number, (double)y->total.number,
                                    x->total.estimate || y->total.estimate};
            measured++;
            if (dot.intensity > 0 && dot.flop_rate > 0 && isfinite(dot.intensity + dot.flop_rate))
                dots[count++] = dot;
        }
        free(rows);
    }
    qsort(dots, count, sizeof *dots, dots_compare);
    const size_t shown = count < MOST_DOTS ? count : MOST_DOTS;
    if (measured > 0)
        fprintf(
            out,
            "<h2>Roofline</h2><p>Each dot is a region's total over all ranks and threads. %s</p>\n",
            peak.flop_rate > 0 ? "The ceilings are those that --peak gave for them together."
                               : "--peak GFLOPS,GB/s adds the ceilings.");
    else if (peak.flop_rate > 0)
        complain(STATUS_YES, "--peak: the page has no roofline, as the files lack flop_rate or "
                             "intensity; count them with stat -M roofline");
    if (shown > 0) {
        fputs("<div class=beside>", out);
        dots_draw(out, dots, shown, peak);
        dots_list(out, dots, shown, peak);
        fputs("</div>\n", out);
    }
    if (measured > count)
        fprintf(out, "<p>Left out, as a figure is 0 or undefined: %zu.</p>\n", measured - count);
    if (count > shown)
        fprintf(out, "<p>Left out, as they are the shortest: %zu.</p>\n", count - shown);
    free(dots);
}
