/* Chooses for each metric the first of its formulas that can be counted, and parses it. */
#include <string.h>

#include "lib/base/text.h"
#include "lib/model/metric_table.h"
#include "lib/model/uncore.h"

enum {
    MAX_DEPTH = 16
};

/* One formula while it is parsed. */
struct attempt {
    struct metric_table *table;
    struct metric_entry *entry;
    const struct metric_row *row;
    struct formula_stack stack;
    struct metric_operand operands[METRIC_MAX_OPERANDS + 1];
    size_t operand_count;
};

static bool operand_add(struct attempt *attempt, const struct metric_operand *operand,
                        size_t *place, struct refusal *why)
{
    for (*place = 0; *place < attempt->operand_count; ++*place)
        if (attempt->operands[*place].metric == operand->metric &&
            strcasecmp(attempt->operands[*place].name, operand->name) == 0)
            return true;
    attempt->operands[*place] = *operand;
    return ++attempt->operand_count <= METRIC_MAX_OPERANDS ||
           refuse(why, REFUSAL_TOO_MANY, "the formula has more than %d terms", METRIC_MAX_OPERANDS);
}

static bool operand_push(struct attempt *attempt, struct metric_operand operand,
                         struct refusal *why)
{
    size_t place = 0;
    return operand_add(attempt, &operand, &place, why) &&
           formula_push_term(&attempt->stack, place, why);
}

static bool term_push(struct attempt *attempt, const char *name, struct refusal *why)
{
    const struct metric_request *request = attempt->table->request;
    struct arena *arena = &attempt->table->arena;
    const bool is_rusage = strncmp(name, RUSAGE_PREFIX, strlen(RUSAGE_PREFIX)) == 0;
    attempt->entry->needs_rusage |=
        is_rusage && attempt->row == attempt->entry->rows && !attempt->row->line;
    if (is_rusage && !request->recorded_on && !request->has_rusage)
        return refuse(why, REFUSAL_UNKNOWN, "only pmumap stat has %s, for a whole command", name);

    struct uncore_event addends[SET_MAX_EVENTS];
    const size_t units = request->recorded_on ? 0 : uncore_expand(name, arena, addends);
    if (units > 0 && !target_is_host(request->target))
        return refuse_about(why, REFUSAL_UNKNOWN, name,
                            "only the host itself shows its uncore PMUs");
    if (units > SET_MAX_EVENTS)
        return refuse_about(why, REFUSAL_TOO_MANY, name, "more than %d units count it",
                            SET_MAX_EVENTS);

    struct metric_term term = {arena_text(arena, name), .machine_wide = units > 0,
                               .addend_count = units};
    if (units == 0) {
        addends[0] = (struct uncore_event){term.name, "", 1};
        term.addend_count = is_rusage && !request->recorded_on ? 0 : 1;
    }
    term.unit = addends[0].unit;
    term.addends = arena_copy(arena, addends, term.addend_count * sizeof *addends);
    const struct metric_operand operand = {term.name,
                                           .term = arena_copy(arena, &term, sizeof term)};
    return arena->out_of_memory ? refuse_no_memory(why) : operand_push(attempt, operand, why);
}

/*
 * A metric may be named like an event. Our formulas never mean a site's metric. A site's mean the
 * event where they define that very metric, spell it otherwise, or only a processor of ours has it.
 */
static struct metric_entry *entry_meant(const struct attempt *attempt, const char *name)
{
    const struct metric_request *request = attempt->table->request;
    struct metric_entry *entry = metric_table_find(attempt->table, name);
    if (entry && entry->is_sites && !attempt->row->line)
        entry = entry->hides;
    const bool exact = entry && strcmp(entry->name, name) == 0;
    if (!entry || !attempt->row->line)
        return exact ? entry : NULL;
    struct refusal unheard;
    const bool may_be_event =
        !exact || metric_names_match(attempt->entry->name, name) ||
        (!entry->is_sites && entry >= attempt->table->entries + attempt->table->generic_count);
    return may_be_event && request->judge(&name, 1, request->context, &unheard) ? NULL : entry;
}

static bool hyphen_check(const struct attempt *attempt, const char *name, struct refusal *why)
{
    const struct metric_request *request = attempt->table->request;
    return !attempt->row->line || !strchr(name, '-') || strchr(name, '/') ||
           request->judge(&name, 1, request->context, why) || why->kind != REFUSAL_UNKNOWN ||
           refuse_about(why, REFUSAL_UNKNOWN, name, "no such event") ||
           advise(why, "to subtract, put a space before '-'");
}

static bool name_push(const char *name, void *context, struct refusal *why)
{
    struct attempt *attempt = context;
    if (strcasecmp(name, "seconds") == 0)
        return operand_push(attempt, (struct metric_operand){.name = "seconds"}, why);
    struct metric_entry *entry = entry_meant(attempt, name);
    if (!entry)
        return hyphen_check(attempt, name, why) && term_push(attempt, name, why);
    if (!metric_formula_choose(attempt->table, entry, why))
        return false;
    if (entry->kind != ENTRY_ABBREVIATION)
        return operand_push(attempt, (struct metric_operand){entry->name, .metric = entry}, why);
    size_t places[METRIC_MAX_OPERANDS];
    for (size_t i = 0; i < entry->operand_count; i++)
        if (!operand_add(attempt, &entry->operands[i], &places[i], why))
            return false;
    return formula_push_copy(&attempt->stack, entry->root, places, why);
}

static bool events_judge(const struct attempt *attempt, struct refusal *why)
{
    const struct metric_request *request = attempt->table->request;
    const char *names[SET_MAX_EVENTS];
    size_t count = 0;
    for (size_t i = 0; i < attempt->operand_count; i++) {
        const struct metric_term *term = attempt->operands[i].term;
        if (term && count + term->addend_count > SET_MAX_EVENTS)
            return refuse(why, REFUSAL_TOO_MANY, "it needs more than %d events", SET_MAX_EVENTS);
        for (size_t n = 0; term && n < term->addend_count; n++)
            names[count++] = term->addends[n].name;
    }
    return count == 0 || request->judge(names, count, request->context, why);
}

static bool row_try(struct metric_table *table, const struct metric_row *row,
                    struct metric_entry *entry, struct refusal *why)
{
    if (row->reason)
        return refuse_clause(why, REFUSAL_UNSUPPORTED, NULL, row->reason);
    struct attempt attempt = {table, entry, row, .operand_count = 0};
    const struct formula_scope scope = {NULL, name_push, &attempt};
    if (!formula_parse(&attempt.stack, row->formula, FORMULA_INFIX, &scope, why) ||
        !events_judge(&attempt, why))
        return false;

    const size_t length = attempt.stack.length;
    const struct formula *nodes =
        arena_copy(&table->arena, attempt.stack.nodes, length * sizeof *nodes);
    entry->operand_count = attempt.operand_count;
    entry->operands = arena_copy(&table->arena, attempt.operands,
                                 attempt.operand_count * sizeof *entry->operands);
    entry->root = nodes && entry->operands ? &nodes[length - 1] : NULL;
    return entry->root || refuse_no_memory(why);
}

/* That a formula is for other hardware tells less than why one for this hardware fails. */
static bool is_mere_absence(const struct refusal *why)
{
    return why->kind == REFUSAL_UNKNOWN || why->kind == REFUSAL_MALFORMED;
}

static bool rows_try(struct metric_table *table, struct metric_entry *entry, struct refusal *why)
{
    refuse(why, REFUSAL_UNKNOWN, "this processor has no formula for %s", entry->name);
    for (const struct metric_row *row = entry->rows; row; row = row->next) {
        struct refusal cause;
        if (row_try(table, row, entry, &cause))
            return true;
        if (row->line)
            refusal_prefix(&cause, "line %zu of %s", row->line, table->lines.path);
        if (row == entry->rows || (is_mere_absence(why) && !is_mere_absence(&cause)))
            *why = cause;
        if (row->reason)
            break;
    }
    return false;
}

bool metric_formula_choose(struct metric_table *table, struct metric_entry *entry,
                           struct refusal *why)
{
    if (entry->root)
        return true;
    if (entry->why) {
        *why = *entry->why;
    } else if (entry->begun) {
        refuse(why, REFUSAL_MALFORMED, "%s is defined by itself", entry->name);
    } else if (table->depth == MAX_DEPTH) {
        refuse(why, REFUSAL_TOO_MANY, "metrics nest more than %d deep", MAX_DEPTH);
    } else {
        entry->begun = true;
        table->depth++;
        if (!rows_try(table, entry, why))
            entry->why = arena_copy(&table->arena, why, sizeof *why);
        table->depth--;
    }
    return entry->root != NULL;
}
