/* Each PAPI_add_named_event against perf_event_open, which is asked the same question directly. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "ctests/guests/power8/fixture.h"
#include "ctests/guests/support/guest.h"
#include "ctests/support/random.h"
#include "ctests/support/suite.h"
#include "lib/base/text.h"

enum {
    MOST_ADDS = 8,
    NAMED_SETS = 5000,
    UNLISTED_SETS = 500,
    START_EVERY = 10,
};

struct candidate {
    char name[64];
    uint32_t type;
    uint64_t code;
};

static const struct candidate listed[] = {
#define POWER8_EVENT(name, code, description) {#name, PERF_TYPE_RAW, code},
#include "native_maps/power8/power8-events.def"
#undef POWER8_EVENT
};

/* A PAPI set and a kernel group that are offered the same events. */
struct trial {
    enum scope scope;
    int set;
    int count;
    int descriptors[MOST_ADDS];
    unsigned demanded, prefetched; /* kinds of reload that the members count without, and with */
    char history[MOST_ADDS * sizeof listed[0].name];
};

/* Each user gets other sets. */
static uint64_t seed;
static struct {
    int accepted, conflicts, unsupported, disagreements;
} tally;

/* The driver leaves a disabled member out of its check, so only the leader is disabled. */
static int kernel_open(const struct trial *trial, const struct candidate *event, int leader)
{
    const struct perf_event_attr attr = {.type = event->type,
                                         .config = event->code,
                                         .disabled = leader < 0,
                                         .exclude_kernel = 1,
                                         .exclude_hv = 1};
    const int descriptor = trial->scope == PER_TASK ? guest_attr_open(attr, 0, -1, leader)
                                                    : guest_attr_open(attr, -1, 0, leader);
    EXPECT(descriptor >= 0 || descriptor == -EINVAL || descriptor == -EOPNOTSUPP,
           "the kernel gave error %d", -descriptor);
    return descriptor;
}

/* As in bits 20 and 21 of a code. */
enum {
    CODE_RELOADS = 1,
    DATA_RELOADS = 2,
};

static unsigned reloads_prefetched(const struct candidate *event)
{
    const uint64_t unit = event->code >> 12 & 0xf;
    const bool sets = event->type == PERF_TYPE_RAW && event->code >> 22 & 1;
    return sets && (unit < 6 || unit > 9) ? event->code >> 20 & 3 : 0;
}

/* Goes by the names of the listed events that have this counter, unit and selector. */
static unsigned reloads_demanded(const struct candidate *event)
{
    if (event->type != PERF_TYPE_RAW) /* the last-level cache's reads are PM_DATA_FROM_L3 events */
        return event->type == PERF_TYPE_HW_CACHE && (event->code & 0xffff) == PERF_COUNT_HW_CACHE_LL
                   ? DATA_RELOADS
                   : 0;
    /* The last selector of the _FROM_ events has no name on PMC2 and PMC3. */
    const uint64_t code =
        (event->code & 0xe00fe) == 0x2004e ? (event->code & 0xffff) | 0x10000 : event->code;
    for (size_t i = 0; !(event->code >> 22 & 1) && i < LENGTH_OF(listed); i++) {
        const char *name = listed[i].name;
        if ((listed[i].code ^ code) & 0xff0fe || strcmp(name, "PM_INST_FROM_L1") == 0)
            continue;
        if (strstr(name, "PM_INST_FROM_") || strstr(name, "PM_DATA_FROM_") ||
            strstr(name, "PUMP_CPRED") || strstr(name, "PUMP_MPRED"))
            return strstr(name, "PM_INST_") ? CODE_RELOADS : DATA_RELOADS;
    }
    return 0;
}

/* A set that the kernel takes and pmumap refuses: an _ALL_ event inflating a demand one. */
static bool inflates(const struct trial *trial, const struct candidate *event)
{
    return (trial->demanded | reloads_demanded(event)) &
           (trial->prefetched | reloads_prefetched(event));
}

/* The status that PAPI owes for this add. */
static int kernel_verdict(struct trial *trial, const struct candidate *event)
{
    /* The driver takes its code, which counts something else than the name says. */
    if (strcmp(event->name, "PM_LWSYNC") == 0) {
        tally.unsupported++;
        return PAPI_ENOSUPP;
    }
    const int member = kernel_open(trial, event, trial->count ? trial->descriptors[0] : -1);
    if (member >= 0 && inflates(trial, event)) {
        close(member);
        return PAPI_ECNFLCT;
    }
    if (member >= 0) {
        trial->demanded |= reloads_demanded(event);
        trial->prefetched |= reloads_prefetched(event);
        trial->descriptors[trial->count++] = member;
        tally.accepted++;
        return PAPI_OK;
    }
    const int alone = kernel_open(trial, event, -1);
    if (alone < 0) {
        tally.unsupported++;
        return PAPI_ENOSUPP;
    }
    close(alone);
    tally.conflicts++;
    return PAPI_ECNFLCT;
}

/* Only the map can give these reasons, so a refusal that it left to the kernel is caught. */
static bool map_gave(const char *reason, int status)
{
    if (status == PAPI_ECNFLCT)
        return strstr(reason, "compete for PMC") ||
               strstr(reason, "need different values in MMCR") ||
               strstr(reason, "compete for MMCR");
    return strstr(reason, "hypervisor") || strstr(reason, "not barriers") ||
           strstr(reason, "bits ") || strstr(reason, "PMC5 counts") ||
           strstr(reason, "no such event");
}

static void trial_add(struct trial *trial, const struct candidate *candidate)
{
    char word[sizeof candidate->name + 2];
    snprintf(word, sizeof word, " %s ", candidate->name);
    if (strstr(trial->history, word))
        return; /* PAPI's core refuses a second copy */
    const size_t length = strlen(trial->history);
    snprintf(trial->history + length, sizeof trial->history - length, "%s", word);

    const int expected = kernel_verdict(trial, candidate);
    const int status = PAPI_add_named_event(trial->set, candidate->name);
    const char *reason = status == PAPI_OK ? "" : fixture_reason();
    tally.disagreements +=
        !EXPECT(status == expected && (status == PAPI_OK || map_gave(reason, status)),
                "the last of%sgot %d, and the kernel means %d: %s", trial->history, status,
                expected, reason);
}

static void trial_end(struct trial *trial, bool start)
{
    EXPECT_EQUAL(PAPI_num_events(trial->set), trial->count);
    long long values[MOST_ADDS];
    if (start && trial->count > 0)
        fixture_count(trial->set, 2, values);
    fixture_set_free(trial->set);
    while (trial->count > 0)
        close(trial->descriptors[--trial->count]);
}

static void tally_begin(uint64_t purpose)
{
    memset(&tally, 0, sizeof tally);
    seed = purpose << 32 | getuid();
}

static void events_try(enum scope scope)
{
    tally_begin(0);
    for (size_t i = 0; i < LENGTH_OF(listed); i++) {
        struct trial trial = {.scope = scope, .set = fixture_set(scope)};
        trial_add(&trial, &listed[i]);
        trial_end(&trial, true);
    }
    EXPECT_EQUAL(tally.accepted, 959);
    EXPECT_EQUAL(tally.unsupported, 104);
}

static void sets_try(enum scope scope, int sets, struct candidate (*draw)(void))
{
    tally_begin((uint64_t)sets + scope);
    for (int n = 0; n < sets && tally.disagreements < 10; n++) {
        struct trial trial = {.scope = scope, .set = fixture_set(scope)};
        for (size_t adds = 2 + random_below(&seed, MOST_ADDS - 1); adds > 0; adds--) {
            const struct candidate candidate = draw();
            trial_add(&trial, &candidate);
        }
        trial_end(&trial, n % START_EVERY == 0);
    }
    printf("%d sets: %d adds accepted, %d conflicts, %d unsupported; ", sets, tally.accepted,
           tally.conflicts, tally.unsupported);
    EXPECT(tally.accepted > sets && tally.conflicts > sets / 2, "a verdict is hardly tested");
}

/* The events with a rule of their own, which even draws would seldom bring together. */
static bool is_special(const char *name)
{
    static const char *const starts[] = {
        "PM_CYC",         "PM_INST_CMPL",   "PM_RUN_INST_CMPL",     "PM_INST_DISP",
        "PM_BR_2PATH",    "PM_BR_MRK_",     "PM_MRK_FILT_MATCH",    "PM_L3_CO_MEPF",
        "PM_L1MISS_LAT_", "PM_RC_LIFETIME", "PM_MRK_FAB_RSP_MATCH", "PM_ALL_GRP_",
    };
    static const char *const wholes[] = {"PM_RUN_CYC", "PM_CMPLU_STALL", "PM_LD_MISS_L1",
                                         "PM_MRK_ST_CMPL", "PM_MRK_DATA_FROM_L2MISS"};
    bool special = false;
    for (size_t i = 0; i < LENGTH_OF(starts); i++)
        special |= strncmp(name, starts[i], strlen(starts[i])) == 0;
    for (size_t i = 0; i < LENGTH_OF(wholes); i++)
        special |= strcmp(name, wholes[i]) == 0;
    return special;
}

static struct candidate named_draw(void)
{
    static const struct candidate *special[LENGTH_OF(listed)];
    static size_t special_count;
    if (special_count == 0)
        for (size_t i = 0; i < LENGTH_OF(listed); i++)
            if (is_special(listed[i].name))
                special[special_count++] = &listed[i];
    return random_below(&seed, 5) < 2 ? *special[random_below(&seed, special_count)]
                                      : listed[random_below(&seed, LENGTH_OF(listed))];
}

/* A listed code with a bit flipped, or an alternative code that has no name. */
static struct candidate raw_draw(void)
{
    static const uint64_t unnamed[] = {0x301e2, 0x40138, 0x3e05e, 0x1d14e, 0x1e054, 0x40036,
                                       0x300f2, 0x2013c, 0x400f0, 0x200f4, 0x400fa};
    struct candidate raw = named_draw();
    const size_t kind = random_below(&seed, 4);
    if (kind == 0)
        raw.code = unnamed[random_below(&seed, LENGTH_OF(unnamed))];
    else if (kind > 1)
        raw.code ^= UINT64_C(1) << random_below(&seed, 64);
    snprintf(raw.name, sizeof raw.name, "r%" PRIx64, raw.code);
    return raw;
}

static struct candidate generic_draw(void)
{
    static const char *const hardware[] = {"CYCLES",
                                           "INSTRUCTIONS",
                                           "CACHE-REFERENCES",
                                           "CACHE-MISSES",
                                           "BRANCHES",
                                           "BRANCH-MISSES",
                                           "BUS-CYCLES",
                                           "STALLED-CYCLES-FRONTEND",
                                           "STALLED-CYCLES-BACKEND",
                                           "REF-CYCLES"};
    static const char *const caches[] = {"L1D", "L1I", "LL", "DTLB", "ITLB", "BPU", "NODE"};
    static const char *const operations[] = {"READ", "WRITE", "PREFETCH"};
    struct candidate generic = {.type = PERF_TYPE_HARDWARE};
    if (random_below(&seed, 2)) {
        generic.code = random_below(&seed, LENGTH_OF(hardware));
        snprintf(generic.name, sizeof generic.name, "perf::%s", hardware[generic.code]);
        return generic;
    }
    const size_t cache = random_below(&seed, LENGTH_OF(caches));
    const size_t operation = random_below(&seed, LENGTH_OF(operations));
    const size_t miss = random_below(&seed, 2);
    generic.type = PERF_TYPE_HW_CACHE;
    generic.code = cache | operation << 8 | miss << 16;
    snprintf(generic.name, sizeof generic.name, "perf::PERF_COUNT_HW_CACHE_%s:%s:%s", caches[cache],
             operations[operation], miss ? "MISS" : "ACCESS");
    return generic;
}

static struct candidate unlisted_draw(void)
{
    return random_below(&seed, 3) ? raw_draw() : generic_draw();
}

static void every_event_per_task(void)
{
    events_try(PER_TASK);
}

static void every_event_cpu_wide(void)
{
    events_try(CPU_WIDE);
}

static void named_sets_per_task(void)
{
    sets_try(PER_TASK, NAMED_SETS, named_draw);
}

static void named_sets_cpu_wide(void)
{
    sets_try(CPU_WIDE, NAMED_SETS, named_draw);
}

static void unlisted_sets_per_task(void)
{
    sets_try(PER_TASK, UNLISTED_SETS, unlisted_draw);
}

static void unlisted_sets_on_an_attached_cpu(void)
{
    sets_try(CPU_ATTACHED, UNLISTED_SETS, unlisted_draw);
}

SUITE(TEST(every_event_per_task), TEST(every_event_cpu_wide), TEST(named_sets_per_task),
      TEST(named_sets_cpu_wide), TEST(unlisted_sets_per_task),
      TEST(unlisted_sets_on_an_attached_cpu))
