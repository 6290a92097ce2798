/* The JSON files of perf, from the kernel's source. */
#include <err.h>
#include <glob.h>
#include <jansson.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "ctests/tables/tables.h"
#include "lib/base/text.h"

/* Where x86 has each field in a config. */
enum {
    UNIT_MASK_SHIFT = 8,
    EDGE_SHIFT = 18,
    ANY_THREAD_SHIFT = 21,
    INVERT_SHIFT = 23,
    COUNTER_MASK_SHIFT = 24,
    HIGH_SELECT_SHIFT = 32,
    HIGH_MASK_SHIFT = 40,
};
static const uint64_t unit_mask_bits = 0xff << UNIT_MASK_SHIFT | UINT64_C(0xff) << HIGH_MASK_SHIFT;

static json_t *events;

static const char *field(const json_t *event, const char *key)
{
    const char *text = json_string_value(json_object_get(event, key));
    return text ? text : "";
}

static uint64_t number(const json_t *event, const char *key)
{
    return strtoull(field(event, key), NULL, 0);
}

static const json_t *event_find(const json_t *list, const char *name)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (strcasecmp(field(json_array_get(list, i), "EventName"), name) == 0)
            return json_array_get(list, i);
    return NULL;
}

static json_t *folder_read(const char *root, const char *folder)
{
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s/%s/*.json", root, folder);
    glob_t files;
    if (glob(pattern, 0, NULL, &files) != 0)
        errx(EXIT_FAILURE, "perf has no table %s", pattern);
    json_t *entries = json_array();
    for (size_t i = 0; i < files.gl_pathc; i++) {
        json_error_t error;
        json_t *file = json_load_file(files.gl_pathv[i], 0, &error);
        if (!file)
            errx(EXIT_FAILURE, "%s: %s", files.gl_pathv[i], error.text);
        json_array_extend(entries, file);
        json_decref(file);
    }
    globfree(&files);
    return entries;
}

/* An Arm core's files name the architecture's events, whose codes stand in files of their own. */
void perf_table_open(const char *root, const char *folder, const char *unit)
{
    json_t *standard = folder_read(root, "arm64"), *entries = folder_read(root, folder);
    json_decref(events);
    events = json_array();
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        if (*field(entry, "ArchStdEvent"))
            entry = event_find(standard, field(entry, "ArchStdEvent"));
        if (*field(entry, "EventName") && strcmp(field(entry, "Unit"), unit ? unit : "") == 0)
            json_array_append_new(events, json_deep_copy(entry));
    }
    json_decref(standard);
    json_decref(entries);
}

static struct code code_of(enum architecture architecture, const json_t *event)
{
    const uint64_t select = number(event, "EventCode"), mask = number(event, "UMask");
    if (architecture == ARM || architecture == POWER)
        return (struct code){select, 0};
    return (struct code){(select & 0xff) | select >> 8 << HIGH_SELECT_SHIFT |
                             (mask & 0xff) << UNIT_MASK_SHIFT | mask >> 8 << HIGH_MASK_SHIFT |
                             number(event, "EdgeDetect") << EDGE_SHIFT |
                             number(event, "AnyThread") << ANY_THREAD_SHIFT |
                             number(event, "Invert") << INVERT_SHIFT |
                             number(event, "CounterMask") << COUNTER_MASK_SHIFT,
                         number(event, "MSRValue")};
}

/* Applies a part such as `c=1`, or returns false if it is a mask. */
static bool setting_apply(const char *part, uint64_t *config)
{
    static const struct {
        char letter;
        unsigned shift;
        uint64_t bits;
    } settings[] = {{'e', EDGE_SHIFT, 1},
                    {'t', ANY_THREAD_SHIFT, 1},
                    {'i', INVERT_SHIFT, 1},
                    {'c', COUNTER_MASK_SHIFT, 0xff}};
    for (size_t i = 0; i < LENGTH_OF(settings); i++) {
        if (part[0] != settings[i].letter || (part[1] && part[1] != '='))
            continue;
        const uint64_t value = part[1] ? strtoull(part + 2, NULL, 0) : 1;
        *config = (*config & ~(settings[i].bits << settings[i].shift)) | value << settings[i].shift;
        return true;
    }
    return false;
}

/* perf has a row EVENT.MASK for each mask. Settings follow the masks. */
static bool name_encode(enum architecture architecture, const char *name, struct code *code)
{
    char copy[1024], dotted[1024];
    text_copy(copy, sizeof copy, name);
    char *rest = copy;
    const char *stem = strsep(&rest, ":");
    const json_t *event = event_find(events, stem);
    *code = code_of(architecture, event);
    for (const char *part; (part = strsep(&rest, ":"));) {
        if (setting_apply(part, &code->config))
            continue;
        snprintf(dotted, sizeof dotted, "%s.%s", stem, part);
        if (!(event = event_find(events, dotted)))
            return false;
        code->config |= code_of(architecture, event).config;
        code->extra |= code_of(architecture, event).extra;
    }
    return event != NULL;
}

/* Whether the code is that of a row, or its unit mask the union of several rows of its event. */
static bool code_is_listed(enum architecture architecture, struct code ours)
{
    uint64_t covered = 0;
    for (size_t i = 0; i < json_array_size(events); i++) {
        const struct code row = code_of(architecture, json_array_get(events, i));
        if (codes_compare(architecture, ours, row).verdict == CONFIRMS)
            return true;
        if (row.extra == ours.extra && !((row.config ^ ours.config) & ~unit_mask_bits) &&
            !(row.config & ~ours.config))
            covered |= row.config;
    }
    return (architecture == AMD || architecture == INTEL) && covered && covered == ours.config;
}

static uint64_t settings_of(const char *name)
{
    char copy[1024];
    text_copy(copy, sizeof copy, name);
    uint64_t config = 0;
    for (char *rest = copy, *part; (part = strsep(&rest, ":"));)
        setting_apply(part, &config);
    return config;
}

/* perf's names for AMD are not libpfm4's, so there it can only say that the code exists. */
struct opinion perf_table_ask(enum architecture architecture, const char *name, struct code ours)
{
    struct code theirs;
    if (name_encode(architecture, name, &theirs))
        return codes_compare(architecture, ours, theirs);
    ours.config ^= settings_of(name);
    return (struct opinion){.verdict = code_is_listed(architecture, ours) ? CONFIRMS : SILENT};
}
