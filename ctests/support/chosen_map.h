/* Questions to a thin map, chosen by name or found on a made-up host. libpfm4 is kept out of it. */
#ifndef PMUMAP_TEST_CHOSEN_MAP_H
#define PMUMAP_TEST_CHOSEN_MAP_H

#include <stdlib.h>
#include <string.h>

#include "ctests/support/presets.h"
#include "ctests/support/recorded_host.h"
#include "ctests/support/suite.h"
#include "lib/base/host_files.h"
#include "lib/base/text.h"
#include "lib/model/catalog.h"
#include "native_maps/registry.h"

static struct target target;
static struct refusal why;

static inline void map_choose(const char *processor)
{
    setenv("LIBPFM_FORCE_PMU", "none", 1);
    target = (struct target){.registry = &registry, .chosen = true, .offline = true};
    target.map = registry_choose(&registry, processor, &why);
    CU_ASSERT_PTR_NOT_NULL_FATAL(target.map);
}

/* Reads the recorded host, and checks which map it gets. "-" stands for none. */
static inline void expect_host_map(const char *expected)
{
    setenv("LIBPFM_FORCE_PMU", "none", 1);
    CU_ASSERT(target_read(&target, &registry, NULL, &why));
    const char *found = target.host_map ? target.host_map->name : "-";
    EXPECT(strcmp(found, expected) == 0, "%s is taken for %s", expected, found);
}

/* The names are separated by spaces. `reason` is NULL for a set that can be counted. */
static inline void expect_set(const char *names, const char *reason)
{
    static struct event events[MAP_MAX_COUNTERS];
    const struct event *members[MAP_MAX_COUNTERS];
    struct event_list list = {.events = members};
    char copy[512];
    text_copy(copy, sizeof copy, names);
    bool fits = true;
    for (char *rest = copy; fits && rest; list.count++) {
        members[list.count] = &events[list.count];
        fits = catalog_resolve(&target, strsep(&rest, " "), &events[list.count], &why) &&
               event_available(&events[list.count], &why);
    }
    fits = fits && conflict_check(&target, &list, CONFLICT_REMEDY, &why);
    if (EXPECT(fits == !reason, "%s: %s", names, fits ? "fits" : why.reason) && reason)
        EXPECT_TEXT(why.reason, reason);
}

/* Each preset fits, or else says what to count. Those of `stock` must be among them. */
static inline void expect_presets(size_t offered, const char *stock)
{
    static struct event terms[DEFINITION_MAX_TERMS];
    size_t fitting = 0;
    for (size_t i = 0; i < presets_of(&target)->count; i++) {
        const struct definition *preset = presets_of(&target)->entries[i];
        if (preset->term_count)
            fitting += EXPECT(preset_fits(&target, preset, terms, &why), "%s", why.reason);
        else
            EXPECT_TEXT(preset->missing, "; count ");
    }
    EXPECT_EQUAL(fitting, offered);
    for (const char *word = stock; *word; word += strspn(word, " ")) {
        char name[32] = "";
        const size_t length = strcspn(word, " ");
        text_append(name, sizeof name, "PAPI_%.*s", (int)length, word);
        EXPECT(preset_find(&target, name), "%s is silent on %s", target.map->name, name);
        word += length;
    }
}

#endif
