#include "components/pmumap/perf_event/formula.h"

#include <ctype.h>

#include "components/pmumap/compat/papi_internals.h"
#include "lib/base/text.h"

enum {
    CORE_STACK_DEPTH = PAPI_EVENTS_IN_DERIVED_EVENT,
    MOST_DIGITS = 9, /* the core reads a number into an int */
};

/* A term, a number, '#' for the clock rate, an operator or a bracket. Empty past the last. */
struct token {
    const char *text;
    int length;
};

static struct token token_next(const char **rest)
{
    const char *start = *rest + strspn(*rest, "| \t");
    const char *end = start + (*start != '\0');
    if (toupper((unsigned char)*start) == 'N' || isdigit((unsigned char)*start))
        end += strspn(end, "0123456789");
    *rest = end;
    return (struct token){start, (int)(end - start)};
}

static bool is_term(struct token token)
{
    return toupper((unsigned char)*token.text) == 'N' && token.length > 1;
}

static bool is_operand(struct token token)
{
    return token.length <= MOST_DIGITS &&
           (is_term(token) || isdigit((unsigned char)*token.text) || *token.text == '#');
}

/* 0 for what is no operator. */
static int precedence(char symbol)
{
    if (symbol == '*' || symbol == '/')
        return 2;
    return symbol == '+' || symbol == '-';
}

static bool emit(struct formula *formula, const char *text, int length)
{
    return text_append(formula->text, sizeof formula->text, "%c%.*s|",
                       toupper((unsigned char)*text), length - 1, text + 1);
}

/* The shunting yard, with the whole in one more pair of brackets. */
bool formula_from_infix(struct formula *formula, const char *infix)
{
    char waiting[sizeof formula->text] = "(";
    size_t depth = 1;
    bool wants_operand = true;
    formula->text[0] = '\0';
    for (bool ended = false; !ended;) {
        const struct token token = token_next(&infix);
        const char symbol = *token.text;
        ended = symbol == '\0';
        if (wants_operand != (is_operand(token) || symbol == '(') || depth == sizeof waiting)
            return false;
        if (is_operand(token) && !emit(formula, token.text, token.length))
            return false;
        while (!wants_operand && precedence(waiting[depth - 1]) > 0 &&
               precedence(waiting[depth - 1]) >= precedence(symbol))
            if (!emit(formula, &waiting[--depth], 1))
                return false;
        wants_operand = symbol == '(' || precedence(symbol) > 0;
        if (wants_operand)
            waiting[depth++] = symbol;
        else if (!is_operand(token) && ((symbol != ')' && !ended) || (--depth == 0) != ended))
            return false;
    }
    return true;
}

bool formula_from_derivation(struct formula *formula, int derivation, size_t term_count)
{
    /* A rate is the sum of the later terms, times the clock rate, over the first. */
    const bool is_rate = derivation == DERIVED_PS || derivation == DERIVED_ADD_PS;
    const bool is_chain = is_rate || derivation == DERIVED_ADD || derivation == DERIVED_SUB;
    formula->text[0] = '\0';
    text_append(formula->text, sizeof formula->text, "N%d|", is_rate);
    for (size_t term = 1 + (size_t)is_rate; is_chain && term < term_count; term++)
        text_append(formula->text, sizeof formula->text, "N%zu|%c|", term,
                    derivation == DERIVED_SUB ? '-' : '+');
    return !is_rate ||
           (term_count > 1 && text_append(formula->text, sizeof formula->text, "#|*|N0|/|"));
}

/* The core aborts the program if its stack runs over or under. */
static bool is_balanced(const char *postfix)
{
    int depth = 0;
    for (struct token token = token_next(&postfix); token.length; token = token_next(&postfix)) {
        depth += is_operand(token) ? 1 : -1;
        if (depth < 1 || depth > CORE_STACK_DEPTH ||
            !(is_operand(token) || precedence(*token.text) > 0))
            return false;
    }
    return depth == 1;
}

bool formula_substitute(struct formula *formula, const char *postfix, const struct formula *terms,
                        size_t term_count)
{
    formula->text[0] = '\0';
    for (struct token token = token_next(&postfix); token.length; token = token_next(&postfix)) {
        const size_t term = is_term(token) ? strtoul(token.text + 1, NULL, 10) : 0;
        if (term >= term_count)
            return false;
        if (is_term(token) && terms
                ? !text_append(formula->text, sizeof formula->text, "%s", terms[term].text)
                : !emit(formula, token.text, token.length))
            return false;
    }
    return is_balanced(formula->text);
}
