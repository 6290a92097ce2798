#include "components/pmumap/perf_event/event_files.h"

#include <papi_events_table.h>
#include <stdio.h>

#include "components/pmumap/compat/papi_internals.h"
#include "components/pmumap/perf_event/definitions.h"
#include "components/pmumap/perf_event/host.h"
#include "components/pmumap/perf_event/report.h"
#include "lib/base/text.h"
#include "lib/model/catalog.h"
#include "native_maps/linux/generic.h"

enum {
    MAX_TERMS = PAPI_EVENTS_IN_DERIVED_EVENT
};

static char *definition_field(char **rest)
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
        /* An event that still lacks a mask defines nothing. One that is unavailable says why when
         * added.
         */
        struct event event;
        if (!catalog_resolve(&host.target, term, &event, why) ||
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

static bool definition_line_load(char *fields, struct refusal *why)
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

/* PAPI's build makes it from papi_events.csv. */

enum {
    LONGEST_LINE = 8192,
    LARGEST_FILE = 16 << 20,
};

/* A block is one or more CPU lines, and the definitions that follow them. */
struct block {
    bool applies;
    bool has_definitions;
};

static bool names_this_host(const char *processor)
{
    const struct map *map = host.target.map;
    if (map_has_prefix(&generic_map, processor) || (map && map_has_prefix(map, processor)))
        return true;
    const struct libpfm *libpfm = map ? NULL : libpfm_load();
    return libpfm && libpfm->core && strcasecmp(libpfm->core->name, processor) == 0;
}

static bool line_load(char *line, struct block *block, struct refusal *why)
{
    const char *keyword = definition_field(&line);
    if (!*keyword || *keyword == '#')
        return true;
    if (strcasecmp(keyword, "PRESET") == 0 || strcasecmp(keyword, "EVENT") == 0) {
        block->has_definitions = true;
        return !block->applies || definition_line_load(line, why);
    }
    const char *subject = definition_field(&line);
    const bool is_processor = strcasecmp(keyword, "CPU") == 0;
    /* A line such as "cuda,GH100" heads another component's block. */
    if (!is_processor && (!*subject || *definition_field(&line)))
        return refuse(why, REFUSAL_MALFORMED, "it begins with '%s', not CPU, PRESET or EVENT",
                      keyword);
    if (block->has_definitions)
        *block = (struct block){0};
    block->applies |= is_processor && names_this_host(subject);
    return true;
}

/* `path` is for the messages about skipped lines. NULL keeps them back. */
static void text_load(const char *text, const char *path)
{
    struct block block = {0};
    bool any_applies = false;
    size_t length = 0;
    for (size_t number = 1; *text; number++, text += length + (text[length] != '\0')) {
        length = (size_t)(strchrnul(text, '\n') - text);
        any_applies |= block.applies;
        /* Nearly all of PAPI's table is other processors' presets. */
        if (!block.applies && *text == 'P')
            continue;
        char line[LONGEST_LINE + 1];
        struct refusal why;
        if (length <= LONGEST_LINE) {
            *(char *)mempcpy(line, text, length) = '\0';
            if (line_load(text_trim(line), &block, &why))
                continue;
        } else {
            refuse(&why, REFUSAL_TOO_MANY, "it is longer than %d bytes", LONGEST_LINE);
        }
        struct refusal skipped;
        refuse(&skipped, why.kind, "line %zu of %s is skipped: %s", number, path ? path : "",
               why.reason);
        if (path)
            report(&skipped);
    }
    if (path && !any_applies) {
        struct refusal why;
        refuse(&why, REFUSAL_UNKNOWN,
               "%s defines nothing for this processor; a line CPU,perf heads a block for any",
               path);
        report(&why);
    }
}

void event_files_load_papi_table(void)
{
    text_load(papi_events_table, NULL);
}

bool event_files_load(const char *path, struct refusal *why)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return refuse_errno(why, "cannot open %s", path);
    char *text = malloc(LARGEST_FILE + 1);
    const size_t size = text ? fread(text, 1, LARGEST_FILE, file) : 0;
    bool loaded = (text && !ferror(file)) || refuse_errno(why, "cannot read %s", path);
    fclose(file);
    if (text && loaded) {
        const char byte_order_mark[] = "\xef\xbb\xbf";
        text[size] = '\0';
        const size_t mark = strlen(byte_order_mark);
        if (size < LARGEST_FILE && strlen(text) == size)
            text_load(text + (strncmp(text, byte_order_mark, mark) == 0 ? mark : 0), path);
        else
            loaded = refuse(why, REFUSAL_INVALID, "%s is not UTF-8 text of less than %d MiB", path,
                            LARGEST_FILE >> 20);
    }
    free(text);
    return loaded;
}
