/*
 * A thin map's rules against the processor's driver, which is asked through perf_event_open.
 * The guest's setting `map` names the map that must be detected.
 */
#include <err.h>
#include <inttypes.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>

#include "ctests/guests/support/guest.h"
#include "ctests/support/papi_sets.h"
#include "ctests/support/random.h"
#include "lib/base/text.h"
#include "lib/model/catalog.h"
#include "lib/schedule/fit.h"
#include "native_maps/registry.h"

enum {
    SETS = 1000,
    RAW_CODES = 250,
    MOST_NAMES = 500,
    MOST_MEMBERS = 16,
    MOST_DISAGREEMENTS = 10,
};

struct set {
    size_t count;
    const struct event *events[MOST_MEMBERS];
};

static struct target target;
static struct refusal why;
static uint64_t seed;

/* The map's named events, then raw codes. */
static struct event pool[MOST_NAMES + RAW_CODES];
static size_t named_count, pool_count;

static bool target_find(void)
{
    const char *expected = getenv("map");
    return EXPECT(target_read(&target, &registry, NULL, &why), "%s", why.reason) &&
           EXPECT(expected && target.host_map && target_has_pmu(&target) &&
                      !map_is_whole(target.host_map) &&
                      strcmp(target.host_map->name, expected) == 0,
                  "the map is %s", target.host_map ? target.host_map->name : "missing");
}

static void named_add(const char *name, const char *mask)
{
    char text[EVENT_NAME_SIZE];
    snprintf(text, sizeof text, "%s%s%s", name, mask ? ":" : "", mask ? mask : "");
    if (EXPECT(named_count < MOST_NAMES, "the map is not thin"))
        named_count += EXPECT(catalog_resolve(&target, text, &pool[named_count], &why), "%s", text);
}

/* A named event's code, changed where the architecture's rules look. */
static uint64_t code_draw(void)
{
    const struct event *named = &pool[random_below(&seed, named_count)];
    const uint64_t code =
        named->type == PERF_TYPE_HW_CACHE ? named->alternatives[0].code : named->config;
    const uint64_t byte = random_below(&seed, 256);
    const size_t kind = random_below(&seed, 4);
#if defined __powerpc__
    static const uint64_t twins[] = {0x2,     0x1e,    0x20036, 0x40036, 0x200f2, 0x300f2,
                                     0x200f4, 0x600f4, 0x3e054, 0x400f0, 0x400fa, 0x500fa};
    if (kind == 0)
        return twins[byte % LENGTH_OF(twins)];
    if (kind == 1) /* an L2 or L3 event on any counter */
        return byte % 5 << 16 | (byte & 0x80 ? 6 : 6 + byte % 4) << 12 | 0x80 | (byte & 0x20);
    return code ^ UINT64_C(1) << byte % 64 ^
           (kind == 2 ? 0x100 | random_below(&seed, 256) << 24 : 0);
#elif defined __aarch64__
    const uint64_t drawn = kind == 0 ? 0x11 | byte % 4 << 16 : code ^ UINT64_C(1) << byte % 20;
    /* CHAIN counts nothing by itself, and only later kernels refuse it as the map does. */
    return (drawn & 0xffff) == 0x1e ? code : drawn;
#else
    const uint64_t mask = UINT64_C(0x100) << random_below(&seed, 8);
    if (kind == 0)
        return (code & ~UINT64_C(0xff00)) | mask;
    if (kind == 1) /* a counter mask, which keeps an event off the fixed counters */
        return code | (1 + byte % 4) << 24;
    return mask | (byte ? byte : 0x3c);
#endif
}

/* The generic events whose code the map knows, and so places. */
static void generic_add(void)
{
    static const char *const names[] = {
        "L1-dcache-loads",  "L1-dcache-load-misses", "L1-dcache-stores",   "L1-icache-load-misses",
        "LLC-loads",        "LLC-load-misses",       "LLC-stores",         "LLC-store-misses",
        "dTLB-load-misses", "iTLB-load-misses",      "branch-load-misses", "node-loads"};
    for (size_t i = 0; i < LENGTH_OF(names); i++)
        named_count += catalog_resolve(&target, names[i], &pool[named_count], &why) &&
                       pool[named_count].alternative_count > 0;
}

static void pool_fill(void)
{
    const struct map *map = target.host_map;
    named_count = 0;
    for (size_t i = 0; i < map->event_count; i++) {
        const struct map_event *entry = &map->events[i];
        if (!entry->next_mask)
            named_add(entry->key.name, NULL);
        for (const struct map_event *mask = entry->next_mask; mask; mask = mask->next_mask)
            named_add(entry->key.name, mask->key.name);
    }
    if (named_count == 0)
        errx(EXIT_FAILURE, "the map has no events");
    if (target.host_map->family == &intel_family)
        generic_add();
    for (pool_count = named_count; pool_count < named_count + RAW_CODES; pool_count++) {
        char name[32];
        snprintf(name, sizeof name, "r%" PRIx64, code_draw());
        EXPECT(catalog_resolve(&target, name, &pool[pool_count], &why), "%s", why.reason);
    }
}

/* Half of the sets have named events only. */
static struct set set_draw(void)
{
    const size_t choice = random_below(&seed, 2) ? named_count : pool_count;
    const size_t general =
        __builtin_popcount(model_general_counters(&target, target.host_map->kinds[0]));
    struct set set = {.count = 1 + random_below(&seed, general + 2)};
    for (size_t i = 0; i < set.count; i++)
        set.events[i] = &pool[random_below(&seed, choice)];
    return set;
}

static bool scheduler_accepts(const struct set *set)
{
    for (size_t i = 0; i < set->count; i++)
        if (!catalog_countable(&target, set->events[i], &why))
            return false;
    return schedule_fit(&target, &(struct event_list){set->events, set->count, false}, NULL);
}

/* The order of opening: a leader first, which is added if the set has none, and then by rank. */
static struct set set_ordered(const struct set *set)
{
    static struct event added;
    const struct event *follower = NULL, *leader = NULL;
    for (size_t i = 0; !follower && i < set->count; i++)
        follower = set->events[i]->leader ? set->events[i] : NULL;
    struct set ordered = {0};
    size_t place = 0;
    while (follower && place < set->count && !event_accompanies(set->events[place], follower))
        place++;
    if (follower && place < set->count)
        leader = set->events[place];
    else if (follower && EXPECT(catalog_resolve(&target, follower->leader, &added, &why),
                                "no leader for %s", follower->name))
        leader = &added;
    if (leader)
        ordered.events[ordered.count++] = leader;
    for (int rank = -1; rank <= 1; rank++)
        for (size_t i = 0; i < set->count; i++)
            if (set->events[i]->open_rank == rank && !(leader && i == place))
                ordered.events[ordered.count++] = set->events[i];
    return ordered;
}

static int encoding_open(const struct encoding *encoding, int leader)
{
    const struct perf_event_attr attr = {.type = encoding->type,
                                         .config = encoding->config,
                                         .config1 = encoding->config1,
                                         .config2 = encoding->config2,
                                         .disabled = leader < 0,
                                         .pinned = leader < 0,
                                         .exclude_kernel = 1,
                                         .exclude_hv = 1};
    return guest_attr_open(attr, 0, -1, leader);
}

/* Opening proves little, but a pinned group that finds no room reads as end of file. */
static bool driver_runs(const struct set *set, size_t pmu)
{
    const struct set ordered = set_ordered(set);
    int descriptors[MOST_MEMBERS];
    size_t count = 0;
    bool runs = true;
    for (size_t i = 0; runs && i < ordered.count; i++) {
        for (size_t n = 0; runs && n < ordered.events[i]->encoding_count; n++) {
            const struct encoding *encoding = &ordered.events[i]->encodings[n];
            if (encoding->pmu != pmu)
                continue;
            descriptors[count] = encoding_open(encoding, count ? descriptors[0] : -1);
            runs = descriptors[count] >= 0;
            count += runs;
        }
    }
    uint64_t value;
    if (runs && count)
        runs = ioctl(descriptors[0], PERF_EVENT_IOC_ENABLE, 0) == 0 &&
               read(descriptors[0], &value, sizeof value) == sizeof value;
    for (size_t i = 0; i < count; i++)
        close(descriptors[i]);
    return runs;
}

/* A set must run on each kind of core. */
static void driver_judge(const struct set *sets, size_t count, bool *verdicts)
{
    cpu_set_t all;
    EXPECT_EQUAL(sched_getaffinity(0, sizeof all, &all), 0);
    /* While one event is open, the kernel need not patch its own code for each of the others. */
    const int keeper = guest_event_open(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, -1);
    for (size_t pmu = 0; pmu < target.pmu_count; pmu++) {
        if (target_is_hybrid(&target))
            EXPECT_EQUAL(sched_setaffinity(0, sizeof all, &target.pmus[pmu].cpus), 0);
        for (size_t n = 0; n < count; n++)
            verdicts[n] = (pmu == 0 || verdicts[n]) && driver_runs(&sets[n], pmu);
    }
    close(keeper);
    EXPECT_EQUAL(sched_setaffinity(0, sizeof all, &all), 0);
}

static void disagreement_report(const struct set *set, bool runs)
{
    char names[2048] = "";
    for (size_t i = 0; i < set->count; i++)
        text_append(names, sizeof names, " %s (%#" PRIx64 ")", set->events[i]->name,
                    set->events[i]->config);
    EXPECT(false, "with the watchdog %s, only the %s accepts%s", target.watchdog ? "on" : "off",
           runs ? "driver" : "scheduler", names);
}

/*
 * Linux 6 lacks four of the limits that Intel gives for Golden Cove, and so runs more sets. On Lion
 * Cove it has some that Intel has withdrawn, and so runs fewer.
 */
static bool driver_departs(const struct set *set, bool runs)
{
    static const uint16_t lacking[] = {0x05a3, 0x06a3, 0x0ca3, 0x01cd},
                          withdrawn[] = {0x012a, 0x012b, 0x00e0, 0x87d0};
    struct utsname system;
    uname(&system);
    if (strtol(system.release, NULL, 10) >= 7 ||
        !model_is(target.map->model, runs ? "golden-cove" : "lion-cove"))
        return false;
    for (size_t i = 0; i < set->count; i++)
        for (size_t n = 0; n < LENGTH_OF(lacking); n++)
            if ((uint16_t)set->events[i]->alternatives[0].code == (runs ? lacking : withdrawn)[n])
                return true;
    return false;
}

static void sets_compare(size_t count)
{
    static struct set sets[SETS];
    static bool runs[SETS];
    pool_fill();
    for (size_t n = 0; n < count; n++)
        sets[n] = set_draw();
    driver_judge(sets, count, runs);

    size_t accepted = 0, disagreements = 0;
    for (size_t n = 0; n < count; n++) {
        accepted += runs[n];
        if (scheduler_accepts(&sets[n]) != runs[n] && !driver_departs(&sets[n], runs[n]) &&
            disagreements++ < MOST_DISAGREEMENTS)
            disagreement_report(&sets[n], runs[n]);
    }
    printf("watchdog %s: %zu of %zu sets run, %zu disagreements; ", target.watchdog ? "on" : "off",
           accepted, count, disagreements);
    EXPECT(accepted > count / 10 && count - accepted > count / 20, "a verdict is hardly tested");
}

/* Where there is a watchdog, half of the sets are judged without it. */
static void sets_get_the_drivers_verdict(void)
{
    if (!target_find())
        return;
    seed = 1;
    const bool watchdog = target.watchdog;
    sets_compare(watchdog ? SETS / 2 : SETS);
    if (!watchdog)
        return;
    guest_sysctl_set("kernel/nmi_watchdog", 0);
    if (target_find())
        sets_compare(SETS / 2);
    guest_sysctl_set("kernel/nmi_watchdog", 1);
}

static void preset_check(const PAPI_event_info_t *info)
{
    struct set terms = {.count = info->count};
    for (size_t i = 0; i < terms.count; i++) {
        terms.events[i] = &pool[i];
        if (!EXPECT(catalog_resolve(&target, info->name[i], &pool[i], &why), "%s", why.reason))
            return;
    }
    bool runs = false;
    driver_judge(&terms, 1, &runs);
    EXPECT(runs, "the driver does not run the terms of %s", info->symbol);

    long long value;
    const int set = SET_OF(info->symbol);
    const bool started = PAPI_start(set) == PAPI_OK;
    loop_run(1000);
    EXPECT(started && PAPI_stop(set, &value) == PAPI_OK, "%s does not count", info->symbol);
    set_discard(set);
}

static void every_preset_counts_alone(void)
{
    if (!target_find())
        return;
    guest_user_become();
    papi_restart();
    const int keeper = guest_event_open(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, -1);
    int count = 0, code = PAPI_PRESET_MASK;
    EXPECT_OK(PAPI_enum_event(&code, PAPI_ENUM_FIRST));
    do {
        static PAPI_event_info_t info;
        if (PAPI_get_event_info(code, &info) == PAPI_OK && info.count > 0 &&
            PAPI_query_event(code) == PAPI_OK) {
            preset_check(&info);
            count++;
        }
    } while (PAPI_enum_event(&code, PAPI_PRESET_ENUM_AVAIL) == PAPI_OK);
    printf("%d presets, watchdog %s; ", count, target.watchdog ? "on" : "off");
    EXPECT(count >= 15, "only %d presets are offered", count);
    close(keeper);
    PAPI_shutdown();
    guest_root_restore();
}

SUITE(TEST(sets_get_the_drivers_verdict), TEST(every_preset_counts_alone))
