#include "lib/model/family.h"

#include <assert.h>
#include <ctype.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool model_has_prefix(const struct model *model, const char *prefix)
{
    for (size_t i = 0; i < MODEL_MAX_PREFIXES && *model->prefixes[i]; i++)
        if (strcasecmp(model->prefixes[i], prefix) == 0)
            return true;
    return strcasecmp(model->name, prefix) == 0;
}

unsigned model_general_counters(const struct target *target, const struct model *model)
{
    const unsigned most = model_most_counters(model);
    if (target->machine.counters)
        return target->machine.counters < most ? target->machine.counters : most;
    return target->machine.smt_off ? most : model->general_counters;
}

const char *map_pmu_name(const struct map *map, size_t kind)
{
    const struct thin_map *thin = map->thin;
    return thin && thin->kind_count > 1 ? thin->family->models[thin->kinds[kind]].pmu : NULL;
}

/* The hooks of a thin map */

void thin_map_place(const struct target *target, size_t kind, uint64_t code, struct event *event)
{
    const struct thin_map *thin = event->map->thin;
    const uint64_t config = event->config;
    const unsigned first = event->alternative_count;
    event->config = code;
    thin->family->constrain(target, thin->kinds[kind], event);
    event->config = config;
    for (unsigned n = first; n < event->alternative_count; n++)
        event->alternatives[n].pmu = (uint8_t)kind;
}

static const struct reservation *watchdog_reserved(const struct target *target, size_t pmu)
{
    static _Thread_local struct reservation watchdog;
    const struct thin_map *thin = target->map ? target->map->thin : NULL;
    if (!target->machine.watchdog || !thin || !thin->family->watchdog_counters ||
        pmu >= thin->kind_count)
        return NULL;
    watchdog.holder = "the NMI watchdog";
    watchdog.remedy =
        "turn it off with sysctl kernel.nmi_watchdog=0, or count fewer events at once";
    watchdog.alternative.counters = thin->family->watchdog_counters(target, thin->kinds[pmu]);
    return &watchdog;
}

/* Reading the rows */

static const struct family_row *row_next(const struct family_row *row)
{
    return (const void *)((const char *)row + row->size);
}

static const char *row_name(const struct family_row *row)
{
    return (const char *)(row + 1);
}

static const char *string_after(const char *string)
{
    return string + strlen(string) + 1;
}

/* What follows the word and an underscore, "" after the word alone, or NULL. */
static const char *after_word(const char *word, const char *text)
{
    const size_t length = strlen(word);
    if (!text || strncasecmp(word, text, length) != 0 || (text[length] && text[length] != '_'))
        return NULL;
    return text + length + (text[length] != '\0');
}

bool family_constant_name(const struct family *family, const char *constant, char *name,
                          size_t size)
{
    const char *wanted = after_word(family->name, constant), *event = NULL, *mask = NULL;
    for (const struct family_row *row = family->rows; row->kind != ROW_END; row = row_next(row)) {
        if (row->kind == ROW_EVENT) {
            event = row_name(row);
            mask = after_word(event, wanted);
        }
        if (mask && (!*mask || (row->kind == ROW_MASK && strcasecmp(mask, row_name(row)) == 0))) {
            snprintf(name, size, "%s%s%s", event, *mask ? ":" : "", mask);
            return true;
        }
    }
    return false;
}

/* Takes each kind's code from the row or the THIN_ALSO rows after it. False if no kind has one. */
static bool codes_find(const struct thin_map *thin, const struct family_row *row, uint64_t *codes)
{
    bool found = false;
    for (size_t kind = 0; kind < MODEL_MAX_KINDS; kind++)
        codes[kind] = THIN_ABSENT;
    do {
        for (size_t kind = 0; kind < thin->kind_count; kind++) {
            if (row->models >> thin->kinds[kind] & 1) {
                codes[kind] = row->code;
                found = true;
            }
        }
        row = row_next(row);
    } while (row->kind == ROW_ALSO);
    return found;
}

/* Cuts the sum into its terms. */
static void sum_parse(char *sum, struct preset_term *terms)
{
    int sign = 1;
    for (size_t count = 0; sum && *sum;) {
        char *word = strsep(&sum, " ");
        if (*word == '+' || *word == '-') {
            sign = *word == '-' ? -1 : 1;
            continue;
        }
        const int weight = isdigit((unsigned char)*word) ? (int)strtol(word, &word, 10) : 1;
        assert(count < PRESET_MAX_TERMS);
        terms[count++] = (struct preset_term){sign * weight, word + (*word == '*')};
    }
}

/* What a map points to. The arrays follow it in one allocation. */
struct storage {
    struct thin_map thin;
    const char *prefixes[(1 + MODEL_MAX_PREFIXES) * (1 + MODEL_MAX_KINDS) + 1];
    const char *counter_names[MAP_MAX_COUNTERS];
    struct map_index index;
    struct thin_entry *entries;
    struct preset *presets;
    struct map_event *events;
    char *sums;
};

static struct storage *storage_allocate(const struct family *family, uint32_t models)
{
    size_t entries = 0, presets = 0, sums = 0;
    for (const struct family_row *row = family->rows; row->kind != ROW_END; row = row_next(row)) {
        if (!(row->models & models))
            continue;
        ++*(row->kind == ROW_PRESET ? &presets : &entries);
        sums += row->kind == ROW_PRESET ? strlen(string_after(row_name(row))) + 1 : 0;
    }
    const size_t entry_size = sizeof(struct thin_entry) + sizeof(struct map_event) + sizeof(void *);
    struct storage *storage =
        calloc(1, sizeof *storage + entries * entry_size + presets * sizeof(struct preset) + sums);
    if (!storage)
        return NULL;
    storage->entries = (void *)(storage + 1);
    storage->presets = (void *)(storage->entries + entries);
    storage->events = (void *)(storage->presets + presets);
    storage->thin.entries = (void *)(storage->events + entries);
    storage->sums = (void *)(storage->thin.entries + entries);
    return storage;
}

static void events_read(struct storage *storage)
{
    struct thin_map *thin = &storage->thin;
    struct thin_entry *next = storage->entries, *event = NULL;
    for (const struct family_row *row = thin->family->rows; row->kind != ROW_END;
         row = row_next(row)) {
        struct thin_entry entry = {.name = row_name(row)};
        event = row->kind == ROW_EVENT ? NULL : event;
        if (!(row->kind == ROW_EVENT || (row->kind == ROW_MASK && event)) ||
            !codes_find(thin, row, entry.codes))
            continue;
        entry.description = string_after(entry.name);
        if (event) {
            event->mask_count++;
        } else {
            event = next;
            thin->entries[thin->map.event_count] = event;
            storage->events[thin->map.event_count++] =
                (struct map_event){entry.name, entry.description};
        }
        *next++ = entry;
    }
}

static void presets_read(struct storage *storage, size_t model)
{
    char *free_text = storage->sums;
    for (const struct family_row *row = storage->thin.family->rows; row->kind != ROW_END;
         row = row_next(row)) {
        if (row->kind != ROW_PRESET || !(row->models >> model & 1))
            continue;
        const char *sum = string_after(row_name(row)), *note = string_after(sum);
        struct preset *preset = &storage->presets[storage->thin.map.preset_count++];
        preset->name = row_name(row);
        preset->note = *note ? note : NULL;
        char *copy = free_text;
        free_text = stpcpy(copy, sum) + 1;
        sum_parse(copy, preset->terms);
    }
}

static const char **prefixes_add(const char **prefixes, const struct model *model)
{
    *prefixes++ = model->name;
    for (size_t i = 0; i < MODEL_MAX_PREFIXES && *model->prefixes[i]; i++)
        if (strcmp(model->prefixes[i], model->name) != 0)
            *prefixes++ = model->prefixes[i];
    return prefixes;
}

static struct thin_map *thin_map_make(const struct family *family, size_t place)
{
    const struct model *model = &family->models[place];
    struct thin_map thin = {
        .family = family, .model = model, .kind_count = 1, .kinds = {(unsigned)place}};
    uint32_t models = UINT32_C(1) << place;
    for (size_t kind = 0; kind < model->kind_count; kind++) {
        thin.kinds[kind] = model->kinds[kind];
        thin.kind_count = kind + 1;
        models |= UINT32_C(1) << model->kinds[kind];
    }
    struct storage *storage = storage_allocate(family, models);
    if (!storage)
        return NULL;
    thin.entries = storage->thin.entries;
    thin.presets = storage->presets;
    thin.map = (struct map){
        .name = model->name,
        .title = model->title,
        .prefixes = storage->prefixes,
        .thin = &storage->thin,
        .events = storage->events,
        .index = &storage->index,
        .presets = storage->presets,
        .counters_at_once = (unsigned)model->general_counters + model->fixed_counters,
        .counter_names = storage->counter_names,
        .registers = family->registers,
        .quirks = family->quirks,
        .fields = family->fields,
        .reserved = watchdog_reserved,
    };
    storage->thin = thin;
    const char **prefixes = prefixes_add(storage->prefixes, model);
    for (size_t kind = 0; kind < model->kind_count; kind++)
        prefixes = prefixes_add(prefixes, &family->models[model->kinds[kind]]);
    for (size_t i = 0; i < family->counter_count; i++)
        storage->counter_names[i] = family->counter_names[i];
    events_read(storage);
    presets_read(storage, place);
    return &storage->thin;
}

const struct map *family_map(const struct family *family, size_t model)
{
    static pthread_mutex_t making = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&making);
    if (!family->maps[model])
        family->maps[model] = thin_map_make(family, model);
    const struct thin_map *thin = family->maps[model];
    pthread_mutex_unlock(&making);
    return thin ? &thin->map : NULL;
}

unsigned target_counters_at_once(const struct target *target, const struct map *map)
{
    if (!map->thin)
        return map->counters_at_once;
    const struct model *model = map->thin->model;
    return model_general_counters(target, model) + model->fixed_counters -
           target->machine.lacks_slots -
           (target->machine.watchdog && map->thin->family->watchdog_counters);
}

bool map_is_whole(const struct map *map)
{
    return !map->thin;
}

unsigned map_most_counters(const struct map *map)
{
    return model_most_counters(map->thin->model);
}

const char *map_counter_name(const struct map *map, unsigned counter)
{
    return map->counter_names[counter];
}

const char *map_no_driver(const struct map *map)
{
    return map->no_driver;
}

const char *map_no_multiplex(const struct map *map)
{
    return map->quirks.no_multiplex;
}

bool target_watchdog_takes_counter(const struct target *target)
{
    const struct thin_map *thin =
        target->map == target->host_map && target->map ? target->map->thin : NULL;
    return thin ? target->machine.watchdog && thin->family->watchdog_counters : target->watchdog;
}

bool registry_constant_name(const struct registry *registry, const char *constant, char *name,
                            size_t size)
{
    for (const struct map *const *map = registry->maps; *map; map++)
        if (after_word((*map)->name, constant))
            return snprintf(name, size, "%s::%s", (*map)->name,
                            after_word((*map)->name, constant)) > 0;
    for (const struct family *const *family = registry->families; *family; family++)
        if (family_constant_name(*family, constant, name, size))
            return true;
    return false;
}
