/* Event names: their syntax, and what the kernel's sources make of them. */
#include <ctype.h>
#include <linux/perf_event.h>
#include <string.h>

#include "ctests/support/random.h"
#include "ctests/support/recorded_host.h"
#include "ctests/support/suite.h"
#include "lib/base/host_files.h"
#include "lib/base/text.h"
#include "lib/model/catalog.h"
#include "native_maps/registry.h"

static const struct target bare_target = {.registry = &registry};
static struct event event;
static struct refusal why;

static bool resolves(const char *text)
{
    return catalog_resolve(&bare_target, text, &event, &why);
}

static void expect_name(const char *text, const char *listed)
{
    if (EXPECT(resolves(text), "%s: %s", text, why.reason))
        EXPECT(strcmp(event.name, listed) == 0, "%s became %s", text, event.name);
}

static void expect_refusal(const char *text, enum refusal_kind kind, const char *reason)
{
    if (EXPECT(!resolves(text), "%s was accepted", text)) {
        EXPECT_EQUAL(why.kind, kind);
        EXPECT_TEXT(why.reason, reason);
    }
}

static void spellings_lead_to_one_name(void)
{
    expect_name("page-faults", "perf::PAGE-FAULTS");
    expect_name(" PERF::Page-Faults\r\n", "perf::PAGE-FAULTS");
    expect_name("perf :: faults : U = 1 : k", "perf::FAULTS:u=1:k");
    expect_name("perf::CS:u:u=1", "perf::CS:u");
    expect_name("CS:u=Y:k=f", "perf::CS:u=Y:k=f");
    CU_ASSERT(event.qualifiers[QUALIFIER_USER] == 1 && event.qualifiers[QUALIFIER_KERNEL] == 0);
    expect_name("R1E", "perf_raw::r001e");
    expect_name("perf_count_hw_cache_ll.write.miss", "perf::PERF_COUNT_HW_CACHE_LL:WRITE:MISS");
    EXPECT_EQUAL(event.type, PERF_TYPE_HW_CACHE);
    EXPECT_EQUAL(event.config, 0x10102);
}

static void bad_names_are_refused_with_their_cause(void)
{
    expect_refusal("", REFUSAL_MALFORMED, "names no event");
    expect_refusal("perf::", REFUSAL_MALFORMED, "names no event");
    expect_refusal("NO_SUCH_EVENT", REFUSAL_UNKNOWN, "no such event");
    expect_refusal("nobody::CS", REFUSAL_UNKNOWN, "no such event");
    expect_refusal("CS,FAULTS", REFUSAL_UNKNOWN, "no such event");
    expect_refusal("CS:", REFUSAL_MALFORMED, "is empty");
    expect_refusal("CS:zebra", REFUSAL_MALFORMED, "no mask or qualifier 'zebra'");
    expect_refusal("CS:u=1:u=0", REFUSAL_MALFORMED, "both 1 and 0");
    expect_refusal("CS:u=2", REFUSAL_MALFORMED, "at most 1");
    expect_refusal("CS:cpu", REFUSAL_MALFORMED, "needs a value");
    expect_refusal("CS:cpu=y", REFUSAL_MALFORMED, "needs a number");
    expect_refusal("CS:cpu=-1", REFUSAL_MALFORMED, "needs a number");
    expect_refusal("CS:cpu=99999999999999999999", REFUSAL_MALFORMED, "needs a number");
    expect_refusal("PERF_COUNT_HW_CACHE_LL:READ:WRITE", REFUSAL_MALFORMED, "give one of");
    expect_refusal("PERF_COUNT_HW_CACHE_LL:READ=1", REFUSAL_MALFORMED, "takes no value");
    expect_refusal("msr/tsc", REFUSAL_MALFORMED, "pmu/event/");

    char long_name[8192];
    memset(long_name, 'A', sizeof long_name - 1);
    long_name[sizeof long_name - 1] = '\0';
    expect_refusal(long_name, REFUSAL_MALFORMED, "at most 511");
}

static void sysfs_names_follow_the_format_files(void)
{
    recorded_host_begin();
    recorded_host_file(PMU_DIRECTORY "/imc_0/type", "17\n");
    recorded_host_file(PMU_DIRECTORY "/imc_0/cpumask", "0,24\n");
    recorded_host_file(PMU_DIRECTORY "/imc_0/format/event", "config:0-7,32-35\n");
    recorded_host_file(PMU_DIRECTORY "/imc_0/format/rank", "config1:4-5\n");
    recorded_host_file(PMU_DIRECTORY "/imc_0/events/reads", "event=0x304\n");
    recorded_host_file(PMU_DIRECTORY "/imc_0/events/reads.scale", "0.5\n");
    recorded_host_file(PMU_DIRECTORY "/imc_0/events/ranked", "event=1,rank=?\n");

    expect_name("IMC_0/Reads,rank=2/:cpu=24", "imc_0/reads,rank=2/:cpu=24");
    EXPECT_EQUAL(event.type, 17);
    EXPECT_EQUAL(event.unit, UNIT_UNCORE);
    EXPECT_EQUAL(event.config, 0x300000004);
    EXPECT_EQUAL(event.config1, 0x20);
    CU_ASSERT_PTR_NULL(event.unavailable);

    expect_name("imc_0/reads/u", "imc_0/reads/:u");
    EXPECT_TEXT(event.unavailable, ":cpu=N");
    expect_name("imc_0/ranked/:cpu=0", "imc_0/ranked/:cpu=0");
    EXPECT_TEXT(event.unavailable, "leaves a term open");
    expect_refusal("imc_0/rank=4/", REFUSAL_MALFORMED, "too large");
    expect_refusal("imc_0/reads.scale/", REFUSAL_MALFORMED, "no event or term");
    expect_refusal("../reads/", REFUSAL_UNKNOWN, "no such event");
    recorded_host_end();
}

/* Whatever is typed either resolves to a name that resolves to itself, or has a one-line reason. */
static void any_text_resolves_stably_or_is_refused(void)
{
    static const char *const pieces[] = {
        "perf", "::", ":",    ":",   ".",      "/",    "=",
        ",",    " ",  "\r\n", "CS",  "Faults", "u",    "k",
        "cpu",  "0",  "1",    "0x2", "r1e",    "MISS", "PERF_COUNT_HW_CACHE_L1D",
        ":u=1", ":k", "\xff", "%n",
    };
    uint64_t seed = 1;
    unsigned accepted = 0;
    for (int round = 0; round < 20000; round++) {
        char text[256] = "";
        for (size_t count = 1 + random_below(&seed, 5); count > 0; count--)
            text_append(text, sizeof text, "%s", pieces[random_below(&seed, LENGTH_OF(pieces))]);
        if (!resolves(text)) {
            EXPECT(why.reason[0] && !strchr(why.reason, '\n'), "%s: '%s'", text, why.reason);
            continue;
        }
        accepted++;
        const struct event first = event;
        for (char *letter = text; *letter; letter++)
            *letter = (char)(random_below(&seed, 2) ? toupper : tolower)((unsigned char)*letter);
        EXPECT(resolves(text) && strcasecmp(event.name, first.name) == 0, "%s", text);
        expect_name(first.name, first.name);
        EXPECT_EQUAL(event.config, first.config);
        CU_ASSERT(memcmp(event.qualifiers, first.qualifiers, sizeof event.qualifiers) == 0);
    }
    CU_ASSERT(accepted > 500);
}

SUITE(TEST(spellings_lead_to_one_name), TEST(bad_names_are_refused_with_their_cause),
      TEST(sysfs_names_follow_the_format_files), TEST(any_text_resolves_stably_or_is_refused))
