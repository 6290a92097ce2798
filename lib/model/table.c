/* From a name to its code on each kind of core, by the rows of a map. */
#include <string.h>

#include "lib/base/text.h"
#include "lib/model/catalog.h"

/* The event's masks, then the family's settings. */
bool table_modifier(const struct event *event, size_t n, struct modifier *modifier)
{
    const struct family *family = event->map->family;
    if (family->modifier)
        return family->modifier(event->index, n, modifier);
    const struct map_event *mask = event->map->events[event->index].next_mask;
    for (; mask && n > 0; mask = mask->next_mask)
        n--;
    if (mask)
        *modifier = (struct modifier){mask->key.name, mask->description, 0, NULL};
    else if (n < family->setting_count)
        *modifier = (struct modifier){family->settings[n].name, family->settings[n].description,
                                      (UINT64_C(1) << family->settings[n].width) - 1, NULL};
    return mask || n < family->setting_count;
}

static bool masks_merge(const struct event *event, uint64_t given, size_t kind, uint64_t *code,
                        struct refusal *why)
{
    const struct map_event *entry = &event->map->events[event->index];
    const uint64_t fields = THIN_FIELD_A | THIN_FIELD_B,
                   bare = map_event_code(event->map, entry, kind);
    *code = given ? 0 : bare;
    for (uint64_t left = given; left && (entry = entry->next_mask); left >>= 1) {
        if (!(left & 1))
            continue;
        const uint64_t own = map_event_code(event->map, entry, kind);
        if (!(own & (THIN_MERGES | (fields & ~*code))) && (given & (given - 1)))
            return refuse_about(why, REFUSAL_MALFORMED, event->name,
                                "%s cannot be given with another mask", entry->key.name) ||
                   advise(why, "count each by itself");
        *code |= own;
    }
    *code = bare == THIN_ABSENT ? bare : *code & ~(THIN_MERGES | fields);
    return true;
}

/* The settings are the modifiers from n on. */
static bool settings_apply(const struct event *event, const struct choices *choices, size_t n,
                           uint64_t *code, struct refusal *why)
{
    const struct family *family = event->map->family;
    for (size_t i = 0; i < family->setting_count; i++, n++) {
        const struct code_setting *setting = &family->settings[i];
        if (!(choices->given >> n & 1))
            continue;
        const uint64_t fixed = *code >> setting->shift & ((UINT64_C(1) << setting->width) - 1);
        if (fixed && fixed != choices->values[n])
            return refuse_about(why, REFUSAL_MALFORMED, event->name,
                                "the event itself sets %s to %u", setting->name, (unsigned)fixed);
        *code |= choices->values[n] << setting->shift;
    }
    return true;
}

/* `only` is the kind of core that the name asks for, or NULL for all. */
static bool codes_set(const struct choices *choices, const struct model *only, struct event *event,
                      struct refusal *why)
{
    size_t mask_count = 0;
    for (const struct map_event *mask = &event->map->events[event->index];
         (mask = mask->next_mask);)
        mask_count++;
    const uint64_t masks = choices->given & ((UINT64_C(1) << mask_count) - 1);
    for (size_t kind = 0; kind < event->map->kind_count; kind++) {
        uint64_t code = THIN_ABSENT;
        if ((!only || only == event->map->kinds[kind]) &&
            !masks_merge(event, masks, kind, &code, why))
            return false;
        if (code & THIN_NEEDS_MASK) /* THIN_ABSENT has this bit too */
            continue;
        if (!settings_apply(event, choices, mask_count, &code, why))
            return false;
        event->encodings[event->encoding_count++] = (struct encoding){.pmu = kind, .config = code};
    }
    event->config = event->encodings[0].config;
    if (event->encoding_count > 0)
        return true;
    if (masks || mask_count == 0)
        return refuse_about(why, REFUSAL_MALFORMED, event->name,
                            "this kind of core has no such event");
    /* Listings show an event without its masks, so that name has to resolve. */
    event_mark_unavailable(event, REFUSAL_MALFORMED,
                           "it needs a mask; papi_native_avail -e lists those it has");
    return true;
}

bool table_resolve(const struct target *target, const struct map *map, bool prefixed,
                   const struct name *name, struct event *event, struct refusal *why)
{
    if (name->perf_style || (name->pmu && !map_has_prefix(map, name->pmu)) ||
        !map_find_event(map, name->event, &event->index))
        return source_pass(why);
    const struct model *only = NULL;
    for (size_t kind = 0; name->pmu && map->kind_count > 1 && kind < map->kind_count; kind++)
        only = model_has_prefix(map->kinds[kind], name->pmu) ? map->kinds[kind] : only;

    const struct map_event *entry = &map->events[event->index];
    event->map = map;
    event->description = entry->description;
    char *rest = event->name;
    if (prefixed || only)
        rest = stpcpy(stpcpy(rest, only ? only->name : map->name), "::");
    text_copy(rest, sizeof event->name - (size_t)(rest - event->name), entry->key.name);

    struct choices choices;
    if (!name_apply_parts(name, table_modifier, event, &choices, why))
        return false;
    event->config = map_event_code(map, entry, 0);
    return map->family->encode ? map->family->encode(target, &choices, event, why)
                               : codes_set(&choices, only, event, why);
}

bool table_list(const struct map *map, name_callback *visit, void *context)
{
    for (size_t i = 0; i < map->event_count; i++)
        if (!visit(map->events[i].key.name, context))
            return false;
    return true;
}
