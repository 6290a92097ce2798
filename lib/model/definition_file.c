#include "lib/model/definition_file.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/fields.h"
#include "lib/base/text.h"
#include "lib/base/text_file.h"
#include "lib/model/catalog.h"

enum {
    LONGEST_LINE = 8192,
    MOST_WARNINGS = 20,
};

struct loader {
    const struct target *target;
    const struct definition_sources *sources;
    const char *path; /* NULL for PAPI's own table */
    size_t statements, skipped;

    /* A block is one or more CPU lines, and the definitions that follow them. */
    bool in_block, block_applies, block_has_definitions, any_applies;

    char line[LONGEST_LINE + 1];
    struct refusal why; /* the line is skipped */
    struct fields fields;
    struct draft draft;
    size_t operand_count; /* the line's terms, which the formula calls N0, N1 and so on */
    const char *operands[DEFINITION_MAX_TERMS];
    struct formula operand_roots[DEFINITION_MAX_TERMS];
};

/* Terms */

static bool term_add(struct loader *loader, const char *event, size_t *place, struct refusal *why)
{
    return draft_add_term(&loader->draft, event, loader->sources->max_terms, place, why);
}

static bool has_term(const struct definition *definition, const char *name)
{
    for (size_t i = 0; definition && !definition->missing && i < definition->term_count; i++)
        if (strcmp(definition->terms[i], name) == 0)
            return true;
    return false;
}

/* Formulas and lines repeat their events, and libpfm4 is slow to look one up. */
static bool term_is_known(const struct loader *loader, const char *name)
{
    const struct definitions *definitions = loader->target->definitions;
    bool known = has_term(&loader->draft.definition, name);
    for (size_t i = 0; !known && i < definitions->count; i++)
        known = has_term(definitions->entries[i], name);
    return known;
}

/* An event that lacks a mask defines nothing. One that is unavailable says why when added. */
static bool event_add(struct loader *loader, const char *name, size_t *place, struct refusal *why)
{
    if (term_is_known(loader, name))
        return term_add(loader, name, place, why);
    struct event event;
    return catalog_resolve(loader->target, name, &event, why) &&
           (event.unavailable_kind != REFUSAL_MALFORMED || event_available(&event, why)) &&
           (loader->path || term_counts_everywhere(loader->target, &event, why)) &&
           term_add(loader, event.name, place, why);
}

/* Pushes an event, or the formula of an earlier definition. */
static bool name_push(const char *name, void *context, struct refusal *why)
{
    struct loader *loader = context;
    size_t places[DEFINITION_MAX_TERMS] = {0};
    const int found = definitions_find(loader->target->definitions, name);
    if (found == NOT_DEFINED)
        return event_add(loader, name, places, why) &&
               formula_push(&loader->draft.stack,
                            (struct formula){.kind = FORMULA_TERM, .index = places[0]}, why);
    const struct definition *inner = definitions_get(loader->target, (size_t)found, why);
    for (size_t i = 0; inner && i < inner->term_count; i++)
        if (!term_add(loader, inner->terms[i], &places[i], why))
            return false;
    return inner && formula_push_copy(&loader->draft.stack, inner->formula, places, why);
}

static bool operand_push(size_t number, void *context, struct refusal *why)
{
    struct loader *loader = context;
    if (number >= loader->operand_count)
        return refuse(why, REFUSAL_MALFORMED,
                      "the formula uses N%zu, but only %zu events follow it; the first is N0",
                      number, loader->operand_count);
    const struct formula root = loader->operand_roots[number];
    return root.kind == FORMULA_TERM ? formula_push(&loader->draft.stack, root, why)
                                     : name_push(loader->operands[number], loader, why);
}

/* Makes the line's events terms in their order, whether or not the formula uses them. */
static bool operand_add(struct loader *loader, const char *name, struct refusal *why)
{
    if (loader->operand_count == loader->sources->max_terms)
        return refuse(why, REFUSAL_TOO_MANY, "it has more than %zu terms", loader->operand_count);
    if (!name_push(name, loader, why))
        return false;
    loader->operand_roots[loader->operand_count] = *formula_top(&loader->draft.stack);
    loader->operands[loader->operand_count++] = name;
    loader->draft.stack.length = 0;
    return true;
}

/* Definitions */

/* Each of PAPI's derivations is a postfix formula: a start, a step for each later term, an end. */
static const struct derivation {
    const char *name;
    const char *start; /* NULL if the line gives the formula */
    size_t first_later;
    const char *step, *end;
} derivations[] = {
    {"NOT_DERIVED", "N0|", DEFINITION_MAX_TERMS, "", ""},
    {"DERIVED_CMPD", "N0|", DEFINITION_MAX_TERMS, "", ""},
    {"DERIVED_ADD", "N0|", 1, "+", ""},
    {"DERIVED_SUB", "N0|", 1, "-", ""},
    {"DERIVED_PS", "N1|", DEFINITION_MAX_TERMS, "", "#|*|N0|/"},
    {"DERIVED_ADD_PS", "N1|", 2, "+", "#|*|N0|/"},
    {.name = "DERIVED_POSTFIX"},
    {.name = "DERIVED_INFIX"},
};

static bool formula_build(struct loader *loader, const struct derivation *derivation,
                          const char *given, struct refusal *why)
{
    char text[FORMULA_TEXT_SIZE];
    text_copy(text, sizeof text, given ? "" : derivation->start);
    for (size_t i = derivation->first_later; !given && i < loader->operand_count; i++)
        text_append(text, sizeof text, "N%zu|%s|", i, derivation->step);
    if (!given && *derivation->end)
        text_append(text, sizeof text, "%s", derivation->end);
    const bool infix = strcmp(derivation->name, "DERIVED_INFIX") == 0;
    struct formula_stack *stack = &loader->draft.stack;
    if (!formula_parse(stack, given ? given : text, infix ? FORMULA_INFIX : FORMULA_POSTFIX,
                       &(struct formula_scope){operand_push, name_push, loader}, why))
        return false;
    for (size_t i = 0; i < loader->draft.definition.term_count; i++)
        if (!formula_mentions(formula_top(stack), FORMULA_TERM, i) &&
            !formula_push_weighted(stack, 0, i, why))
            return false;
    return !loader->path ||
           formula_print_postfix(formula_top(stack), loader->sources->max_terms, text, why);
}

static const char **text_named(struct definition *definition, const char *keyword)
{
    if (strcasecmp(keyword, "NOTE") == 0)
        return &definition->note;
    if (strcasecmp(keyword, "SDESC") == 0)
        return &definition->short_description;
    return strcasecmp(keyword, "LDESC") == 0 ? &definition->long_description : NULL;
}

static bool definition_parse(struct loader *loader, struct refusal *why)
{
    struct definition *definition = &loader->draft.definition;
    const char *field = fields_take(&loader->fields, FIELD_TEXT);
    const struct derivation *derivation = derivations;
    while (strcasecmp(derivation->name, field) != 0)
        if (++derivation == derivations + LENGTH_OF(derivations))
            return refuse(why, REFUSAL_MALFORMED, "'%s' is no derivation, such as DERIVED_ADD",
                          field);
    const char *given = derivation->start ? NULL : fields_take(&loader->fields, FIELD_TEXT);

    loader->operand_count = 0;
    while (*(field = fields_take(&loader->fields, FIELD_EVENT)) && !text_named(definition, field))
        if (!operand_add(loader, field, why))
            return false;
    for (; *field; field = fields_take(&loader->fields, FIELD_TEXT))
        if (text_named(definition, field))
            *text_named(definition, field) = fields_take(&loader->fields, FIELD_TEXT);

    if ((given || loader->operand_count > 0) && !formula_build(loader, derivation, given, why))
        return false;
    return definition->term_count > 0 ||
           refuse(why, REFUSAL_MALFORMED, "it names no event to count");
}

/* A preset whose line is skipped keeps the reason, unless another line has defined it. */
static bool definition_load(struct loader *loader, struct refusal *why)
{
    struct definitions *definitions = loader->target->definitions;
    const char *name = fields_take(&loader->fields, FIELD_TEXT);
    draft_begin(&loader->draft, name);
    if (definition_parse(loader, why))
        return definitions_store(definitions, &loader->draft, why);
    const int found = definitions_find(definitions, name);
    struct refusal unused;
    draft_begin(&loader->draft, name);
    loader->draft.definition.missing = why->reason;
    if (found != NOT_DEFINED && !definitions->entries[found])
        definitions_store(definitions, &loader->draft, &unused);
    return false;
}

/* Lines */

static bool names_target(const struct loader *loader, const char *processor)
{
    const struct map *map = loader->target->map;
    if (map_has_prefix(loader->sources->generic, processor))
        return true;
    if (map && (!map->thin || strcasecmp(map->name, processor) == 0))
        return map_has_prefix(map, processor);
    /* A thin map may serve several of libpfm4's processors, and a file may tell those apart. */
    const char *own = map == loader->target->host_map ? loader->sources->table_name() : NULL;
    if (own && (strcasecmp(own, processor) == 0 || (map && map_has_prefix(map, own))))
        return strcasecmp(own, processor) == 0;
    return map && map_has_prefix(map, processor);
}

/* Since PAPI 7.2, a line such as "cuda,GH100" heads the block of another component. */
static bool is_component(const char *keyword)
{
    static const char *const names[] = {"cuda", "nvml", "rocm", "rocp_sdk", "intel_gpu"};
    for (size_t i = 0; i < LENGTH_OF(names); i++)
        if (strcasecmp(names[i], keyword) == 0)
            return true;
    return false;
}

static bool line_load(struct loader *loader, char *line, struct refusal *why)
{
    const char *keyword = fields_begin(&loader->fields, line);
    if (*keyword == '#' || (!*keyword && !*fields_take(&loader->fields, FIELD_TEXT)))
        return true;
    loader->statements++;
    if (strcasecmp(keyword, "PRESET") == 0 || strcasecmp(keyword, "EVENT") == 0) {
        loader->block_has_definitions = true;
        if (!loader->in_block)
            return refuse(why, REFUSAL_MALFORMED, "no line such as CPU,perf stands above it");
        return !loader->block_applies || definition_load(loader, why);
    }
    const bool is_processor = strcasecmp(keyword, "CPU") == 0;
    if (!is_processor && !is_component(keyword))
        return refuse(why, REFUSAL_MALFORMED, "it begins with '%s', not CPU, PRESET, EVENT or #",
                      keyword);
    loader->block_applies =
        (loader->block_applies && !loader->block_has_definitions) ||
        (is_processor && names_target(loader, fields_take(&loader->fields, FIELD_TEXT)));
    loader->any_applies |= loader->block_applies;
    loader->block_has_definitions = false;
    loader->in_block = true;
    return true;
}

static void skip_report(struct loader *loader, size_t number, const struct refusal *why)
{
    struct refusal skipped;
    if (!loader->path || ++loader->skipped > MOST_WARNINGS)
        return;
    refuse(&skipped, REFUSAL_MALFORMED, "line %zu of %s is skipped: %s", number, loader->path,
           why->reason);
    loader->sources->warn(&skipped);
}

static void text_load(struct loader *loader, const char *text)
{
    size_t length = 0;
    for (size_t number = 1; *text; number++, text += length + (text[length] != '\0')) {
        length = (size_t)(strchrnul(text, '\n') - text);
        /* Nearly all of PAPI's table is comments and other processors' presets. */
        if (!loader->path && (*text == '#' || (*text == 'P' && !loader->block_applies)))
            continue;
        if (length > LONGEST_LINE)
            refuse(&loader->why, REFUSAL_TOO_MANY, "it is longer than %d bytes", LONGEST_LINE);
        else
            *(char *)mempcpy(loader->line, text, length) = '\0';
        if (length > LONGEST_LINE || !line_load(loader, loader->line, &loader->why))
            skip_report(loader, number, &loader->why);
    }
}

void definition_table_load(const struct target *target)
{
    struct loader loader = {.target = target, .sources = &target->definitions->sources};
    text_load(&loader, loader.sources->table);
}

bool definition_file_load(const struct target *target, const char *path, struct refusal *why)
{
    char *text = text_file_read(path, why);
    if (!text)
        return false;
    struct loader loader = {target, &target->definitions->sources, .path = path};
    text_load(&loader, text);
    free(text);

    struct refusal warning;
    if (loader.skipped > MOST_WARNINGS)
        refuse(&warning, REFUSAL_MALFORMED, "%s: %zu more lines are skipped", path,
               loader.skipped - MOST_WARNINGS);
    else if (loader.statements + loader.skipped == 0)
        refuse(&warning, REFUSAL_INVALID, "%s: the file of definitions is empty", path);
    else if (!loader.any_applies)
        refuse(&warning, REFUSAL_UNKNOWN,
               "%s defines nothing for this processor; a line CPU,perf heads a block for any",
               path);
    else
        return true;
    loader.sources->warn(&warning);
    return true;
}
