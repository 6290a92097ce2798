/*
 * Stock is the floor: every map's presets against papi_events.csv of the PAPI that is being built.
 *
 * A line "MAPS PRESET reason" in a file of left_out/ excuses a preset, where MAPS is a map or a
 * list as on a CPU line. Hits and misses that do not add up are excused under the name of the hits.
 * With the release that is the floor, a line that nothing needs fails.
 */
#include <glob.h>
#include <stdio.h>

#include "ctests/recorded/rows.h"
#include "ctests/support/chosen_map.h"

#define FLOOR_RELEASE "7.2"
/* Its lines excuse what earlier releases have and the floor has withdrawn or changed. */
#define OLDER_RELEASES "older_papi.txt"

enum {
    MOST_EXCUSES = 1024,
    MOST_EVENTS = 64,
    NAME_SIZE = 32,
    LEAST_LISTS_ON_ZEN = 28,
};

static const char *release(void)
{
    return environment_value("PAPI_RELEASE");
}

static bool release_is_floor(void)
{
    return strcmp(release(), FLOOR_RELEASE) == 0;
}

/* Excuses */

static struct excuse {
    char maps[128], preset[NAME_SIZE];
    bool needed;
} excuses[MOST_EXCUSES];
static size_t excuse_count;

static void excuses_file_read(const char *path)
{
    char *text = text_file_read(path, &why);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        struct excuse *excuse = &excuses[excuse_count];
        char reason;
        if (*line && *line != '#' &&
            EXPECT(sscanf(line, "%127s %31s %c", excuse->maps, excuse->preset, &reason) == 3,
                   "%s: '%s' is not a map, a preset and a reason", path, line))
            excuse_count++;
        CU_ASSERT_FATAL(excuse_count < MOST_EXCUSES);
    }
    free(text);
}

static void excuses_read(void)
{
    char pattern[4096] = "";
    text_append(pattern, sizeof pattern, "%s/ctests/stock/left_out/*.txt",
                environment_value("top_srcdir"));
    glob_t files = {0};
    CU_ASSERT(glob(pattern, 0, NULL, &files) == 0);
    for (size_t i = 0; i < files.gl_pathc; i++)
        if (!release_is_floor() || !strstr(files.gl_pathv[i], OLDER_RELEASES))
            excuses_file_read(files.gl_pathv[i]);
    globfree(&files);
}

static bool is_excused(const char *preset)
{
    bool excused = false;
    for (size_t i = 0; i < excuse_count; i++)
        if (strcmp(excuses[i].preset, preset) == 0 && model_is(target.map->model, excuses[i].maps))
            excused = excuses[i].needed = true;
    return excused;
}

/* Stock's presets */

struct names {
    size_t count;
    const char *names[MOST_EVENTS];
};

static struct stock {
    char *text;
    size_t count;
    struct stock_preset {
        const char *name;
        bool overflows;
        struct names events;
    } presets[DEFINITIONS_MAX];
} stock;

/* Returns whether the name is new. */
static bool names_add(struct names *names, const char *name)
{
    for (size_t i = 0; i < names->count; i++)
        if (strcasecmp(names->names[i], name) == 0)
            return false;
    names->names[names->count++] = name;
    return true;
}

static struct stock_preset *stock_find(const char *name)
{
    for (size_t i = 0; i < stock.count; i++)
        if (strcmp(stock.presets[i].name, name) == 0)
            return &stock.presets[i];
    return NULL;
}

static const char *field_next(char **line)
{
    return *line ? text_trim(strsep(line, ",")) : "";
}

static bool ends_events(const char *field)
{
    return !*field || strcmp(field, "NOTE") == 0 || strcmp(field, "LDESC") == 0 ||
           strcmp(field, "SDESC") == 0;
}

/* As in PAPI, a later line for a name replaces an earlier one, and a term may be a preset. */
static void stock_preset_parse(char *line)
{
    struct stock_preset preset = {.name = field_next(&line)};
    const char *derivation = field_next(&line);
    preset.overflows =
        strcmp(derivation, "NOT_DERIVED") == 0 || strcmp(derivation, "DERIVED_CMPD") == 0;
    if (strcmp(derivation, "DERIVED_POSTFIX") == 0 || strcmp(derivation, "DERIVED_INFIX") == 0)
        field_next(&line);
    for (const char *term; !ends_events(term = field_next(&line));) {
        const struct stock_preset *inner = stock_find(term);
        for (size_t i = 0; i < (inner ? inner->events.count : 1); i++)
            names_add(&preset.events, inner ? inner->events.names[i] : term);
    }
    struct stock_preset *earlier = stock_find(preset.name);
    *(earlier ? earlier : &stock.presets[stock.count++]) = preset;
}

/* Reads the blocks for one of libpfm4's processors. Our own loader has no part in this. */
static void stock_read(const char *processor)
{
    free(stock.text);
    stock.text = file_text("top_builddir", "papi/src/papi_events.csv");
    stock.count = 0;
    bool applies = false, in_heading = false;
    for (char *rest = stock.text, *line; (line = strsep(&rest, "\n"));) {
        const char *keyword = field_next(&line);
        if (!*keyword || *keyword == '#')
            continue;
        const bool is_preset = strcmp(keyword, "PRESET") == 0;
        if (!is_preset)
            applies = (applies && in_heading) || strcasecmp(field_next(&line), processor) == 0;
        else if (applies)
            stock_preset_parse(line);
        in_heading = !is_preset;
    }
}

/*
 * Chooses the map, and visits each of its names for which stock has presets. The table's block for
 * the Itanium is empty, so that its heading runs on into that of the PPC970.
 */
static void stock_tables_visit(const struct map *map, void (*visit)(const char *processor))
{
    char prefixes[sizeof map->prefixes];
    text_copy(prefixes, sizeof prefixes, map->prefixes);
    map_choose(map->name);
    struct names seen = {0};
    for (char *rest = prefixes, *processor; (processor = strsep(&rest, ","));) {
        if (!names_add(&seen, processor) || map->family == &itanium_family)
            continue;
        stock_read(processor);
        if (stock.count > 0)
            visit(processor);
    }
}

/* Each preset */

static const struct definition *preset_offered(const char *name)
{
    const struct definition *preset = preset_find(&target, name);
    return preset && !preset->missing ? preset : NULL;
}

/* An event that takes a pair of counters does so whatever its masks. */
static size_t counters_taken(const char *const *names, size_t count)
{
    size_t counters = count;
    for (size_t i = 0; i < count; i++) {
        char bare[EVENT_NAME_SIZE] = "";
        text_append(bare, sizeof bare, "%.*s", (int)strcspn(names[i], ":"), names[i]);
        struct event event;
        counters += catalog_resolve(&target, bare, &event, &why) && event.alternative_count > 0 &&
                    event.alternatives[0].paired;
    }
    return counters;
}

/* PAPI lets a preset overflow if its value is its first event's. */
static bool preset_overflows(const struct definition *preset)
{
    bool overflows = preset->is_sum;
    for (size_t i = 0; i < preset->term_count; i++)
        overflows = overflows && preset->weights[i] == (i == 0);
    return overflows;
}

static const char *shortfall_of(const struct stock_preset *theirs)
{
    static struct event terms[DEFINITION_MAX_TERMS];
    const struct definition *ours = preset_offered(theirs->name);
    if (!ours || ours->pmus || !preset_fits(&target, ours, terms, &why))
        return "is not offered";
    if (counters_taken(ours->terms, ours->term_count) >
        counters_taken(theirs->events.names, theirs->events.count))
        return "takes more counters";
    return theirs->overflows && !preset_overflows(ours) ? "is derived" : NULL;
}

static size_t compared;

static void presets_compare(const char *processor)
{
    size_t excused = 0;
    for (const struct stock_preset *theirs = stock.presets; theirs < stock.presets + stock.count;
         theirs++) {
        const char *shortfall = shortfall_of(theirs);
        char events[1024] = "";
        for (size_t i = 0; i < theirs->events.count; i++)
            text_append(events, sizeof events, " %s", theirs->events.names[i]);
        excused +=
            shortfall && EXPECT(is_excused(theirs->name), "%s %s %s; stock's %s counts%s",
                                target.map->name, theirs->name, shortfall, processor, events);
    }
    printf("\n    %s: stock's %s has %zu, of which %zu are excused", target.map->name, processor,
           stock.count, excused);
    compared++;
}

/* Hits, misses and accesses */

/* A sum of the least things that codes select: an event, with one bit of each field of its mask. */
struct parts {
    size_t count;
    struct part {
        struct encoding encoding;
        double weight;
    } parts[1024];
};

static void part_add(struct parts *parts, struct encoding encoding, double weight)
{
    struct part *part = parts->parts;
    while (part < parts->parts + parts->count &&
           (part->encoding.pmu != encoding.pmu || part->encoding.config != encoding.config ||
            part->encoding.config1 != encoding.config1))
        part++;
    if (part == parts->parts + parts->count)
        parts->parts[parts->count++] = (struct part){encoding, 0};
    part->weight += weight;
}

/* Splits the code by the bits of its first field, and each of those by the next. */
static void code_add(struct parts *parts, struct encoding encoding, const uint64_t *fields,
                     double weight)
{
    const uint64_t bits = encoding.config & *fields, others = encoding.config & ~*fields;
    if (!*fields)
        part_add(parts, encoding, weight);
    else if (!bits)
        code_add(parts, encoding, fields + 1, weight);
    for (uint64_t rest = bits; rest; rest &= rest - 1) {
        encoding.config = others | (rest & -rest);
        code_add(parts, encoding, fields + 1, weight);
    }
}

/* The fields of a code in which each bit selects a share of the count. A 0 ends them. */
static const uint64_t *mask_fields(const struct model *kind, uint64_t code)
{
    static const uint64_t none[] = {0}, unit_mask[] = {0xff00, 0},
                          request_and_outcome[] = {0x1f00, 0xe000, 0},
                          escr_event_mask[] = {UINT64_C(0xffff) << 41, 0},
                          outcome_and_request[] = {0x300, 0xc00, 0};
    const uint64_t l2_rqsts = 0x24, threshold = 0xff000000;
    const struct family *family = target.map->family;
    if (family == &p4_family)
        return escr_event_mask;
    if (family == &itanium_family)
        return outcome_and_request;
    if ((family != &intel_family && family != &amd_family) || (code & threshold))
        return none;
    return model_is(kind, "p-cores") && (code & 0xff) == l2_rqsts ? request_and_outcome : unit_mask;
}

static void preset_add(struct parts *parts, const struct definition *preset, int sign)
{
    for (size_t i = 0; i < preset->term_count; i++) {
        double counts[DEFINITION_MAX_TERMS] = {0};
        counts[i] = sign;
        struct event event;
        CU_ASSERT_FATAL(catalog_resolve(&target, preset->terms[i], &event, &why) &&
                        event.encoding_count > 0);
        for (const struct encoding *code = event.encodings;
             code < event.encodings + event.encoding_count; code++)
            code_add(parts, *code, mask_fields(target.map->kinds[code->pmu], code->config),
                     formula_evaluate(preset->formula, counts, NAN));
    }
}

/* `prefix` is such as "PAPI_L2_DC". Returns whether the map has all three. */
static bool cache_check(const char *prefix)
{
    static struct parts parts;
    const struct definition *presets[3];
    for (size_t i = 0; i < LENGTH_OF(presets); i++) {
        char name[NAME_SIZE] = "";
        text_append(name, sizeof name, "%s%c", prefix, "HMA"[i]);
        if (!(presets[i] = preset_offered(name)))
            return false;
    }
    parts.count = 0;
    preset_add(&parts, presets[0], 1);
    preset_add(&parts, presets[1], 1);
    preset_add(&parts, presets[2], -1);
    char excess[512] = "";
    for (const struct part *part = parts.parts; part < parts.parts + parts.count; part++)
        if (part->weight)
            text_append(excess, sizeof excess, " %+g*%#llx", part->weight,
                        (unsigned long long)part->encoding.config);
    EXPECT(!*excess || is_excused(presets[0]->name), "%s %s + %s - %s is%s", target.map->name,
           presets[0]->name, presets[1]->name, presets[2]->name, excess);
    return true;
}

static void hits_and_misses_check(void)
{
    static const char *const caches[] = {"PAPI_L1_DC", "PAPI_L1_IC", "PAPI_L1_TC",
                                         "PAPI_L2_DC", "PAPI_L2_IC", "PAPI_L2_TC",
                                         "PAPI_L3_DC", "PAPI_L3_IC", "PAPI_L3_TC"};
    size_t checked = 0;
    const struct map *map;
    for (size_t n = 0; (map = registry_map(&registry, n)); n++) {
        map_choose(map->name);
        for (size_t i = 0; i < LENGTH_OF(caches); i++)
            checked += cache_check(caches[i]);
    }
    printf("%zu caches have hits, misses and accesses", checked);
    CU_ASSERT(checked > 0);
}

static void presets_are_no_worse_than_stocks(void)
{
    excuses_read();
    hits_and_misses_check();
    SKIP_UNLESS(strverscmp(release(), FLOOR_RELEASE) <= 0,
                "the maps are held to the tables of PAPI " FLOOR_RELEASE " and earlier");
    const struct map *map;
    for (size_t n = 0; (map = registry_map(&registry, n)); n++)
        stock_tables_visit(map, presets_compare);
    CU_ASSERT(compared > 0);
    for (size_t i = 0; release_is_floor() && i < excuse_count; i++)
        EXPECT(excuses[i].needed, "%s %s needs no excuse", excuses[i].maps, excuses[i].preset);
}

/* People's lists */

static struct table lists;

struct event_set {
    struct names names;
    struct event events[MOST_EVENTS];
};

static bool set_fits(const struct event_set *set)
{
    const struct event *members[MOST_EVENTS];
    for (size_t i = 0; i < set->names.count; i++)
        members[i] = &set->events[i];
    const struct event_list list = {.events = members, .count = set->names.count};
    return conflict_check(&target, &list, CONFLICT_REMEDY, &why) && companions_check(&list, &why);
}

static bool our_preset_add(struct event_set *set, const char *name)
{
    const struct definition *preset = preset_offered(name);
    if (!preset || preset->pmus)
        return refuse(&why, REFUSAL_UNSUPPORTED, "%s is not offered", name);
    for (size_t i = 0; i < preset->term_count; i++)
        if (names_add(&set->names, preset->terms[i]) &&
            !catalog_resolve(&target, preset->terms[i], &set->events[set->names.count - 1], &why))
            return false;
    return true;
}

/* Stock is given the benefit of the doubt: an event that the map lacks may use any counter. */
static bool stock_preset_add(struct event_set *set, const char *name)
{
    const struct stock_preset *preset = stock_find(name);
    if (preset && (strcmp(name, "PAPI_TOT_CYC") == 0 || strcmp(name, "PAPI_TOT_INS") == 0))
        return our_preset_add(set, name);
    for (size_t i = 0; preset && i < preset->events.count; i++) {
        struct event *event = &set->events[set->names.count];
        if (!names_add(&set->names, preset->events.names[i]) ||
            (catalog_resolve(&target, preset->events.names[i], event, &why) &&
             event->map == target.map && event->alternative_count > 0))
            continue;
        *event = (struct event){.map = target.map};
        event_add_alternative(event, 0, model_general_counters(&target, target.map->model));
    }
    return preset != NULL;
}

static bool list_runs(const char *list, bool (*add)(struct event_set *set, const char *name))
{
    static struct event_set set;
    char copy[512];
    text_copy(copy, sizeof copy, list);
    set.names.count = 0;
    target.machine.watchdog = true;
    for (char *rest = copy, *name; (name = strsep(&rest, ","));)
        if (!add(&set, name))
            return false;
    return set_fits(&set);
}

static size_t run_with_stock;

static void lists_compare(const char *processor)
{
    run_with_stock = 0;
    for (size_t i = 0; i < lists.count; i++) {
        const char *list = lists.rows[i][0];
        if (!list_runs(list, stock_preset_add))
            continue;
        run_with_stock++;
        EXPECT(!release_is_floor() || list_runs(list, our_preset_add),
               "%s: %s runs with stock's %s, but %s", target.map->name, list, processor,
               why.reason);
    }
}

/* For the maps that the file of lists does not speak of, the floor's table says where stock runs.
 */
static void lists_that_run_with_stock_run(void)
{
    table_read(&lists, "preset-lists.tsv", 2);
    const struct map *map;
    for (size_t n = 0; (map = registry_map(&registry, n)); n++) {
        run_with_stock = 0;
        stock_tables_visit(map, lists_compare);
        size_t run = 0;
        for (size_t i = 0; i < lists.count; i++) {
            const char *list = lists.rows[i][0], *maps = lists.rows[i][1];
            const bool runs = list_runs(list, our_preset_add);
            EXPECT(runs || !*maps || !names_are_listed(map->name, maps),
                   "%s: %s runs with stock, but %s", map->name, list, why.reason);
            run += runs;
        }
        printf("\n    %s: %zu of %zu lists run, and %zu with stock %s", map->name, run, lists.count,
               run_with_stock, release());
        EXPECT(!model_is(map->model, "zen3,zen4,zen5") || run >= LEAST_LISTS_ON_ZEN,
               "%s: only %zu lists run", map->name, run);
    }
}

SUITE(TEST(presets_are_no_worse_than_stocks), TEST(lists_that_run_with_stock_run))
