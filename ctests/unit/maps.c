/* What must hold of every model's rows. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ctests/support/chosen_map.h"
#include "lib/model/metrics.h"
#include "native_maps/amd/map-amd.h"
#include "native_maps/arm/map-arm.h"
#include "native_maps/intel/map-intel.h"
#include "native_maps/power9/map-power9.h"

#define ENDS(array) ((array)[sizeof(array) - 1] == '\0')

static void lists_choose_by_names_traits_and_exceptions(void)
{
    const char *names = "skx,intel,p-cores+smt";
    CU_ASSERT(names_are_listed(names, "") && names_are_listed(names, "icx,p-cores"));
    CU_ASSERT(names_are_listed(names, "skx+smt") && names_are_listed(names, "intel,-icx"));
    CU_ASSERT(!names_are_listed(names, "sk") && !names_are_listed(names, "cores"));
    CU_ASSERT(!names_are_listed(names, "skx+r0p0") && !names_are_listed(names, "skx+"));
    CU_ASSERT(!names_are_listed(names, "intel,-skx") && !names_are_listed(names, "-icx"));
}

/* C lets a string fill its array, and drops the null without a word. */
static void no_string_of_a_row_is_cut(void)
{
    const struct map *map;
    for (size_t n = 0; (map = registry_map(&registry, n)); n++) {
        const struct model *model = map->model;
        EXPECT(ENDS(model->name) && ENDS(model->title) && ENDS(model->names) &&
                   ENDS(model->hosts) && ENDS(model->aliases) && ENDS(model->kinds) &&
                   ENDS(model->pmu) && strlen(map->prefixes) < sizeof map->prefixes - 1,
               "%.16s", model->name);
        EXPECT(registry_find(&registry, map->name) == map, "%s is another's name too", map->name);
        for (size_t i = 0; i < map->family->generic_code_count; i++)
            CU_ASSERT(ENDS(map->family->generic_codes[i].models));
        for (size_t i = 0, found; i < map->event_count; i++)
            EXPECT(map_find_event(map, map->events[i].key.name, &found) && found == i,
                   "%s has %s twice", map->name, map->events[i].key.name);
    }
}

static void warning_fails(const struct refusal *warning)
{
    EXPECT(false, "%s", warning->reason);
}

static bool all_fit(const char *const *names, size_t count, void *context, struct refusal *lack)
{
    (void)names, (void)count, (void)context, (void)lack;
    return true;
}

/* Our own texts get no checks when they are loaded, and a site's get all. */
static void a_site_can_copy_our_presets_and_metrics(void)
{
    const struct map *map;
    for (size_t n = 0; (map = registry_map(&registry, n)); n++) {
        map_choose(map->name);
        const int file = memfd_create("presets", 0);
        dprintf(file, "%s", map->family->presets);
        char path[64];
        snprintf(path, sizeof path, "/proc/self/fd/%d", file);
        static struct definitions copied;
        target.definitions = &copied;
        const struct definition_sources sources = {.max_terms = 8,
                                                   .max_user_events = DEFINITIONS_MAX,
                                                   .presets_file = path,
                                                   .warn = warning_fails};
        EXPECT(definitions_load(&target, &sources, &why), "%s", why.reason);
        /* In a site's file, libpfm4's name for a kind of core also means its hybrid. */
        EXPECT(copied.count == presets_of(&target)->count || map->kind_count > 1, "%s", map->name);
        definitions_free(&copied);
        close(file);

        char *text = NULL;
        CU_ASSERT(asprintf(&text, "%sCPU,perf\n%s", generic_family.metrics, map->family->metrics) >
                  0);
        struct metric_request request = {&target, .lenient = true, .recorded_on = map->name,
                                         .judge = all_fit, .warn = warning_fails};
        struct metric_set *ours = metrics_resolve(&request, &why);
        request.site_text = text;
        struct metric_set *sites = metrics_resolve(&request, &why);
        if (EXPECT(ours && sites && ours->count == sites->count, "%s: %s", map->name, why.reason))
            for (size_t i = 0; i < ours->count; i++)
                EXPECT_TEXT(sites->metrics[i].formula, ours->metrics[i].formula);
        metrics_free(ours);
        metrics_free(sites);
        free(text);
    }
}

static unsigned names_hash(const char *(*name_of)(int code), int count)
{
    unsigned hash = 0;
    for (int n = 0; n < count; n++)
        for (const char *letter = name_of(PAPI_NATIVE_MASK + n); *letter; letter++)
            hash = hash * 31 + (unsigned char)*letter + (unsigned)n;
    return hash;
}

/* Programs have these values compiled in, so new rows must come after them. */
static void constants_keep_the_values_of_release_0_2(void)
{
    EXPECT_EQUAL(names_hash(pmumap_amd_event_name, 108), 0x95cb2a00);
    EXPECT_EQUAL(names_hash(pmumap_arm_event_name, 86), 0xf230b1dc);
    EXPECT_EQUAL(names_hash(pmumap_intel_event_name, 139), 0xc7b0a6bb);
    EXPECT_EQUAL(names_hash(pmumap_power9_event_name, 75), 0x78c8fcf3);
}

SUITE(TEST(lists_choose_by_names_traits_and_exceptions), TEST(no_string_of_a_row_is_cut),
      TEST(a_site_can_copy_our_presets_and_metrics), TEST(constants_keep_the_values_of_release_0_2))
