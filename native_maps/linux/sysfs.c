/* The PMUs that the kernel describes in sysfs. */
#include <inttypes.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "lib/base/host_files.h"
#include "lib/base/text.h"
#include "native_maps/linux/linux.h"

static uint64_t *config_named(struct event *event, const char *word)
{
    if (strcasecmp(word, "config") == 0)
        return &event->config;
    if (strcasecmp(word, "config1") == 0)
        return &event->config1;
    return strcasecmp(word, "config2") == 0 ? &event->config2 : NULL;
}

/* Spreads the value over ranges such as "0-7,32-35", low bits first. Returns what is left of it. */
static uint64_t bits_deposit(uint64_t *config, char *ranges, uint64_t value)
{
    while (ranges) {
        char *end = NULL;
        const unsigned long first = strtoul(strsep(&ranges, ","), &end, 10);
        const unsigned long last = *end == '-' ? strtoul(end + 1, NULL, 10) : first;
        for (unsigned long bit = first; bit <= last && bit < 64; bit++, value >>= 1)
            *config = (*config & ~(UINT64_C(1) << bit)) | (value & 1) << bit;
    }
    return value;
}

/* Finds an entry in any letter case, which also keeps users' text out of paths. Frees the list. */
static bool entry_find(struct directory directory, const char *wanted, char found[NAME_MAX + 1])
{
    int i = 0;
    while (i < directory.count && !text_equals(directory.entries[i]->d_name, wanted))
        i++;
    const bool exists =
        i < directory.count && text_copy(found, NAME_MAX + 1, directory.entries[i]->d_name);
    directory_free(directory);
    return exists;
}

/* A PMU of this host, or else one kind of core of the processor that is asked about. */
struct described_pmu {
    const char *name;
    const struct target *other; /* NULL for this host's */
    size_t kind;
};

static bool pmu_file_read(const struct described_pmu *pmu, const char *folder, const char *name,
                          char *text, size_t size)
{
    char entry[NAME_MAX + 1] = "";
    if (!pmu->other)
        return entry_find(host_directory_read(PMU_DIRECTORY "/%s/%s", pmu->name, folder), name,
                          entry) &&
               host_file_text(text, size, PMU_DIRECTORY "/%s/%s/%s", pmu->name, folder, entry);
    const struct map *map = pmu->other->map;
    text_append(entry, sizeof entry, "%s/%s", folder, name);
    const struct sysfs_file *file = map->family->sysfs_files;
    for (size_t left = map->family->sysfs_file_count; left > 0; left--, file++)
        if (strcasecmp(file->path, entry) == 0 && model_is(map->kinds[pmu->kind], file->models))
            return text_copy(text, size, file->text);
    return false;
}

/* The driver's other names are those of the generic events, and on Arm the processor's own. */
static bool pmu_event_read(const struct described_pmu *pmu, const char *name, char *text,
                           size_t size)
{
    struct event same;
    struct refusal unheard;
    *text = '\0';
    if (pmu_file_read(pmu, "events", name, text, size))
        return true;
    if (!pmu->other || strchr(name, ':') || !catalog_resolve(pmu->other, name, &same, &unheard))
        return false;
    for (unsigned n = 0; n < same.alternative_count && same.map == pmu->other->map; n++)
        if (same.alternatives[n].pmu == pmu->kind)
            return text_append(text, size, "config=%#" PRIx64, same.alternatives[n].code);
    return false;
}

static bool term_set(const struct described_pmu *pmu, const char *term, uint64_t value,
                     struct event *event, struct refusal *why)
{
    uint64_t *config = config_named(event, term);
    if (config) {
        *config = value;
        return true;
    }
    char format[128];
    if (!pmu_file_read(pmu, "format", term, format, sizeof format))
        return refuse(why, REFUSAL_MALFORMED, "the PMU %s has no event or term '%s'", pmu->name,
                      term);
    char *ranges = format;
    config = config_named(event, strsep(&ranges, ":"));
    if (!config || !ranges)
        return refuse(why, REFUSAL_UNSUPPORTED,
                      "the term %s of the PMU %s lies in %s, not in config, config1 or config2",
                      term, pmu->name, format);
    return bits_deposit(config, ranges, value) == 0 ||
           refuse(why, REFUSAL_MALFORMED,
                  "0x%" PRIx64 " is too large for the term %s of the PMU %s", value, term,
                  pmu->name);
}

/* Files such as energy-pkg.scale describe an event and are none. */
static bool is_event_file(const char *name)
{
    const char *suffix = strrchr(name, '.');
    return !suffix || (strcmp(suffix, ".scale") != 0 && strcmp(suffix, ".unit") != 0 &&
                       strcmp(suffix, ".per-pkg") != 0 && strcmp(suffix, ".snapshot") != 0);
}

static void open_term_check(const char *term, const char *given, struct event *event)
{
    char assignment[EVENT_NAME_SIZE] = "";
    text_append(assignment, sizeof assignment, "%s=", term);
    if (!strcasestr(given, assignment))
        event_mark_unavailable(
            event, REFUSAL_MALFORMED,
            "its file in sysfs leaves a term open; add it, as in pmu/event,term=1/");
}

/* `given` is the user's whole list, for the terms that an event's file leaves open with '?'. */
static bool terms_apply(const struct described_pmu *pmu, const char *terms, const char *given,
                        struct event *event, struct refusal *why)
{
    char copy[EVENT_NAME_SIZE];
    text_copy(copy, sizeof copy, terms);
    for (char *rest = copy; rest;) {
        char *value_text = strsep(&rest, ",");
        const char *term = text_trim(strsep(&value_text, "="));
        char definition[EVENT_NAME_SIZE];
        uint64_t value = 1;
        bool applied = true;
        if (!value_text && terms == given && is_event_file(term) &&
            pmu_event_read(pmu, term, definition, sizeof definition))
            applied = terms_apply(pmu, definition, given, event, why);
        else if (value_text && terms != given && *value_text == '?')
            open_term_check(term, given, event);
        else if (value_text && !name_parse_number(text_trim(value_text), &value))
            applied = refuse(why, REFUSAL_MALFORMED, "%s/%s/: '%s' needs a number", pmu->name,
                             given, term);
        else
            applied = term_set(pmu, term, value, event, why);
        if (!applied)
            return false;
    }
    return true;
}

bool sysfs_event_config(const char *pmu, const char *terms, uint64_t *config)
{
    struct event event = {0};
    struct refusal unheard;
    if (!terms_apply(&(struct described_pmu){.name = pmu}, terms, terms, &event, &unheard) ||
        event.config1 || event.config2)
        return false;
    *config = event.config;
    return true;
}

void sysfs_uncore_cpu_choose(const char *pmu, struct event *event)
{
    char cpus[256];
    uint64_t only_cpu = 0;
    if (pmu && event->qualifiers[QUALIFIER_CPU] == QUALIFIER_UNSET &&
        host_file_text(cpus, sizeof cpus, PMU_DIRECTORY "/%s/cpumask", pmu) &&
        name_parse_number(cpus, &only_cpu))
        event->qualifiers[QUALIFIER_CPU] = (int64_t)only_cpu;
}

static bool pmu_has_type(const char *name, uint32_t type)
{
    return host_file_number(-1, PMU_DIRECTORY "/%s/type", name) == (long)type;
}

const char *sysfs_pmu_name(uint32_t type)
{
    /* A listing asks for one PMU hundreds of times, on hosts that have hundreds of them. */
    static _Thread_local char last[48];
    bool found = pmu_has_type(last, type);
    const struct directory all = found ? (struct directory){0} : host_directory_read(PMU_DIRECTORY);
    for (int i = 0; !found && i < all.count; i++)
        found = pmu_has_type(all.entries[i]->d_name, type) &&
                text_copy(last, sizeof last, all.entries[i]->d_name);
    directory_free(all);
    return found ? last : NULL;
}

static void unit_find(const char *pmu, struct event *event)
{
    if (pmu_is_core(pmu)) {
        event->unit = UNIT_CORE;
        event->of_one_pmu = true;
    } else if (host_file_exists(PMU_DIRECTORY "/%s/cpumask", pmu)) {
        event->unit = UNIT_UNCORE;
        sysfs_uncore_cpu_choose(pmu, event);
    } else {
        event->unit = strcmp(pmu, "software") == 0 ? UNIT_SOFTWARE : UNIT_OTHER;
    }
}

/* Whether the name is for a core of a processor that is not here. Off its host, libpfm4 also lacks
 * the bare names of that folder's events, such as slots. */
static bool is_of_other_core(const struct target *target, const struct name *name,
                             struct described_pmu *pmu)
{
    if (target_is_host(target))
        return false;
    *pmu = (struct described_pmu){"cpu", target, 0};
    char text[EVENT_NAME_SIZE];
    if (!name->perf_style)
        return (!name->pmu || strcasecmp(name->pmu, "perf") == 0) &&
               pmu_file_read(pmu, "events", name->event, text, sizeof text);
    for (size_t kind = 0; kind < target->map->kind_count; kind++) {
        if (strcasecmp(name->pmu, target->map->kinds[kind]->pmu) == 0) {
            *pmu = (struct described_pmu){target->map->kinds[kind]->pmu, target, kind};
            return true;
        }
    }
    return strcasecmp(name->pmu, "cpu") == 0 || strncasecmp(name->pmu, "armv", strlen("armv")) == 0;
}

/* Some presets have terms of a core's PMU, so init would otherwise walk the folder. */
static bool pmu_find(const struct target *target, const char *wanted, char found[NAME_MAX + 1])
{
    for (size_t i = 0; i < target->pmu_count; i++)
        if (text_equals(target->pmus[i].name, wanted))
            return text_copy(found, NAME_MAX + 1, target->pmus[i].name);
    return entry_find(host_directory_read(PMU_DIRECTORY), wanted, found);
}

static bool sysfs_resolve(const struct target *target, const struct name *name, struct event *event,
                          struct refusal *why)
{
    char entry[NAME_MAX + 1];
    struct described_pmu pmu;
    if (!is_of_other_core(target, name, &pmu)) {
        if (!name->perf_style || !pmu_find(target, name->pmu, entry))
            return source_pass(why);
        pmu = (struct described_pmu){.name = entry};
        event->type = (uint32_t)host_file_number(PERF_TYPE_RAW, PMU_DIRECTORY "/%s/type", pmu.name);
    }
    event->description = "An event that the kernel describes in sysfs; the count is unscaled";

    text_append(event->name, sizeof event->name, "%s/%s/", pmu.name, name->event);
    text_to_lower(strchr(event->name, '/'));
    struct choices none;
    if (!terms_apply(&pmu, name->event, name->event, event, why) ||
        !name_apply_parts(name, NULL, event, &none, why))
        return false;
    if (pmu.other) {
        event->map = target->map;
        event->encodings[event->encoding_count++] =
            (struct encoding){.pmu = pmu.kind, .config = event->config, .config1 = event->config1};
    } else {
        unit_find(pmu.name, event);
    }
    return true;
}

static bool pmu_list(const char *pmu, name_callback *visit, void *context)
{
    const struct directory files = host_directory_read(PMU_DIRECTORY "/%s/events", pmu);
    bool goes_on = true;
    for (int i = 0; goes_on && i < files.count; i++) {
        const char *file = files.entries[i]->d_name;
        char name[EVENT_NAME_SIZE] = "";
        if (is_event_file(file) && text_append(name, sizeof name, "%s/%s/", pmu, file))
            goes_on = visit(name, context);
    }
    directory_free(files);
    return goes_on;
}

static bool sysfs_list(const struct target *target, name_callback *visit, void *context)
{
    /* A whole map of ours lists its processor better than the driver does. Beside another
     * processor's map, these names would be taken for that one's. */
    const bool lists_cores = target_is_host(target) && !(target->map && map_is_whole(target->map));
    const struct directory pmus = host_directory_read(PMU_DIRECTORY);
    bool goes_on = true;
    for (int i = 0; goes_on && i < pmus.count; i++)
        if (lists_cores || !pmu_is_core(pmus.entries[i]->d_name))
            goes_on = pmu_list(pmus.entries[i]->d_name, visit, context);
    directory_free(pmus);
    return goes_on;
}

const struct source sysfs_source = {
    .list = sysfs_list, .resolve = sysfs_resolve, .modifier = source_no_modifier};
