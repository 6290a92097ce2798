/* pmumap doctor: why counting fails on this host, and what to do about it. */
#include "utils/commands/doctor/doctor.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/base/host_files.h"
#include "lib/base/text.h"
#include "utils/command.h"
#include "utils/measurement.h"

enum {
    PAGES = 64,
    TURNS = 100000,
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
        return refuse(why, REFUSAL_UNSUPPORTED, "%s: %s", item->name, item->unavailable);
    const bool counted = item && measurement_try(target, &item, 1, trial->paranoid == PARANOID_CPU,
                                                 work, &counts, why);
    return counted &&
           (item_sum(item, &counts, count) ||
            refuse(why, REFUSAL_UNSUPPORTED, "%s: it is defined as no plain count", item->name));
}

static void trial_run(const struct target *target, const struct trial *trial, json_t *findings)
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
        finding_add(findings, trial->subject, trial->failure,
                    "an emulator, a hypervisor or the firmware keeps the counters; use a host "
                    "that passes them on",
                    "%s counted %lld, but the work takes at least %lld", trial->event, count,
                    trial->least);
    } else {
        finding_ok(findings, trial->subject, "%s counted %lld", trial->event, count);
    }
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

static int doctor_run(const struct invocation *invocation)
{
    const struct target *chosen = &invocation->scope.target;
    struct target host = *chosen;
    host.map = host.host_map;
    host.chosen = false;

    json_t *findings = json_array();
    hardware_examine(&host, findings);
    if (!target_is_host(chosen))
        finding_add(findings, "Chosen map", SEVERITY_NOTE, "to count here, unset PMUMAP_CPU",
                    "%s, which this host is not: its events are listed, but do not count",
                    chosen->map->title);
    settings_examine(&host, findings);
    for (size_t i = 0; i < LENGTH_OF(trials); i++)
        if (target_has_pmu(&host) || !trials[i].needs_pmu)
            trial_run(&host, &trials[i], findings);

    enum status status = STATUS_YES;
    for (size_t i = 0; i < json_array_size(findings); i++)
        if (strcmp(json_string_value(json_object_get(json_array_get(findings, i), "status")),
                   "problem") == 0)
            status = STATUS_NO;
    rows_print(stdout, invocation->format,
               invocation->format == FORMAT_TEXT ? text_rows(findings) : findings);
    return status;
}

const struct command doctor_command = {
    .name = "doctor",
    .summary = "examine this host, and say why counting fails",
    .help = "Usage: pmumap doctor\n"
            "Reports the processor, its topology and PMU, and the kernel's settings. It tries\n"
            "real events, and gives the remedy for each problem. It changes nothing.\n"
            "The exit status is 1 if there is a problem, such as a host without a PMU.\n"
            "\n"
            "Examples:\n"
            "  pmumap doctor\n"
            "  srun pmumap doctor --json\n",
    .operands = OPERANDS_NONE,
    .counts = true,
    .run = doctor_run,
};
