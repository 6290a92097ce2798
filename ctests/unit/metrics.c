/* Every formula on recorded counts, and uncore PMUs on a recorded host. */
#include <glob.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ctests/support/recorded_host.h"
#include "ctests/support/suite.h"
#include "lib/base/host_files.h"
#include "lib/base/text.h"
#include "lib/base/text_file.h"
#include "lib/model/catalog.h"
#include "lib/model/metrics.h"
#include "native_maps/registry.h"

enum {
    MOST_RUNS = 8,
    MOST_FIGURES = 128
};

struct figures {
    size_t count;
    const char *names[MOST_FIGURES];
    double values[MOST_FIGURES];
};

/* One block of a file in worked_metrics. */
struct record {
    const char *processor, *names;
    size_t run_count;
    struct figures runs[MOST_RUNS], wanted;
};

static struct target target;
static struct refusal why;
static char checked[1 << 18]; /* the names whose values have been compared, each between spaces */

static const double *figure_find(const struct figures *figures, const char *name)
{
    for (size_t i = 0; i < figures->count; i++)
        if (strcmp(figures->names[i], name) == 0)
            return &figures->values[i];
    return NULL;
}

static double figure_of(const struct figures *figures, const char *name)
{
    return figure_find(figures, name) ? *figure_find(figures, name) : NAN;
}

static bool one_run_has(const char *const *names, size_t count, void *context, struct refusal *lack)
{
    const struct record *record = context;
    for (size_t run = 0; run < record->run_count; run++) {
        size_t found = 0;
        while (found < count && figure_find(&record->runs[run], names[found]))
            found++;
        if (found == count)
            return true;
    }
    return refuse(lack, REFUSAL_UNKNOWN, "%s: not recorded", names[0]);
}

/* A formula and its record must not share a misspelling. */
static void natives_expect_known(const struct metric_set *set, const char *processor)
{
    char name[32] = "";
    text_append(name, sizeof name, "%.*s", (int)strcspn(processor, "+"), processor);
    target.map = registry_find(&registry, name);
    for (size_t i = 0; target.map && i < set->term_count; i++) {
        struct event event;
        const char *term = set->terms[i].name;
        if (strncmp(term, "PAPI_", 5) != 0 && !strchr(term, '/'))
            EXPECT(catalog_resolve(&target, term, &event, &why) && event.map == target.map,
                   "%s is no event of %s", term, name);
    }
    target.map = NULL;
}

static void record_check(struct record *record)
{
    const struct metric_request request = {.target = &target,
                                           .names = record->names,
                                           .lenient = true,
                                           .recorded_on = record->processor,
                                           .judge = one_run_has,
                                           .context = record};
    struct metric_set *set = metrics_resolve(&request, &why);
    if (!EXPECT(set, "%s", why.reason))
        return;
    double terms[MOST_RUNS][MOST_FIGURES], values[MOST_FIGURES];
    struct metric_run runs[MOST_RUNS];
    for (size_t run = 0; run < record->run_count; run++) {
        for (size_t i = 0; i < set->term_count; i++)
            terms[run][i] = figure_of(&record->runs[run], set->terms[i].name);
        runs[run] = (struct metric_run){terms[run], figure_of(&record->runs[run], "seconds")};
    }
    metrics_evaluate(set, runs, record->run_count, values, NULL);
    EXPECT(set->count == record->wanted.count, "%s %s: %zu metrics, not %zu", record->processor,
           record->names, set->count, record->wanted.count);
    for (size_t i = 0; i < set->count; i++) {
        const char *name = set->metrics[i].name;
        const double *wanted = figure_find(&record->wanted, name);
        EXPECT(wanted && (isnan(*wanted) ? isnan(values[i])
                                         : fabs(values[i] - *wanted) <= 1e-6 * *wanted),
               "%s: %s is %g", record->processor, name, values[i]);
        text_append(checked, sizeof checked, " %s ", name);
    }
    natives_expect_known(set, record->processor);
    metrics_free(set);
}

static void records_check(char *text)
{
    for (char *comment = text; (comment = strchr(comment, '#'));)
        memset(comment, ' ', strcspn(comment, "\n"));
    static struct record record;
    record.names = NULL;
    struct figures *figures = &record.wanted;
    for (char *word = strtok(text, " \n"); word; word = strtok(NULL, " \n")) {
        char *value = strrchr(word, '=');
        if (value) {
            *value = '\0';
            figures->names[figures->count] = word;
            figures->values[figures->count++] = strtod(value + 1, NULL);
        } else if (strcmp(word, "on") == 0) {
            if (record.names)
                record_check(&record);
            record = (struct record){.processor = strtok(NULL, " \n")};
            record.names = strtok(NULL, " \n");
        } else {
            figures = strcmp(word, "run") == 0 ? &record.runs[record.run_count++] : &record.wanted;
        }
    }
    record_check(&record);
}

static bool all_but_hbm_fit(const char *const *names, size_t count, void *context,
                            struct refusal *lack)
{
    (void)context;
    for (size_t i = 0; i < count; i++)
        if (strstr(names[i], "uncore_hbm/"))
            return refuse(lack, REFUSAL_UNKNOWN, "no such PMU");
    return true;
}

static struct metric_set *resolve(const char *names, const char *recorded_on)
{
    const struct metric_request request = {.target = &target,
                                           .names = names,
                                           .lenient = !names,
                                           .recorded_on = recorded_on,
                                           .judge = all_but_hbm_fit};
    return metrics_resolve(&request, &why);
}

static void every_metric_gives_its_worked_value(void)
{
    CU_ASSERT(target_read(&target, &registry, NULL, &why));
    target.host_map = target.map = NULL;
    char pattern[4096] = "";
    text_append(pattern, sizeof pattern, "%s/ctests/unit/worked_metrics/*", getenv("top_srcdir"));
    glob_t files = {0};
    CU_ASSERT(glob(pattern, 0, NULL, &files) == 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        char *text = text_file_read(files.gl_pathv[i], &why);
        if (EXPECT(text, "%s", why.reason))
            records_check(text);
        free(text);
    }
    globfree(&files);

    const struct map *map;
    for (size_t n = 0; (map = registry_map(&registry, n)); n++) {
        struct metric_set *set = resolve(NULL, map->name);
        for (const struct metric *metric = set->metrics; metric < set->metrics + set->count;
             metric++) {
            char word[128] = "";
            text_append(word, sizeof word, " %s ", metric->name);
            EXPECT(strstr(checked, word), "%s of %s has no worked value", metric->name, map->name);
            EXPECT(*metric->unit && *metric->help, "%s of %s is not described", metric->name,
                   map->name);
        }
        metrics_free(set);
    }
}

static void uncore_record(const char *pmu, const char *cpus, const char *event, const char *scale,
                          const char *unit)
{
    const char *const files[][3] = {{"cpumask", "", cpus},
                                    {"events/", "", "event=0x4\n"},
                                    {"events/", ".scale", scale},
                                    {"events/", ".unit", unit}};
    for (size_t i = 0; i < LENGTH_OF(files); i++) {
        char path[256] = "";
        text_append(path, sizeof path, PMU_DIRECTORY "/%s/%s%s%s", pmu, files[i][0], i ? event : "",
                    files[i][1]);
        recorded_host_file(path, files[i][2]);
    }
}

static void uncore_counts_are_scaled_and_summed_over_units_and_packages(void)
{
    recorded_host_begin();
    uncore_record("uncore_imc_0", "0,28\n", "cas_count_read", "6.103515625e-5\n", "MiB\n");
    uncore_record("uncore_imc_11", "0-1\n", "cas_count_read", "6.103515625e-5\n", "MiB\n");
    uncore_record("uncore_imc_free_running_0", "0\n", "cas_count_read", "1\n", "MiB\n");
    uncore_record("power", "0,28\n", "energy-pkg", "2.3283064365386962890625e-10\n", "Joules\n");
    CU_ASSERT(target_read(&target, &registry, NULL, &why));
    struct metric_set *set = resolve("memory_read_bandwidth, Package-Power", NULL);
    recorded_host_end();
    if (!EXPECT(set && set->event_count == 6 && set->term_count == 2, "%s", why.reason))
        return;
    EXPECT_TEXT(set->events[1].name, "uncore_imc_0/cas_count_read/:cpu=28");
    EXPECT_TEXT(set->events[3].name, "uncore_imc_11/cas_count_read/:cpu=1");
    EXPECT_TEXT(set->terms[0].unit, "bytes");
    CU_ASSERT(set->terms[0].machine_wide && set->terms[1].machine_wide);

    double terms[2], values[2];
    metric_terms_sum(set, (double[]){1e8, 2e8, 3e8, 4e8, 0x1p32 * 70, 0x1p32 * 50}, terms);
    metrics_evaluate(set, &(struct metric_run){terms, 2}, 1, values, NULL);
    EXPECT(values[0] == 32 && values[1] == 60, "%g GB/s and %g W", values[0], values[1]);
    metrics_free(set);
}

static void the_hosts_traits_choose_the_formula(void)
{
    for (int smt = 0; smt < 2; smt++) {
        recorded_host_begin();
        recorded_host_file("/proc/cpuinfo", "CPU variant\t: 0x0\nCPU revision\t: 2\n");
        recorded_host_file("/sys/devices/system/cpu/smt/active", smt ? "1\n" : "0\n");
        CU_ASSERT(target_read(&target, &registry, NULL, &why));
        target.host_map = target.map = registry_find(&registry, smt ? "skx" : "neoverse-n2");
        struct metric_set *set = resolve("retiring", NULL);
        recorded_host_end();
        EXPECT_TEXT(set->processor, smt ? "skx+smt" : "neoverse-n2+r0p2");
        EXPECT_TEXT(set->metrics[0].formula, smt ? "thread_width" : "STALL_SLOT - PAPI_TOT_CYC");
        metrics_free(set);
    }
}

static void a_breakdown_is_a_tree(void)
{
    CU_ASSERT(target_read(&target, &registry, NULL, &why));
    struct metric_set *set = resolve("scoreboard_cpi CPI_STACK,ipc,ipc", "itanium");
    EXPECT_EQUAL(set->count, 14);
    double values[14] = {4};
    for (size_t i = 1; i < 13; i++) {
        const struct metric *metric = &set->metrics[i];
        CU_ASSERT(metric->is_part && metric->parent >= 0 && metric->parent < (int)i &&
                  metric->depth == set->metrics[metric->parent].depth + 1);
        values[i] = 1;
    }
    CU_ASSERT(metric_share(set, values, 5) == 0.25 && isnan(metric_share(set, values, 13)));
    metrics_free(set);
}

SUITE(TEST(every_metric_gives_its_worked_value),
      TEST(uncore_counts_are_scaled_and_summed_over_units_and_packages),
      TEST(the_hosts_traits_choose_the_formula), TEST(a_breakdown_is_a_tree))
