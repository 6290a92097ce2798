/* Adds up samples of one schema. */
#include <stdlib.h>
#include <string.h>

#include "utils/results/results.h"

/* Hosts of one kind measure their clock rate a little differently. Others have no common one. */
#define CLOCK_RATE_TOLERANCE 1.01

static long double number_shown(const struct sum *sum, size_t at, const struct value *value)
{
    const struct quantity *quantity = &sum->schema->quantities[at];
    return sum->as_rates && quantity->kind == KIND_EVENT && !quantity->formula
               ? value->number / value->seconds
               : value->number;
}

static struct range range_of(const struct sum *sum, size_t at, const struct value *value,
                             const char *place)
{
    const long double number = number_shown(sum, at, value);
    const bool defined = value->present && isfinite(number);
    return (struct range){.least = defined ? number : NAN,
                          .most = defined ? number : NAN,
                          .least_at = place,
                          .most_at = place,
                          .longest = value->seconds,
                          .present = value->present,
                          .defined = defined};
}

struct range sum_range(const struct sum *sum, size_t quantity)
{
    return sum->ranges ? sum->ranges[quantity]
                       : range_of(sum, quantity, &sum->values[quantity], sum->first_at);
}

void value_merge(struct value *sum, struct range *range, const struct value *value,
                 const struct range *other)
{
    if (other->present == 0)
        return;
    if (range->present == 0) {
        *sum = *value;
        *range = *other;
        return;
    }
    if (other->defined > 0 && range->defined > 0) { /* Chan's formula for a variance */
        const double step = (double)(value->number / other->defined - sum->number / range->defined);
        range->squares += other->squares + step * step * range->defined * other->defined /
                                               (range->defined + other->defined);
        sum->number += value->number;
    } else if (other->defined > 0) {
        sum->number = value->number;
    }
    if (other->defined > 0 && !(other->least >= range->least)) {
        range->least = other->least;
        range->least_at = other->least_at;
    }
    if (other->defined > 0 && !(other->most <= range->most)) {
        range->most = other->most;
        range->most_at = other->most_at;
    }
    range->longest = fmax(range->longest, other->longest);
    range->present += other->present;
    range->defined += other->defined;
    sum->seconds += value->seconds;
    sum->calls += value->calls;
    sum->stddev += value->stddev; /* ranks speed up and slow down together */
    sum->estimate |= value->estimate;
    if (isnan(value->share) || value->share < sum->share)
        sum->share = value->share;
    if (!sum->reason || (value->impossible && !sum->impossible))
        sum->reason = value->reason;
    sum->impossible |= value->impossible;
}

static void points_add(struct sum *sum, const struct result_sample *sample)
{
    const size_t width = 1 + sum->schema->count;
    sum->points = array_grow(sum->points, sum->count, width * sizeof *sum->points);
    float *points = sum->points + sum->count * width;
    points[0] = (float)sample->place.rank;
    for (size_t i = 1; i < width; i++)
        points[i] = sample->values[i - 1].present ? (float)sample->values[i - 1].number : NAN;
}

void sum_add(struct sum *sum, const struct result_sample *sample)
{
    const size_t count = sum->schema->count;
    const char *place = place_describe(&sample->place);
    if (sum->count == 0) {
        sum->values = memcpy(allocate(count * sizeof *sum->values), sample->values,
                             count * sizeof *sum->values);
        sum->first_at = place;
    } else if (!sum->ranges) {
        struct range *ranges = allocate(count * sizeof *ranges);
        for (size_t i = 0; i < count; i++)
            ranges[i] = sum_range(sum, i);
        sum->ranges = ranges;
    }
    bool machine_wide = false;
    for (size_t i = 0; i < count; i++) {
        const struct range own = range_of(sum, i, &sample->values[i], place);
        if (sum->ranges)
            value_merge(&sum->values[i], &sum->ranges[i], &sample->values[i], &own);
        machine_wide |= sum->schema->quantities[i].machine_wide;
    }
    if (machine_wide)
        key_number(&sum->hosts, sample->place.host ? sample->place.host : "");
    if (sum->keeps_points)
        points_add(sum, sample);
    sum->count++;
}

struct value value_evaluate(const struct quantity *quantity, struct value sum,
                            const struct range *range, size_t hosts, bool mean)
{
    if (range->present < 2)
        return sum;
    sum.seconds = mean ? sum.seconds / range->present : range->longest;
    sum.calls /= mean ? range->present : 1;
    if (quantity->kind == KIND_CLOCK_RATE)
        sum.number = range->most < range->least * CLOCK_RATE_TOLERANCE ? range->least : NAN;
    else if (mean)
        sum.number = range->defined ? sum.number / range->defined : NAN;
    else if (quantity->kind == KIND_TIME && strcmp(quantity->unit, "s") == 0)
        sum.number = range->most;
    else if (quantity->has_no_sum || range->defined < range->present)
        sum.number = NAN;
    else if (quantity->machine_wide)
        sum.number = sum.number / range->present * (long double)hosts;
    return sum;
}

void sum_evaluate(const struct sum *sum, bool mean, struct value *values)
{
    const struct schema *schema = sum->schema;
    for (size_t i = 0; i < schema->count; i++) {
        const struct range range = sum_range(sum, i);
        values[i] = value_evaluate(&schema->quantities[i], sum->values[i], &range,
                                   json_object_size(sum->hosts), mean);
    }
    if (sum->count > 1)
        schema_compute(schema, values, true);
    /* One sample whose counts cannot be right spoils the sum, however likely that looks. */
    for (size_t i = 0; i < schema->count; i++) {
        if (sum->values[i].impossible) {
            values[i] = sum->values[i];
            values[i].number = NAN;
        } else if (!isnan(values[i].number)) {
            values[i].reason = NULL;
        }
    }
}

void sum_free(struct sum *sum)
{
    free(sum->values);
    free(sum->ranges);
    free(sum->points);
    json_decref(sum->hosts);
}
