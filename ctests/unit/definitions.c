/* Where a target's definitions come from, and files as people save them. */
#include <iconv.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ctests/support/recorded_host.h"
#include "ctests/support/suite.h"
#include "lib/base/host_files.h"
#include "lib/base/text.h"
#include "lib/model/definitions.h"
#include "native_maps/registry.h"

static const char *const preset_names[] = {"PAPI_TOT_INS", "PAPI_L1_DCM", "PAPI_L1_LDM",
                                           "PAPI_FP_INS"};
static struct target target;
static struct definitions definitions;
static struct refusal why;
static char warnings[8192];

static const char *preset_name(size_t place)
{
    return preset_names[place];
}

static const char *table_name(void)
{
    return "this";
}

static void warn(const struct refusal *warning)
{
    text_append(warnings, sizeof warnings, "%s\n", warning->reason);
}

static bool driver_lacks_loads(const struct event *event, struct refusal *reason)
{
    return !strstr(event->name, "LOAD") ||
           refuse(reason, REFUSAL_UNSUPPORTED, "%s: the driver lacks it", event->name);
}

static const struct definition_sources plain_sources = {
    .preset_count = LENGTH_OF(preset_names),
    .preset_name = preset_name,
    .max_terms = 8,
    .max_user_events = 50,
    .table = "CPU,this\nPRESET,PAPI_TOT_INS,NOT_DERIVED,rc0\nPRESET,PAPI_L1_DCM,NOT_DERIVED,r151\n"
             "PRESET,PAPI_L1_LDM,NOT_DERIVED,r124\nCPU,that\nPRESET,PAPI_FP_INS,NOT_DERIVED,rc0\n",
    .table_name = table_name,
    .warn = warn,
};

/* Reads the recorded host, and ends it. `map` may be NULL. */
static void load(const struct definition_sources *sources, const struct map *map)
{
    definitions_free(&definitions);
    warnings[0] = '\0';
    CU_ASSERT(target_read(&target, &registry, NULL, &why));
    target.definitions = &definitions;
    target.map = map;
    target.chosen = map != NULL;
    EXPECT(definitions_load(&target, sources, &why), "%s", why.reason);
    recorded_host_end();
}

static void load_file(const char *bytes, size_t size)
{
    const int file = memfd_create("events", 0);
    EXPECT_EQUAL(write(file, bytes, size), size);
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    struct definition_sources sources = plain_sources;
    sources.events_file = path;
    recorded_host_begin();
    load(&sources, NULL);
    close(file);
}

/* Its formula, or why it has none. */
static const char *meaning(const char *name)
{
    static char text[FORMULA_TEXT_SIZE];
    const int place = definitions_find(&definitions, name);
    if (place == NOT_DEFINED)
        return "not defined";
    const struct definition *definition = definitions_get(&target, (size_t)place, &why);
    if (definition)
        formula_print(definition->formula, definition->terms, text);
    return definition ? text : why.reason;
}

static void a_missing_preset_has_its_reason(void)
{
    recorded_host_begin();
    load(&plain_sources, NULL);
    EXPECT_TEXT(meaning("papi_tot_ins"), "PAPI_TOT_INS: this host has no PMU");

    struct definition_sources sources = plain_sources;
    sources.table = "";
    sources.probe = driver_lacks_loads;
    recorded_host_begin();
    recorded_host_file(PMU_DIRECTORY "/cpu/type", "4");
    load(&sources, NULL);
    EXPECT_TEXT(meaning("PAPI_TOT_INS"), "perf::INSTRUCTIONS");
    EXPECT_TEXT(meaning("PAPI_L1_LDM"), "the driver lacks it");
    EXPECT_TEXT(meaning("PAPI_FP_INS"), "no events of the host's processor measure it");

    const struct family family = {
        .presets = "CPU,perf\nPRESET,PAPI_FP_INS,LEFT_OUT,\"it is left out; count PAPI_FP_OPS\"\n"};
    const struct map map = {.family = &family, .model = generic_family.models};
    recorded_host_begin();
    load(&plain_sources, &map);
    CU_ASSERT_STRING_EQUAL(meaning("PAPI_FP_INS"),
                           "PAPI_FP_INS: it is left out; count PAPI_FP_OPS");
}

static void a_hybrid_offers_only_what_every_core_counts(void)
{
    recorded_host_begin();
    recorded_host_file(PMU_DIRECTORY "/cpu_core/type", "4");
    recorded_host_file(PMU_DIRECTORY "/cpu_core/cpus", "0-1");
    recorded_host_file(PMU_DIRECTORY "/cpu_atom/type", "10");
    recorded_host_file(PMU_DIRECTORY "/cpu_atom/cpus", "2-3");
    load(&plain_sources, NULL);
    EXPECT_TEXT(meaning("PAPI_TOT_INS"), "r00c0");
    EXPECT_TEXT(meaning("PAPI_L1_LDM"), "perf::L1-DCACHE-LOAD-MISSES");
    EXPECT_TEXT(meaning("PAPI_L1_DCM"), "only one kind");

    recorded_host_begin();
    recorded_host_file(PMU_DIRECTORY "/cpu/type", "4");
    load(&plain_sources, NULL);
    EXPECT_TEXT(meaning("PAPI_L1_LDM"), "r0124");
    EXPECT_TEXT(meaning("PAPI_FP_INS"), "no events");
}

static void every_derivation_is_a_formula(void)
{
    static const char *const cases[][2] = {
        {"NOT_DERIVED,CS", "perf::CS"},
        {"DERIVED_CMPD,CS,FAULTS", "perf::CS + 0 * perf::FAULTS"},
        {"derived_sub,CS,FAULTS,CS", "perf::CS - perf::FAULTS - perf::CS"},
        {"DERIVED_PS,CS,FAULTS", "perf::FAULTS * clock rate / perf::CS"},
        {"DERIVED_ADD_PS,CS,FAULTS,CS", "(perf::FAULTS + perf::CS) * clock rate / perf::CS"},
        {"DERIVED_POSTFIX,N1|1000000000|*,CS,FAULTS", "perf::FAULTS * 1000000000 + 0 * perf::CS"},
        {"DERIVED_INFIX,N0/(N1*0.5),CS,FAULTS", "perf::CS / (perf::FAULTS * 0.5)"},
        {"DERIVED_INFIX,faults / cs", "perf::FAULTS / perf::CS"},
    };
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        char text[256];
        load_file(text, (size_t)snprintf(text, sizeof text, "CPU,perf\nEVENT,A,%s", cases[i][0]));
        EXPECT(strcmp(meaning("A"), cases[i][1]) == 0, "%s %s", meaning("A"), warnings);
    }
}

static bool library_converts_utf16(void)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    return (intptr_t)converter != -1 && iconv_close(converter) == 0;
}

static void saved_forms_mean_the_same(void)
{
    static const char *const forms[] = {
        "# mine\rCPU,perf\rEVENT,A,DERIVED_ADD,CS,FAULTS,NOTE,'x; \"y\", z'\r",
        "CPU perf\nEVENT ,A, DERIVED_ADD\t,CS\xc2\xa0,FAULTS,NOTE,\"x; \"\"y\"\", z\"",
        "CPU;perf;;;\r\n;;;;\r\nEVENT;A;DERIVED_ADD;CS;FAULTS;;NOTE;\"x; \"\"y\"\", z\"\r\n",
        "CPU\tperf\t\t\nEVENT\tA\tDERIVED_ADD\tCS\tFAULTS\tNOTE\tx; \"y\", z\n",
        "\"CPU\",\"perf\"\n\"\",\"\"\n\"EVENT\",A,DERIVED_ADD,\"CS\",FAULTS,NOTE,'x; \"y\", z'",
        "\"CPU,perf\"\n\"EVENT,A,DERIVED_ADD,CS,FAULTS,NOTE,'x; \"\"y\"\", z'\"\n",
    };
    const bool has_utf16 = library_converts_utf16();
    for (size_t i = 0; i < 2 * LENGTH_OF(forms); i += has_utf16 ? 1 : 2) {
        const char *form = forms[i / 2];
        char wide[512] = "\xff\xfe";
        for (size_t n = 0; form[n]; n++)
            wide[2 + 2 * n] = (char)(form[n] & 0x80 ? ' ' : form[n]);
        load_file(i % 2 ? wide : form, i % 2 ? 2 + 2 * strlen(form) : strlen(form));
        if (EXPECT(!*warnings && strcmp(meaning("A"), "perf::CS + perf::FAULTS") == 0,
                   "form %zu: %s %s", i, meaning("A"), warnings))
            EXPECT_TEXT(definitions.entries[definitions_find(&definitions, "A")]->note,
                        "x; \"y\", z");
    }
    SKIP_UNLESS(has_utf16, "the C library has no converter for UTF-16");
}

static void no_line_is_skipped_in_silence(void)
{
    char text[4096] = "EVENT,EARLY,NOT_DERIVED,CS\nCPU,perf\n// memory, continued\n"
                      "EVENT,KEPT,NOT_DERIVED,CS\nEVENT,B,NOT_DERIVED,PAPI_TOT_INS\n"
                      "cuda,GH100\nEVENT,THEIRS,NOT_DERIVED,CS\n";
    for (int i = 0; i < 30; i++)
        text_append(text, sizeof text, "prose\n");
    load_file(text, strlen(text));
    EXPECT_TEXT(meaning("KEPT"), "perf::CS");
    EXPECT_TEXT(meaning("THEIRS"), "not defined");
    EXPECT_TEXT(warnings, "line 1 of");
    EXPECT_TEXT(warnings, "it begins with '//'");
    EXPECT_TEXT(warnings, "PAPI_TOT_INS: this host has no PMU");
    EXPECT_TEXT(warnings, "13 more lines");
    load_file("# nothing\n", strlen("# nothing\n"));
    EXPECT_TEXT(warnings, "is empty");
}

SUITE(TEST(a_missing_preset_has_its_reason), TEST(a_hybrid_offers_only_what_every_core_counts),
      TEST(every_derivation_is_a_formula), TEST(saved_forms_mean_the_same),
      TEST(no_line_is_skipped_in_silence))
