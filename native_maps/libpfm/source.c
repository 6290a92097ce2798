/* The events of processors that have no whole map of ours, of uncore PMUs, and tracepoints. */
#include <linux/perf_event.h>
#include <perfmon/pfmlib_perf_event.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "native_maps/libpfm/library.h"
#include "native_maps/linux/linux.h"

/* libpfm4 builds an event's whole list to give one entry, so each list is kept, as libpfm4 is. */
struct modifier_list {
    struct dictionary_key key;
    char index[16];
    size_t count;
    struct modifier modifiers[];
};

static bool event_describe(const struct libpfm *pfm, int index, pfm_event_info_t *info)
{
    *info = (pfm_event_info_t){.size = sizeof *info};
    return pfm->get_event_info(index, PFM_OS_PERF_EVENT_EXT, info) == PFM_SUCCESS;
}

static struct modifier_list *list_read(int index)
{
    const struct libpfm *pfm = libpfm_load();
    pfm_event_info_t event;
    if (!event_describe(pfm, index, &event))
        return NULL;
    struct modifier_list *list =
        calloc(1, sizeof *list + (size_t)event.nattrs * sizeof *list->modifiers);
    for (int n = 0; list && n < event.nattrs; n++) {
        pfm_event_attr_info_t info = {.size = sizeof info};
        if (pfm->get_event_attr_info(index, n, PFM_OS_PERF_EVENT_EXT, &info) != PFM_SUCCESS)
            continue;
        const bool is_mask = info.type == PFM_ATTR_UMASK;
        const uint64_t max = info.type == PFM_ATTR_MOD_BOOL ? 1 : UINT64_MAX;
        if (is_mask || (info.ctrl == PFM_ATTR_CTRL_PMU && !name_is_qualifier(info.name)))
            list->modifiers[list->count++] =
                (struct modifier){info.name, info.desc, is_mask ? 0 : max, NULL};
    }
    return list;
}

static size_t libpfm_modifiers(int index, const struct modifier **modifiers)
{
    static struct dictionary lists SPARSE;
    static pthread_mutex_t adding = PTHREAD_MUTEX_INITIALIZER;
    char name[sizeof((struct modifier_list *)NULL)->index] = "";
    for (size_t i = 0; i < 2 * sizeof index; i++) /* printf would cost more than the look-up */
        name[i] = (char)('a' + (index >> 4 * i & 0xf));
    struct modifier_list *list = dictionary_find(&lists, name, strcmp);
    if (!list && (list = list_read(index))) {
        list->key.name = memcpy(list->index, name, sizeof name);
        pthread_mutex_lock(&adding);
        dictionary_add(&lists, &list->key);
        pthread_mutex_unlock(&adding);
    }
    *modifiers = list ? list->modifiers : NULL;
    return list ? list->count : 0;
}

static bool libpfm_modifier(const struct event *event, size_t n, struct modifier *modifier)
{
    const struct modifier *modifiers = NULL;
    if (n >= libpfm_modifiers((int)event->index, &modifiers))
        return false;
    *modifier = modifiers[n];
    return true;
}

/* NULL unless libpfm4 takes the processor for one that the map serves. */
static const struct libpfm *libpfm_of_map(const struct map *map)
{
    const struct libpfm *pfm = map_is_whole(map) ? NULL : libpfm_load();
    return pfm && pfm->core && map_has_prefix(map, pfm->core->name) ? pfm : NULL;
}

static const struct libpfm *libpfm_of_target(const struct target *target)
{
    return target_is_host(target) ? libpfm_load() : libpfm_of_map(target->map);
}

size_t libpfm_namesake_modifiers(const struct event *event, const struct modifier **modifiers)
{
    const struct libpfm *pfm = libpfm_of_map(event->map);
    const char *name = event->map->events[event->index].key.name;
    char full_name[EVENT_NAME_SIZE] = "";
    pfm_event_info_t info;
    if (!pfm || !text_append(full_name, sizeof full_name, "%s::%s", pfm->core->name, name))
        return 0;
    /* For an alias libpfm4 finds the event that it stands for, whose masks the alias lacks. */
    const int index = pfm->find_event(full_name);
    return index >= 0 && event_describe(pfm, index, &info) && strcasecmp(info.name, name) == 0
               ? libpfm_modifiers(index, modifiers)
               : 0;
}

static bool is_in_capitals(const char *text)
{
    return !strpbrk(text, "abcdefghijklmnopqrstuvwxyz");
}

/* The listed spelling of a mask or setting, or NULL. */
static const char *modifier_spelling(const struct event *event, const char *key)
{
    /* A core's masks are listed in capitals. The search would be most of an init's work. */
    if (event->unit == UNIT_CORE && is_in_capitals(key) && strlen(key) > 1 &&
        !name_is_qualifier(key))
        return key;
    struct modifier modifier;
    for (size_t n = 0; libpfm_modifier(event, n, &modifier); n++)
        if (strcasecmp(modifier.name, key) == 0)
            return modifier.name;
    return NULL;
}

/* Appends the parts that libpfm4 is to judge to `own`, and leaves the qualifiers in `rest`. */
static void parts_divide(const struct name *name, const struct event *event, char *own, size_t size,
                         struct name *rest)
{
    rest->part_count = 0;
    for (size_t i = 0; i < name->part_count; i++) {
        const struct name_part *part = &name->parts[i];
        const char *spelling = modifier_spelling(event, part->key);
        if (!spelling && name_is_qualifier(part->key))
            rest->parts[rest->part_count++] = *part;
        else
            text_append(own, size, ":%s%s%s", spelling ? spelling : part->key,
                        part->value_text ? "=" : "", part->value_text ? part->value_text : "");
    }
}

static bool event_encode(const struct libpfm *pfm, const char *full_name, struct event *event,
                         struct refusal *why)
{
    struct perf_event_attr attr = {.size = sizeof attr}; /* with no size, config2 is dropped */
    pfm_perf_encode_arg_t argument = {.attr = &attr, .size = sizeof argument};
    const int outcome = pfm->get_os_event_encoding(full_name, PFM_PLM0 | PFM_PLM3,
                                                   PFM_OS_PERF_EVENT_EXT, &argument);
    /* Listings show an event without its masks, so that name has to resolve. */
    if (outcome == PFM_ERR_UMASK)
        event_mark_unavailable(event, REFUSAL_MALFORMED,
                               "it needs a mask; papi_native_avail -e lists those it has");
    else if (outcome == PFM_ERR_NOTSUPP)
        event_mark_unavailable(event, REFUSAL_UNSUPPORTED,
                               "libpfm4 cannot encode it for this kernel");
    else if (outcome != PFM_SUCCESS)
        return refuse_about(why, REFUSAL_MALFORMED, event->name, "%s", pfm->strerror(outcome)) ||
               advise(why, "papi_native_avail -e lists what it takes");
    if (outcome == PFM_SUCCESS)
        event->type = attr.type;
    event->config = attr.config;
    event->config1 = attr.config1;
    event->config2 = attr.config2;
    return true;
}

/*
 * libpfm4 4.13 leaves the event select out of these masks of TOPDOWN. They would then count
 * nothing, or in one case all slots.
 */
static void topdown_repair(struct event *event)
{
    enum {
        SELECT_BITS = 0xff,
        TOPDOWN_SELECT = 0xa4,
        METRIC_BIT = 0x8000,
    };
    if (strstr(event->name, "TOPDOWN:") && strstr(event->name, "_SLOTS") &&
        !(event->config & (SELECT_BITS | METRIC_BIT)))
        event->config |= TOPDOWN_SELECT;
}

/* As with stock PAPI, the core PMU's events need no prefix, unless a generic one shadows them. */
static bool goes_bare(const struct libpfm *pfm, const pfm_pmu_info_t *pmu, const char *event)
{
    size_t namesake = 0;
    return pfm->core && pfm->core->pmu == pmu->pmu &&
           !map_find_event(generic_map(), event, &namesake);
}

static void base_name_write(const pfm_pmu_info_t *pmu, const char *event, bool bare, char *name)
{
    name[0] = '\0';
    text_append(name, EVENT_NAME_SIZE, "%s%s%s", bare ? "" : pmu->name, bare ? "" : "::", event);
}

/* For an alias libpfm4 finds the event that it stands for, less any mask, so the alias is kept. */
static const char *listed_spelling(const struct libpfm *pfm, const pfm_pmu_info_t *pmu,
                                   const pfm_event_info_t *found, const char *given)
{
    if (strcasecmp(found->name, given) == 0)
        return found->name;
    /* PAPI's table has aliases in capitals, and init cannot afford the search. */
    if (is_in_capitals(given))
        return given;
    pfm_event_info_t info;
    for (int index = pmu->first_event; index >= 0; index = pfm->get_event_next(index))
        if (event_describe(pfm, index, &info) && strcasecmp(info.name, given) == 0)
            return info.name;
    return found->name;
}

/* Sets all but the event's codes and qualifiers. */
static bool event_find(const struct target *target, const struct name *name, const char *full_name,
                       struct event *event)
{
    /* libpfm4 would read a name only as far as its first comma. */
    const struct libpfm *pfm = strchr(full_name, ',') ? NULL : libpfm_of_target(target);
    const int index = pfm ? pfm->find_event(full_name) : -1;
    pfm_event_info_t info;
    pfm_pmu_info_t pmu = {.size = sizeof pmu};
    if (index < 0 || !event_describe(pfm, index, &info) ||
        pfm->get_pmu_info(info.pmu, &pmu) != PFM_SUCCESS)
        return false;

    event->index = (size_t)index;
    event->description = info.desc;
    if (pmu.type != PFM_PMU_TYPE_CORE)
        event->unit = pmu.type == PFM_PMU_TYPE_UNCORE ? UNIT_UNCORE : UNIT_OTHER;
    /* On a hybrid the prefix chooses a kind of core, so it stays in the name. */
    const char *spelling = listed_spelling(pfm, &pmu, &info, name->event);
    const bool bare = goes_bare(pfm, &pmu, spelling) && !(name->pmu && target_is_hybrid(target));
    event->of_one_pmu = !bare && strcmp(pmu.name, "ix86arch") != 0;
    base_name_write(&pmu, spelling, bare, event->name);
    return true;
}

/*
 * A thin map's name stands for whatever libpfm4 calls the processor. So do its other prefixes on
 * another machine, for which libpfm4 has only one table at hand.
 */
static bool is_maps_prefix(const struct target *target, const char *prefix)
{
    const struct map *map = target->map;
    return map && !map_is_whole(map) &&
           (strcasecmp(prefix, map->name) == 0 ||
            (map != target->host_map && model_has_prefix(map->model, prefix)));
}

static bool libpfm_resolve(const struct target *target, const struct name *name,
                           struct event *event, struct refusal *why)
{
    char full_name[2 * EVENT_NAME_SIZE] = "";
    const bool prefixed = name->pmu && !is_maps_prefix(target, name->pmu);
    text_append(full_name, sizeof full_name, "%s%s%s", prefixed ? name->pmu : "",
                prefixed ? "::" : "", name->event);
    if (name->perf_style || !event_find(target, name, full_name, event))
        return source_pass(why);

    char own[EVENT_NAME_SIZE] = "";
    struct name rest;
    parts_divide(name, event, own, sizeof own, &rest);
    text_append(full_name, sizeof full_name, "%s", own);
    if (strchr(own, ',') || !text_append(event->name, sizeof event->name, "%s", own))
        return refuse(why, REFUSAL_MALFORMED, "%.200s is not one event's name", event->name);
    if (!event_encode(libpfm_load(), full_name, event, why))
        return false;
    /* Its generic PMU has raw codes for the core too, such as those of the top-down events. */
    if (event->unit == UNIT_OTHER && event->type == PERF_TYPE_RAW && !event->unavailable)
        event->unit = UNIT_CORE;
    topdown_repair(event);
    struct choices none;
    if (!name_apply_parts(&rest, NULL, event, &none, why))
        return false;
    if (event->unit == UNIT_UNCORE && !event->unavailable)
        sysfs_uncore_cpu_choose(sysfs_pmu_name(event->type), event);
    return true;
}

static const struct libpfm *libpfm_if_listed(const struct target *target)
{
    const struct map *map = target_listed_map(target);
    return (map ? !map_is_whole(map) : target_has_pmu(target)) ? libpfm_of_target(target) : NULL;
}

/* Leaves out what a thin map lists. */
static bool pmu_list(const struct libpfm *pfm, const pfm_pmu_info_t *pmu, const struct map *map,
                     name_callback *visit, void *context)
{
    for (int index = pmu->first_event; index >= 0; index = pfm->get_event_next(index)) {
        pfm_event_info_t info;
        char name[EVENT_NAME_SIZE];
        size_t ours = 0;
        if (!event_describe(pfm, index, &info))
            continue;
        base_name_write(pmu, info.name, goes_bare(pfm, pmu, info.name), name);
        if (!(map && map_find_event(map, name, &ours)) && !visit(name, context))
            return false;
    }
    return true;
}

static bool libpfm_list(const struct target *target, name_callback *visit, void *context)
{
    const struct libpfm *pfm = libpfm_if_listed(target);
    for (size_t i = 0; pfm && i < pfm->pmu_count; i++)
        if (!pmu_list(pfm, &pfm->pmus[i], target->map, visit, context))
            return false;
    return true;
}

bool libpfm_uncore_list(name_callback *visit, void *context)
{
    const struct libpfm *pfm = libpfm_load();
    for (size_t i = 0; pfm && i < pfm->pmu_count; i++)
        if (pfm->pmus[i].type == PFM_PMU_TYPE_UNCORE &&
            !pmu_list(pfm, &pfm->pmus[i], NULL, visit, context))
            return false;
    return true;
}

size_t libpfm_core_event_count(const struct target *target)
{
    const struct libpfm *pfm = libpfm_if_listed(target);
    size_t count = 0;
    for (size_t i = 0; pfm && i < pfm->pmu_count; i++) {
        if (target->map && &pfm->pmus[i] == pfm->core)
            pmu_list(pfm, pfm->core, target->map, name_count, &count);
        else if (pfm->pmus[i].type != PFM_PMU_TYPE_UNCORE)
            count += (size_t)pfm->pmus[i].nevents;
    }
    return count;
}

const struct source libpfm_source = {
    .list = libpfm_list, .resolve = libpfm_resolve, .modifier = libpfm_modifier};
