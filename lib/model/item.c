#include "lib/model/item.h"

#include <string.h>

#include "lib/base/arena.h"
#include "lib/base/text.h"
#include "lib/model/catalog.h"

/* The first letter of a key. A definition may have the name of a native event, even of its term. */
enum {
    KEY_TYPED = 't',  /* as the user wrote it */
    KEY_LISTED = 'l', /* a native event's name in the catalog */
    KEY_ALIAS = 'a',
    KEY_SIZE = 2 * EVENT_NAME_SIZE + 16,
};

struct item_key {
    struct dictionary_key key;
    struct item *item;
};

static struct dictionary spellings SPARSE;
static struct arena arena;
static size_t spelling_count;

static struct item *item_recall(char kind, const char *text, char key[KEY_SIZE])
{
    key[0] = kind;
    text_copy(key + 1, KEY_SIZE - 1, text);
    const struct item_key *known = dictionary_find(&spellings, key, strcasecmp);
    return known ? known->item : NULL;
}

static struct item *item_remember(const char *key, struct item *item, struct refusal *why)
{
    const struct item_key own = {{.name = arena_text(&arena, key)}, item};
    struct item_key *spelling = arena_copy(&arena, &own, sizeof own);
    if (arena.out_of_memory) {
        refuse_no_memory(why);
        return NULL;
    }
    dictionary_add(&spellings, &spelling->key);
    spelling_count++;
    return item;
}

void items_free(size_t kept)
{
    if (spelling_count <= kept)
        return;
    memset(&spellings, 0, sizeof spellings);
    arena_free(&arena);
    spelling_count = 0;
}

void item_refuse(struct item *item, const struct refusal *why)
{
    if (!item->unavailable)
        item->unavailable = arena_text(&arena, refusal_clause(why, item->name));
}

struct item *item_of_event(const struct target *target, const char *name, struct refusal *why)
{
    struct event resolved;
    char key[KEY_SIZE];
    if (!catalog_resolve(target, name, &resolved, why))
        return NULL;
    struct item *known = item_recall(KEY_LISTED, resolved.name, key);
    if (known)
        return known;
    struct event *event = arena_copy(&arena, &resolved, sizeof resolved);
    const struct item item = {.name = event ? event->name : NULL,
                              .description = resolved.description,
                              .note = resolved.caveat,
                              .event_count = 1,
                              .events = {event}};
    return item_remember(key, arena_copy(&arena, &item, sizeof item), why);
}

static struct item *defined_find(const struct target *target, size_t place, struct refusal *why)
{
    const struct definitions *definitions = target->definitions;
    const struct definition *definition = definitions->entries[place];
    char key[KEY_SIZE];
    struct item *known = item_recall(KEY_TYPED, definitions->names[place], key);
    if (known)
        return known;
    struct item item = {.name = arena_text(&arena, definitions->names[place]),
                        .is_preset = true,
                        .definition = definition,
                        .note = definition ? definition->note : NULL};
    if (place < definitions->sources.preset_count)
        item.description = definitions->sources.preset_description(place);
    else if (definition)
        item.description = definition->long_description ? definition->long_description : "";
    if (!definitions_get(target, place, why))
        item_refuse(&item, why);
    for (size_t i = 0; definition && i < definition->term_count; i++) {
        const struct item *term = item_of_event(target, definition->terms[i], why);
        if (term)
            item.events[item.event_count++] = term->events[0];
        else
            item_refuse(&item, why);
    }
    return item_remember(key, arena_copy(&arena, &item, sizeof item), why);
}

/* Spares a list of native events the loading of the presets. */
static int place_find(const struct target *target, const char *text)
{
    const struct definition_sources *sources = &target->definitions->sources;
    const uint32_t first_preset = UINT32_C(1) << 31; /* PAPI's code */
    uint64_t code = 0;
    if (name_parse_number(text, &code) && code - first_preset < sources->preset_count)
        text = sources->preset_name((uint32_t)code - first_preset);
    return text && (sources->presets_file || sources->events_file ||
                    strncasecmp(text, "PAPI_", strlen("PAPI_")) == 0)
               ? definitions_find(definitions_of(target), text)
               : NOT_DEFINED;
}

struct item *item_find(const struct target *target, const char *text, struct refusal *why)
{
    char key[KEY_SIZE];
    struct item *item = item_recall(KEY_TYPED, text, key);
    if (item)
        return item;
    const int place = place_find(target, text);
    char raw[EVENT_NAME_SIZE + 1] = "";
    if (strncasecmp(text, "0x", 2) == 0)
        text_append(raw, sizeof raw, "r%s", text);
    item = place == NOT_DEFINED ? item_of_event(target, *raw ? raw : text, why)
                                : defined_find(target, (size_t)place, why);
    return item ? item_remember(key, item, why) : NULL;
}

struct item *item_alias(const struct item *item, const char *ending, const char *label)
{
    char text[KEY_SIZE] = "", key[KEY_SIZE];
    text_append(text, sizeof text, "%s%s\n%s", item->name, ending, label);
    struct item *known = item_recall(KEY_ALIAS, text, key);
    if (known)
        return known;
    struct item alias = *item;
    *strchrnul(text, '\n') = '\0';
    alias.name = arena_text(&arena, text);
    alias.label = *label ? arena_text(&arena, label) : NULL;
    alias.judged = false;
    return item_remember(key, arena_copy(&arena, &alias, sizeof alias), &(struct refusal){0});
}
