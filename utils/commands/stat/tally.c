#include "utils/commands/stat/tally.h"

#include <math.h>
#include <string.h>

#include "utils/commands/stat/components.h"
#include "utils/output/table.h"
#include "utils/topology.h"

size_t tally_row_count(const struct tally *tally)
{
    return tally->cpus ? (size_t)hwloc_bitmap_weight(tally->cpus) : 1;
}

void tally_add(struct tally *tally, const struct item_counts *counts)
{
    const size_t width = tally->selection.count;
    size_t places[PLAN_MAX_ITEMS];
    const size_t count = plan_run_items(&tally->plan, width, tally->passes_done, places);
    /* An item that is here again only as another's companion keeps the count of its own pass. */
    for (size_t row = 0; row < tally_row_count(tally); row++, counts += count)
        for (size_t i = 0; i < count; i++)
            if (tally->plan.run_of[places[i]] == tally->passes_done)
                tally->counts[row * width + places[i]] = counts[i];
    tally->passes_done++;
}

/* A formula is applied to the sums, so that a ratio is that of the whole object. */
static struct item_counts object_counts(const struct tally *tally, hwloc_obj_t object, size_t item)
{
    struct item_counts sums = {0};
    int cpu = -1;
    for (size_t row = 0; row < tally_row_count(tally); row++) {
        cpu = hwloc_bitmap_next(tally->cpus, cpu);
        for (size_t term = 0;
             hwloc_bitmap_isset(object->cpuset, (unsigned)cpu) && term < DEFINITION_MAX_TERMS;
             term++)
            sums.terms[term] += tally->counts[row * tally->selection.count + item].terms[term];
    }
    return sums;
}

/* Null if it is undefined. */
static json_t *value_of_real(double value)
{
    if (fabs(value) < 0x1p53 && (double)(json_int_t)value == value)
        return json_integer((json_int_t)value);
    return isfinite(value) ? json_real(value) : json_null();
}

static json_t *item_value(const struct item *item, struct item_counts counts)
{
    const struct definition *definition = item->definition;
    double terms[DEFINITION_MAX_TERMS];
    long long sum = 0;
    if (item->is_real) {
        memcpy(terms, counts.terms, sizeof *terms); /* PAPI hands over its bits */
        return value_of_real(terms[0]);
    }
    if (item_sum(item, &counts, &sum))
        return json_integer(sum);
    for (size_t i = 0; i < definition->term_count; i++)
        terms[i] = (double)counts.terms[i];
    double constants[CONSTANT_COUNT] = {0};
    if (formula_mentions(definition->formula, FORMULA_CONSTANT, CONSTANT_CLOCK_RATE))
        constants[CONSTANT_CLOCK_RATE] = papi_clock_rate();
    return value_of_real(formula_evaluate(definition->formula, terms, constants));
}

static json_t *object_row(hwloc_obj_t object)
{
    char name[64], cpus[CELL_SIZE];
    topology_name(object, name, sizeof name);
    hwloc_bitmap_list_snprintf(cpus, sizeof cpus, object->cpuset);
    return json_pack("{ss ss}", "scope", name, "cpus", cpus);
}

/* `object` is NULL for the command's own counts. */
static void rows_add(json_t *rows, enum format format, const struct tally *tally,
                     hwloc_obj_t object)
{
    for (size_t i = 0; i < tally->selection.count; i++) {
        if (tally->plan.run_of[i] >= tally->passes_done)
            continue;
        json_t *row = object ? object_row(object) : json_object();
        const struct item *item = tally->selection.items[i];
        json_object_set_new(row, "event", value_of_text(item->label ? item->label : item->name));
        json_t *value =
            item_value(item, object ? object_counts(tally, object, i) : tally->counts[i]);
        json_object_set_new(row, "count",
                            json_is_null(value) && format != FORMAT_JSON ? json_string("undefined")
                                                                         : value);
        if (format != FORMAT_TEXT || tally->plan.run_count > 1)
            json_object_set_new(row, "pass", json_integer((json_int_t)tally->plan.run_of[i] + 1));
        if (format != FORMAT_TEXT)
            json_object_set_new(row, "estimate", json_boolean(tally->estimated));
        else if (tally->estimated)
            json_object_set_new(row, "note", json_string("estimate"));
        json_array_append_new(rows, row);
    }
}

static json_t *document_make(const struct tally *tally, json_t *rows)
{
    json_t *command = json_array();
    for (char *const *word = tally->argv; *word; word++)
        json_array_append_new(command, value_of_text(*word));
    return json_pack("{so si sf sI so}", "command", command, "status", tally->status, "seconds",
                     tally->seconds, "passes", (json_int_t)tally->passes_done, "counts", rows);
}

void tally_print(FILE *out, enum format format, const struct tally *tally)
{
    json_t *rows = json_array();
    if (!tally->cpus)
        rows_add(rows, format, tally, NULL);
    for (hwloc_obj_t object = NULL; tally->cpus && (object = hwloc_get_next_obj_by_type(
                                                        topology_get(), tally->level, object));)
        if (!hwloc_bitmap_iszero(object->cpuset))
            rows_add(rows, format, tally, object);
    rows_print(out, format, format == FORMAT_JSON ? document_make(tally, rows) : rows);
    if (format == FORMAT_TEXT)
        paragraph_print(out, "%.3f seconds elapsed", tally->seconds);
}
