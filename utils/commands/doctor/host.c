/* What doctor can tell of the host by looking at it, without counting anything. */
#include <hwloc/glibc-sched.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "lib/base/host_files.h"
#include "lib/base/text.h"
#include "native_maps/libpfm/library.h"
#include "utils/commands/doctor/doctor.h"
#include "utils/results/output.h"
#include "utils/topology.h"

enum {
    FEW_FILES = 256,
    DEFAULT_MLOCK_KB = 516,
};

void finding_add(json_t *findings, const char *subject, enum severity severity, const char *remedy,
                 const char *format, ...)
{
    static const char *const severity_names[] = {"ok", "note", "problem"};
    char text[CELL_SIZE];
    WITH_ARGUMENTS(format, vsnprintf(text, sizeof text, format, arguments));
    json_array_append_new(
        findings, json_pack("{ss ss so so}", "subject", subject, "status", severity_names[severity],
                            "finding", value_of_text(text), "remedy", value_of_text(remedy)));
}

static void processor_examine(const struct target *target, json_t *findings)
{
    struct utsname system;
    uname(&system);
    char model[256];
    processor_name(target, model, sizeof model);
    finding_ok(findings, "Processor", "%s (%s), under Linux %s", model, system.machine,
               system.release);
}

#define NEWER_LIBPFM                                                                               \
    "build pmumap with --with-libpfm=DIR, naming a newer libpfm4's source or prefix, or with the " \
    "source of PAPI 7.2, which holds one"

/* For a map that holds only the events of its presets and metrics. */
static void libpfm_examine(const struct map *map, json_t *findings)
{
    const struct libpfm *pfm = libpfm_load();
    if (!pfm)
        finding_add(findings, "libpfm4", SEVERITY_NOTE, "install libpfm4",
                    "not installed, so the processor's native names are only the map's %zu",
                    map->event_count);
    else if (!pfm->core || !map_has_prefix(map, pfm->core->name))
        finding_add(findings, "libpfm4", SEVERITY_NOTE, NEWER_LIBPFM,
                    "%s is older than this processor, so native names beyond the map's %zu are "
                    "missing",
                    pfm->path, map->event_count);
    else
        finding_ok(findings, "libpfm4", "%s knows it as %s, with %d events", pfm->path,
                   pfm->core->name, pfm->core->nevents);
}

static void map_examine(const struct target *target, json_t *findings)
{
    const struct map *map = target->host_map;
    const struct libpfm *pfm = !map && target_has_pmu(target) ? libpfm_load() : NULL;
    if (map)
        finding_ok(findings, "Map", "%s (%s), with %zu events", map->name, map->title,
                   map->event_count);
    else if (pfm && pfm->core)
        finding_ok(findings, "Map", "libpfm4's %s (%s)", pfm->core->name, pfm->core->desc);
    else if (target_has_pmu(target))
        finding_add(findings, "Map", SEVERITY_NOTE, pfm ? NEWER_LIBPFM : "install libpfm4",
                    "the kernel's generic and sysfs events only, as libpfm4 %s",
                    pfm ? "is older than this processor, or does not know it" : "is not installed");
    else
        finding_ok(findings, "Map", "the kernel's software and sysfs events");
    if (map && !map_is_whole(map) && target_has_pmu(target))
        libpfm_examine(map, findings);
}

static int object_count(hwloc_obj_type_t type)
{
    return hwloc_get_nbobjs_by_type(topology_get(), type);
}

static void topology_examine(json_t *findings)
{
    finding_ok(findings, "Topology", "packages: %d, NUMA nodes: %d, cores: %d, CPUs: %d",
               object_count(HWLOC_OBJ_PACKAGE), object_count(HWLOC_OBJ_NUMANODE),
               object_count(HWLOC_OBJ_CORE), object_count(HWLOC_OBJ_PU));
    int threads = 1;
    for (hwloc_obj_t core = NULL;
         (core = hwloc_get_next_obj_by_type(topology_get(), HWLOC_OBJ_CORE, core));)
        if (hwloc_bitmap_weight(core->cpuset) > threads)
            threads = hwloc_bitmap_weight(core->cpuset);
    if (threads > 1)
        finding_add(findings, "SMT", SEVERITY_NOTE,
                    "for steady counts, run one thread on each core, as with stat --bind core:N",
                    "on: %d threads share a core's caches and units", threads);
    else
        finding_ok(findings, "SMT", "off: one thread on each core");
}

static void caches_examine(json_t *findings)
{
    char caches[512] = "";
    for (int depth = hwloc_topology_get_depth(topology_get()); depth-- > 0;) {
        hwloc_obj_t cache = hwloc_get_obj_by_depth(topology_get(), depth, 0);
        char type[32];
        if (!hwloc_obj_type_is_cache(cache->type) || cache->attr->cache.size == 0)
            continue;
        hwloc_obj_type_snprintf(type, sizeof type, cache, false);
        text_append(caches, sizeof caches, "%s%u x %s of %llu KiB", *caches ? ", " : "",
                    hwloc_get_nbobjs_by_depth(topology_get(), depth), type,
                    (unsigned long long)cache->attr->cache.size / 1024);
    }
    finding_ok(findings, "Caches", "%s", *caches ? caches : "none reported");
}

static void core_kinds_examine(const struct target *target, json_t *findings)
{
    const size_t count = target->pmu_count;
    if (count <= 1) {
        finding_ok(findings, "Core kinds", "one");
        return;
    }
    char kinds[512] = "";
    hwloc_cpuset_t cpus = hwloc_bitmap_alloc();
    for (size_t kind = 0; cpus && kind < count; kind++) {
        char list[128];
        hwloc_cpuset_from_glibc_sched_affinity(topology_get(), cpus, &target->pmus[kind].cpus,
                                               sizeof(cpu_set_t));
        hwloc_bitmap_list_snprintf(list, sizeof list, cpus);
        text_append(kinds, sizeof kinds, "%sCPUs %s", kind ? "; " : "", list);
    }
    hwloc_bitmap_free(cpus);
    finding_add(findings, "Core kinds", SEVERITY_NOTE,
                "bind the program to cores of one kind, as with stat --bind core:N",
                "%zu (%s): a set may lose its counters on moving to another kind", count, kinds);
}

/* What shows that the host is a virtual machine, or NULL. Each architecture has other signs. */
static const char *hypervisor_sign(void)
{
    static const struct {
        const char *path, *mark, *sign;
    } signs[] = {
        {"/sys/hypervisor/type", "xen", "Xen"},
        {"/sys/class/dmi/id/sys_vendor", "QEMU", "QEMU"},
        {"/sys/class/dmi/id/sys_vendor", "VMware", "VMware"},
        {"/sys/class/dmi/id/product_name", "Virtual", "the firmware says so"},
        {"/sys/class/dmi/id/product_name", "KVM", "KVM"},
        {"/sys/class/dmi/id/product_name", "large", "an EC2 instance that is not metal"},
        {"/sys/firmware/devicetree/base/compatible", "dummy-virt", "QEMU's virt board"},
        {"/sys/firmware/devicetree/base/compatible", "qemu", "QEMU"},
        {"/proc/cpuinfo", " hypervisor", "the processor has the hypervisor flag"},
        {"/proc/ppc64/lparcfg", "partition_id", "a logical partition"},
    };
    for (size_t i = 0; i < LENGTH_OF(signs); i++) {
        char text[4096];
        if (host_file_text(text, sizeof text, "%s", signs[i].path) && strstr(text, signs[i].mark))
            return signs[i].sign;
    }
    return NULL;
}

const char *wrong_count_remedy(void)
{
    return hypervisor_sign() ? "the hypervisor may filter or distort events: ask for a virtual PMU "
                               "that passes all of them on, or use a bare-metal host"
                             : "the firmware may keep the counters: see its settings, and if other "
                               "tools count rightly, send us the output of pmumap validate --json";
}

const char *dead_counter_remedy(void)
{
    return hypervisor_sign()
               ? "count fewer events at once, or have the hypervisor's owner free the counters "
                 "that its NMI watchdog or a profiler holds"
               : "count fewer events at once, or free the counters that the firmware's power "
                 "management or a tool that writes to the registers holds";
}

static const char *missing_pmu_remedy(const struct target *target, bool is_virtual)
{
    if (target->host_map && map_no_driver(target->host_map))
        return map_no_driver(target->host_map);
    return is_virtual ? "turn on the virtual PMU (QEMU with KVM: -cpu host,pmu=on; VMware: "
                        "vpmc.enable), or use a bare-metal host; software events need no PMU"
                      : "boot a kernel that has a driver for this processor (dmesg | grep -i -e "
                        "pmu -e perf shows why none loaded); software events need no PMU";
}

static void pmu_examine(const struct target *target, json_t *findings)
{
    const char *sign = hypervisor_sign();
    finding_ok(findings, "Virtual machine", sign ? "yes (%s)" : "no sign of one", sign);
    if (target->host_map && target_has_pmu(target))
        finding_ok(findings, "PMU", "present, with %u counters",
                   target_counters_at_once(target, target->host_map));
    else if (target_has_pmu(target))
        finding_ok(findings, "PMU", "present");
    else
        finding_add(findings, "PMU", SEVERITY_PROBLEM, missing_pmu_remedy(target, sign != NULL),
                    "none: with no PMU, hardware events and presets cannot be counted");
}

void hardware_examine(const struct target *target, json_t *findings)
{
    processor_examine(target, findings);
    map_examine(target, findings);
    topology_examine(findings);
    caches_examine(findings);
    core_kinds_examine(target, findings);
    pmu_examine(target, findings);
}

static void capabilities_examine(const struct privileges *privileges, json_t *findings)
{
    finding_ok(findings, "Capabilities", "CAP_PERFMON %s, CAP_SYS_ADMIN %s%s",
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
        finding_ok(findings, subject, "%ld: anyone may count CPU-wide", level);
    else if (privileges_allow(privileges, PARANOID_CPU))
        finding_ok(findings, subject, "%ld, which our capabilities override", level);
    else if (level <= PARANOID_USER)
        finding_ok(findings, subject, "%ld: you may count your own processes%s", level,
                   level == PARANOID_USER ? ", in user mode" : "");
    else /* only a note: a mainline kernel treats it as 2, and the trials show which this is */
        finding_add(findings, subject, SEVERITY_NOTE, PARANOID_REMEDY "2",
                    "%ld: on Debian's and Ubuntu's kernels, an ordinary user can count nothing",
                    level);
}

static void watchdog_examine(const struct target *target, json_t *findings)
{
    if (target_watchdog_takes_counter(target))
        finding_add(findings, "NMI watchdog", SEVERITY_NOTE,
                    "as root, run: sysctl -w kernel.nmi_watchdog=0",
                    "on: where it uses the PMU, it takes a counter and fewer events fit");
    else
        finding_ok(findings, "NMI watchdog", "holds no counter");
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
            finding_ok(findings, subject, "%s",
                       setting > 0 ? "on"
                                   : "only root can see the setting, which is on by default");
        return;
    }
    finding_ok(findings, subject, "this kernel offers none for hardware events");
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
