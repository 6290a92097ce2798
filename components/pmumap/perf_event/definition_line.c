#include "components/pmumap/perf_event/definition_line.h"

#include "components/pmumap/perf_event/definitions.h"
#include "components/pmumap/perf_event/host.h"
#include "lib/base/text.h"
#include "lib/model/catalog.h"

enum {
    MAX_TERMS = PAPI_EVENTS_IN_DERIVED_EVENT
};

char *definition_field(char **rest)
{
    char *field = *rest + strspn(*rest, ", \t");
    char *closing = *field == '"' || *field == '\'' ? strchr(field + 1, *field) : NULL;
    char *end = closing ? closing : field + strcspn(field, ",");
    *rest = end + (*end != '\0');
    *end = '\0';
    return text_trim(closing ? field + 1 : field);
}

/* Makes `reference` the formula that stands for this native, which joins the definition if new. */
static bool native_refer(struct definition *definition, const struct native *native,
                         struct formula *reference, struct refusal *why)
{
    size_t place = 0;
    while (place < definition->count && definition->natives[place] != native)
        place++;
    if (place == MAX_TERMS)
        return refuse(why, REFUSAL_TOO_MANY, "it needs more than %d native events", MAX_TERMS);
    definition->natives[place] = native;
    definition->count += place == definition->count;
    reference->text[0] = '\0';
    return text_append(reference->text, sizeof reference->text, "N%zu|", place);
}

static bool entry_expand(struct definition *definition, const hwi_presets_t *entry,
                         struct formula *expansion, struct refusal *why)
{
    struct formula references[MAX_TERMS];
    struct formula own;
    if (entry->count == 0)
        return refuse(why, REFUSAL_UNSUPPORTED, "%s is not available here", entry->symbol);
    for (size_t i = 0; i < entry->count; i++)
        if (!native_refer(definition, native_find(entry->name[i]), &references[i], why))
            return false;
    formula_from_derivation(&own, entry->derived_int, entry->count);
    return formula_substitute(expansion, entry->postfix ? entry->postfix : own.text, references,
                              entry->count) ||
           refuse(why, REFUSAL_TOO_MANY, "the formula grows too long with %s", entry->symbol);
}

static bool term_expand(struct definition *definition, const char *term, struct formula *expansion,
                        struct refusal *why)
{
    const hwi_presets_t *entry = definition_entry(definition_code(term));
    if (entry)
        return entry_expand(definition, entry, expansion, why);
    const struct native *native = native_find(term);
    if (!native) {
        /* An event that still lacks a mask defines nothing. One that is barred says why when added.
         */
        struct event event;
        if (!catalog_resolve(&host.machine, term, &event, why) ||
            (event.unavailable_kind == REFUSAL_MALFORMED && !event_available(&event, why)))
            return false;
        native = native_register(event.name, why);
    }
    return native && native_refer(definition, native, expansion, why);
}

static const char **text_named(struct definition *definition, const char *keyword)
{
    if (strcasecmp(keyword, "NOTE") == 0)
        return &definition->note;
    if (strcasecmp(keyword, "SDESC") == 0)
        return &definition->short_text;
    return strcasecmp(keyword, "LDESC") == 0 ? &definition->long_text : NULL;
}

/* Keeps a plain sum or difference of natives as it is: the core does those in whole numbers. */
static bool formula_settle(struct definition *definition, const char *given,
                           const struct formula *terms, size_t term_count)
{
    struct formula own;
    if (definition->derivation == DERIVED_INFIX && !formula_from_infix(&own, given))
        return false;
    if (!given && !formula_from_derivation(&own, definition->derivation, term_count))
        return false;
    const char *postfix = definition->derivation == DERIVED_POSTFIX ? given : own.text;
    if (!formula_substitute(&definition->formula, postfix, terms, term_count))
        return false;
    if (given || definition->count != term_count || strcmp(definition->formula.text, own.text) != 0)
        definition->derivation = DERIVED_POSTFIX;
    if (strcmp(definition->formula.text, "N0|") == 0)
        definition->derivation = definition->count > 1 ? DERIVED_CMPD : NOT_DERIVED;
    return true;
}

bool definition_line_load(char *fields, struct refusal *why)
{
    struct definition definition = {.name = definition_field(&fields)};
    char *derivation = definition_field(&fields);
    if (_papi_hwi_derived_type(derivation, &definition.derivation) != PAPI_OK)
        return refuse(why, REFUSAL_MALFORMED, "'%s' is no derivation, such as DERIVED_ADD",
                      derivation);
    const bool has_formula =
        definition.derivation == DERIVED_POSTFIX || definition.derivation == DERIVED_INFIX;
    const char *given = has_formula ? definition_field(&fields) : NULL;

    struct formula terms[MAX_TERMS];
    size_t term_count = 0;
    const char *field = definition_field(&fields);
    for (; *field && !text_named(&definition, field); field = definition_field(&fields)) {
        if (term_count == MAX_TERMS)
            return refuse(why, REFUSAL_TOO_MANY, "it has more than %d terms", MAX_TERMS);
        if (!term_expand(&definition, field, &terms[term_count++], why))
            return false;
    }
    for (; *field; field = definition_field(&fields))
        if (text_named(&definition, field))
            *text_named(&definition, field) = definition_field(&fields);

    if (term_count == 0)
        return refuse(why, REFUSAL_MALFORMED, "it names no event to count");
    if (!formula_settle(&definition, given, terms, term_count))
        return refuse(why, REFUSAL_MALFORMED,
                      "its formula is malformed, too long, or names a term that it does not have");
    return definition_store(&definition, why);
}
