/* The formula language: examples, and properties of seeded random trees and texts. */
#include "lib/model/formula.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "ctests/support/random.h"
#include "ctests/support/suite.h"
#include "lib/base/text.h"

enum {
    TERMS = 4,
    TRIALS = 5000,
};

static const char *const names[TERMS] = {"PM_CYC", "perf::TASK-CLOCK:u=1", "cpu/event=1,umask=2/",
                                         "minor-faults"};
static const double counts[TERMS] = {12, 5, 0, 7};
static const double clock_rate = 1000;
static struct formula_stack parsed, made;
static struct refusal why;

static bool numbered(size_t number, void *stack, struct refusal *reason)
{
    return number < TERMS ? formula_push_term(stack, number, reason)
                          : refuse(reason, REFUSAL_UNKNOWN, "no such term");
}

static bool named(const char *name, void *stack, struct refusal *reason)
{
    size_t number = 0;
    while (number < TERMS && strcmp(names[number], name) != 0)
        number++;
    return numbered(number, stack, reason);
}

static const struct formula *parse(const char *text, enum formula_notation notation)
{
    parsed.length = 0;
    const struct formula_scope scope = {numbered, named, &parsed};
    return formula_parse(&parsed, text, notation, &scope, &why) ? formula_top(&parsed) : NULL;
}

static double value_of(const struct formula *formula)
{
    return formula ? formula_evaluate(formula, counts, clock_rate) : -INFINITY;
}

static bool same(double one, double other)
{
    return one == other || (isnan(one) && isnan(other));
}

static void examples_have_their_values(void)
{
    static const struct {
        const char *text;
        double value;
    } examples[] = {
        {"100 - n0 - N1*(2+1) / 5", 85},
        {"N0-N1-N3", 0},
        {"N0/4/2", 1.5},
        {".5*N0 + 1e3", 1006},
        {"MAX(0, N1 - N0) + min (N0, N3)", 7},
        {"N1*#", 5000},
        {"PM_CYC - minor-faults+cpu/event=1,umask=2/", 5},
        {"N0/N2", NAN},
        {"N2/N2", NAN},
        {"max(1, N0/N2)", NAN},
        {"min(N0/N2, 1)", NAN},
        {"1/(N0/N2)", NAN},
    };
    for (size_t i = 0; i < LENGTH_OF(examples); i++)
        EXPECT(same(value_of(parse(examples[i].text, FORMULA_INFIX)), examples[i].value), "%s",
               examples[i].text);
    EXPECT_EQUAL(value_of(parse("N0|N1|-|4|*|", FORMULA_POSTFIX)), 28);
    EXPECT_EQUAL(value_of(parse("N0 N1-", FORMULA_POSTFIX)), 7);
}

static void mistakes_are_located(void)
{
    static const char *const cases[][2] = {
        {"(N0", "closing bracket at its end"},
        {"N0)", "an operator before ')'"},
        {"N0*", "a term or number at its end"},
        {"N0^2", "before '^2'"},
        {"max(N0)", "a comma"},
        {"1e999", "a smaller number"},
    };
    for (size_t i = 0; i < LENGTH_OF(cases); i++)
        if (EXPECT(!parse(cases[i][0], FORMULA_INFIX), "%s was taken", cases[i][0]))
            EXPECT_TEXT(why.reason, cases[i][1]);
    static char deep[100000];
    memset(deep, '(', sizeof deep - 1);
    CU_ASSERT_PTR_NULL(parse(deep, FORMULA_INFIX));
}

static void only_whole_sums_have_weights(void)
{
    int64_t weights[TERMS];
    CU_ASSERT(formula_weights(parse("N0*512/128 - (N1 - 3*N3) + 0*N2 + N0", FORMULA_INFIX), TERMS,
                              weights));
    CU_ASSERT(memcmp(weights, (int64_t[]){5, -1, 0, 3}, sizeof weights) == 0);
    static const char *const others[] = {"N0/2", "N0*N1", "N0+1", "N0/0", "N0*#", "max(N0,0)"};
    for (size_t i = 0; i < LENGTH_OF(others); i++)
        EXPECT(!formula_weights(parse(others[i], FORMULA_INFIX), TERMS, weights), "%s", others[i]);
}

/* Pushes a random tree on `made`, and returns its value, worked out apart from the evaluator. */
static double tree_make(uint64_t *seed, int depth, enum formula_kind last)
{
    static const double numbers[] = {0, 1, 2, 64, 0.5, 0.125, 2.7, 1e9, 1e12};
    struct formula node = {.kind = random_below(seed, depth ? last + 1 : FORMULA_ADD)};
    double value = clock_rate;
    if (node.kind == FORMULA_NUMBER) {
        value = node.number = numbers[random_below(seed, LENGTH_OF(numbers))];
    } else if (node.kind == FORMULA_TERM) {
        value = counts[node.index = random_below(seed, TERMS)];
    } else if (node.kind != FORMULA_CLOCK_RATE) {
        const double a = tree_make(seed, depth - 1, last), b = tree_make(seed, depth - 1, last);
        const double results[] = {a + b,           a - b,         a * b,
                                  b ? a / b : NAN, a < b ? a : b, a > b ? a : b};
        value = isnan(a) || isnan(b) ? NAN : results[node.kind - FORMULA_ADD];
    }
    CU_ASSERT(node.kind == FORMULA_NUMBER ? formula_push_number(&made, node.number, &why)
              : node.kind == FORMULA_TERM ? formula_push_term(&made, node.index, &why)
                                          : formula_push_kind(&made, node.kind, &why));
    return value;
}

static void printed_infix_parses_to_the_same_tree(void)
{
    uint64_t seed = 1;
    for (int trial = 0; trial < TRIALS; trial++) {
        char text[FORMULA_TEXT_SIZE];
        made.length = 0;
        const double value = tree_make(&seed, 5, FORMULA_MAX);
        formula_print(formula_top(&made), names, text);
        EXPECT(same(value_of(parse(text, FORMULA_INFIX)), value), "%s", text);
        EXPECT_EQUAL(parsed.length, made.length);
        for (size_t i = 0; i < made.length; i++)
            EXPECT(parsed.nodes[i].kind == made.nodes[i].kind, "%s", text);
    }
}

static void printed_postfix_and_weights_keep_the_value(void)
{
    uint64_t seed = 2;
    size_t sums = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        char text[FORMULA_TEXT_SIZE];
        made.length = 0;
        const double value = tree_make(&seed, 4, FORMULA_DIVIDE);
        CU_ASSERT(formula_print_postfix(formula_top(&made), 8, text, &why));
        EXPECT(!text[strspn(text, "N0123456789#+-*/|")], "PAPI cannot read %s", text);
        EXPECT(same(value_of(parse(text, FORMULA_POSTFIX)), value), "%s", text);

        int64_t weights[TERMS];
        if (!formula_weights(formula_top(&made), TERMS, weights))
            continue;
        double sum = 0;
        for (size_t i = 0; i < TERMS; i++)
            sum += (double)weights[i] * counts[i];
        EXPECT(fabs(sum - value) <= 1e-9 * fabs(sum), "%s", text);
        sums += made.length > 1;
    }
    CU_ASSERT(sums > 50);
}

static void random_text_is_refused_or_one_tree(void)
{
    static const char *const pieces[] = {"N0", "N9", "2", ".", "+",    "-", "*",   "/",
                                         "(",  ")",  ",", "|", "min(", "#", "\xff"};
    uint64_t seed = 3;
    size_t trees = 0;
    for (int trial = 0; trial < 10 * TRIALS; trial++) {
        char text[64] = "";
        for (size_t n = random_below(&seed, 8); n > 0; n--)
            text_append(text, sizeof text, "%s", pieces[random_below(&seed, LENGTH_OF(pieces))]);
        const struct formula *formula = parse(text, trial % 2);
        EXPECT(!formula || formula->size == parsed.length, "%s", text);
        trees += formula && formula->size > 1;
    }
    EXPECT(trees > 50, "only %zu texts with an operator were taken", trees);
}

SUITE(TEST(examples_have_their_values), TEST(mistakes_are_located),
      TEST(only_whole_sums_have_weights), TEST(printed_infix_parses_to_the_same_tree),
      TEST(printed_postfix_and_weights_keep_the_value), TEST(random_text_is_refused_or_one_tree))
