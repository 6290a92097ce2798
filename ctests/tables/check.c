/* Checks every code of every thin map against libpfm4's table and perf's.
 *   check PERF_EVENTS_FOLDER [MAP...] */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ctests/support/presets.h"
#include "ctests/tables/tables.h"
#include "lib/base/text.h"
#include "native_maps/registry.h"

/*
 * Each family has a file of two kinds of row.
 *
 * PROCESSOR(map, architecture, libpfm4's name, perf's folder, perf's unit, kind of core)
 *     Where the tables keep a processor that the map serves. libpfm4's name is NULL if it has none.
 * SETTLED("MAP MAP", "EVENT:MASK", LIBPFM or PERF, that table's code, "why ours is right")
 *     A table gives a name another code than ours, and the vendor's data sides with us. With
 *     NEITHER and our own code, it accepts a code that neither table confirms.
 */
static const struct processor {
    const char *map;
    enum architecture architecture;
    const char *libpfm, *perf, *perf_unit;
    size_t kind; /* of core, on a hybrid */
} processors[] = {
#define PROCESSOR(...) {__VA_ARGS__},
#define SETTLED(...)
#include "ctests/tables/families.def"
#undef PROCESSOR
#undef SETTLED
};

enum table {
    LIBPFM,
    PERF,
    TABLE_COUNT,
    NEITHER = TABLE_COUNT, /* with our own code, for a name that has another source */
};
static const char *const table_names[] = {"libpfm4", "perf"};

static struct settlement {
    const char *maps, *name;
    enum table table;
    uint64_t theirs;
    const char *reason;
    bool used;
} settlements[] = {
#define SETTLED(maps, name, table, theirs, reason) {maps, name, table, theirs, reason, false},
#define PROCESSOR(...)
#include "ctests/tables/families.def"
    {0},
};

struct tally {
    unsigned confirmed[1 + TABLE_COUNT]; /* by that many tables */
    unsigned settled, failed;
};

/* Intel's tables give the fixed counters made-up codes for these architectural events. */
static uint64_t config_plain(enum architecture architecture, uint64_t config)
{
    static const uint64_t twins[][2] = {
        {0x100, 0xc0}, {0x200, 0x3c}, {0x500, 0x73}, {0x600, 0x19c}, {0x700, 0x2c2}};
    for (size_t i = 0; architecture == INTEL && i < LENGTH_OF(twins); i++)
        if (config == twins[i][0])
            return twins[i][1];
    /* These POWER events exist on each of PMC1 to PMC4, and a table may name any or none. */
    const uint64_t selector = config & 0xffff;
    if (architecture == POWER && (selector == 0x2 || selector == 0x1e || selector == 0xc040))
        return config & ~UINT64_C(0xf0000);
    return config;
}

struct opinion codes_compare(enum architecture architecture, struct code ours, struct code theirs)
{
    const bool same =
        config_plain(architecture, ours.config) == config_plain(architecture, theirs.config) &&
        ours.extra == theirs.extra;
    return (struct opinion){same ? CONFIRMS : DIFFERS, theirs};
}

static bool has_word(const char *words, const char *word)
{
    char padded[256], wanted[64];
    snprintf(padded, sizeof padded, " %s ", words);
    snprintf(wanted, sizeof wanted, " %s ", word);
    return strstr(padded, wanted);
}

static bool is_settled(const char *map, const char *name, enum table table, struct code theirs)
{
    for (struct settlement *row = settlements; row->name; row++)
        if (has_word(row->maps, map) && strcmp(row->name, name) == 0 && row->table == table &&
            row->theirs == theirs.config)
            return row->used = true;
    return false;
}

static const char *label_of(const struct processor *processor)
{
    return processor->libpfm ? processor->libpfm : processor->perf;
}

static void code_check(const struct processor *processor, const char *name, struct code ours,
                       struct tally *tally)
{
    const struct opinion opinions[] = {
        [LIBPFM] = processor->libpfm ? libpfm_table_ask(processor->architecture, name, ours)
                                     : (struct opinion){.verdict = SILENT},
        [PERF] = perf_table_ask(processor->architecture, name, ours),
    };
    unsigned confirmations = 0;
    for (enum table table = 0; table < TABLE_COUNT; table++) {
        const struct opinion *opinion = &opinions[table];
        confirmations += opinion->verdict == CONFIRMS;
        if (opinion->verdict == SILENT && getenv("VERBOSE"))
            printf("  %s: %s is not in %s\n", label_of(processor), name, table_names[table]);
        if (opinion->verdict != DIFFERS)
            continue;
        if (is_settled(processor->map, name, table, opinion->code)) {
            tally->settled++;
            continue;
        }
        printf("FAIL: %s: %s is %#" PRIx64 " (%#" PRIx64 "), but %#" PRIx64 " (%#" PRIx64
               ") in %s\n",
               label_of(processor), name, ours.config, ours.extra, opinion->code.config,
               opinion->code.extra, table_names[table]);
        tally->failed++;
    }
    tally->confirmed[confirmations]++;
    if (confirmations == 0 && !is_settled(processor->map, name, NEITHER, ours)) {
        printf("FAIL: %s: neither table confirms %s as %#" PRIx64 "\n", label_of(processor), name,
               ours.config);
        tally->failed++;
    }
}

/* With the map's prefix a name is encoded by the map alone, and never by the system's libpfm4. */
static void name_check(const struct target *target, const struct processor *processor,
                       const char *given, struct tally *tally)
{
    if (strchr(given, '/')) /* perf's spelling has no name to look up */
        return;
    const char *bare = strstr(given, "::") ? strstr(given, "::") + 2 : given;
    /* A hybrid's preset has terms with the prefix of the other kind of core. */
    const char *kind = registry_find(&registry, processor->map)->kinds[processor->kind]->name;
    if (bare != given && strncmp(given, kind, strlen(kind)) != 0)
        return;
    char text[EVENT_NAME_SIZE];
    snprintf(text, sizeof text, "%s::%s", processor->map, bare);
    struct name name;
    struct event event;
    struct refusal why = {.reason = "the map does not hold it"};
    event_begin(&event, &foreign_source);
    if (!name_parse(text, &name, &why) || !foreign_source.resolve(target, &name, &event, &why)) {
        printf("FAIL: %s: %s\n", text, why.reason);
        tally->failed++;
        return;
    }
    /* An event that needs a mask has no encoding, and a hybrid's may have only the other kind's. */
    for (size_t i = 0; i < event.encoding_count; i++) {
        const struct encoding *encoding = &event.encodings[i];
        if (encoding->pmu == processor->kind)
            code_check(processor, bare, (struct code){encoding->config, encoding->config1}, tally);
    }
}

/* Each event, each mask, and the combinations that the presets make of them. */
static bool processor_check(const struct target *target, const struct map *map,
                            const struct processor *processor, const char *perf_root)
{
    if (processor->libpfm)
        libpfm_table_open(processor->libpfm);
    perf_table_open(perf_root, processor->perf, processor->perf_unit);
    struct tally tally = {0};
    for (size_t i = 0; i < map->event_count; i++) {
        const struct map_event *entry = &map->events[i];
        name_check(target, processor, entry->key.name, &tally);
        for (const struct map_event *mask = entry->next_mask; mask; mask = mask->next_mask) {
            char name[EVENT_NAME_SIZE];
            snprintf(name, sizeof name, "%s:%s", entry->key.name, mask->key.name);
            name_check(target, processor, name, &tally);
        }
    }
    struct target chosen = *target;
    chosen.map = map;
    const struct definitions *presets = presets_of(&chosen);
    for (size_t i = 0; i < presets->count; i++)
        for (size_t term = 0; term < presets->entries[i]->term_count; term++)
            name_check(target, processor, presets->entries[i]->terms[term], &tally);

    const bool passed = !tally.failed && tally.confirmed[processor->libpfm ? TABLE_COUNT : 1];
    printf("%s: %s as %s: %u codes are in both tables, %u in one; %u disagreements are settled\n",
           passed ? "PASS" : "FAIL", map->name, label_of(processor), tally.confirmed[2],
           tally.confirmed[1], tally.settled);
    return passed;
}

static bool map_check(const struct target *target, const struct map *map, const char *perf_root)
{
    bool found = false, passed = true;
    for (size_t i = 0; i < LENGTH_OF(processors); i++) {
        if (strcmp(processors[i].map, map->name) != 0)
            continue;
        found = true;
        passed &= processor_check(target, map, &processors[i], perf_root);
    }
    if (!found)
        printf("FAIL: %s has no row PROCESSOR in ctests/tables\n", map->name);
    return found && passed;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        errx(2, "usage: check PERF_EVENTS_FOLDER [MAP...]");
    const struct target target = {.registry = &registry, .offline = true};
    const struct map *map = NULL;
    bool passed = true;
    for (int i = 2; i < argc; i++) {
        if (!(map = registry_find(&registry, argv[i])) || map_is_whole(map))
            errx(2, "%s is not a thin map", argv[i]);
        passed &= map_check(&target, map, argv[1]);
    }
    for (size_t n = 0; argc == 2 && (map = registry_map(&registry, n)); n++)
        passed &= map_is_whole(map) || map_check(&target, map, argv[1]);
    /* The tables change, so this is no failure. */
    for (const struct settlement *row = settlements; argc == 2 && row->name; row++)
        if (!row->used)
            printf("NOTE: %s no longer disagrees on %s\n", table_names[row->table], row->name);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
