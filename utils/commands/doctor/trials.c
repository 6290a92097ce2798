/* Real events, counted on a small piece of work. */
#include <sys/mman.h>
#include <unistd.h>

#include "lib/base/host_files.h"
#include "lib/base/text.h"
#include "utils/commands/doctor/findings.h"
#include "utils/measurement.h"
#include "utils/output/status.h"

enum {
    PAGES = 64,
    TURNS = 100000,
};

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

static void failure_add(const struct trial *trial, const struct refusal *why, json_t *findings)
{
    const char *remedy = refusal_remedy(why);
    char command[64] = "";
    text_append(command, sizeof command, PARANOID_REMEDY "%d", trial->paranoid);
    if (why->kind == REFUSAL_PERMISSION && host_file_number(0, PARANOID_FILE) > trial->paranoid)
        remedy = command;
    finding_add(findings, trial->subject, trial->failure, remedy, "%.*s", (int)why->cause_end,
                why->reason);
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
        failure_add(trial, &why, findings);
    } else if (count < trial->least) {
        finding_add(findings, trial->subject, trial->failure,
                    "an emulator, a hypervisor or the firmware keeps the counters; use a host "
                    "that passes them on",
                    "%s counted %lld, but the work takes at least %lld", trial->event, count,
                    trial->least);
    } else {
        finding_add(findings, trial->subject, SEVERITY_OK, NULL, "%s counted %lld", trial->event,
                    count);
    }
}

void trials_run(const struct target *target, json_t *findings)
{
    for (size_t i = 0; i < LENGTH_OF(trials); i++)
        if (target_has_pmu(target) || !trials[i].needs_pmu)
            trial_run(target, &trials[i], findings);
}
