#include "utils/formula.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/model/preset.h"

void formula_of_map(const struct preset *preset, char *formula)
{
    formula[0] = '\0';
    for (size_t i = 0; i < preset_term_count(preset); i++) {
        const int weight = preset->terms[i].weight;
        if (weight == 0)
            continue;
        if (*formula || weight < 0)
            text_append(formula, FORMULA_SIZE, "%s%s ", *formula ? " " : "",
                        weight < 0 ? "-" : "+");
        if (abs(weight) != 1)
            text_append(formula, FORMULA_SIZE, "%d * ", abs(weight));
        text_append(formula, FORMULA_SIZE, "%s", preset->terms[i].event);
    }
}

static const char *operand_text(const PAPI_event_info_t *info, const char *token)
{
    const unsigned long term = strtoul(token + 1, NULL, 10);
    if (*token == 'N' && term < info->count)
        return info->name[term];
    return *token == '#' ? "clock rate" : token;
}

/* PAPI keeps such a formula as "N0|N1|4|*|+|". Writes the part that the tokens end with. */
static void infix_write(const PAPI_event_info_t *info, char *const *tokens, size_t end, bool nested,
                        char *formula)
{
    if (end == 0)
        return;
    const char *last = tokens[end - 1];
    if (!strchr("+-*/", *last)) {
        text_append(formula, FORMULA_SIZE, "%s", operand_text(info, last));
        return;
    }
    size_t right = end - 1;
    for (int wanted = 1; wanted > 0 && right > 0;)
        wanted += strchr("+-*/", *tokens[--right]) ? 1 : -1;
    text_append(formula, FORMULA_SIZE, "%s", nested ? "(" : "");
    infix_write(info, tokens, right, true, formula);
    text_append(formula, FORMULA_SIZE, " %s ", last);
    infix_write(info, tokens, end - 1, true, formula);
    text_append(formula, FORMULA_SIZE, "%s", nested ? ")" : "");
}

static void postfix_write(const PAPI_event_info_t *info, const char *postfix, char *formula)
{
    char copy[sizeof info->postfix], *tokens[sizeof copy], *rest = NULL;
    text_copy(copy, sizeof copy, postfix);
    size_t count = 0;
    for (char *token = strtok_r(copy, "| ", &rest); token; token = strtok_r(NULL, "| ", &rest))
        tokens[count++] = token;
    infix_write(info, tokens, count, false, formula);
}

void formula_of_papi(const PAPI_event_info_t *info, char *formula)
{
    formula[0] = '\0';
    if (*info->postfix) {
        postfix_write(info, info->postfix, formula);
    } else if (strcmp(info->derived, "DERIVED_PS") == 0) {
        postfix_write(info, "N1|#|*|N0|/", formula);
    } else if (strcmp(info->derived, "DERIVED_ADD_PS") == 0) {
        postfix_write(info, "N1|N2|+|#|*|N0|/", formula);
    } else {
        const char *sign = strcmp(info->derived, "DERIVED_SUB") == 0 ? " - " : " + ";
        /* The other terms of a compound preset only serve the first. */
        const unsigned count = strcmp(info->derived, "DERIVED_CMPD") == 0 ? 1 : info->count;
        for (unsigned i = 0; i < count; i++)
            text_append(formula, FORMULA_SIZE, "%s%s", i ? sign : "", info->name[i]);
    }
}
