#include "utils/item.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "lib/base/text.h"
#include "lib/model/catalog.h"
#include "lib/model/preset.h"
#include "utils/formula.h"
#include "utils/library.h"
#include "utils/output/status.h"

enum {
    BUCKETS = 4096,
    SPELLINGS_KEPT = 2048,
};

struct spelling {
    struct spelling *next;
    struct item *item;
    bool owns_item;
    char text[];
};

static struct spelling *buckets[BUCKETS];
static size_t spelling_count;

static struct item *item_recall(const char *text)
{
    for (struct spelling *known = buckets[text_hash(text) % BUCKETS]; known; known = known->next)
        if (strcasecmp(known->text, text) == 0)
            return known->item;
    return NULL;
}

static void item_remember(const char *text, struct item *item, bool owns_item)
{
    struct spelling **bucket = &buckets[text_hash(text) % BUCKETS];
    const size_t size = strlen(text) + 1;
    struct spelling *spelling = allocate(sizeof *spelling + size);
    *spelling = (struct spelling){*bucket, item, owns_item};
    memcpy(spelling->text, text, size);
    *bucket = spelling;
    spelling_count++;
}

static void item_free(struct item *item)
{
    free(item->name);
    free(item->formula);
    free(item->note);
    free(item->obstacle);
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

static struct item *native_make(const struct target *target, const char *text, struct refusal *why)
{
    char raw[EVENT_NAME_SIZE + 1] = "";
    if (strncasecmp(text, "0x", 2) == 0)
        text_append(raw, sizeof raw, "r%s", text);
    struct native {
        struct item item;
        struct event event;
    } *native = allocate(sizeof *native);
    const bool resolved = catalog_resolve(target, *raw ? raw : text, &native->event, why);
    struct item *known = resolved ? item_recall(native->event.name) : NULL;
    if (!resolved || known) {
        free(native);
        return known;
    }
    native->item = (struct item){
        .name = duplicate(native->event.name), .event_count = 1, .events = {&native->event}};
    item_remember(native->item.name, &native->item, true);
    return &native->item;
}

static struct item *preset_begin(const char *name, const char *formula, const char *note)
{
    struct item *item = allocate(sizeof *item);
    *item = (struct item){.name = duplicate(name),
                          .is_preset = true,
                          .formula = formula ? duplicate(formula) : NULL,
                          .note = note && *note ? duplicate(note) : NULL};
    item_remember(name, item, true);
    return item;
}

static void preset_add_term(const struct target *target, struct item *item, const char *name)
{
    struct refusal why;
    const struct item *term = item_find(target, name, &why);
    if (term && !term->is_preset)
        item->events[item->event_count++] = term->events[0];
    else if (!term && !item->obstacle)
        item->obstacle = duplicate(why.reason);
}

static struct item *map_preset_make(const struct target *target, const struct preset *preset)
{
    char formula[FORMULA_SIZE];
    formula_of_map(preset, formula);
    struct item *item = preset_begin(preset->name, formula, preset->note);
    struct event terms[PRESET_MAX_TERMS];
    struct refusal why;
    if (!preset_resolve(target, preset, terms, &why))
        item->obstacle = duplicate(why.reason);
    for (size_t i = 0; i < preset_term_count(preset); i++)
        preset_add_term(target, item, preset->terms[i].event);
    return item;
}

static struct item *missing_preset_make(const struct target *target, const PAPI_event_info_t *info)
{
    struct refusal why;
    if (target_is_host(target) && *info->note)
        refuse(&why, REFUSAL_UNSUPPORTED, "%s: %s", info->symbol, info->note);
    else if (!target->map && !target_has_pmu(target))
        refuse(&why, REFUSAL_UNSUPPORTED,
               "%s: this host has no PMU, and so no presets; pmumap doctor gives the remedy, and "
               "--cpu describes another processor",
               info->symbol);
    else
        refuse(&why, REFUSAL_UNSUPPORTED,
               "%s: no events of the %s measure it; pmumap list --presets shows those there are",
               info->symbol, target->map ? target->map->title : "host's processor");
    struct item *item = preset_begin(info->symbol, NULL, NULL);
    item->obstacle = duplicate(why.reason);
    return item;
}

static struct item *papi_preset_make(const struct target *target, const char *text)
{
    PAPI_event_info_t info;
    if (!library_preset(text, &info))
        return NULL;
    if (info.count == 0 || !target_is_host(target))
        return missing_preset_make(target, &info);
    char formula[FORMULA_SIZE];
    formula_of_papi(&info, formula);
    struct item *item = preset_begin(info.symbol, formula, info.note);
    for (unsigned i = 0; i < info.count; i++)
        preset_add_term(target, item, info.name[i]);
    return item;
}

struct item *item_find(const struct target *target, const char *text, struct refusal *why)
{
    struct item *item = item_recall(text);
    if (item)
        return item;
    uint64_t code = 0;
    PAPI_event_info_t info;
    if (name_parse_number(text, &code) &&
        code - (uint32_t)PAPI_PRESET_MASK < PAPI_MAX_PRESET_EVENTS &&
        library_preset_of_code((int)code, &info))
        return item_find(target, info.symbol, why);
    const struct preset *preset = target->map ? preset_find(target->map, text) : NULL;
    if (preset)
        return map_preset_make(target, preset);
    item = native_make(target, text, why);
    if (!item)
        return why->kind == REFUSAL_UNKNOWN ? papi_preset_make(target, text) : NULL;
    if (strcasecmp(item->name, text) != 0)
        item_remember(text, item, false);
    return item;
}

const char *item_description(const struct item *item)
{
    static PAPI_event_info_t info;
    if (!item->is_preset)
        return item->events[0]->description;
    return library_preset(item->name, &info) ? info.long_descr : "";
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
    struct item *item = item_find(listing->target, name, &why);
    if (item)
        listing->visit(item, listing->context);
    return true;
}

void items_visit_events(const struct target *target, item_callback *visit, void *context)
{
    struct listing listing = {target, visit, context};
    if (target->chosen)
        processor_source.list(target, name_visit, &listing);
    else
        catalog_list(target, name_visit, &listing);
}

void items_visit_presets(const struct target *target, item_callback *visit, void *context)
{
    struct listing listing = {target, visit, context};
    const struct map *map = target_listed_map(target);
    for (size_t i = 0; map && i < map->preset_count; i++)
        name_visit(map->presets[i].name, &listing);
    PAPI_event_info_t info;
    for (int i = 0; !map && i < PAPI_MAX_PRESET_EVENTS; i++)
        if (library_preset_of_code(PAPI_PRESET_MASK | i, &info) && (info.count || *info.note))
            name_visit(info.symbol, &listing);
}
