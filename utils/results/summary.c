/* Files samples by region, arranges the regions as a tree, and gives each one's rows. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "lib/base/text.h"
#include "utils/results/results.h"

enum parts parts_parse(const char *text)
{
    static const char *const names[] = {
        [PARTS_RANK] = "rank", [PARTS_THREAD] = "thread", [PARTS_HOST] = "host"};
    for (enum parts parts = PARTS_RANK; text && parts < LENGTH_OF(names); parts++)
        if (strcasecmp(text, names[parts]) == 0)
            return parts;
    return PARTS_NONE;
}

/* Finds or adds the section of this region, part and time. */
static struct section *section_find(struct summary *summary, struct section wanted)
{
    char key[128]; /* formatted() would allocate for each sample */
    snprintf(key, sizeof key, "%p %p %p %.6f", (const void *)wanted.region,
             (const void *)wanted.part, (const void *)wanted.cpus, wanted.time);
    const size_t number = key_number(&summary->index, key);
    if (number < summary->count)
        return summary->sections[number];
    struct section *section = allocate(sizeof *section);
    *section = (struct section){wanted.region, wanted.part,         wanted.cpus,
                                wanted.time,   .rank = wanted.rank, .number = number};
    *ARRAY_ADD(summary->sections, summary->count) = section;
    if (wanted.part)
        section->parent = section_find(summary, (struct section){wanted.region, .time = NAN});
    return section;
}

static void section_add(struct section *section, const struct result_sample *sample,
                        bool keeps_points)
{
    size_t at = 0;
    while (at < section->sum_count && section->sums[at].schema != sample->schema)
        at++;
    const bool is_interval = !isnan(section->time);
    if (at == section->sum_count)
        *ARRAY_ADD(section->sums, section->sum_count) =
            (struct sum){.schema = sample->schema,
                         .as_rates = is_interval,
                         .keeps_points = keeps_points && !is_interval};
    sum_add(&section->sums[at], sample);
    section->sample_count++;
}

static const char *part_name(enum parts parts, const struct place *place)
{
    struct place part = NO_PLACE;
    if (parts == PARTS_NONE)
        return place->scope;
    if (parts == PARTS_THREAD)
        part = *place;
    part.rank = parts == PARTS_HOST ? -1 : place->rank;
    part.host = part.rank < 0 ? place->host : NULL;
    return place_describe(&part);
}

void summary_add(struct summary *summary, const struct result_sample *sample)
{
    const struct place *place = &sample->place;
    /* A team's times and machine-wide counts are those of the thread that marked the region. */
    for (size_t i = 0; place->is_team && i < sample->schema->count; i++)
        if (i < TIME_COUNT || sample->schema->quantities[i].machine_wide)
            sample->values[i].present = false;
    struct section wanted = {.region = place->region, .time = place->time};
    section_add(section_find(summary, wanted), sample, summary->keeps_points);
    wanted.part = isnan(place->time) ? part_name(summary->parts, place) : NULL;
    wanted.cpus = wanted.part == place->scope ? place->cpus : NULL;
    wanted.rank = summary->parts == PARTS_NONE ? 0 : place->rank;
    if (wanted.part)
        section_add(section_find(summary, wanted), sample, false);
}

/* The tree */

static bool section_encloses(const struct section *outer, const struct section *section)
{
    while (outer->has_children && section && section != outer)
        section = section->parent;
    return section == outer;
}

void summary_enclose(struct summary *summary, long thread, const char *region, const char *parent)
{
    if (!region || (!parent && thread > 0))
        return; /* a worker's outermost region may well lie inside one of the initial thread */
    struct section *outer =
        parent ? section_find(summary, (struct section){parent, .time = NAN}) : NULL;
    struct section *section = section_find(summary, (struct section){region, .time = NAN});
    if (section_encloses(section, outer))
        return;
    if (!section->is_placed)
        section->parent = outer;
    while (section->parent && !section_encloses(section->parent, outer))
        section->parent = section->parent->parent;
    section->is_placed = true;
    if (section->parent)
        section->parent->has_children = true;
}

void summary_compare(struct summary *summary, const struct summary *baseline)
{
    summary->baseline = baseline;
    for (size_t i = 0; i < baseline->count; i++) {
        const struct section *before = baseline->sections[i];
        if (!isnan(before->time))
            continue;
        struct section *section = section_find(summary, *before);
        section->baseline = before;
        if (section->sample_count == 0 && !section->part && before->parent)
            summary_enclose(summary, 0, before->region, before->parent->region);
    }
}

/* The mean of a time, or 0. */
static double section_seconds(const struct section *section, size_t at)
{
    double seconds = 0, count = 0;
    for (const struct sum *sum = section->sums; sum < section->sums + section->sum_count; sum++) {
        const unsigned defined = sum_range(sum, at).defined;
        seconds += defined ? (double)sum->values[at].number : 0;
        count += defined;
    }
    return count > 0 ? seconds / count : 0;
}

static int siblings_compare(const void *first, const void *second)
{
    const struct section *one = *(struct section *const *)first;
    const struct section *other = *(struct section *const *)second;
    if (one->part && other->part)
        return one->rank != other->rank ? COMPARE(one->rank, other->rank)
                                        : COMPARE(one->number, other->number);
    if (one->part || other->part)
        return one->part ? -1 : 1;
    const int order = COMPARE(other->weight, one->weight);
    return order ? order : COMPARE(one->number, other->number);
}

static int times_compare(const void *first, const void *second)
{
    return COMPARE((*(struct section *const *)first)->time,
                   (*(struct section *const *)second)->time);
}

/* Lists the sections depth first, from the first of the outermost. */
static void tree_walk(struct section *section, struct section **tree)
{
    while (section) {
        section->depth = section->parent ? section->parent->depth + 1 : 0;
        *tree++ = section;
        struct section *next = section->first_child;
        for (; !next && section; section = section->parent)
            next = section->next_sibling;
        section = next;
    }
}

void summary_arrange(struct summary *summary)
{
    const size_t size = (summary->count + 1) * sizeof(struct section *);
    struct section **tree = summary->tree = allocate(size);
    summary->intervals = allocate(size);
    size_t count = 0, interval_count = 0;
    for (size_t i = 0; i < summary->count; i++) {
        struct section *section = summary->sections[i];
        if (!isnan(section->time)) {
            summary->intervals[interval_count++] = section;
            continue;
        }
        tree[count++] = section;
        /* A region that never ended has no time, so it weighs what those inside it do. */
        const double seconds = section->part ? 0 : section_seconds(section, AT_SECONDS);
        summary->self_seconds += section->part ? 0 : section_seconds(section, AT_SELF);
        summary->has_spread |=
            section->sum_count > 1 ||
            (section->sum_count && sum_range(section->sums, AT_SECONDS).defined > 1);
        section->weight += seconds;
        for (struct section *outer = section->parent; outer && outer->sample_count == 0;
             outer = outer->parent)
            outer->weight += seconds;
    }
    qsort((void *)summary->intervals, interval_count, sizeof(struct section *), times_compare);
    qsort((void *)tree, count, sizeof(struct section *), siblings_compare);
    struct section *outermost = NULL;
    while (count-- > 0) {
        struct section *section = tree[count];
        struct section **first = section->parent ? &section->parent->first_child : &outermost;
        section->next_sibling = *first;
        *first = section;
        summary->seconds += section->parent ? 0 : section->weight;
    }
    tree_walk(outermost, tree);
}

void summary_free(struct summary *summary)
{
    for (size_t i = 0; i < summary->count; i++) {
        for (size_t n = 0; n < summary->sections[i]->sum_count; n++)
            sum_free(&summary->sections[i]->sums[n]);
        free(summary->sections[i]->sums);
        free(summary->sections[i]);
    }
    free((void *)summary->sections);
    free((void *)summary->tree);
    free((void *)summary->intervals);
    json_decref(summary->index);
    job_free(&summary->job);
}

/* Rows */

/* Only samples of one schema have the same formulas. Counts and times add up over all. */
static bool is_computed(const struct quantity *quantity)
{
    return quantity->kind == KIND_METRIC || quantity->formula;
}

/* The schema's count if the sum has no part in the row. */
static size_t row_place(const struct row *row, const struct sum *sum)
{
    const struct schema *schema = sum->schema;
    if (schema == row->schema)
        return (size_t)(row->quantity - schema->quantities);
    size_t at = is_computed(row->quantity) ? schema->count : 0;
    while (at < schema->count && (is_computed(&schema->quantities[at]) ||
                                  !quantities_match(&schema->quantities[at], row->quantity)))
        at++;
    return at;
}

/* `total` and `mean` are those of the row's own schema. */
static void row_fill(struct row *row, const struct section *section, struct value total,
                     struct value mean)
{
    const struct quantity *quantity = row->quantity;
    struct value merged = value_of_time(NAN);
    json_t *hosts = quantity->machine_wide ? json_object() : NULL;
    for (const struct sum *sum = section->sums; sum < section->sums + section->sum_count; sum++) {
        const size_t at = row_place(row, sum);
        if (at == sum->schema->count)
            continue;
        const struct range range = sum_range(sum, at);
        value_merge(&merged, &row->range, &sum->values[at], &range);
        json_object_update(hosts, sum->hosts);
    }
    if (!is_computed(quantity)) {
        total = value_evaluate(quantity, merged, &row->range, json_object_size(hosts), false);
        mean = value_evaluate(quantity, merged, &row->range, json_object_size(hosts), true);
    }
    json_decref(hosts);
    /* Rates add up over samples that run side by side, but shares of their time do not. */
    const bool is_share = quantity->parent || (quantity->unit && strcmp(quantity->unit, "%") == 0);
    row->total = is_share && quantity->kind == KIND_METRIC ? mean : total;
    row->total.estimate = merged.estimate;
    row->total.share = merged.share;
    row->total.stddev =
        merged.stddev == 0 ? 0 : merged.stddev * fabs((double)(row->total.number / merged.number));
    row->mean = mean.number;
    if (!isnan(section->time) && !is_computed(quantity))
        row->mean /= mean.seconds;
}

static size_t sum_rows_add(const struct section *section, const struct sum *sum, struct row *rows,
                           size_t count)
{
    const struct schema *schema = sum->schema;
    const size_t earlier = count;
    struct value *totals = allocate(2 * schema->count * sizeof *totals),
                 *means = totals + schema->count;
    sum_evaluate(sum, false, totals);
    sum_evaluate(sum, true, means);
    for (size_t i = 0; i < schema->count; i++) {
        const struct quantity *quantity = &schema->quantities[i];
        struct row row = {
            .schema = schema, .quantity = quantity, .before = NAN, .change = NAN, .spread = NAN};
        bool is_new =
            quantity->kind <= KIND_METRIC && !quantity->again && sum_range(sum, i).present;
        for (struct row *other = rows; is_new && other < rows + earlier; other++) {
            is_new = row_place(other, sum) != i;
            if (is_new && quantities_match(other->quantity, quantity))
                other->is_ambiguous = row.is_ambiguous = true;
        }
        if (!is_new)
            continue;
        if (quantity->kind == KIND_METRIC && schema->metrics &&
            isalnum((unsigned char)*schema->metrics->processor))
            row.processor = schema->metrics->processor;
        row_fill(&row, section, totals[i], means[i]);
        rows[count++] = row;
    }
    free(totals);
    return count;
}

static double row_bar(const struct row *rows, const struct row *part)
{
    long double whole = 0;
    for (const struct row *row = rows; part->quantity->parent && row->quantity; row++)
        if (row->quantity->parent && row->quantity->parent == part->quantity->group &&
            row->schema == part->schema)
            whole += row->mean;
    return whole > 0 && !isnan(part->mean) ? fmin(fmax((double)(part->mean / whole), 0), 1) : NAN;
}

/* Where only one of the runs was repeated, the other is taken to vary as much. */
static void row_compare(struct row *row, const struct row *before)
{
    const long double old = before->total.number, step = row->total.number - old;
    const double one = before->total.stddev, other = row->total.stddev;
    row->was_present = true;
    row->before = old;
    row->total.estimate |= before->total.estimate;
    row->change = step == 0 ? 0 : (double)(100 * step / fabsl(old));
    row->spread =
        100 * ((isnan(one) ? other : one) + (isnan(other) ? one : other)) / fabs((double)old);
}

/* Adds the rows that only the baseline has. */
static void rows_compare(struct row *rows, size_t count, const struct section *baseline)
{
    struct row *befores = section_rows(baseline);
    for (const struct row *before = befores; before->quantity; before++) {
        struct row *row = rows;
        while (row < rows + count &&
               (row->was_present || !quantities_match(row->quantity, before->quantity) ||
                (row->is_ambiguous &&
                 row->schema->stored.processor != before->schema->stored.processor)))
            row++;
        if (row == rows + count)
            rows[count++] = (struct row){.schema = before->schema,
                                         .quantity = before->quantity,
                                         .total = value_of_time(NAN),
                                         .mean = NAN,
                                         .range = {.least = NAN, .most = NAN},
                                         .bar = NAN};
        row_compare(row, before);
    }
    free(befores);
}

static size_t section_width(const struct section *section)
{
    size_t width = 0;
    for (size_t i = 0; section && i < section->sum_count; i++)
        width += section->sums[i].schema->count;
    return width;
}

struct row *section_rows(const struct section *section)
{
    struct row *rows =
        allocate((section_width(section) + section_width(section->baseline) + 1) * sizeof *rows);
    size_t count = 0;
    for (size_t i = 0; i < section->sum_count; i++)
        count = sum_rows_add(section, &section->sums[i], rows, count);
    for (size_t i = 0; i < count; i++)
        rows[i].bar = row_bar(rows, &rows[i]);
    if (section->baseline)
        rows_compare(rows, count, section->baseline);
    return rows;
}

const struct row *row_find(const struct row *rows, enum kind kind, const char *name)
{
    for (; rows->quantity; rows++)
        if (rows->quantity->kind == kind && strcmp(rows->quantity->name, name) == 0)
            return rows;
    return NULL;
}

double row_imbalance(const struct row *row)
{
    if (row->range.most == row->range.least)
        return 0;
    return row->mean > 0 ? (double)(100 * (row->range.most / row->mean - 1)) : NAN;
}

struct point {
    float rank, value;
    size_t order;
};

static int points_compare(const void *first, const void *second)
{
    const struct point *one = first, *other = second;
    const int order = COMPARE(one->rank, other->rank);
    return order ? order : COMPARE(one->order, other->order);
}

size_t row_profile(const struct section *section, const struct row *row, size_t most_bins,
                   struct range *bins)
{
    struct point *points = allocate(section->sample_count * sizeof *points);
    size_t count = 0;
    for (const struct sum *sum = section->sums; sum < section->sums + section->sum_count; sum++) {
        const size_t at = 1 + row_place(row, sum), width = 1 + sum->schema->count;
        for (size_t i = 0; sum->points && at < width && i < sum->count; i++) {
            points[count] =
                (struct point){sum->points[i * width], sum->points[i * width + at], count};
            count += isfinite(points[count].value) != 0;
        }
    }
    qsort(points, count, sizeof *points, points_compare);
    const size_t bin_count = count < most_bins ? count : most_bins;
    for (size_t bin = 0; bin < bin_count; bin++) {
        bins[bin] = (struct range){.least = INFINITY, .most = -INFINITY};
        for (size_t i = bin * count / bin_count; i < (bin + 1) * count / bin_count; i++) {
            bins[bin].least = fminl(bins[bin].least, points[i].value);
            bins[bin].most = fmaxl(bins[bin].most, points[i].value);
        }
    }
    free(points);
    return bin_count;
}
