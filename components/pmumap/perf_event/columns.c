#include "components/pmumap/perf_event/columns.h"

#include <math.h>

#include "components/pmumap/perf_event/definitions.h"

void columns_free(struct columns *columns)
{
    free(columns->counts);
    free(columns->terms);
    free(columns->formulas);
    *columns = (struct columns){0};
}

static size_t term_count_of(const EventInfo_t *event)
{
    size_t count = 0;
    while (count < PAPI_EVENTS_IN_DERIVED_EVENT && event->pos[count] >= 0)
        count++;
    return count;
}

static struct column_term *column_add(struct columns *columns, const EventInfo_t *event,
                                      size_t column, bool multiplexed, struct column_term *term)
{
    struct refusal unheard;
    const int code = (int)event->event_code;
    const struct definition *definition =
        IS_NATIVE(code) ? NULL : definition_of_code(code, &unheard);
    const size_t count = term_count_of(event);
    const bool never_negative = multiplexed && IS_PRESET(code) && count > 1;
    if (definition && (!definition->is_sum || never_negative))
        columns->formulas[columns->formula_count++] =
            (struct column_formula){definition, event, column, never_negative};
    for (size_t i = 0; i < count; i++, term++) {
        *term = (struct column_term){definition ? (uint64_t)definition->weights[i] : 1,
                                     (uint32_t)event->pos[i], i == count - 1};
        columns->plain &= term->weight == 1 && term->slot == column;
        if (term->slot >= columns->slot_count)
            columns->slot_count = term->slot + 1;
    }
    return term;
}

bool columns_build(struct columns *columns, const EventSetInfo_t *info, bool multiplexed,
                   struct refusal *why)
{
    const size_t count = (size_t)info->NumberOfEvents;
    size_t term_count = 0;
    for (size_t i = 0; i < count; i++)
        term_count += term_count_of(&info->EventInfoArray[i]);
    columns_free(columns);
    columns->terms = calloc(term_count + 1, sizeof *columns->terms);
    columns->formulas = calloc(count + 1, sizeof *columns->formulas);
    if (!columns->terms || !columns->formulas)
        return refuse_no_memory(why);
    columns->plain = true;
    struct column_term *term = columns->terms;
    for (size_t i = 0; i < count; i++)
        term = column_add(columns, &info->EventInfoArray[i], i, multiplexed, term);
    columns->terms_end = term;
    columns->plain &= columns->formula_count == 0;
    columns->summed = columns->formula_count == 0 && columns->slot_count <= FEW_SLOTS;
    columns->counts = calloc(2 * columns->slot_count + count, sizeof *columns->counts);
    if (!columns->counts)
        return refuse_no_memory(why);
    columns->last_counts = columns->counts + columns->slot_count;
    columns->last_values = columns->last_counts + columns->slot_count;
    return true;
}

static bool formula_value(const struct column_formula *formula, const long long *counts,
                          long long *value, struct refusal *why)
{
    double terms[DEFINITION_MAX_TERMS];
    for (size_t i = 0; i < formula->definition->term_count; i++)
        terms[i] = (double)counts[formula->event->pos[i]];
    const double exact = definition_value(formula->definition, terms);
    const bool fits = exact > -0x1p63 && exact < 0x1p63; /* NAN does not */
    *value = fits ? (long long)exact : -1;
    return fits || refuse(why, REFUSAL_INVALID, "%s has no value: %s", formula->definition->name,
                          isnan(exact) ? "it needs the clock rate, which this host does not give"
                                       : "it takes more than 63 bits; scale its formula down");
}

bool columns_evaluate(const struct columns *columns, const long long *counts, long long *values,
                      struct refusal *why)
{
    columns_sum(columns, counts, values);
    bool defined = true;
    for (const struct column_formula *formula = columns->formulas;
         formula < columns->formulas + columns->formula_count; formula++) {
        long long *value = &values[formula->column];
        if (!formula->definition->is_sum && !formula_value(formula, counts, value, why))
            defined = false;
        else if (formula->never_negative && *value < 0)
            *value = 0;
    }
    return defined;
}
