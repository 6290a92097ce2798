/* Real events, counted through PAPI on a small piece of work. */
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "native_maps/text.h"
#include "utils/findings.h"
#include "utils/library.h"
#include "utils/status.h"

enum {
    PAGES = 64,
    TURNS = 100000,
};

static const struct trial {
    const char *subject;
    const char *event;
    long long least; /* that the work must count */
    bool needs_pmu;
    bool cpu_wide;
    enum severity failure;
} trials[] = {
    {"Trial: page faults", "perf::PAGE-FAULTS", PAGES, .failure = SEVERITY_PROBLEM},
    {"Trial: task clock", "perf::TASK-CLOCK", 1, .failure = SEVERITY_PROBLEM},
    {"Trial: cycles", "PAPI_TOT_CYC", 1, .needs_pmu = true, .failure = SEVERITY_PROBLEM},
    {"Trial: instructions", "PAPI_TOT_INS", TURNS, .needs_pmu = true, .failure = SEVERITY_PROBLEM},
    {"Trial: kernel mode", "perf::PAGE-FAULTS:u:k", PAGES, .failure = SEVERITY_NOTE},
    {"Trial: CPU-wide", "perf::CPU-CLOCK", 1, .cpu_wide = true, .failure = SEVERITY_NOTE},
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

static void trial_run(const struct trial *trial, json_t *findings)
{
    const struct scope scope = {.cpu_wide = trial->cpu_wide, .cpu = (unsigned)sched_getcpu()};
    long long count = 0;
    struct refusal why;
    if (!library_count(&trial->event, 1, scope, work, &count, &why)) {
        char *remedy = strstr(why.reason, "; ");
        if (remedy)
            *remedy = '\0';
        finding_add(findings, trial->subject, trial->failure, remedy ? remedy + 2 : NULL, "%s",
                    why.reason);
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

void trials_run(const struct machine *machine, json_t *findings)
{
    for (size_t i = 0; i < LENGTH_OF(trials); i++)
        if (machine->has_pmu || !trials[i].needs_pmu)
            trial_run(&trials[i], findings);
}
