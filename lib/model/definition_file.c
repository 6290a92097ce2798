/*
 * Loads definitions in PAPI's CSV format: our presets, PAPI's table and a site's files. PAPI's own
 * loader trips on CRLF, drops terms of nested definitions, and in 7.2 crashes on a user's event.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/base/text_file.h"
#include "lib/model/catalog.h"
#include "lib/model/definitions.h"
#include "lib/model/lines.h"

/* An event that a line has named. Lines repeat their events, and libpfm4 is slow to look one up. */
struct term {
    struct dictionary_key key;
    const char *listed; /* the catalog's spelling */
    const char *caveat;
    const char *lack; /* why none of our presets can use it here, or NULL */
    unsigned pmus;    /* bit n: that kind of core counts it */
};

struct loader {
    struct lines lines;
    const struct target *target;
    const struct definition_sources *sources;
    struct arena *texts;
    bool only_fills_gaps; /* it leaves a preset that is offered already */
    struct dictionary terms;

    /* The line's definition. */
    struct definition definition;
    struct formula_stack stack;
    const struct term *lacking,
        *noted;           /* in one of ours, its first terms with a lack and with a caveat */
    size_t operand_count; /* its terms, which the formula calls N0, N1 and so on */
    const char *operands[DEFINITION_MAX_TERMS];
    struct formula operand_roots[DEFINITION_MAX_TERMS];
};

/* Terms */

/* Only the kernel knows which generic events its driver has. A lack of permission is not a no. */
static bool event_serves_presets(const struct loader *loader, const struct event *event,
                                 struct refusal *why)
{
    const struct target *target = loader->target;
    if (!event_available(event, why))
        return false;
    if (catalog_processor(event))
        return true;
    if (event->unit == UNIT_CORE && target_is_host(target) &&
        event->encoding_count < target->pmu_count)
        return refuse_about(why, REFUSAL_UNSUPPORTED, event->name,
                            "only one kind of this processor's cores counts it") ||
               advise(why, "count that event by name, in a thread bound to such cores");
    return !event->source->portable || !loader->sources->probe ||
           loader->sources->probe(event, why) || why->kind != REFUSAL_UNSUPPORTED;
}

/* An event that lacks a mask defines nothing. A site's that is unavailable says why when added. */
static const struct term *term_find(struct loader *loader, const char *name, struct refusal *why)
{
    struct term *term = dictionary_find(&loader->terms, name, strcmp);
    struct event event;
    if (term || !catalog_resolve(loader->target, name, &event, why) ||
        (event.unavailable_kind == REFUSAL_MALFORMED && !event_available(&event, why)))
        return term;
    struct term own = {.listed = arena_text(loader->texts, event.name),
                       .caveat = event.caveat,
                       .pmus = event_pmus(&event)};
    own.key.name = strcmp(name, own.listed) == 0 ? own.listed : arena_text(loader->texts, name);
    if (!loader->lines.path && !event_serves_presets(loader, &event, why))
        own.lack = arena_text(loader->texts, why->reason);
    term = arena_copy(loader->texts, &own, sizeof own);
    if (term)
        dictionary_add(&loader->terms, &term->key);
    else
        refuse_no_memory(why);
    return term;
}

/* Gives the place of an event among the definition's terms, which it joins if it is new. */
static bool term_add(struct loader *loader, const char *event, size_t *place, struct refusal *why)
{
    struct definition *definition = &loader->definition;
    for (*place = 0; *place < definition->term_count; ++*place)
        if (strcmp(definition->terms[*place], event) == 0)
            return true;
    if (*place == loader->sources->max_terms)
        return refuse(why, REFUSAL_TOO_MANY, "it needs more than %zu native events", *place);
    definition->terms[definition->term_count++] = event;
    return true;
}

static bool event_push(struct loader *loader, const char *name, struct refusal *why)
{
    const struct term *term = term_find(loader, name, why);
    if (term && !loader->lines.path) {
        const struct map *map = loader->target->map;
        if (term->lack && !loader->lacking)
            loader->lacking = term;
        if (term->caveat && !loader->noted)
            loader->noted = term;
        if (map && map->kind_count > 1)
            loader->definition.pmus |= term->pmus;
    }
    size_t place = 0;
    return term && term_add(loader, term->listed, &place, why) &&
           formula_push_term(&loader->stack, place, why);
}

/* Pushes an event, a fact of the machine, or the formula of an earlier definition. */
static bool name_push(const char *name, void *context, struct refusal *why)
{
    struct loader *loader = context;
    const struct target *target = loader->target;
    const int found = definitions_find(target->definitions, name);
    struct definition *definition = &loader->definition;
    if (found == NOT_DEFINED && target->map && text_equals(name, "vector_granules")) {
        definition->vector_granules = target->machine.vector_granules;
        return formula_push_number(&loader->stack,
                                   definition->vector_granules
                                       ? definition->vector_granules
                                       : target->map->model->vector_granules,
                                   why);
    }
    if (found == NOT_DEFINED)
        return event_push(loader, name, why);
    size_t places[DEFINITION_MAX_TERMS] = {0};
    const struct definition *inner = target->definitions->entries[found];
    if (!inner || inner->missing)
        return definitions_get(target, (size_t)found, why);
    definition->pmus |= inner->pmus;
    definition->vector_granules |= inner->vector_granules;
    for (size_t i = 0; i < inner->term_count; i++)
        if (!term_add(loader, inner->terms[i], &places[i], why))
            return false;
    return formula_push_copy(&loader->stack, inner->formula, places, why);
}

static bool operand_push(size_t number, void *context, struct refusal *why)
{
    struct loader *loader = context;
    if (number >= loader->operand_count)
        return refuse(why, REFUSAL_MALFORMED,
                      "the formula uses N%zu, but only %zu events follow it", number,
                      loader->operand_count) ||
               advise(why, "the first is N0");
    const struct formula root = loader->operand_roots[number];
    return root.kind == FORMULA_TERM ? formula_push_term(&loader->stack, root.index, why)
                                     : name_push(loader->operands[number], loader, why);
}

/* Makes the line's events terms in their order, whether or not the formula uses them. */
static bool operand_add(struct loader *loader, const char *name, struct refusal *why)
{
    if (loader->operand_count == loader->sources->max_terms)
        return refuse(why, REFUSAL_TOO_MANY, "it has more than %zu terms", loader->operand_count);
    if (!name_push(name, loader, why))
        return false;
    loader->operand_roots[loader->operand_count] = *formula_top(&loader->stack);
    loader->operands[loader->operand_count++] = name;
    loader->stack.length = 0;
    return true;
}

/* Definitions */

/* How PAPI makes a value of a line's events. */
static const struct derivation {
    const char *name;
    enum formula_kind operation; /* joins the later events to the first; or 0 to leave them out */
    bool per_second;             /* the events follow the cycles, which give the time */
    bool has_formula;
    enum formula_notation notation;
} derivations[] = {
    {.name = "NOT_DERIVED"},
    {"DERIVED_ADD", .operation = FORMULA_ADD},
    {"DERIVED_SUB", .operation = FORMULA_SUBTRACT},
    {"DERIVED_INFIX", .has_formula = true, .notation = FORMULA_INFIX},
    {"DERIVED_POSTFIX", .has_formula = true, .notation = FORMULA_POSTFIX},
    {.name = "DERIVED_CMPD"},
    {"DERIVED_PS", .per_second = true},
    {"DERIVED_ADD_PS", FORMULA_ADD, .per_second = true},
};

static bool derivation_push(struct loader *loader, const struct derivation *derivation,
                            struct refusal *why)
{
    struct formula_stack *stack = &loader->stack;
    const size_t first = derivation->per_second ? 1 : 0;
    bool pushed = operand_push(first, loader, why);
    for (size_t i = first + 1; pushed && derivation->operation && i < loader->operand_count; i++)
        pushed =
            operand_push(i, loader, why) && formula_push_kind(stack, derivation->operation, why);
    if (!pushed || !derivation->per_second)
        return pushed;
    return formula_push_kind(stack, FORMULA_CLOCK_RATE, why) &&
           formula_push_kind(stack, FORMULA_MULTIPLY, why) && operand_push(0, loader, why) &&
           formula_push_kind(stack, FORMULA_DIVIDE, why);
}

/* An event that is counted only to serve the others is added with a weight of 0. */
static bool formula_complete(struct loader *loader, struct refusal *why)
{
    struct formula_stack *stack = &loader->stack;
    for (size_t i = 0; i < loader->definition.term_count; i++)
        if (!formula_mentions(formula_top(stack), FORMULA_TERM, i) &&
            !(formula_push_number(stack, 0, why) && formula_push_term(stack, i, why) &&
              formula_push_kind(stack, FORMULA_MULTIPLY, why) &&
              formula_push_kind(stack, FORMULA_ADD, why)))
            return false;
    char text[FORMULA_TEXT_SIZE];
    return !loader->lines.path ||
           formula_print_postfix(formula_top(stack), loader->sources->max_terms, text, why);
}

static const char **text_named(struct definition *definition, const char *keyword)
{
    if (text_equals(keyword, "NOTE"))
        return &definition->note;
    if (text_equals(keyword, "SDESC"))
        return &definition->short_description;
    return text_equals(keyword, "LDESC") ? &definition->long_description : NULL;
}

static bool definition_parse(struct loader *loader, struct refusal *why)
{
    struct definition *definition = &loader->definition;
    const char *field = field_take(&loader->lines, FIELD_TEXT);
    if (text_equals(field, "LEFT_OUT"))
        return *(definition->missing = field_take(&loader->lines, FIELD_TEXT)) ||
               refuse(why, REFUSAL_MALFORMED, "LEFT_OUT needs a reason after it");
    const struct derivation *derivation = derivations;
    while (!text_equals(derivation->name, field))
        if (++derivation == derivations + LENGTH_OF(derivations))
            return refuse(why, REFUSAL_MALFORMED, "'%s' is no derivation, such as DERIVED_ADD",
                          field);
    const char *given = derivation->has_formula ? field_take(&loader->lines, FIELD_TEXT) : NULL;

    loader->operand_count = 0;
    while (*(field = field_take(&loader->lines, FIELD_EVENT)) && !text_named(definition, field))
        if (!operand_add(loader, field, why))
            return false;
    for (; *field; field = field_take(&loader->lines, FIELD_TEXT)) {
        const char **text = text_named(definition, field);
        if (text)
            *text = field_take(&loader->lines, FIELD_TEXT);
    }

    const struct formula_scope scope = {operand_push, name_push, loader};
    if (given && !formula_parse(&loader->stack, given, derivation->notation, &scope, why))
        return false;
    if (definition->term_count == 0)
        return refuse(why, REFUSAL_MALFORMED, "it names no event to count");
    return (given || derivation_push(loader, derivation, why)) && formula_complete(loader, why);
}

/* A preset whose line is skipped keeps the reason, unless another line has defined it. */
static bool definition_load(struct loader *loader, struct refusal *why)
{
    struct definitions *definitions = loader->target->definitions;
    struct definition *definition = &loader->definition;
    const char *name = field_take(&loader->lines, FIELD_TEXT);
    const int found = definitions_find(definitions, name);
    const struct definition *earlier = found == NOT_DEFINED ? NULL : definitions->entries[found];
    if (loader->only_fills_gaps && earlier && !earlier->missing)
        return true;
    *definition = (struct definition){.name = name};
    loader->stack.length = 0;
    loader->lacking = loader->noted = NULL;
    if (!definition_parse(loader, why)) {
        if (found != NOT_DEFINED && !earlier)
            definitions_store(
                definitions,
                &(struct definition){name, .missing = arena_text(loader->texts, why->reason)},
                &loader->stack, &(struct refusal){0});
        return false;
    }
    /* Our presets for a hybrid have a term for each kind of core that has such an event. */
    if (definition->pmus && definition->pmus + 1 == 1U << loader->target->map->kind_count)
        definition->pmus = 0;
    if (loader->lacking) {
        definition->missing = loader->lacking->lack;
    } else if (loader->noted) {
        char note[512];
        snprintf(note, sizeof note, "%s%sFor %s, %s", definition->note ? definition->note : "",
                 definition->note ? ". " : "", loader->noted->listed, loader->noted->caveat);
        definition->note = arena_text(loader->texts, note);
    }
    return (loader->lacking && earlier) ||
           definitions_store(definitions, definition, &loader->stack, why);
}

/* Lines */

/* A thin map may serve several of libpfm4's processors, and a file may tell those apart. */
static bool has_other_name(struct lines *lines, const char *name)
{
    const struct loader *loader = (const struct loader *)lines;
    const struct map *map = loader->target->map;
    const bool is_libpfms = map == loader->target->host_map && !(map && map_is_whole(map));
    const char *own = is_libpfms ? loader->sources->table_name() : NULL;
    if (own && (text_equals(own, name) || (map && map_has_prefix(map, own))))
        return text_equals(own, name);
    return map && map_has_prefix(map, name);
}

static bool statement_load(struct lines *lines, const char *keyword, struct refusal *why)
{
    if (text_equals(keyword, "PRESET") || text_equals(keyword, "EVENT"))
        return lines->in_block
                   ? !lines->applies || definition_load((struct loader *)lines, why)
                   : refuse(why, REFUSAL_MALFORMED, "no line such as CPU,perf stands above it");
    /* Since PAPI 7.2, a line such as "cuda,GH100" heads the block of another component. */
    static const char *const components[] = {"cuda", "nvml", "rocm", "rocp_sdk", "intel_gpu"};
    for (size_t i = 0; i < LENGTH_OF(components); i++) {
        if (text_equals(components[i], keyword)) {
            lines->applies = false;
            return lines->in_block = true;
        }
    }
    return refuse(why, REFUSAL_MALFORMED, "it begins with '%s', not CPU, PRESET, EVENT or #",
                  keyword);
}

/* `traits` as in struct target. */
static bool text_load(struct loader *loader, const char *text, const char *path, const char *traits,
                      struct refusal *why)
{
    loader->lines = (struct lines){.arena = loader->texts,
                                   .path = path,
                                   .has_other_name = has_other_name,
                                   .statement = statement_load,
                                   .warn = loader->sources->warn};
    lines_name_processor(&loader->lines, loader->target->map, traits);
    return lines_load(&loader->lines, text, why);
}

static bool file_load(struct loader *loader, const char *path, struct refusal *why)
{
    char *text = text_file_read(path, why);
    loader->only_fills_gaps = false;
    const bool loaded = text && text_load(loader, text, path, loader->target->traits, why);
    free(text);
    if (!loaded || loader->lines.any_applies)
        return loaded;
    struct refusal warning;
    if (loader->lines.statements + loader->lines.skipped == 0) {
        refuse_about(&warning, REFUSAL_INVALID, path, "the file of definitions is empty");
    } else {
        refuse(&warning, REFUSAL_UNKNOWN, "%s defines nothing for this processor", path);
        advise(&warning, "a line CPU,perf heads a block for any");
    }
    loader->sources->warn(&warning);
    return true;
}

static bool any_offered(const struct definitions *definitions)
{
    for (size_t i = 0; i < definitions->count; i++)
        if (definitions->entries[i] && !definitions->entries[i]->missing)
            return true;
    return false;
}

/* PAPI's own presets for the host's processor, by libpfm4's name for it. */
static bool table_load(struct loader *loader, struct refusal *why)
{
    char libpfms[MODELS_SIZE] = "";
    return !loader->sources->table_name() ||
           !text_append(libpfms, sizeof libpfms, "+%s", loader->sources->table_name()) ||
           text_load(loader, loader->sources->table, NULL, libpfms, why);
}

static bool presets_load(struct loader *loader, struct refusal *why)
{
    const struct target *target = loader->target;
    const struct map *map = target_listed_map(target);
    /* The later lines win, so a map for many cores only fills the gaps in PAPI's for this one. */
    if (map)
        return text_load(loader, map->family->presets, NULL, target->traits, why) &&
               (map != target->host_map || !target->in_papis_table || !loader->sources->table ||
                table_load(loader, why));
    if (!target_has_pmu(target))
        return true;
    if (!table_load(loader, why))
        return false;
    loader->only_fills_gaps = true;
    return (!target_is_hybrid(target) && any_offered(target->definitions)) ||
           text_load(loader, target->registry->generic->presets, NULL, "", why);
}

bool definitions_load(const struct target *target, const struct definition_sources *sources,
                      struct refusal *why)
{
    struct definitions *definitions = target->definitions;
    definitions->sources = *sources;
    while (definitions->count < sources->preset_count)
        definitions_append(definitions, sources->preset_name(definitions->count));
    struct loader loader = {.target = target, .sources = sources, .texts = &definitions->texts};
    return (sources->presets_file ? file_load(&loader, sources->presets_file, why)
                                  : presets_load(&loader, why)) &&
           (!sources->events_file || file_load(&loader, sources->events_file, why));
}
