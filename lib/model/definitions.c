#include "lib/model/definitions.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"

void definitions_free(struct definitions *definitions)
{
    while (definitions->count > 0) {
        free(definitions->entries[--definitions->count]);
        definitions->entries[definitions->count] = NULL;
    }
}

/* Init looks up every preset, so most are told apart by the two letters after "PAPI_". */
int definitions_find(const struct definitions *definitions, const char *name)
{
    const size_t at = strlen("PAPI_");
    const int lower_case_bit = 0x20;
    const size_t preset_count = definitions->sources.preset_count;
    const bool like_preset = strncasecmp(name, "PAPI_", at) == 0 && name[at];
    for (size_t i = like_preset ? 0 : preset_count; i < definitions->count; i++) {
        const char *other = definitions->names[i];
        if (!other || (i < preset_count &&
                       ((other[at] ^ name[at]) | (other[at + 1] ^ name[at + 1])) & ~lower_case_bit))
            continue;
        if (strcasecmp(other, name) == 0)
            return (int)i;
    }
    return NOT_DEFINED;
}

static void absence_explain(const struct target *target, const char *name, struct refusal *why)
{
    const struct map *map = target_listed_map(target);
    if (target->definitions->sources.presets_file)
        refuse(why, REFUSAL_UNSUPPORTED, "%s: PAPI_CSV_EVENT_FILE does not define it", name);
    else if (!map && !target_has_pmu(target))
        refuse(why, REFUSAL_UNSUPPORTED,
               "%s: this host has no PMU, and so no presets; pmumap doctor gives the remedy", name);
    else
        refuse(why, REFUSAL_UNSUPPORTED,
               "%s: no events of the %s measure it; pmumap list --presets shows those there are",
               name, map ? map->title : "host's processor");
}

const struct definition *definitions_get(const struct target *target, size_t place,
                                         struct refusal *why)
{
    const struct definition *definition = target->definitions->entries[place];
    if (!definition)
        absence_explain(target, target->definitions->names[place], why);
    else if (definition->missing)
        refuse(why, REFUSAL_UNSUPPORTED, "%s: %s", definition->name, definition->missing);
    return definition && !definition->missing ? definition : NULL;
}

void draft_begin(struct draft *draft, const char *name)
{
    draft->definition = (struct definition){.name = name};
    draft->stack.length = 0;
}

bool draft_add_term(struct draft *draft, const char *event, size_t max_terms, size_t *place,
                    struct refusal *why)
{
    struct definition *definition = &draft->definition;
    for (*place = 0; *place < definition->term_count; ++*place)
        if (strcmp(definition->terms[*place], event) == 0)
            return true;
    if (*place == max_terms)
        return refuse(why, REFUSAL_TOO_MANY, "it needs more than %zu native events", max_terms);
    text_copy(draft->term_names[*place], EVENT_NAME_SIZE, event);
    definition->terms[definition->term_count++] = draft->term_names[*place];
    return true;
}

/* One allocation holds the definition, its formula and its strings. */
static struct definition *definition_copy(struct draft *draft)
{
    struct definition own = draft->definition;
    const char **strings[5 + DEFINITION_MAX_TERMS] = {&own.name, &own.note, &own.short_description,
                                                      &own.long_description, &own.missing};
    size_t count = 5;
    for (size_t i = 0; i < own.term_count; i++)
        strings[count++] = &own.terms[i];
    const size_t nodes_size = draft->stack.length * sizeof(struct formula);
    size_t size = nodes_size;
    for (size_t i = 0; i < count; i++)
        size += *strings[i] ? strlen(*strings[i]) + 1 : 0;

    struct {
        struct definition definition;
        struct formula nodes[];
    } *copy = malloc(sizeof *copy + size);
    if (!copy)
        return NULL;
    char *end = mempcpy(copy->nodes, draft->stack.nodes, nodes_size);
    for (size_t i = 0; i < count; i++) {
        const char *text = *strings[i];
        *strings[i] = text ? end : NULL;
        end = text ? stpcpy(end, text) + 1 : end;
    }
    own.formula = own.term_count ? &copy->nodes[draft->stack.length - 1] : NULL;
    own.is_sum = own.formula && formula_weights(own.formula, own.term_count, own.weights);
    copy->definition = own;
    return &copy->definition;
}

bool definitions_store(struct definitions *definitions, struct draft *draft, struct refusal *why)
{
    const struct definition_sources *sources = &definitions->sources;
    const int found = definitions_find(definitions, draft->definition.name);
    const size_t place = found == NOT_DEFINED ? definitions->count : (size_t)found;
    if (place == sources->preset_count + sources->max_user_events)
        return refuse(why, REFUSAL_TOO_MANY, "PAPI holds at most %zu events of the user's",
                      sources->max_user_events);
    if (found != NOT_DEFINED)
        draft->definition.name = definitions->names[place];
    struct definition *copy = definition_copy(draft);
    if (!copy)
        return refuse(why, REFUSAL_NO_MEMORY, "%s: out of memory", draft->definition.name);
    free(definitions->entries[place]);
    definitions->entries[place] = copy;
    definitions->names[place] = copy->name;
    definitions->count += found == NOT_DEFINED;
    return true;
}

bool term_counts_everywhere(const struct target *target, const struct event *term,
                            struct refusal *why)
{
    return term->unit != UNIT_CORE || target->map != target->host_map ||
           term->encoding_count >= target->pmu_count ||
           refuse(why, REFUSAL_UNSUPPORTED,
                  "%s: only one kind of this processor's cores counts it; count that event by "
                  "name, in a thread bound to such cores",
                  term->name);
}
