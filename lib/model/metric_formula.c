#include "lib/model/metric_formula.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/model/event.h"
#include "lib/model/uncore.h"

enum {
    MAX_DEPTH = 16
};

struct metric_block {
    struct metric_block *next;
    max_align_t bytes[];
};

void *metric_formulas_keep(struct metric_formulas *formulas, const void *bytes, size_t size)
{
    struct metric_block *block = malloc(sizeof *block + size);
    formulas->out_of_memory |= !block;
    if (!block)
        return NULL;
    block->next = formulas->blocks;
    formulas->blocks = block;
    return memcpy(block->bytes, bytes, size);
}

const char *metric_formulas_keep_text(struct metric_formulas *formulas, const char *text)
{
    const char *copy = metric_formulas_keep(formulas, text, strlen(text) + 1);
    return copy ? copy : "";
}

void metric_formulas_free(struct metric_formulas *formulas)
{
    while (formulas->blocks) {
        struct metric_block *block = formulas->blocks;
        formulas->blocks = block->next;
        free(block);
    }
    free(formulas->table.text);
}

/* One formula while it is parsed. */
struct attempt {
    struct metric_formulas *formulas;
    const struct metric_row *row;
    struct formula_stack stack;
    struct metric_operand operands[METRIC_MAX_OPERANDS + 1];
    size_t operand_count;

    const char *unit; /* these are of the latest term */
    struct metric_event events[SET_MAX_EVENTS];
    size_t event_count; /* goes on past the array's end */
};

static bool operand_add(struct attempt *attempt, const struct metric_operand *operand,
                        size_t *place, struct refusal *why)
{
    for (*place = 0; *place < attempt->operand_count; ++*place)
        if (attempt->operands[*place].kind == operand->kind &&
            strcasecmp(attempt->operands[*place].name, operand->name) == 0)
            return true;
    attempt->operands[*place] = *operand;
    return ++attempt->operand_count <= METRIC_MAX_OPERANDS ||
           refuse(why, REFUSAL_TOO_MANY, "the formula has more than %d terms", METRIC_MAX_OPERANDS);
}

static bool operand_push(struct attempt *attempt, struct metric_operand operand,
                         struct refusal *why)
{
    struct formula node = {.kind = FORMULA_TERM};
    return operand_add(attempt, &operand, &node.index, why) &&
           formula_push(&attempt->stack, node, why);
}

static void event_add(const char *name, double scale, const char *unit, void *context)
{
    struct attempt *attempt = context;
    if (attempt->event_count == 0)
        attempt->unit = metric_formulas_keep_text(attempt->formulas, unit);
    if (attempt->event_count < SET_MAX_EVENTS)
        attempt->events[attempt->event_count] = (struct metric_event){
            .name = metric_formulas_keep_text(attempt->formulas, name), .scale = scale};
    attempt->event_count++;
}

static bool term_push(struct attempt *attempt, const char *name, struct refusal *why)
{
    struct metric_formulas *formulas = attempt->formulas;
    const struct target *target = formulas->request->target;
    attempt->event_count = 0;
    const bool uncore = !formulas->request->recorded_on && uncore_visit(name, event_add, attempt);
    if (uncore && target->map != target->host_map)
        return refuse(why, REFUSAL_UNKNOWN, "%s: only the host itself shows its uncore PMUs", name);
    if (attempt->event_count > SET_MAX_EVENTS)
        return refuse(why, REFUSAL_TOO_MANY, "%s: more than %d units count it", name,
                      SET_MAX_EVENTS);
    if (!uncore)
        event_add(name, 1, "", attempt);
    const char *kept = metric_formulas_keep_text(formulas, name);
    const struct metric_operand operand = {
        .kind = OPERAND_TERM,
        .name = kept,
        .term = {kept, attempt->unit, uncore},
        .events = metric_formulas_keep(formulas, attempt->events,
                                       attempt->event_count * sizeof *attempt->events),
        .event_count = attempt->event_count};
    return operand.events ? operand_push(attempt, operand, why) : refuse_no_memory(why);
}

/*
 * A metric may be named like an event. Our formulas never mean a site's metric. A site's mean the
 * event where they define that very metric, or spell it otherwise.
 */
static const struct metric_entry *entry_meant(const struct attempt *attempt, const char *name)
{
    const struct metric_request *request = attempt->formulas->request;
    const struct metric_entry *entry = metric_table_find(&attempt->formulas->table, name);
    const bool exact = entry && strcmp(entry->name, name) == 0;
    if (!entry || attempt->row->origin != ORIGIN_SITE)
        return exact && !entry->is_sites ? entry : NULL;
    struct refusal unheard;
    const bool may_be_event = !exact || metric_names_match(attempt->row->name, name);
    return may_be_event && request->judge(&name, 1, request->context, &unheard) ? NULL : entry;
}

static bool hyphen_check(const struct attempt *attempt, const char *name, struct refusal *why)
{
    const struct metric_request *request = attempt->formulas->request;
    return attempt->row->origin != ORIGIN_SITE || !strchr(name, '-') || strchr(name, '/') ||
           request->judge(&name, 1, request->context, why) || why->kind != REFUSAL_UNKNOWN ||
           refuse(why, REFUSAL_UNKNOWN, "%s: no such event; to subtract, put a space before '-'",
                  name);
}

static bool name_push(const char *name, void *context, struct refusal *why)
{
    struct attempt *attempt = context;
    const struct metric_table *table = &attempt->formulas->table;
    if (strcasecmp(name, "seconds") == 0)
        return operand_push(
            attempt, (struct metric_operand){.kind = OPERAND_SECONDS, .name = "seconds"}, why);
    const struct metric_entry *entry = entry_meant(attempt, name);
    if (!entry)
        return hyphen_check(attempt, name, why) && term_push(attempt, name, why);
    const struct metric_formula *inner = metric_formula_get(attempt->formulas, entry, why);
    if (!inner)
        return false;
    if (!entry->is_abbreviation)
        return operand_push(attempt,
                            (struct metric_operand){.kind = OPERAND_METRIC,
                                                    .name = entry->name,
                                                    .place = (size_t)(entry - table->entries)},
                            why);
    size_t places[METRIC_MAX_OPERANDS];
    for (size_t i = 0; i < inner->operand_count; i++)
        if (!operand_add(attempt, &inner->operands[i], &places[i], why))
            return false;
    return formula_push_copy(&attempt->stack, inner->root, places, why);
}

static bool events_judge(const struct attempt *attempt, struct refusal *why)
{
    const struct metric_request *request = attempt->formulas->request;
    const char *names[SET_MAX_EVENTS];
    size_t count = 0;
    for (size_t i = 0; i < attempt->operand_count; i++) {
        const struct metric_operand *operand = &attempt->operands[i];
        if (count + operand->event_count > SET_MAX_EVENTS)
            return refuse(why, REFUSAL_TOO_MANY, "it needs more than %d events", SET_MAX_EVENTS);
        for (size_t n = 0; n < operand->event_count; n++)
            names[count++] = operand->events[n].name;
    }
    return count == 0 || request->judge(names, count, request->context, why);
}

static bool attempt_keep(const struct attempt *attempt, struct metric_formula *formula,
                         struct refusal *why)
{
    const struct formula_stack *stack = &attempt->stack;
    const struct formula *nodes =
        metric_formulas_keep(attempt->formulas, stack->nodes, stack->length * sizeof *nodes);
    formula->operand_count = attempt->operand_count;
    formula->operands = metric_formulas_keep(attempt->formulas, attempt->operands,
                                             attempt->operand_count * sizeof *formula->operands);
    formula->root = nodes && formula->operands ? &nodes[stack->length - 1] : NULL;
    return formula->root || refuse_no_memory(why);
}

static bool row_try(struct metric_formulas *formulas, const struct metric_row *row,
                    struct metric_formula *formula, struct refusal *why)
{
    if (row->kind == RECORD_REFUSAL)
        return refuse(why, REFUSAL_UNSUPPORTED, "%s", row->help);
    struct attempt *attempt = malloc(sizeof *attempt);
    if (!attempt) {
        formulas->out_of_memory = true;
        return refuse_no_memory(why);
    }
    attempt->formulas = formulas;
    attempt->row = row;
    attempt->stack.length = attempt->operand_count = 0;
    const bool usable = formula_parse(&attempt->stack, row->formula, FORMULA_INFIX,
                                      &(struct formula_scope){NULL, name_push, attempt}, why) &&
                        events_judge(attempt, why) && attempt_keep(attempt, formula, why);
    free(attempt);
    return usable;
}

/* That a formula is for other hardware tells less than why one for this hardware fails. */
static bool is_mere_absence(const struct refusal *why)
{
    return why->kind == REFUSAL_UNKNOWN || why->kind == REFUSAL_MALFORMED;
}

static bool rows_try(struct metric_formulas *formulas, const struct metric_entry *entry,
                     struct metric_formula *formula, struct refusal *why)
{
    refuse(why, REFUSAL_UNKNOWN, "this processor has no formula for %s", entry->name);
    for (const struct metric_row *row = entry->rows; row; row = row->next) {
        struct refusal cause;
        if (row_try(formulas, row, formula, &cause))
            return true;
        const bool tells_more =
            row == entry->rows || (is_mere_absence(why) && !is_mere_absence(&cause));
        if (tells_more && row->origin == ORIGIN_SITE)
            refuse(why, cause.kind, "line %zu of %s: %s", row->line, formulas->table.path,
                   cause.reason);
        else if (tells_more)
            *why = cause;
        if (row->kind == RECORD_REFUSAL)
            break;
    }
    return false;
}

struct metric_formula *metric_formula_get(struct metric_formulas *formulas,
                                          const struct metric_entry *entry, struct refusal *why)
{
    struct metric_formula *formula = &formulas->of_entry[entry - formulas->table.entries];
    if (formula->root)
        return formula;
    if (formula->why) {
        *why = *formula->why;
    } else if (formula->begun) {
        refuse(why, REFUSAL_MALFORMED, "%s is defined by itself", entry->name);
    } else if (formulas->depth == MAX_DEPTH) {
        refuse(why, REFUSAL_TOO_MANY, "metrics nest more than %d deep", MAX_DEPTH);
    } else {
        formula->begun = true;
        formulas->depth++;
        if (!rows_try(formulas, entry, formula, why))
            formula->why = metric_formulas_keep(formulas, why, sizeof *why);
        formulas->depth--;
    }
    return formula->root ? formula : NULL;
}
