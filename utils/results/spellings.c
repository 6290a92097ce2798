/* Which names in stored counts mean the same event, on the processor that counted them. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/model/catalog.h"
#include "native_maps/libpfm/library.h"
#include "utils/results/results.h"

struct processor {
    struct processor *next;
    const char *name;
    struct target target;
    struct definitions definitions;
    json_t *keys; /* by name */
};

/* Nothing of this host applies, nor do the files of definitions that its environment names. */
static void processor_load(struct processor *processor, const struct target *host)
{
    char map[64] = "";
    text_append(map, sizeof map, "%.*s", (int)strcspn(processor->name, "+"), processor->name);
    struct target *target = &processor->target;
    struct refusal ignored;
    if (!*map || !target_read(target, host->registry, map, &ignored))
        *target = (struct target){.registry = host->registry};
    else if (!target_is_host(target) && !map_is_whole(target->map))
        libpfm_pretend(target->map);
    target->offline = true;
    target->definitions = &processor->definitions;
    struct definition_sources sources = presets_sources();
    sources.presets_file = sources.events_file = NULL;
    definitions_load(target, &sources, &ignored);
}

static struct processor *processor_find(const struct target *host, const char *name)
{
    static struct processor *known;
    struct processor *processor = known;
    while (processor && strcmp(processor->name, name) != 0)
        processor = processor->next;
    if (processor)
        return processor;
    processor = allocate(sizeof *processor);
    processor->next = known;
    processor->name = text_keep(name);
    processor->keys = json_object();
    processor_load(processor, host);
    return known = processor;
}

/* NULL unless the name is that of a preset which sums events. */
static const struct definition *preset_find(const struct processor *processor, const char *name)
{
    const int place = definitions_find(&processor->definitions, name);
    const struct definition *preset =
        place == NOT_DEFINED ? NULL : processor->definitions.entries[place];
    return preset && preset->term_count > 0 && preset->is_sum ? preset : NULL;
}

/* What the kernel would be asked for. A name that is unknown here stands for itself. */
static const char *native_key(const struct processor *processor, const char *name)
{
    char key[EVENT_NAME_SIZE];
    struct event event;
    struct refusal ignored;
    if (!catalog_resolve(&processor->target, name, &event, &ignored) || event.unit > UNIT_CORE ||
        event.of_one_pmu) {
        text_copy(key, sizeof key, name);
        text_to_lower(key);
        return text_keep(key);
    }
    int64_t *levels = event.qualifiers;
    if (levels[QUALIFIER_KERNEL] <= 0 && levels[QUALIFIER_HYPERVISOR] <= 0)
        levels[QUALIFIER_USER] = levels[QUALIFIER_KERNEL] = levels[QUALIFIER_HYPERVISOR] =
            QUALIFIER_UNSET;
    const bool is_generic = event.type < PERF_TYPE_RAW;
    snprintf(key, sizeof key, "%s %" PRIu32 " %" PRIx64 " %" PRIx64 " %" PRIx64,
             is_generic ? "" : processor->name, event.type, event.config, event.config1,
             event.config2);
    for (size_t i = 0; i < QUALIFIER_COUNT; i++)
        text_append(key, sizeof key, " %" PRId64, event.qualifiers[i]);
    return text_keep(key);
}

/* A preset of one event is that event. The kernel's cycles and instructions are PAPI's everywhere.
 */
static const char *key_make(const struct processor *processor, const char *name)
{
    static const char *const generic[][2] = {{"perf::CYCLES", "PAPI_TOT_CYC"},
                                             {"perf::INSTRUCTIONS", "PAPI_TOT_INS"}};
    const struct definition *preset = preset_find(processor, name);
    const bool is_one_event = preset && preset->term_count == 1 && preset->weights[0] == 1;
    const char *key = native_key(processor, is_one_event ? preset->terms[0] : name);
    for (size_t i = 0; i < LENGTH_OF(generic); i++) {
        preset = preset_find(processor, generic[i][1]);
        if (key == native_key(processor,
                              preset && preset->term_count == 1 ? preset->terms[0] : generic[i][1]))
            return native_key(processor, generic[i][0]);
    }
    return key;
}

const char *event_key(const struct target *host, const char *processor_name, const char *name)
{
    const struct processor *processor = processor_find(host, processor_name);
    if (!json_object_get(processor->keys, name))
        json_object_set_new_nocheck(processor->keys, name,
                                    json_string_nocheck(key_make(processor, name)));
    return text_keep(json_string_value(json_object_get(processor->keys, name)));
}

size_t preset_addends(const struct target *host, const char *processor, const char *name,
                      const char **keys, double *weights)
{
    const struct definition *preset = preset_find(processor_find(host, processor), name);
    for (size_t i = 0; preset && i < preset->term_count; i++) {
        keys[i] = event_key(host, processor, preset->terms[i]);
        weights[i] = (double)preset->weights[i];
    }
    return preset ? preset->term_count : 0;
}
