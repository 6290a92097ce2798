/* The kernel's settings, and this process's rights and limits. */
#include <sys/resource.h>
#include <unistd.h>

#include "lib/base/host_files.h"
#include "lib/base/text.h"
#include "lib/model/family.h"
#include "utils/commands/doctor/findings.h"

enum {
    FEW_FILES = 256,
    DEFAULT_MLOCK_KB = 516,
};

static void capabilities_examine(const struct privileges *privileges, json_t *findings)
{
    finding_add(findings, "Capabilities", SEVERITY_OK, NULL, "CAP_PERFMON %s, CAP_SYS_ADMIN %s%s",
                privileges->perfmon ? "yes" : "no", privileges->sys_admin ? "yes" : "no",
                privileges->confined ? " (those of a user namespace do not count)" : "");
    if (host_status_number("\nSeccomp:", 10) != 0)
        finding_add(findings, "Seccomp", SEVERITY_NOTE,
                    "if the trials are refused, have the container allow that call (Docker: "
                    "--cap-add PERFMON)",
                    "a filter is in force, which may forbid perf_event_open");
}

static void paranoid_examine(const struct privileges *privileges, json_t *findings)
{
    static const char subject[] = "perf_event_paranoid";
    const long level = privileges->paranoid;
    if (level == PARANOID_MISSING)
        finding_add(findings, subject, SEVERITY_PROBLEM,
                    "boot a kernel built with CONFIG_PERF_EVENTS, and mount /proc",
                    "missing: this kernel shows no perf_event support");
    else if (level <= PARANOID_CPU)
        finding_add(findings, subject, SEVERITY_OK, NULL, "%ld: anyone may count CPU-wide", level);
    else if (privileges_allow(privileges, PARANOID_CPU))
        finding_add(findings, subject, SEVERITY_OK, NULL, "%ld, which our capabilities override",
                    level);
    else if (level <= PARANOID_USER)
        finding_add(findings, subject, SEVERITY_OK, NULL, "%ld: you may count your own processes%s",
                    level, level == PARANOID_USER ? ", in user mode" : "");
    else /* a mainline kernel takes it for 2, so the trials have the last word */
        finding_add(findings, subject, SEVERITY_NOTE, PARANOID_REMEDY "2",
                    "%ld: on Debian's and Ubuntu's kernels, an ordinary user can count nothing",
                    level);
}

static void watchdog_examine(const struct target *target, json_t *findings)
{
    /* A thin map knows whether this processor's watchdog needs the PMU. */
    const struct thin_map *thin =
        target->map == target->host_map && target->map ? target->map->thin : NULL;
    if (thin ? target->machine.watchdog && thin->family->watchdog_counters : target->watchdog)
        finding_add(findings, "NMI watchdog", SEVERITY_NOTE,
                    "as root, run: sysctl -w kernel.nmi_watchdog=0",
                    "on: where it uses the PMU, it takes a counter and fewer events fit");
    else
        finding_add(findings, "NMI watchdog", SEVERITY_OK, NULL, "holds no counter");
}

static void user_reads_examine(const struct target *target, json_t *findings)
{
    static const char subject[] = "User-space reads";
    static const struct {
        const char *path, *remedy;
    } switches[] = {
        {"/proc/sys/kernel/perf_user_access", "as root, run: sysctl -w kernel.perf_user_access=1"},
        {PMU_DIRECTORY "/cpu/rdpmc", "as root, run: echo 1 >" PMU_DIRECTORY "/cpu/rdpmc"},
        {PMU_DIRECTORY "/cpu_core/rdpmc", "as root, run: echo 1 >" PMU_DIRECTORY "/cpu_core/rdpmc"},
    };
    for (size_t i = 0; target_has_pmu(target) && i < LENGTH_OF(switches); i++) {
        if (!host_file_exists("%s", switches[i].path))
            continue;
        const long setting = host_file_number(-1, "%s", switches[i].path);
        if (setting == 0)
            finding_add(findings, subject, SEVERITY_NOTE, switches[i].remedy,
                        "off: each read of a hardware event takes a system call");
        else
            finding_add(findings, subject, SEVERITY_OK, NULL, "%s",
                        setting > 0 ? "on"
                                    : "only root can see the setting, which is on by default");
        return;
    }
    finding_add(findings, subject, SEVERITY_OK, NULL,
                "this kernel offers none for hardware events");
}

static void limits_examine(json_t *findings)
{
    const long files = sysconf(_SC_OPEN_MAX);
    finding_add(findings, "Open files limit", files < FEW_FILES ? SEVERITY_NOTE : SEVERITY_OK,
                files < FEW_FILES ? "raise it, as with: ulimit -n 4096" : NULL,
                "%ld; each event of each thread takes one", files);

    struct rlimit locked;
    getrlimit(RLIMIT_MEMLOCK, &locked);
    char own[32] = "unlimited";
    if (locked.rlim_cur != RLIM_INFINITY)
        snprintf(own, sizeof own, "%llu KiB", (unsigned long long)locked.rlim_cur / 1024);
    const long allowance = host_file_number(0, "/proc/sys/kernel/perf_event_mlock_kb");
    const bool scarce = allowance < DEFAULT_MLOCK_KB && locked.rlim_cur / 1024 < DEFAULT_MLOCK_KB;
    finding_add(findings, "Locked memory limit", scarce ? SEVERITY_NOTE : SEVERITY_OK,
                scarce ? "as root, run: sysctl -w kernel.perf_event_mlock_kb=516" : NULL,
                "%ld KiB a CPU (perf_event_mlock_kb), then %s (ulimit -l); fast reads use it",
                allowance, own);
}

void settings_examine(const struct target *target, json_t *findings)
{
    capabilities_examine(&target->privileges, findings);
    paranoid_examine(&target->privileges, findings);
    watchdog_examine(target, findings);
    user_reads_examine(target, findings);
    limits_examine(findings);
}
