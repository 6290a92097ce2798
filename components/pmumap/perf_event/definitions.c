#include "components/pmumap/perf_event/definitions.h"

#include "lib/base/text.h"

int definition_code(const char *name)
{
    const size_t prefix = strlen("PAPI_");
    for (int i = 0; strncasecmp(name, "PAPI_", prefix) == 0 && i < PAPI_MAX_PRESET_EVENTS; i++)
        if (_papi_hwi_presets[i].symbol && strcasecmp(_papi_hwi_presets[i].symbol, name) == 0)
            return i | PAPI_PRESET_MASK;
    for (int i = 0; i < user_defined_events_count; i++)
        if (strcasecmp(user_defined_events[i].symbol, name) == 0)
            return i | PAPI_UE_MASK;
    return PAPI_NULL;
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

static bool entry_fill(hwi_presets_t *entry, const struct definition *definition, bool is_preset)
{
    entry_clear(entry, false);
    entry->count = (unsigned)definition->count;
    entry->derived_int = definition->derivation;
    bool complete = string_replace(&entry->note, definition->note);
    if (definition->derivation == DERIVED_POSTFIX)
        complete &= string_replace(&entry->postfix, definition->formula.text);
    for (size_t term = 0; term < definition->count; term++) {
        papi_term_set_code(entry, term, definition->natives[term]->papi_code);
        /* Of a user's event, the core frees only the first. */
        char **names[] = PAPI_TERM_NAMES_OF(entry, term);
        for (size_t i = 0; i < (is_preset ? LENGTH_OF(names) : 1); i++)
            complete &= string_replace(names[i], definition->natives[term]->name);
    }
    papi_term_set_code(entry, definition->count, PAPI_NULL);
    if (is_preset)
        return complete;
    complete &= string_replace(&entry->short_descr, definition->short_text);
    return string_replace(&entry->long_descr, definition->long_text) && complete;
}

bool definition_store(const struct definition *definition, struct refusal *why)
{
    int code = definition_code(definition->name);
    if (code == PAPI_NULL) {
        if (user_defined_events_count == PAPI_MAX_USER_EVENTS)
            return refuse(why, REFUSAL_TOO_MANY, "PAPI holds at most %d events of the user's",
                          PAPI_MAX_USER_EVENTS);
        if (string_replace(&user_defined_events[user_defined_events_count].symbol,
                           definition->name))
            code = user_defined_events_count++ | PAPI_UE_MASK;
    }
    hwi_presets_t *entry = definition_entry(code);
    if (entry && IS_PRESET(code) && entry->count == 0)
        _perf_event_vector.cmp_info.num_preset_events++;
    return (entry && entry_fill(entry, definition, IS_PRESET(code))) ||
           refuse(why, REFUSAL_NO_MEMORY, "%s: out of memory", definition->name);
}

void definitions_clear(bool already_freed)
{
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
