#include "components/pmumap/perf_event/presets.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>

#include "components/pmumap/perf_event/component.h"
#include "components/pmumap/perf_event/natives.h"
#include "components/pmumap/perf_event/report.h"
#include "lib/base/text.h"

static struct definitions definitions;
uint8_t query_answers[PAPI_MAX_PRESET_EVENTS];

static int code_at(int place)
{
    return place < PAPI_MAX_PRESET_EVENTS ? place | PAPI_PRESET_MASK
                                          : (place - PAPI_MAX_PRESET_EVENTS) | PAPI_UE_MASK;
}

int definition_code(const char *name)
{
    const int place = definitions_find(&definitions, name);
    return place == NOT_DEFINED ? PAPI_NULL : code_at(place);
}

static size_t place_of(int code)
{
    const size_t place = IS_PRESET(code)
                             ? (size_t)(code & PAPI_PRESET_AND_MASK)
                             : (size_t)(code & PAPI_UE_AND_MASK) + PAPI_MAX_PRESET_EVENTS;
    return place < definitions.count && code_at((int)place) == code ? place : DEFINITIONS_MAX;
}

bool definition_is_for_some_cores(int code)
{
    const size_t place = place_of(code);
    return place < DEFINITIONS_MAX && definitions.entries[place] &&
           definitions.entries[place]->pmus;
}

const struct definition *definition_of_code(int code, struct refusal *why)
{
    const size_t place = place_of(code);
    const struct definition *known = place < DEFINITIONS_MAX ? definitions.entries[place] : NULL;
    if (known && !known->missing && definition_entry(code)->count > 0)
        return known;
    if (place < DEFINITIONS_MAX && definitions.names[place])
        return definitions_get(&host.target, place, why);
    refuse(why, REFUSAL_UNKNOWN, "%#x is the code of no preset or defined event", (unsigned)code);
    return NULL;
}

double definition_value(const struct definition *definition, const double *counts)
{
    const int megahertz = _papi_hwi_system_info.hw_info.cpu_max_mhz;
    if (megahertz <= 0 && formula_mentions(definition->formula, FORMULA_CLOCK_RATE, 0))
        return NAN;
    const double value = formula_evaluate(definition->formula, counts, megahertz * 1e6);
    return isnan(value) ? 0 : value;
}

hwi_presets_t *definition_entry(int code)
{
    if (code == PAPI_NULL || IS_NATIVE(code))
        return NULL;
    return IS_PRESET(code) ? &_papi_hwi_presets[code & PAPI_PRESET_AND_MASK]
                           : &user_defined_events[code & PAPI_UE_AND_MASK];
}

/* Replaces a heap string with a copy of `text`, or with NULL. */
static bool string_replace(char **string, const char *text)
{
    free(*string);
    *string = text ? strdup(text) : NULL;
    return *string || !text;
}

static void entry_clear(hwi_presets_t *entry, bool already_freed)
{
    for (size_t term = 0; term < entry->count; term++) {
        char **names[] = PAPI_TERM_NAMES_OF(entry, term);
        for (size_t i = 0; i < LENGTH_OF(names); i++) {
            free(already_freed ? NULL : *names[i]);
            *names[i] = NULL;
        }
    }
    string_replace(&entry->postfix, NULL);
    string_replace(&entry->note, NULL);
    entry->count = 0;
    entry->derived_int = NOT_DERIVED;
}

/* Prefers PAPI's integer sums: it evaluates a postfix formula in doubles. */
static int derivation_of(const struct definition *definition)
{
    const int64_t *weights = definition->weights;
    if (!definition->is_sum || weights[0] != 1)
        return DERIVED_POSTFIX;
    if (definition->term_count == 1)
        return NOT_DERIVED;
    for (size_t i = 1; i < definition->term_count; i++)
        if (weights[i] != weights[1] || llabs(weights[i]) > 1)
            return DERIVED_POSTFIX;
    return (const int[]){DERIVED_SUB, DERIVED_CMPD, DERIVED_ADD}[weights[1] + 1];
}

static bool entry_fill(hwi_presets_t *entry, const struct definition *definition, bool is_preset,
                       struct refusal *why)
{
    char postfix[FORMULA_TEXT_SIZE];
    entry->derived_int = derivation_of(definition);
    const bool has_postfix = entry->derived_int == DERIVED_POSTFIX;
    if (has_postfix &&
        !formula_print_postfix(definition->formula, PAPI_EVENTS_IN_DERIVED_EVENT, postfix, why))
        return false;
    bool complete = string_replace(&entry->note, definition->note) &&
                    string_replace(&entry->postfix, has_postfix ? postfix : NULL);
    for (size_t term = 0; term < definition->term_count; term++) {
        const struct native *native = native_register(definition->terms[term], why);
        if (!native)
            return false;
        papi_term_set_code(entry, entry->count++, native->papi_code);
        /* Of a user's event, PAPI frees only the first. */
        char **names[] = PAPI_TERM_NAMES_OF(entry, term);
        for (size_t i = 0; i < (is_preset ? LENGTH_OF(names) : 1); i++)
            complete &= string_replace(names[i], native->name);
    }
    papi_term_set_code(entry, entry->count, PAPI_NULL);
    if (!is_preset)
        complete &= string_replace(&entry->symbol, definition->name) &&
                    string_replace(&entry->short_descr, definition->short_description) &&
                    string_replace(&entry->long_descr, definition->long_description);
    return complete || refuse_about(why, REFUSAL_NO_MEMORY, definition->name, "out of memory");
}

/* A definition that goes missing would look like a misspelt name, so this needs no PAPI_VERBOSE. */
static void warning_print(const struct refusal *why)
{
    fprintf(stderr, "PAPI Error: pmumap: %s\n", why->reason);
}

bool presets_load(struct refusal *why)
{
    struct definition_sources sources = presets_sources();
    sources.probe = host_probe;
    sources.warn = warning_print;
    host.target.definitions = &definitions;
    if (!definitions_load(&host.target, &sources, why))
        return false;

    if (!reasons_are_wanted())
        memset(query_answers, QUERY_ABSENT, PAPI_END_idx);
    for (int place = 0; place < (int)definitions.count; place++) {
        const struct definition *definition = definitions.entries[place];
        const bool is_preset = place < PAPI_MAX_PRESET_EVENTS;
        if (definition && !definition->missing && is_preset)
            query_answers[place] =
                definition_has_conditions(definition) ? QUERY_ASKS : QUERY_PRESENT;
        if (!definition || definition->missing ||
            (is_preset && !definition_holds(&host.target, definition, 0, -1, NULL)))
            continue;
        ++*(is_preset ? &_perf_event_vector.cmp_info.num_preset_events
                      : &user_defined_events_count);
        if (!entry_fill(definition_entry(code_at(place)), definition, is_preset, why))
            return false;
    }
    return true;
}

bool definition_offer(int code, struct refusal *why)
{
    const struct definition *definition = definition_of_code(code, why);
    hwi_presets_t *entry = definition_entry(code);
    if (!definition || !definition_holds(&host.target, definition, 0, -1, why))
        return false;
    /* Other threads read the table meanwhile, and go by the count. */
    static pthread_mutex_t filling = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&filling);
    bool offered = entry->count > 0;
    hwi_presets_t filled = *entry;
    if (!offered && (offered = entry_fill(&filled, definition, true, why))) {
        const unsigned count = filled.count;
        filled.count = 0;
        *entry = filled;
        __atomic_store_n(&entry->count, count, __ATOMIC_RELEASE);
    } else if (!offered) {
        entry_clear(&filled, false);
    }
    pthread_mutex_unlock(&filling);
    return offered;
}

void definitions_clear(bool already_freed)
{
    definitions_free(&definitions);
    memset(query_answers, QUERY_ASKS, sizeof query_answers);
    for (size_t i = 0; i < PAPI_MAX_PRESET_EVENTS; i++)
        if (_papi_hwi_presets[i].count || _papi_hwi_presets[i].note)
            entry_clear(&_papi_hwi_presets[i], already_freed);
    _perf_event_vector.cmp_info.num_preset_events = 0;
    papi_presets_renumber();

    while (user_defined_events_count > 0) {
        hwi_presets_t *entry = &user_defined_events[--user_defined_events_count];
        entry_clear(entry, false);
        string_replace(&entry->symbol, NULL);
        string_replace(&entry->short_descr, NULL);
        string_replace(&entry->long_descr, NULL);
    }
}
