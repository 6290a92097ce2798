#include "components/pmumap/perf_event/presets.h"

#include "components/pmumap/perf_event/definitions.h"
#include "components/pmumap/perf_event/event_files.h"
#include "components/pmumap/perf_event/host.h"
#include "components/pmumap/perf_event/request.h"
#include "lib/base/text.h"
#include "lib/model/preset.h"
#include "native_maps/linux/generic.h"

/* Prefers the core's integer sums: it evaluates a postfix formula in doubles. */
static int derivation_of(const struct preset *preset, size_t count)
{
    if (preset->terms[0].weight != 1)
        return DERIVED_POSTFIX;
    if (count == 1)
        return NOT_DERIVED;
    const int weight = preset->terms[1].weight;
    for (size_t i = 2; i < count; i++)
        if (preset->terms[i].weight != weight)
            return DERIVED_POSTFIX;
    switch (weight) {
    case 0:
        return DERIVED_CMPD;
    case 1:
        return DERIVED_ADD;
    case -1:
        return DERIVED_SUB;
    default:
        return DERIVED_POSTFIX;
    }
}

static void formula_write(struct formula *formula, const struct preset *preset, size_t count)
{
    char *text = formula->text;
    const size_t size = sizeof formula->text;
    text_copy(text, size, preset->terms[0].weight < 0 ? "0|" : "");
    for (size_t i = 0; i < count; i++) {
        const int weight = preset->terms[i].weight;
        const bool first = !*text;
        text_append(text, size, "N%zu|", i);
        if (abs(weight) != 1)
            text_append(text, size, "%d|*|", abs(weight));
        if (!first)
            text_append(text, size, "%c|", weight < 0 ? '-' : '+');
    }
}

static bool preset_define(const struct preset *preset, const struct event *terms,
                          struct refusal *why)
{
    const size_t count = preset_term_count(preset);
    struct definition definition = {.name = preset->name,
                                    .derivation = derivation_of(preset, count),
                                    .count = count,
                                    .note = preset->note};
    if (definition.derivation == DERIVED_POSTFIX)
        formula_write(&definition.formula, preset, count);
    for (size_t i = 0; i < count; i++) {
        definition.natives[i] = native_register(terms[i].name, why);
        if (!definition.natives[i])
            return false;
    }
    return definition_store(&definition, why);
}

/* Only the kernel knows which generic events its driver has. A lack of permission is not a no. */
static bool kernel_has_terms(const struct preset *preset, const struct event *terms,
                             struct refusal *why)
{
    for (size_t i = 0; i < preset_term_count(preset); i++)
        if (terms[i].map == &generic_map && !request_probe(&terms[i], why) &&
            why->kind == REFUSAL_UNSUPPORTED)
            return false;
    return true;
}

static bool map_presets_load(const struct map *map, struct refusal *why)
{
    for (const struct preset *preset = map->presets; preset < map->presets + map->preset_count;
         preset++) {
        struct event terms[PRESET_MAX_TERMS];
        /* One that the watchdog blocks stays defined, so that adding it gives that reason. */
        const bool defined =
            preset_resolve(&host.target, preset, terms, why) || why->kind == REFUSAL_CONFLICT;
        if (!defined || !kernel_has_terms(preset, terms, why))
            definition_entry(definition_code(preset->name))->note = strdup(why->reason);
        else if (!preset_define(preset, terms, why))
            return false;
    }
    return true;
}

static bool own_presets_load(struct refusal *why)
{
    const struct map *map = target_listed_map(&host.target);
    if (map)
        return map_presets_load(map, why);
    if (host.libpfm && host.libpfm->core)
        event_files_load_papi_table();
    return !target_has_pmu(&host.target) || _perf_event_vector.cmp_info.num_preset_events > 0 ||
           map_presets_load(&generic_map, why);
}

bool presets_load(struct refusal *why)
{
    const char *presets = getenv("PAPI_CSV_EVENT_FILE");
    const char *user_events = getenv("PAPI_USER_EVENTS_FILE");
    return (presets && *presets ? event_files_load(presets, why) : own_presets_load(why)) &&
           (!user_events || !*user_events || event_files_load(user_events, why));
}
