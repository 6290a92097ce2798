#include "lib/model/map.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "lib/base/text.h"

const struct driver_quirks no_quirks;

/* Names */

static bool ends_name(char letter)
{
    return letter <= ',' && (!letter || letter == ',' || letter == '+'); /* the first is quick */
}

/* Init asks this for each row of its family, so it goes straight to the name's first letter. */
static bool names_have(const char *names, const char *name, size_t length)
{
    for (const char *own = names; length > 0 && (own = strchr(own, *name)); own++)
        if ((own == names || ends_name(own[-1])) && strncmp(own, name, length) == 0 &&
            (ends_name(own[length]) || own[length] == '='))
            return true;
    return false;
}

bool names_are_listed(const char *names, const char *list)
{
    bool listed = !*list;
    for (; *list; list += *list == ',') {
        const bool excepts = *list == '-';
        bool has_all = true;
        for (const char *name = list + excepts;; name = list + 1) {
            list = name;
            while (!ends_name(*list))
                list++;
            has_all = has_all && names_have(names, name, (size_t)(list - name));
            if (*list != '+')
                break;
        }
        if (has_all && excepts)
            return false;
        listed |= has_all;
    }
    return listed;
}

static bool prefixes_have(const char *prefixes, const char *prefix)
{
    char lower[sizeof((struct model *)NULL)->aliases];
    text_copy(lower, sizeof lower, prefix);
    text_to_lower(lower);
    return !strchr(lower, ',') && names_have(prefixes, lower, strlen(lower));
}

bool model_has_prefix(const struct model *model, const char *prefix)
{
    return text_equals(model->name, prefix) || prefixes_have(model->aliases, prefix);
}

bool map_has_prefix(const struct map *map, const char *prefix)
{
    return prefixes_have(map->prefixes, prefix);
}

/* Rows */

/* A row's strings are its models, its name, its description, and for a mask its event. */
static const char *row_models(const struct event_row *row)
{
    return (const char *)(row + 1);
}

static const char *string_after(const char *string)
{
    return string + strlen(string) + 1;
}

/* Bit n is set if the list has the map's n-th kind of core. */
static unsigned kinds_listed(const struct map *map, const char *list)
{
    unsigned kinds = 0;
    for (size_t kind = 0; kind < map->kind_count; kind++)
        kinds |= (unsigned)model_is(map->kinds[kind], list) << kind;
    return kinds;
}

/* The events fill the map's room from its start, and the masks from its end. NULL for a mask of an
 * event that the map lacks. */
static struct map_event *entry_add(struct map *map, const struct event_row *row,
                                   struct map_event **masks)
{
    struct map_event *entry = row->kind == ROW_EVENT ? &map->events[map->event_count++] : --*masks;
    entry->key.name = string_after(row_models(row));
    entry->description = string_after(entry->key.name);
    if (row->kind == ROW_EVENT) {
        dictionary_add(&map->index, &entry->key);
        return entry;
    }
    /* Most masks follow their event. */
    const char *event = string_after(entry->description);
    struct map_event *last = map->event_count ? &map->events[map->event_count - 1] : NULL;
    if (!last || strcmp(last->key.name, event) != 0)
        last = dictionary_find(&map->index, event, strcmp);
    while (last && last->next_mask)
        last = last->next_mask;
    return last ? last->next_mask = entry : NULL;
}

/* Of a row and the THIN_ALSO rows after it, the first that is for a kind of core has its code. */
static void rows_read(struct map *map)
{
    const struct event_row *first = map->family->rows, *named = first;
    struct map_event *masks = map->events + map->family->row_count, *entry = NULL;
    const char *list = NULL; /* neighbours often have the same */
    unsigned kinds = 0, served = 0;
    for (const struct event_row *row = first; row->kind; row = row_next(row)) {
        if (!list || strcmp(list, row_models(row)) != 0)
            kinds = kinds_listed(map, list = row_models(row));
        if (row->kind != ROW_ALSO)
            named = row, served = 0;
        if (kinds && !served)
            entry = entry_add(map, named, &masks);
        for (unsigned left = kinds & ~served; entry && left; left &= left - 1)
            entry->rows[__builtin_ctz(left)] =
                (uint32_t)((const char *)row - (const char *)first) + 1;
        served |= kinds;
    }
}

static void prefixes_add(struct map *map, const struct model *model)
{
    text_append(map->prefixes, sizeof map->prefixes, "%s%s%s%s", *map->prefixes ? "," : "",
                model->name, *model->aliases ? "," : "", model->aliases);
}

static void map_make(struct map *map, const struct family *family, const struct model *model)
{
    map->name = model->name;
    map->title = model->title;
    map->family = family;
    map->events = family->entries + (size_t)(model - family->models) * family->row_count;
    prefixes_add(map, model);
    char kinds[sizeof model->kinds];
    text_copy(kinds, sizeof kinds, model->kinds);
    for (char *rest = kinds; rest && *rest;) {
        const char *name = strsep(&rest, ",");
        const struct model *kind = family->models;
        while (strcmp(kind->name, name) != 0)
            kind++;
        prefixes_add(map, map->kinds[map->kind_count++] = kind);
    }
    for (size_t pmu = 0; map->kind_count == 0 && pmu < MAX_CORE_PMUS; pmu++)
        map->kinds[pmu] = model;
    map->kind_count += map->kind_count == 0;
    rows_read(map);
    map->model = model;
}

const struct map *family_map(const struct family *family, size_t model)
{
    static pthread_mutex_t making = PTHREAD_MUTEX_INITIALIZER;
    struct map *map = &family->maps[model];
    if (map->model)
        return map;
    pthread_mutex_lock(&making);
    if (!map->model)
        map_make(map, family, &family->models[model]);
    pthread_mutex_unlock(&making);
    return map;
}

bool map_find_event(const struct map *map, const char *name, size_t *index)
{
    for (const struct map_alias *other = map->family->aliases; other && other->alias; other++)
        name = text_equals(other->alias, name) ? other->name : name;
    const struct map_event *found = dictionary_find(&map->index, name, strcasecmp);
    *index = found ? (size_t)(found - map->events) : 0;
    return found != NULL;
}

/* What follows the word and an underscore, or NULL. */
static const char *after_word(const char *word, const char *text)
{
    const size_t length = strlen(word);
    return strncasecmp(word, text, length) == 0 && text[length] == '_' ? text + length + 1 : NULL;
}

bool registry_constant_name(const struct registry *registry, const char *constant, char *name,
                            size_t size)
{
    for (const struct family *const *family = registry->families; *family; family++) {
        const char *wanted = after_word((*family)->name, constant);
        if (wanted && (*family)->whole)
            return snprintf(name, size, "%s::%s", (*family)->name, wanted) > 0;
        for (const struct event_row *row = (*family)->rows; wanted && row->kind;
             row = row_next(row)) {
            const char *own = string_after(row_models(row));
            const char *event = row->kind == ROW_MASK ? string_after(string_after(own)) : "";
            const char *rest = *event ? after_word(event, wanted) : wanted;
            if (row->kind != ROW_ALSO && rest && text_equals(rest, own))
                return snprintf(name, size, "%s%s%s", event, *event ? ":" : "", own) > 0;
        }
    }
    return false;
}

/* Counters */

static unsigned counters_without_smt(const struct model *model)
{
    return model->general_counters_without_smt ? model->general_counters_without_smt
                                               : model->general_counters;
}

static unsigned model_most_counters(const struct model *model)
{
    return model->most_counters ? model->most_counters : counters_without_smt(model);
}

unsigned map_most_counters(const struct map *map)
{
    return model_most_counters(map->kinds[0]);
}

uint32_t model_general_counters(const struct target *target, const struct model *kind)
{
    const unsigned most = model_most_counters(kind);
    unsigned count = target->machine.smt_off ? counters_without_smt(kind) : kind->general_counters;
    if (target->machine.counters)
        count = target->machine.counters < most ? target->machine.counters : most;
    return (UINT32_C(1) << count) - 1;
}

bool map_watchdog(const struct target *target, const struct map *map, size_t pmu,
                  struct alternative *taken)
{
    const struct family *family = map->family;
    if (!target->machine.watchdog || map != target->map || !family->watchdog.counters)
        return false;
    *taken = family->watchdog;
    taken->pmu = (uint8_t)pmu;
    taken->counters &= ~family->general_counters | model_general_counters(target, map->kinds[pmu]);
    return true;
}

unsigned target_counters_at_once(const struct target *target, const struct map *map)
{
    struct alternative taken;
    return (unsigned)__builtin_popcount(model_general_counters(target, map->kinds[0])) +
           map->kinds[0]->fixed_counters - target->machine.lacks_slots -
           map_watchdog(target, map, 0, &taken);
}
