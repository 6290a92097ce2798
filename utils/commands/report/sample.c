#include "utils/commands/report/sample.h"

#include <math.h>

void entry_sum(struct entry *sums, const struct entry *entry)
{
    sums->estimate |= entry->estimate;
    sums->machine_wide |= entry->machine_wide;
    sums->has_no_sum |= entry->has_no_sum;
    if (isnan(entry->share) || entry->share < sums->share)
        sums->share = entry->share;
    for (size_t i = 0; i < entry->operand_count; i++)
        sums->operands[i] += entry->operands[i];
    /* Hosts of one kind measure their rate a little differently. Other hosts have no common one. */
    if (!(fabs(entry->clock_rate / sums->clock_rate - 1) < 0.01))
        sums->clock_rate = NAN;
}

static bool operand_push(size_t number, void *stack, struct refusal *why)
{
    return number < DEFINITION_MAX_TERMS &&
           formula_push(stack, (struct formula){.kind = FORMULA_TERM, .index = number}, why);
}

static bool name_refuse(const char *name, void *stack, struct refusal *why)
{
    (void)stack;
    return refuse(why, REFUSAL_UNKNOWN, "%s is no operand", name);
}

double entry_evaluate(const struct entry *entry, double divisor)
{
    static struct formula_stack stack;
    const struct formula_scope scope = {operand_push, name_refuse, &stack};
    struct refusal unheard;
    double operands[DEFINITION_MAX_TERMS];
    for (size_t i = 0; i < DEFINITION_MAX_TERMS; i++)
        operands[i] = i < entry->operand_count ? entry->operands[i] / divisor : NAN;
    const double constants[CONSTANT_COUNT] = {[CONSTANT_CLOCK_RATE] = entry->clock_rate};
    stack.length = 0;
    return formula_parse(&stack, entry->formula, FORMULA_INFIX, &scope, &unheard)
               ? formula_evaluate(formula_top(&stack), operands, constants)
               : NAN;
}
