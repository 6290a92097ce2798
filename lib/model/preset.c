#include "lib/model/preset.h"

#include <strings.h>

#include "lib/base/text.h"
#include "lib/model/catalog.h"
#include "lib/model/definition_file.h"

size_t preset_term_count(const struct preset *preset)
{
    size_t count = 0;
    while (count < PRESET_MAX_TERMS && preset->terms[count].event)
        count++;
    return count;
}

const struct preset *preset_find(const struct map *map, const char *name)
{
    for (size_t i = 0; i < map->preset_count; i++)
        if (strcasecmp(map->presets[i].name, name) == 0)
            return &map->presets[i];
    return NULL;
}

bool preset_resolve(const struct target *target, const struct preset *preset, struct event *terms,
                    struct refusal *why)
{
    if (!preset->terms[0].event)
        return refuse(why, REFUSAL_UNSUPPORTED, "%s: %s", preset->name, preset->note);
    if (preset->offered && !preset->offered(target))
        return refuse(why, REFUSAL_UNSUPPORTED, "%s: this part lacks the unit that it measures",
                      preset->name);
    /* A hybrid's own preset may have a term for each kind of core. */
    for (size_t i = 0; i < preset_term_count(preset); i++)
        if (!catalog_resolve(target, preset->terms[i].event, &terms[i], why) ||
            !event_available(&terms[i], why) ||
            !(catalog_processor(&terms[i]) || term_counts_everywhere(target, &terms[i], why)))
            return false;
    return true;
}

/* Only the kernel knows which generic events its driver has. A lack of permission is not a no. */
static bool preset_is_offered(const struct target *target, const struct preset *preset,
                              struct event *terms, struct refusal *why)
{
    const struct definition_sources *sources = &target->definitions->sources;
    if (!preset_resolve(target, preset, terms, why))
        return false;
    for (size_t i = 0; sources->probe && i < preset_term_count(preset); i++)
        if (terms[i].map == sources->generic && !sources->probe(&terms[i], why) &&
            why->kind == REFUSAL_UNSUPPORTED)
            return false;
    return true;
}

/* The preset's own note, and the first caveat of a term. */
static const char *note_write(const struct preset *preset, const struct event *terms, char *text,
                              size_t size)
{
    for (size_t i = 0; i < preset_term_count(preset); i++) {
        if (!terms[i].caveat)
            continue;
        *text = '\0';
        text_append(text, size, "%s%sFor %s, %s", preset->note ? preset->note : "",
                    preset->note ? ". " : "", terms[i].name, terms[i].caveat);
        return text;
    }
    return preset->note;
}

static bool divisor_push(struct formula_stack *stack, unsigned divisor, struct refusal *why)
{
    return formula_push(stack, (struct formula){.kind = FORMULA_NUMBER, .number = divisor}, why) &&
           formula_push(stack, (struct formula){.kind = FORMULA_DIVIDE}, why);
}

/* Leaves an earlier definition, and an earlier reason for the lack of one. */
static bool preset_define(const struct target *target, const struct preset *preset,
                          bool is_fallback, struct refusal *why)
{
    struct definitions *definitions = target->definitions;
    const int place = is_fallback ? definitions_find(definitions, preset->name) : NOT_DEFINED;
    const struct definition *earlier = place == NOT_DEFINED ? NULL : definitions->entries[place];
    if (earlier && !earlier->missing)
        return true;
    struct event terms[PRESET_MAX_TERMS];
    struct refusal lack;
    const bool offered = preset_is_offered(target, preset, terms, &lack);
    if (earlier && !offered)
        return true;

    struct draft draft;
    draft_begin(&draft, preset->name);
    char note[512];
    draft.definition.note = preset->terms[0].event ? preset->note : NULL;
    if (offered)
        draft.definition.note = note_write(preset, terms, note, sizeof note);
    draft.definition.missing = offered ? NULL : refusal_clause(&lack, preset->name);
    for (size_t i = 0, term = 0; i < preset_term_count(preset); i++)
        if (!draft_add_term(&draft, offered ? terms[i].name : preset->terms[i].event,
                            PRESET_MAX_TERMS, &term, why) ||
            !formula_push_weighted(&draft.stack, preset->terms[i].weight, term, why))
            return false;
    return (!preset->divisor || divisor_push(&draft.stack, preset->divisor, why)) &&
           definitions_store(definitions, &draft, why);
}

static bool map_presets_define(const struct target *target, const struct map *map,
                               struct refusal *why)
{
    for (size_t i = 0; i < map->preset_count; i++)
        if (!preset_define(target, &map->presets[i], map != target->map, why))
            return false;
    return true;
}

static bool any_offered(const struct definitions *definitions)
{
    for (size_t i = 0; i < definitions->count; i++)
        if (definitions->entries[i] && !definitions->entries[i]->missing)
            return true;
    return false;
}

static bool own_presets_define(const struct target *target, struct refusal *why)
{
    const struct definition_sources *sources = &target->definitions->sources;
    const struct map *map = target_listed_map(target);
    if (map && !map_presets_define(target, map, why))
        return false;
    if (!target_has_pmu(target) || target->map != target->host_map)
        return true;
    if (!map && sources->table_name())
        definition_table_load(target);
    return map || (!target_is_hybrid(target) && any_offered(target->definitions)) ||
           map_presets_define(target, sources->generic, why);
}

bool definitions_load(const struct target *target, const struct definition_sources *sources,
                      struct refusal *why)
{
    struct definitions *definitions = target->definitions;
    definitions->sources = *sources;
    for (; definitions->count < sources->preset_count; definitions->count++)
        definitions->names[definitions->count] = sources->preset_name(definitions->count);
    const char *presets = sources->presets_file;
    const char *events = sources->events_file;
    return (presets ? definition_file_load(target, presets, why)
                    : own_presets_define(target, why)) &&
           (!events || definition_file_load(target, events, why));
}
