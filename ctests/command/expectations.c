/* What validate expects of the maps' presets, and how it comes to a verdict. */
#include <math.h>
#include <string.h>
#include <sys/auxv.h>

#include "ctests/support/presets.h"
#include "ctests/support/suite.h"
#include "lib/base/text.h"
#include "native_maps/registry.h"
#include "utils/commands/validate/judge.h"

static struct kernels kernels;
static struct expectations found;

static const struct cache_sizes server = {48 << 10, 32 << 10, 2 << 20, 105 << 20};

static const struct definitions *presets_of_map(const struct map *map)
{
    return presets_of(&(struct target){.registry = &registry, .map = map});
}

/* Fills `found`, by the note that the map gives the preset. Returns why it is untested, or NULL. */
static const char *find(const char *processor, const char *name)
{
    const struct definitions *presets = presets_of_map(registry_find(&registry, processor));
    const int place = definitions_find(presets, name);
    const struct definition *preset = place == NOT_DEFINED ? NULL : presets->entries[place];
    CU_ASSERT_PTR_NOT_NULL_FATAL(preset);
    return expectations_find(name, preset ? preset->note : NULL, &kernels, &found);
}

/* -1 if the preset does not meet that kernel. */
static double expected_on(const char *kernel)
{
    for (size_t i = 0; i < found.count; i++)
        if (strcmp(found.all[i].kernel->name, kernel) == 0)
            return found.all[i].count;
    return -1;
}

/* Of the architectures for which kernels are written. */
static bool host_has_vector_fma(void)
{
#if defined(__x86_64__) || defined(__i386__)
    return __builtin_cpu_supports("fma");
#elif defined(__powerpc64__)
    return getauxval(AT_HWCAP) & PPC_FEATURE_HAS_VSX;
#elif defined(__aarch64__)
    return true;
#else
    return false;
#endif
}

static void notes_change_what_is_expected(void)
{
    kernels_make(&kernels, &server);
    SKIP_UNLESS(host_has_vector_fma(), "the processor has no fused multiply-add");
    CU_ASSERT(!find("skx", "PAPI_FP_INS") && expected_on("fma-double-128") == 16);
    CU_ASSERT(expected_on("add-double-128") == 8);
    CU_ASSERT(!find("zen4", "PAPI_FP_INS") && expected_on("fma-double-128") == 8);
    CU_ASSERT(!find("skx", "PAPI_DP_OPS") && expected_on("fma-double-128") == 32);
    CU_ASSERT(expected_on("fma-single-128") == 0);
    CU_ASSERT(!find("skx", "PAPI_SP_OPS") && expected_on("add-single-128") == 32);
    CU_ASSERT(!find("skx", "PAPI_BR_TKN") && expected_on("jumps") == 1);
    CU_ASSERT(!find("p4", "PAPI_BR_TKN") && expected_on("jumps") == -1);
    CU_ASSERT_PTR_NOT_NULL(find("p4", "PAPI_FP_INS"));
}

static void presets_meet_both_kinds_of_kernel(void)
{
    kernels_make(&kernels, &server);
    size_t tested = 0;
    const struct map *map;
    for (size_t n = 0; (map = registry_map(&registry, n)); n++) {
        const struct definitions *presets = presets_of_map(map);
        for (size_t i = 0; i < presets->count; i++) {
            const struct definition *preset = presets->entries[i];
            if (!preset || expectations_find(preset->name, preset->note, &kernels, &found))
                continue;
            bool moved = false, left_alone = false;
            for (const struct expectation *one = found.all; one < found.all + found.count; one++) {
                CU_ASSERT(one->least <= one->count && one->count <= one->most);
                moved |= one->moves && one->least > 0;
                left_alone |= !one->moves;
                for (const struct expectation *other = found.all; other < one; other++)
                    CU_ASSERT(other->kernel != one->kernel);
            }
            CU_ASSERT(moved && left_alone);
            tested++;
        }
    }
    CU_ASSERT(tested > 0);
}

static void caches_that_leave_no_room_are_left_out(void)
{
    kernels_make(&kernels, &server);
    CU_ASSERT_PTR_NULL(find("skx", "PAPI_L3_TCH"));
    kernels_make(&kernels, &(struct cache_sizes){32 << 10, 32 << 10, 1 << 20, 2 << 20});
    CU_ASSERT_PTR_NOT_NULL(find("skx", "PAPI_L3_TCH"));
    CU_ASSERT_PTR_NULL(find("skx", "PAPI_L2_DCH"));
    kernels_make(&kernels, &(struct cache_sizes){0});
    CU_ASSERT_PTR_NOT_NULL(find("skx", "PAPI_L2_DCH"));
    CU_ASSERT_PTR_NULL(find("skx", "PAPI_TLB_DM"));
}

#define OUTCOME(...) outcome_of_repeats((double[REPEATS]){__VA_ARGS__}, 90, 110)

static void repeats_must_agree(void)
{
    CU_ASSERT_EQUAL(OUTCOME(90, 110, 100, 101, 99), OUTCOME_RIGHT);
    CU_ASSERT_EQUAL(OUTCOME(100, 5000, 100, 101, 99), OUTCOME_RIGHT);
    CU_ASSERT_EQUAL(OUTCOME(100, 5000, 100, -40, 99), OUTCOME_NOISY);
    CU_ASSERT_EQUAL(OUTCOME(200, 200, 200, 200, 100), OUTCOME_NOISY);
    CU_ASSERT_EQUAL(OUTCOME(200, 200, 200, 0, 0), OUTCOME_NOISY);
    CU_ASSERT_EQUAL(OUTCOME(111, 120, 150, 400, 900), OUTCOME_NOISY);
    CU_ASSERT_EQUAL(OUTCOME(200, 201, 199, 9000, 200), OUTCOME_WRONG);
    CU_ASSERT_EQUAL(OUTCOME(0, 0, 0, 0, 0), OUTCOME_WRONG);
    CU_ASSERT_EQUAL(OUTCOME(100, NAN, 100, 101, 99), OUTCOME_RIGHT);
    CU_ASSERT_EQUAL(OUTCOME(100, NAN, NAN, 101, 99), OUTCOME_NOISY);
    CU_ASSERT_EQUAL(OUTCOME(NAN, NAN, NAN, NAN, NAN), OUTCOME_WRONG);
}

/* Whether these shares of a Zen 4's slots are right for that kernel. */
static bool topdown_fits(const char *kernel, const double shares[5])
{
    struct metric parts[] = {{.name = "retiring"},
                             {.name = "bad_speculation"},
                             {.name = "frontend_bound"},
                             {.name = "backend_bound"},
                             {.name = "smt_contention"}};
    for (size_t i = 0; i < LENGTH_OF(parts); i++)
        parts[i].is_part = true;
    const struct metric_set set = {.metrics = parts, .count = LENGTH_OF(parts)};
    const char *largest = NULL;
    for (const struct expectation *one = found.all; one < found.all + found.count; one++)
        if (strcmp(one->kernel->name, kernel) == 0)
            return topdown_margin(&set, shares, one->leaders, &largest) >= one->least;
    CU_FAIL("topdown does not meet that kernel");
    return false;
}

#define FITS(kernel, ...) topdown_fits(kernel, (double[]){__VA_ARGS__})

static void the_right_part_of_topdown_must_lead(void)
{
    kernels_make(&kernels, &server);
    SKIP_UNLESS(host_has_vector_fma(), "the processor has no fused multiply-add");
    CU_ASSERT_PTR_NULL(expectations_find("topdown", NULL, &kernels, &found));
    CU_ASSERT(FITS("chase-memory", 1, 0, 1, 98, 0) && !FITS("chase-memory", 0, 100, 0, 0, 0));
    CU_ASSERT(FITS("coin", 10, 25, 30, 35, 0) && !FITS("coin", 10, 15, 15, 60, 0));
    CU_ASSERT(FITS("nops", 40, 0, 10, 5, 45) && !FITS("nops", 30, 0, 10, 60, 0));
    CU_ASSERT(!FITS("nops", 0, 0, 0, 0, 100) && !FITS("nops", 90, NAN, 0, 0, 0));
}

SUITE(TEST(notes_change_what_is_expected), TEST(presets_meet_both_kinds_of_kernel),
      TEST(caches_that_leave_no_room_are_left_out), TEST(repeats_must_agree),
      TEST(the_right_part_of_topdown_must_lead))
