#include "lib/model/formula.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"

#define CLOCK_RATE_NAME "clock rate"

enum {
    MAX_BRACKETS = 256,
    MAX_NAME = 512,
    SUM = 1, /* precedences */
    PRODUCT,
};

/* A function has no precedence. */
static const struct {
    const char *symbol;
    int precedence;
} operators[FORMULA_KIND_COUNT] = {
    [FORMULA_ADD] = {"+", SUM},          [FORMULA_SUBTRACT] = {"-", SUM},
    [FORMULA_MULTIPLY] = {"*", PRODUCT}, [FORMULA_DIVIDE] = {"/", PRODUCT},
    [FORMULA_MIN] = {"min", 0},          [FORMULA_MAX] = {"max", 0},
};

static const struct formula *right_of(const struct formula *formula)
{
    return formula - 1;
}

static const struct formula *left_of(const struct formula *formula)
{
    return right_of(formula) - right_of(formula)->size;
}

static const struct formula *first_of(const struct formula *formula)
{
    return formula - (formula->size - 1);
}

/* Building */

static bool formula_push(struct formula_stack *stack, struct formula node, struct refusal *why)
{
    if (stack->length == FORMULA_MAX_NODES)
        return refuse(why, REFUSAL_TOO_MANY, "the formula has more than %d operands and operators",
                      FORMULA_MAX_NODES);
    struct formula *top = &stack->nodes[stack->length++];
    *top = node;
    top->size = node.kind < FORMULA_ADD ? 1 : 1 + left_of(top)->size + right_of(top)->size;
    return true;
}

bool formula_push_kind(struct formula_stack *stack, enum formula_kind kind, struct refusal *why)
{
    return formula_push(stack, (struct formula){.kind = kind}, why);
}

bool formula_push_term(struct formula_stack *stack, size_t term, struct refusal *why)
{
    return formula_push(stack, (struct formula){.kind = FORMULA_TERM, .index = term}, why);
}

bool formula_push_number(struct formula_stack *stack, double number, struct refusal *why)
{
    return formula_push(stack, (struct formula){.kind = FORMULA_NUMBER, .number = number}, why);
}

bool formula_push_copy(struct formula_stack *stack, const struct formula *formula,
                       const size_t *places, struct refusal *why)
{
    for (const struct formula *node = first_of(formula); node <= formula; node++) {
        struct formula copy = *node;
        if (places && copy.kind == FORMULA_TERM)
            copy.index = places[copy.index];
        if (!formula_push(stack, copy, why))
            return false;
    }
    return true;
}

/* Parsing */

struct parser {
    const char *rest;
    struct formula_stack *stack;
    const struct formula_scope *scope;
    struct refusal *why;
    size_t brackets;
};

static char parser_peek(struct parser *parser)
{
    while (*parser->rest == '|' || *parser->rest == ' ' || *parser->rest == '\t')
        parser->rest++;
    return *parser->rest;
}

static bool parser_take(struct parser *parser, const char *token)
{
    const char next = parser_peek(parser), case_bit = 0x20;
    const bool found = (next | case_bit) == (*token | case_bit) &&
                       strncasecmp(parser->rest, token, strlen(token)) == 0;
    parser->rest += found ? strlen(token) : 0;
    return found;
}

static bool parser_fail(struct parser *parser, const char *wanted)
{
    return parser_peek(parser)
               ? refuse(parser->why, REFUSAL_MALFORMED, "the formula needs %s before '%.40s'",
                        wanted, parser->rest)
               : refuse(parser->why, REFUSAL_MALFORMED, "the formula needs %s at its end", wanted);
}

/* Takes an operator of that precedence, or of any for 0. FORMULA_NUMBER if none comes next. */
static enum formula_kind operator_take(struct parser *parser, int precedence)
{
    const char next = parser_peek(parser);
    for (enum formula_kind kind = FORMULA_ADD; kind <= FORMULA_DIVIDE; kind++)
        if (next == *operators[kind].symbol &&
            (!precedence || operators[kind].precedence == precedence))
            return parser->rest++, kind;
    return FORMULA_NUMBER;
}

/* A slash divides, unless it opens terms as in pmu/event=1,umask=2/ or pmu/event/u. */
static size_t name_length(const char *text)
{
    static const char ends[] = " \t|()*+,/";
    const char *slash = text + strcspn(text, ends);
    const char *closing = *slash == '/' ? slash + 1 + strcspn(slash + 1, " \t|()*+/") : slash;
    if (*closing != '/' || closing[1] == '(')
        return (size_t)(slash - text);
    const char *end = closing + 1 + strspn(closing + 1, "ukh");
    return (size_t)((strchr(ends, *end) || *end == ':' ? end + strcspn(end, ends) : slash) - text);
}

static bool name_parse_operand(struct parser *parser)
{
    char name[MAX_NAME];
    const size_t length = name_length(parser->rest);
    if (length >= sizeof name)
        return parser_fail(parser, "a shorter name");
    *(char *)mempcpy(name, parser->rest, length) = '\0';
    parser->rest += length;
    return parser->scope->named(name, parser->scope->context, parser->why);
}

/* Some events begin with digits, such as 128BIT_MMX_UOP. */
static bool number_parse(struct parser *parser)
{
    char *end = NULL;
    const double number = text_to_number(parser->rest, &end);
    if (isalpha((unsigned char)end[0]) && isalpha((unsigned char)end[1]))
        return name_parse_operand(parser);
    if (!isfinite(number))
        return parser_fail(parser, "a smaller number");
    parser->rest = end;
    return formula_push_number(parser->stack, number, parser->why);
}

static bool leaf_parse(struct parser *parser)
{
    if (parser_take(parser, CLOCK_RATE_NAME) || parser_take(parser, "#"))
        return formula_push_kind(parser->stack, FORMULA_CLOCK_RATE, parser->why);
    const unsigned char *next = (const unsigned char *)parser->rest;
    if (isdigit(next[next[0] == '.']))
        return number_parse(parser);
    if (parser->scope->numbered && (next[0] == 'N' || next[0] == 'n') && isdigit(next[1])) {
        char *end = NULL;
        const size_t number = strtoul(parser->rest + 1, &end, 10);
        parser->rest = end;
        return parser->scope->numbered(number, parser->scope->context, parser->why);
    }
    return isalpha(next[0]) || next[0] == '_' ? name_parse_operand(parser)
                                              : parser_fail(parser, "a term or number");
}

static bool infix_parse(struct parser *parser, int precedence);

/* An expression, and the token that ends it. */
static bool argument_parse(struct parser *parser, const char *end)
{
    if (++parser->brackets > MAX_BRACKETS)
        return refuse(parser->why, REFUSAL_TOO_MANY, "the formula's brackets nest too deep");
    const bool parsed = infix_parse(parser, SUM) &&
                        (parser_take(parser, end) ||
                         parser_fail(parser, *end == ',' ? "a comma" : "a closing bracket"));
    parser->brackets--;
    return parsed;
}

static bool operand_parse(struct parser *parser)
{
    if (parser_take(parser, "("))
        return argument_parse(parser, ")");
    const char *start = parser->rest;
    for (enum formula_kind kind = FORMULA_MIN; kind < FORMULA_KIND_COUNT; kind++) {
        if (parser_take(parser, operators[kind].symbol) && parser_take(parser, "("))
            return argument_parse(parser, ",") && argument_parse(parser, ")") &&
                   formula_push_kind(parser->stack, kind, parser->why);
        parser->rest = start;
    }
    return leaf_parse(parser);
}

static bool infix_parse(struct parser *parser, int precedence)
{
    if (precedence > PRODUCT)
        return operand_parse(parser);
    bool parsed = infix_parse(parser, precedence + 1);
    for (enum formula_kind kind; parsed && (kind = operator_take(parser, precedence));)
        parsed = infix_parse(parser, precedence + 1) &&
                 formula_push_kind(parser->stack, kind, parser->why);
    return parsed;
}

static bool postfix_parse(struct parser *parser)
{
    size_t trees = 0;
    do {
        const enum formula_kind kind = trees < 2 ? FORMULA_NUMBER : operator_take(parser, 0);
        if (kind ? !formula_push_kind(parser->stack, kind, parser->why) : !leaf_parse(parser))
            return false;
        trees = kind ? trees - 1 : trees + 1;
    } while (parser_peek(parser));
    return trees == 1 || parser_fail(parser, "an operator");
}

bool formula_parse(struct formula_stack *stack, const char *text, enum formula_notation notation,
                   const struct formula_scope *scope, struct refusal *why)
{
    struct parser parser = {text, stack, scope, why, 0};
    if (notation == FORMULA_POSTFIX)
        return postfix_parse(&parser);
    return infix_parse(&parser, SUM) &&
           (!parser_peek(&parser) || parser_fail(&parser, "an operator"));
}

/* Printing */

_Static_assert(FORMULA_TEXT_SIZE > FORMULA_MAX_NODES / 2 * sizeof "2147483647|1000000000|*|+|",
               "any postfix must fit");

/* Brackets go round an operator of less than that precedence. */
static void infix_print(const struct formula *formula, int least, const char *const *term_names,
                        char *text)
{
    if (formula->kind == FORMULA_NUMBER) {
        text_append(text, FORMULA_TEXT_SIZE, "%.15g", formula->number);
        return;
    }
    if (formula->kind < FORMULA_ADD) {
        text_append(text, FORMULA_TEXT_SIZE, "%s",
                    formula->kind == FORMULA_TERM ? term_names[formula->index] : CLOCK_RATE_NAME);
        return;
    }
    const char *symbol = operators[formula->kind].symbol;
    const int own = operators[formula->kind].precedence;
    const bool bracketed = !own || own < least;
    text_append(text, FORMULA_TEXT_SIZE, "%s%s", own ? "" : symbol, bracketed ? "(" : "");
    infix_print(left_of(formula), own, term_names, text);
    text_append(text, FORMULA_TEXT_SIZE, own ? " %s " : ", ", symbol);
    infix_print(right_of(formula), own + 1, term_names, text);
    text_append(text, FORMULA_TEXT_SIZE, "%s", bracketed ? ")" : "");
}

void formula_print(const struct formula *formula, const char *const *term_names, char *text)
{
    text[0] = '\0';
    infix_print(formula, SUM, term_names, text);
}

/* Init prints the derived presets, and printf would be a tenth of its work. */
static void token_print(size_t number, char end, char **text)
{
    if (number >= 10)
        token_print(number / 10, '\0', text);
    *text = stpcpy(*text, (const char[]){(char)('0' + number % 10), end, '\0'});
}

/* Returns the places that it takes on PAPI's stack, or 0 if two ints cannot give it exactly. */
static size_t postfix_number_print(double number, char **text)
{
    const bool large = number > INT_MAX;
    for (int64_t scale = 1; scale <= INT_MAX; scale *= 10) {
        const double scaled = large ? number / (double)scale : number * (double)scale;
        if (scaled > INT_MAX)
            continue;
        const int digits = (int)(scaled + 0.5);
        const double meant = large ? digits * (double)scale : digits / (double)scale;
        if (meant != number)
            continue;
        token_print((unsigned)digits, '|', text);
        if (scale == 1)
            return 1;
        token_print((unsigned)scale, '|', text);
        *text = stpcpy(*text, large ? "*|" : "/|");
        return 2;
    }
    return 0;
}

bool formula_print_postfix(const struct formula *formula, size_t depth, char *text,
                           struct refusal *why)
{
    text[0] = '\0';
    size_t held = 0;
    for (const struct formula *node = first_of(formula); node <= formula; node++) {
        size_t places = node->kind < FORMULA_ADD;
        if (node->kind == FORMULA_NUMBER && !(places = postfix_number_print(node->number, &text)))
            return refuse(why, REFUSAL_UNSUPPORTED, "PAPI cannot hold the number %g",
                          node->number) ||
                   advise(why, "round it to nine digits");
        if (node->kind == FORMULA_TERM)
            *text++ = 'N';
        if (node->kind == FORMULA_TERM)
            token_print(node->index, '|', &text);
        else if (node->kind == FORMULA_CLOCK_RATE)
            text = stpcpy(text, "#|");
        else if (operators[node->kind].precedence)
            text = stpcpy(stpcpy(text, operators[node->kind].symbol), "|");
        else if (node->kind != FORMULA_NUMBER)
            return refuse(why, REFUSAL_UNSUPPORTED, "PAPI's formulas have only + - * / and #");
        if (held + places > depth)
            return refuse(why, REFUSAL_TOO_MANY, "the formula nests deeper than PAPI's %zu levels",
                          depth);
        held = places ? held + 1 : held - 1;
    }
    return true;
}

/* Evaluating */

double formula_evaluate(const struct formula *formula, const double *terms, double clock_rate)
{
    if (formula->kind == FORMULA_NUMBER)
        return formula->number;
    if (formula->kind == FORMULA_CLOCK_RATE)
        return clock_rate;
    if (formula->kind == FORMULA_TERM)
        return terms ? terms[formula->index] : NAN;
    const double left = formula_evaluate(left_of(formula), terms, clock_rate);
    const double right = formula_evaluate(right_of(formula), terms, clock_rate);
    if (isnan(left) || isnan(right))
        return NAN;
    switch (formula->kind) {
    case FORMULA_ADD:
        return left + right;
    case FORMULA_SUBTRACT:
        return left - right;
    case FORMULA_MULTIPLY:
        return left * right;
    case FORMULA_DIVIDE:
        return right == 0 ? NAN : left / right;
    default:
        return (left < right) == (formula->kind == FORMULA_MIN) ? left : right;
    }
}

/* Adds the weights of factor * formula. */
static bool weights_add(const struct formula *formula, double factor, int64_t *weights)
{
    if (formula->kind == FORMULA_TERM) {
        const double limit = 0x1p53; /* up to which doubles hold every whole number */
        if (!(fabs(factor) < limit) || (double)(int64_t)factor != factor)
            return false;
        weights[formula->index] += (int64_t)factor;
        return true;
    }
    if (formula->kind < FORMULA_ADD || formula->kind > FORMULA_DIVIDE)
        return formula_evaluate(formula, NULL, NAN) == 0;
    const struct formula *left = left_of(formula);
    const struct formula *right = right_of(formula);
    if (operators[formula->kind].precedence == SUM)
        return weights_add(left, factor, weights) &&
               weights_add(right, formula->kind == FORMULA_ADD ? factor : -factor, weights);
    /* Without terms to go by, only a tree of numbers has a value. */
    const double scale = formula_evaluate(right, NULL, NAN);
    if (formula->kind == FORMULA_DIVIDE)
        return scale > 0 && weights_add(left, factor / scale, weights);
    if (!isnan(scale))
        return weights_add(left, factor * scale, weights);
    const double other = formula_evaluate(left, NULL, NAN);
    return !isnan(other) && weights_add(right, factor * other, weights);
}

bool formula_weights(const struct formula *formula, size_t term_count, int64_t *weights)
{
    memset(weights, 0, term_count * sizeof *weights);
    return weights_add(formula, 1, weights);
}

bool formula_mentions(const struct formula *formula, enum formula_kind kind, size_t index)
{
    for (const struct formula *node = first_of(formula); node <= formula; node++)
        if (node->kind == kind && node->index == index)
            return true;
    return false;
}
