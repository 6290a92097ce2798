/* pmumap doctor: why counting fails on this host, and what to do about it. */
#include "utils/commands/doctor/doctor.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/base/host_files.h"
#include "lib/base/text.h"
#include "utils/command.h"
#include "utils/commands/validate/judge.h"
#include "utils/measurement.h"

enum {
    PAGES = 64,
    TURNS = 100000,
    WIDEST_CORE = 16, /* instructions a cycle; today's widest retire about 12 */
};

/* Places in `trials`. */
enum {
    TRIAL_CYCLES = 2,
    TRIAL_INSTRUCTIONS,
};

/* A trial counts a real event while work() runs. */
static const struct trial {
    const char *subject;
    const char *event;
    long long least; /* that the work must count */
    int paranoid;    /* the highest perf_event_paranoid that allows it */
    enum severity failure;
    bool needs_pmu;
} trials[] = {
    {"Trial: page faults", "perf::PAGE-FAULTS", PAGES, PARANOID_USER, SEVERITY_PROBLEM, false},
    {"Trial: task clock", "perf::TASK-CLOCK", 1, PARANOID_USER, SEVERITY_PROBLEM, false},
    {"Trial: cycles", "PAPI_TOT_CYC", 1, PARANOID_USER, SEVERITY_PROBLEM, true},
    {"Trial: instructions", "PAPI_TOT_INS", TURNS, PARANOID_USER, SEVERITY_PROBLEM, true},
    {"Trial: kernel mode", "perf::PAGE-FAULTS:u:k", PAGES, PARANOID_KERNEL, SEVERITY_NOTE, false},
    {"Trial: CPU-wide", "perf::CPU-CLOCK", 1, PARANOID_CPU, SEVERITY_NOTE, false},
};

static void work(void)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *memory =
        mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        out_of_memory();
    madvise(memory, PAGES * page, MADV_NOHUGEPAGE);
    for (size_t turn = 0; turn < TURNS; turn++)
        ((volatile char *)memory)[turn % PAGES * page] = 1;
    munmap(memory, PAGES * page);
}

static bool trial_count(const struct target *target, const struct trial *trial, long long *count,
                        struct refusal *why)
{
    const struct item *item = item_find(target, trial->event, why);
    struct item_counts counts = {0};
    if (item && item->unavailable)
        return refuse_clause(why, REFUSAL_UNSUPPORTED, item->name, item->unavailable);
    const bool counted = item && measurement_try(target, &item, 1, trial->paranoid == PARANOID_CPU,
                                                 work, &counts, why);
    return counted &&
           (item_sum(item, &counts, count) ||
            refuse_about(why, REFUSAL_UNSUPPORTED, item->name, "it is defined as no plain count"));
}

/* Returns the count, or 0 if the trial failed. */
static long long trial_run(const struct target *target, const struct trial *trial, json_t *findings)
{
    long long count = 0;
    struct refusal why;
    if (!trial_count(target, trial, &count, &why)) {
        char command[64];
        snprintf(command, sizeof command, PARANOID_REMEDY "%d", trial->paranoid);
        const bool too_paranoid =
            why.kind == REFUSAL_PERMISSION && host_file_number(0, PARANOID_FILE) > trial->paranoid;
        finding_add(findings, trial->subject, trial->failure,
                    too_paranoid ? command : refusal_remedy(&why), "%.*s", (int)why.cause_end,
                    why.reason);
    } else if (count < trial->least) {
        finding_add(findings, trial->subject, trial->failure, wrong_count_remedy(),
                    "%s counted %lld, but the work takes at least %lld", trial->event, count,
                    trial->least);
    } else {
        finding_ok(findings, trial->subject, "%s counted %lld", trial->event, count);
        return count;
    }
    return 0;
}

static long long row_number(const json_t *row, const char *key)
{
    return json_integer_value(json_object_get(row, key));
}

static void counters_report(const struct target *target, const json_t *row, const char *on,
                            json_t *findings)
{
    static const char subject[] = "PMU counters";
    const long long filled = row_number(row, "expected"), counting = row_number(row, "measured");
    if (counting < filled)
        finding_add(findings, subject, SEVERITY_PROBLEM, dead_counter_remedy(),
                    "%s%lld of %lld ran and stayed at 0, as will any event that is put there", on,
                    filled - counting, filled);
    else if (target->machine.has_dead_counter)
        finding_add(findings, subject, SEVERITY_NOTE, dead_counter_remedy(),
                    "%sone runs and stays at 0, so pmumap uses only the other %lld", on, filled);
    else
        finding_ok(findings, subject, "%s%lld counted instructions at once", on, filled);
}

static void events_report(const struct judge *judge, const char *on, json_t *findings)
{
    const json_t *row = json_object_get(judge->rows, "PAPI_TOT_INS");
    const long long expected = row_number(row, "expected"), measured = row_number(row, "measured");
    if (expected > 0 && measured / 2 > expected && row_outcome(row) == OUTCOME_WRONG)
        finding_add(findings, "PMU counts", SEVERITY_PROBLEM, wrong_count_remedy(),
                    "%sa loop of %lld instructions was counted as %lld", on, expected, measured);
    if (*judge->at_zero)
        finding_add(findings, "PMU events", SEVERITY_NOTE, wrong_count_remedy(),
                    "%sevents open, run and stay at 0, so these and their metrics are wrong: %s",
                    on, judge->at_zero);
    else
        finding_ok(findings, "PMU events", "%snone that was tried stays at 0", on);
}

static void preset_judge(struct item *item, void *judge)
{
    if (!item->unavailable)
        judge_event(judge, item);
}

/* Uses validate's kernels, on one kind of core, to find wrong counts that come with no error. */
static void silent_faults_find(const struct scope *scope, size_t pmu, json_t *findings)
{
    static struct judge judge;
    judge_open(&judge, scope, pmu);
    judge.quick = true;
    char on[64] = "";
    if (judge.core)
        text_append(on, sizeof on, "on %s, ", judge.core);
    json_t *counters = judge_counters(&judge), *parts = json_array();
    if (row_outcome(counters) != OUTCOME_UNTESTED)
        counters_report(&scope->target, counters, on, findings);
    if (judge.bound) {
        items_visit_presets(&scope->target, preset_judge, &judge);
        if (metrics_can_count(scope, "topdown"))
            judge_metrics(&judge, "topdown", parts);
        events_report(&judge, on, findings);
    }
    json_decref(counters);
    json_decref(parts);
    judge_close(&judge);
}

static void trials_run(const struct scope *scope, json_t *findings)
{
    const struct target *target = &scope->target;
    long long counts[LENGTH_OF(trials)] = {0};
    for (size_t i = 0; i < LENGTH_OF(trials); i++)
        if (target_has_pmu(target) || !trials[i].needs_pmu)
            counts[i] = trial_run(target, &trials[i], findings);
    const long long cycles = counts[TRIAL_CYCLES], instructions = counts[TRIAL_INSTRUCTIONS];
    if (cycles > 0 && instructions / WIDEST_CORE > cycles)
        finding_add(findings, "PMU counts", SEVERITY_PROBLEM, wrong_count_remedy(),
                    "%lld instructions a cycle, which no processor does", instructions / cycles);
    for (size_t pmu = 0; (cycles > 0 || instructions > 0) && pmu < target->pmu_count; pmu++)
        silent_faults_find(scope, pmu, findings);
}

/* A remedy gets a row of its own, below its finding. */
static json_t *text_rows(json_t *findings)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < json_array_size(findings); i++) {
        json_t *row = json_array_get(findings, i);
        const char *remedy = json_string_value(json_object_get(row, "remedy"));
        json_array_append(rows, row);
        if (remedy)
            json_array_append_new(rows,
                                  json_pack("{ss ss}", "status", "remedy", "finding", remedy));
        json_object_del(row, "remedy");
    }
    json_decref(findings);
    return rows;
}

int doctor_main(struct invocation *invocation)
{
    const struct target *chosen = &invocation->scope.target;
    struct scope host = invocation->scope;
    host.target.map = chosen->host_map;
    host.target.chosen = false;

    json_t *findings = json_array();
    hardware_examine(&host.target, findings);
    if (!target_is_host(chosen))
        finding_add(findings, "Chosen map", SEVERITY_NOTE, "to count here, unset PMUMAP_CPU",
                    "%s, which this host is not: its events are listed, but do not count",
                    chosen->map->title);
    settings_examine(&host.target, findings);
    trials_run(&host, findings);

    enum status status = STATUS_YES;
    for (size_t i = 0; i < json_array_size(findings); i++)
        if (strcmp(json_string_value(json_object_get(json_array_get(findings, i), "status")),
                   "problem") == 0)
            status = STATUS_NO;
    rows_print(stdout, invocation->format,
               invocation->format == FORMAT_TEXT ? text_rows(findings) : findings);
    return status;
}
