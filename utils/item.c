#include "utils/item.h"

#include <papi.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "lib/base/text.h"
#include "lib/model/catalog.h"
#include "native_maps/libpfm/library.h"
#include "native_maps/registry.h"
#include "utils/results/output.h"

enum {
    BUCKETS = 4096,
    SPELLINGS_KEPT = 4096,
};

/* A definition may have the name of a native event, even of one of its own terms. */
enum key {
    KEY_TYPED,  /* as the user wrote it */
    KEY_LISTED, /* a native event's name in the catalog */
    KEY_ALIAS,
};

struct spelling {
    struct spelling *next;
    struct item *item;
    enum key key;
    bool owns_item;
    char text[];
};

static struct spelling *buckets[BUCKETS];
static size_t spelling_count;

static struct item *item_recall(const char *text, enum key key)
{
    for (struct spelling *known = buckets[text_hash(text) % BUCKETS]; known; known = known->next)
        if (known->key == key && strcasecmp(known->text, text) == 0)
            return known->item;
    return NULL;
}

static struct item *item_remember(const char *text, enum key key, struct item *item, bool owns_item)
{
    struct spelling **bucket = &buckets[text_hash(text) % BUCKETS];
    const size_t size = strlen(text) + 1;
    struct spelling *spelling = allocate(sizeof *spelling + size);
    *spelling = (struct spelling){*bucket, item, key, owns_item};
    memcpy(spelling->text, text, size);
    *bucket = spelling;
    spelling_count++;
    return item;
}

static void item_free(struct item *item)
{
    free(item->name);
    free(item->label);
    free(item->formula);
    free(item->unavailable);
    free(item);
}

void items_trim(void)
{
    if (spelling_count <= SPELLINGS_KEPT)
        return;
    for (size_t i = 0; i < BUCKETS; i++) {
        while (buckets[i]) {
            struct spelling *spelling = buckets[i];
            buckets[i] = spelling->next;
            if (spelling->owns_item)
                item_free(spelling->item);
            free(spelling);
        }
    }
    spelling_count = 0;
}

static void warning_print(const struct refusal *why)
{
    const enum status status = complain(STATUS_BAD_INPUT, "%s", why->reason);
    if (why->kind == REFUSAL_INVALID)
        exit((int)status);
}

const struct definitions *items_definitions(const struct target *target)
{
    struct definition_sources sources = presets_sources();
    sources.warn = warning_print;
    struct refusal why;
    if (target->definitions->count == 0 && !definitions_load(target, &sources, &why))
        exit(complain(STATUS_BAD_INPUT, "%s", why.reason));
    return target->definitions;
}

static struct item *native_find(const struct target *target, const char *text, struct refusal *why)
{
    char raw[EVENT_NAME_SIZE + 1] = "";
    if (strncasecmp(text, "0x", 2) == 0)
        text_append(raw, sizeof raw, "r%s", text);
    struct native {
        struct item item;
        struct event event;
    } *native = allocate(sizeof *native);
    const struct event *event = &native->event;
    const bool resolved = catalog_resolve(target, *raw ? raw : text, &native->event, why);
    struct item *known = resolved ? item_recall(event->name, KEY_LISTED) : NULL;
    if (!resolved || known) {
        free(native);
        return known;
    }
    native->item = (struct item){.name = duplicate(event->name),
                                 .description = event->description,
                                 .note = event->caveat,
                                 .event_count = 1,
                                 .events = {event}};
    return item_remember(event->name, KEY_LISTED, &native->item, true);
}

static void item_define(const struct target *target, struct item *item,
                        const struct definition *definition)
{
    item->definition = definition;
    item->note = definition->note;
    if (!item->description)
        item->description = definition->long_description ? definition->long_description : "";
    if (!definition->formula)
        return;
    char formula[FORMULA_TEXT_SIZE];
    formula_print(definition->formula, definition->terms, formula);
    item->formula = duplicate(formula);
    for (size_t i = 0; i < definition->term_count; i++) {
        struct refusal why;
        const struct item *term = native_find(target, definition->terms[i], &why);
        if (term)
            item->events[item->event_count++] = term->events[0];
        else if (!item->unavailable)
            item->unavailable = duplicate(why.reason);
    }
}

static struct item *defined_find(const struct target *target, size_t place)
{
    const struct definitions *definitions = target->definitions;
    struct item *item = item_recall(definitions->names[place], KEY_TYPED);
    if (item)
        return item;
    struct refusal why;
    item = allocate(sizeof *item);
    *item = (struct item){.name = duplicate(definitions->names[place]),
                          .is_preset = true,
                          .description = place < definitions->sources.preset_count
                                             ? definitions->sources.preset_description(place)
                                             : NULL,
                          .unavailable =
                              definitions_get(target, place, &why)
                                  ? NULL
                                  : duplicate(refusal_clause(&why, definitions->names[place]))};
    if (definitions->entries[place])
        item_define(target, item, definitions->entries[place]);
    return item_remember(item->name, KEY_TYPED, item, true);
}

/* Spares a list of native events the loading of the presets. */
static int place_find(const struct target *target, const char *text)
{
    const struct definition_sources sources = presets_sources();
    uint64_t code = 0;
    if (name_parse_number(text, &code) && code - (uint32_t)PAPI_PRESET_MASK < sources.preset_count)
        text = sources.preset_name((uint32_t)code - (uint32_t)PAPI_PRESET_MASK);
    return text && (sources.presets_file || sources.events_file ||
                    strncasecmp(text, "PAPI_", strlen("PAPI_")) == 0)
               ? definitions_find(items_definitions(target), text)
               : NOT_DEFINED;
}

struct item *item_find(const struct target *target, const char *text, struct refusal *why)
{
    struct item *item = item_recall(text, KEY_TYPED);
    if (item)
        return item;
    const int place = place_find(target, text);
    item =
        place == NOT_DEFINED ? native_find(target, text, why) : defined_find(target, (size_t)place);
    return item ? item_remember(text, KEY_TYPED, item, false) : NULL;
}

struct item *item_alias(const struct item *item, const char *ending, const char *label)
{
    char text[2 * EVENT_NAME_SIZE + 16] = "";
    text_append(text, sizeof text, "%s%s\n%s", item->name, ending, label);
    struct item *alias = item_recall(text, KEY_ALIAS);
    if (alias)
        return alias;
    alias = allocate(sizeof *alias);
    *alias = *item;
    alias->name = duplicate(text);
    *strchr(alias->name, '\n') = '\0';
    alias->label = *label ? duplicate(label) : NULL;
    alias->formula = item->formula ? duplicate(item->formula) : NULL;
    alias->unavailable = item->unavailable ? duplicate(item->unavailable) : NULL;
    alias->judged = false;
    return item_remember(text, KEY_ALIAS, alias, true);
}

struct listing {
    const struct target *target;
    item_callback *visit;
    void *context;
};

static bool name_visit(const char *name, void *context)
{
    const struct listing *listing = context;
    struct refusal why;
    struct item *item = native_find(listing->target, name, &why);
    if (item)
        listing->visit(item, listing->context);
    return true;
}

void items_visit_events(const struct target *target, item_callback *visit, void *context)
{
    struct listing listing = {target, visit, context};
    if (!target->chosen) {
        catalog_list(target, name_visit, &listing);
        return;
    }
    map_source.list(target, name_visit, &listing);
    libpfm_source.list(target, name_visit, &listing);
}

void items_visit_presets(const struct target *target, item_callback *visit, void *context)
{
    const struct definitions *definitions = items_definitions(target);
    for (size_t i = 0; i < definitions->count; i++)
        if (definitions->entries[i])
            visit(defined_find(target, i), context);
}
