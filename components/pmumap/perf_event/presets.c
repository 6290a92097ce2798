#include "components/pmumap/perf_event/presets.h"

#include "components/pmumap/perf_event/event_files.h"
#include "components/pmumap/perf_event/host.h"
#include "components/pmumap/perf_event/natives.h"
#include "components/pmumap/perf_event/papi_core.h"
#include "components/pmumap/perf_event/request.h"
#include "native_maps/linux/generic.h"
#include "native_maps/preset.h"
#include "native_maps/text.h"

int presets_code_of(const char *text)
{
    const char prefix[] = "PAPI_";
    char copy[PAPI_MIN_STR_LEN];
    text += strspn(text, " \t");
    if (strncasecmp(text, prefix, strlen(prefix)) != 0 || !text_copy(copy, sizeof copy, text))
        return PAPI_NULL;
    const char *name = text_trim(copy);
    for (int i = 0; i < PAPI_MAX_PRESET_EVENTS && _papi_hwi_presets[i].symbol; i++)
        if (strcasecmp(_papi_hwi_presets[i].symbol, name) == 0)
            return i | PAPI_PRESET_MASK;
    return PAPI_NULL;
}

static void entry_clear(hwi_presets_t *entry, void (*release)(void *))
{
    for (size_t term = 0; term < entry->count; term++) {
        char **names[] = CORE_TERM_NAMES(entry, term);
        for (size_t i = 0; i < LENGTH_OF(names); i++) {
            release(*names[i]);
            *names[i] = NULL;
        }
    }
    free(entry->postfix);
    free(entry->note);
    entry->postfix = entry->note = NULL;
    entry->count = 0;
    entry->derived_int = NOT_DERIVED;
}

static void entries_clear(void (*release)(void *))
{
    for (size_t i = 0; i < PAPI_MAX_PRESET_EVENTS; i++)
        if (_papi_hwi_presets[i].count || _papi_hwi_presets[i].note)
            entry_clear(&_papi_hwi_presets[i], release);
    _perf_event_vector.cmp_info.num_preset_events = 0;
}

static void already_freed(void *name)
{
    (void)name;
}

void presets_forget(void)
{
    entries_clear(already_freed);
    core_presets_renumber();
}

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

static char *postfix_of(const struct preset *preset, size_t count)
{
    char formula[PAPI_2MAX_STR_LEN] = "";
    if (preset->terms[0].weight < 0)
        text_copy(formula, sizeof formula, "0|");
    for (size_t i = 0; i < count; i++) {
        const int weight = preset->terms[i].weight;
        const char *operation = weight < 0 ? "-|" : "+|";
        const bool first = !*formula;
        text_append(formula, sizeof formula, "N%zu|", i);
        if (abs(weight) != 1)
            text_append(formula, sizeof formula, "%d|*|", abs(weight));
        if (!first)
            text_append(formula, sizeof formula, "%s", operation);
    }
    return strdup(formula);
}

static bool entry_fill(hwi_presets_t *entry, const struct preset *preset, const struct event *terms,
                       struct refusal *why)
{
    const size_t count = preset_term_count(preset);
    bool complete = true;
    entry->count = (unsigned)count;
    for (size_t term = 0; complete && term < count; term++) {
        const struct native *native = native_register(terms[term].name, why);
        if (!native)
            return false;
        core_term_set_code(entry, term, native->papi_code);
        char **names[] = CORE_TERM_NAMES(entry, term);
        for (size_t i = 0; i < LENGTH_OF(names); i++) {
            *names[i] = strdup(native->name);
            complete &= *names[i] != NULL;
        }
    }
    core_term_set_code(entry, count, PAPI_NULL);
    entry->derived_int = derivation_of(preset, count);
    if (entry->derived_int == DERIVED_POSTFIX) {
        entry->postfix = postfix_of(preset, count);
        complete &= entry->postfix != NULL;
    }
    entry->note = preset->note ? strdup(preset->note) : NULL;
    _perf_event_vector.cmp_info.num_preset_events++;
    return complete || refuse(why, REFUSAL_NO_MEMORY, "%s: out of memory", preset->name);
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
        const int code = presets_code_of(preset->name);
        if (code == PAPI_NULL)
            continue;
        hwi_presets_t *entry = &_papi_hwi_presets[code & PAPI_PRESET_AND_MASK];
        struct event terms[PRESET_MAX_TERMS];
        /* One that the watchdog blocks stays defined, so that adding it gives that reason. */
        const bool defined =
            preset_resolve(&host.machine, preset, terms, why) || why->kind == REFUSAL_CONFLICT;
        if (!defined || !kernel_has_terms(preset, terms, why))
            entry->note = strdup(why->reason);
        else if (!entry_fill(entry, preset, terms, why))
            return false;
    }
    return true;
}

/* The core's loader keeps the first terms of a preset whose later term it cannot find. */
static void partial_entries_clear(void)
{
    for (size_t i = 0; i < PAPI_MAX_PRESET_EVENTS; i++)
        if (_papi_hwi_presets[i].count > 0 && !_papi_hwi_presets[i].name[0])
            entry_clear(&_papi_hwi_presets[i], free);
}

static bool own_presets_load(struct refusal *why)
{
    const struct map *map = machine_listed_map(&host.machine);
    if (map)
        return map_presets_load(map, why);
    if (host.libpfm && host.libpfm->core && !event_files_load_papi_table(host.libpfm->core, why))
        return false;
    return !host.machine.has_pmu || _perf_event_vector.cmp_info.num_preset_events > 0 ||
           map_presets_load(&generic_map, why);
}

bool presets_load(struct refusal *why)
{
    /* After a fork, init runs again with no shutdown between. */
    entries_clear(free);
    core_presets_renumber();
    const bool loaded =
        event_files_replace_presets() ? event_files_load_presets(why) : own_presets_load(why);
    partial_entries_clear();
    if (loaded && event_files_load_user_events(why))
        return true;
    entries_clear(free);
    return false;
}
