#include "native_maps/thin/source.h"

#include <strings.h>

#include "lib/base/text.h"
#include "lib/model/detection.h"
#include "lib/model/family.h"
#include "native_maps/libpfm/library.h"
#include "native_maps/libpfm/modifiers.h"

static const struct thin_entry *entry_of(const struct event *event)
{
    return event->map->thin->entries[event->index];
}

/* The event's masks, then the family's settings. */
static bool own_modifier(const struct event *event, size_t n, struct modifier *modifier)
{
    const struct thin_entry *entry = entry_of(event);
    const struct family *family = event->map->thin->family;
    if (n >= entry->mask_count + family->setting_count)
        return false;
    if (n < entry->mask_count) {
        *modifier = (struct modifier){entry[1 + n].name, entry[1 + n].description, 0, NULL};
        return true;
    }
    const struct code_setting *setting = &family->settings[n - entry->mask_count];
    *modifier = (struct modifier){setting->name, setting->description,
                                  (UINT64_C(1) << setting->width) - 1, NULL};
    return true;
}

static bool is_own_modifier(const struct event *event, const char *name)
{
    struct modifier modifier;
    for (size_t n = 0; own_modifier(event, n, &modifier); n++)
        if (strcasecmp(modifier.name, name) == 0)
            return true;
    return false;
}

/* Our masks, then what only libpfm4 has, then our settings. */
static bool thin_modifier(const struct event *event, size_t n, struct modifier *modifier)
{
    const size_t mask_count = entry_of(event)->mask_count;
    if (n < mask_count)
        return own_modifier(event, n, modifier);
    const int namesake = libpfm_namesake(event->map, entry_of(event)->name);
    const struct modifier *theirs = NULL;
    const size_t their_count = namesake >= 0 ? libpfm_modifiers(namesake, &theirs) : 0;
    for (size_t i = 0; i < their_count; i++) {
        *modifier = theirs[i];
        if (!is_own_modifier(event, modifier->name) && n-- == mask_count)
            return true;
    }
    return own_modifier(event, n, modifier);
}

static bool masks_merge(const struct event *event, uint64_t given, size_t kind, uint64_t *code,
                        struct refusal *why)
{
    const struct thin_entry *entry = entry_of(event);
    const uint64_t fields = THIN_FIELD_A | THIN_FIELD_B;
    given &= (UINT64_C(1) << entry->mask_count) - 1;
    *code = given ? 0 : entry->codes[kind];
    for (uint64_t left = given; left; left &= left - 1) {
        const struct thin_entry *mask = &entry[1 + __builtin_ctzll(left)];
        const bool joins = mask->codes[kind] & (THIN_MERGES | (fields & ~*code));
        if (!joins && (given & (given - 1)))
            return refuse(why, REFUSAL_MALFORMED,
                          "%s: %s cannot be given with another mask; count each by itself",
                          event->name, mask->name);
        *code |= mask->codes[kind];
    }
    if (entry->codes[kind] == THIN_ABSENT || *code == THIN_ABSENT)
        *code = THIN_ABSENT;
    else
        *code &= ~(THIN_MERGES | fields);
    return true;
}

static bool settings_apply(const struct event *event, const struct choices *choices, uint64_t *code,
                           struct refusal *why)
{
    const struct family *family = event->map->thin->family;
    for (size_t i = 0, n = entry_of(event)->mask_count; i < family->setting_count; i++, n++) {
        const struct code_setting *setting = &family->settings[i];
        if (!(choices->given >> n & 1))
            continue;
        const uint64_t fixed = *code >> setting->shift & ((UINT64_C(1) << setting->width) - 1);
        if (fixed && fixed != choices->values[n])
            return refuse(why, REFUSAL_MALFORMED, "%s: the event itself sets %s to %u", event->name,
                          setting->name, (unsigned)fixed);
        *code |= choices->values[n] << setting->shift;
    }
    return true;
}

/* Bit n is set if the name asks for kind n. On a hybrid, a kind's prefix chooses that kind. */
static unsigned kinds_named(const struct thin_map *thin, const char *prefix)
{
    for (size_t kind = 0; prefix && thin->kind_count > 1 && kind < thin->kind_count; kind++)
        if (model_has_prefix(&thin->family->models[thin->kinds[kind]], prefix))
            return 1U << kind;
    return ~0U;
}

static bool codes_set(const struct choices *choices, unsigned kinds, struct event *event,
                      struct refusal *why)
{
    for (size_t kind = 0; kind < event->map->thin->kind_count; kind++) {
        uint64_t code = THIN_ABSENT;
        if (kinds >> kind & 1 && !masks_merge(event, choices->given, kind, &code, why))
            return false;
        if (code & THIN_NEEDS_MASK) /* THIN_ABSENT has this bit too */
            continue;
        if (!settings_apply(event, choices, &code, why))
            return false;
        event->encodings[event->encoding_count++] = (struct encoding){.pmu = kind, .config = code};
    }
    event->config = event->encoding_count ? event->encodings[0].config : 0;
    return event->encoding_count > 0 ||
           refuse(why, REFUSAL_MALFORMED, "%s: this kind of core has no such event", event->name);
}

static bool has_mask(const struct event *event, const struct choices *choices)
{
    return choices->given & ((UINT64_C(1) << entry_of(event)->mask_count) - 1);
}

/* Encodes a name from the map alone. Listings show an event without its masks, so that resolves. */
static bool own_encode(const struct name *name, bool prefixed, struct event *event,
                       struct refusal *why)
{
    static const struct source own_parts = {.modifier = own_modifier};
    const struct thin_map *thin = event->map->thin;
    const unsigned kinds = kinds_named(thin, name->pmu);
    const struct model *model =
        kinds == ~0U ? thin->model : &thin->family->models[thin->kinds[__builtin_ctz(kinds)]];
    if (prefixed || model != thin->model)
        text_append(event->name, sizeof event->name, "%s::%s", model->name, entry_of(event)->name);
    else
        text_copy(event->name, sizeof event->name, entry_of(event)->name);
    event->description = entry_of(event)->description;

    const struct source *source = event->source;
    struct choices choices;
    event->source = &own_parts;
    const bool applied = name_apply_parts(name, event, &choices, why);
    event->source = source;
    if (!applied || codes_set(&choices, kinds, event, why))
        return applied;
    if (has_mask(event, &choices) || entry_of(event)->mask_count == 0)
        return false;
    event_mark_unavailable(event, REFUSAL_MALFORMED,
                           "it needs a mask; papi_native_avail -e lists those it has");
    return true;
}

static bool event_find(const struct map *map, const struct name *name, struct event *event)
{
    if (!map || !map->thin || name->perf_style || (name->pmu && !map_has_prefix(map, name->pmu)) ||
        !map_find_event(map, name->event, &event->index))
        return false;
    event->map = map;
    return true;
}

/* libpfm4 may have the mask that we lack, or a default one. */
static bool thin_resolve(const struct target *target, const struct name *name, struct event *event,
                         struct refusal *why)
{
    if (!event_find(target->map, name, event))
        return source_pass(why);
    const bool encoded = own_encode(name, false, event, why);
    if (encoded && !event->unavailable)
        return true;

    struct event theirs;
    struct refusal their_why;
    event_begin(&theirs, &libpfm_source);
    if (!libpfm_source.resolve(target, name, &theirs, &their_why)) {
        if (!encoded && their_why.kind != REFUSAL_UNKNOWN)
            *why = their_why;
        return encoded;
    }
    if (!encoded) {
        *event = theirs;
    } else if (!theirs.unavailable) {
        event->unavailable = NULL;
        event->type = theirs.type;
        event->of_one_pmu = theirs.of_one_pmu;
        event->config = theirs.config;
        event->config1 = theirs.config1;
    }
    return true;
}

static bool thin_list(const struct target *target, name_callback *visit, void *context)
{
    const struct map *map = target_listed_map(target);
    return !map || !map->thin || table_list(map, visit, context);
}

const struct source thin_source = {
    .list = thin_list, .resolve = thin_resolve, .modifier = thin_modifier};

/* Many processors share these names, and a bare one that this host lacks is simply unknown. */
static bool foreign_resolve(const struct target *target, const struct name *name,
                            struct event *event, struct refusal *why)
{
    const struct map *map = name->pmu ? registry_find(target->registry, name->pmu) : NULL;
    return event_find(map, name, event) ? own_encode(name, true, event, why) : source_pass(why);
}

const struct source thin_foreign_source = {.resolve = foreign_resolve, .modifier = own_modifier};
