/* The processor, its topology and its PMU. */
#include <hwloc/glibc-sched.h>
#include <string.h>
#include <sys/utsname.h>

#include "lib/base/host_files.h"
#include "lib/base/text.h"
#include "lib/model/family.h"
#include "native_maps/libpfm/library.h"
#include "utils/commands/doctor/findings.h"
#include "utils/topology.h"

static void processor_examine(const struct target *target, json_t *findings)
{
    struct utsname system;
    uname(&system);
    char model[256];
    processor_name(target, model, sizeof model);
    finding_add(findings, "Processor", SEVERITY_OK, NULL, "%s (%s), under Linux %s", model,
                system.machine, system.release);
}

#define NEWER_LIBPFM                                                                               \
    "build pmumap with --with-libpfm=DIR, naming a newer libpfm4's source or prefix, or with the " \
    "source of PAPI 7.2, which holds one"

/* A thin map leaves most native names to libpfm4. */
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
        finding_add(findings, "libpfm4", SEVERITY_OK, NULL, "%s knows it as %s, with %d events",
                    pfm->path, pfm->core->name, pfm->core->nevents);
}

static void map_examine(const struct target *target, json_t *findings)
{
    const struct map *map = target->host_map;
    const struct libpfm *pfm = !map && target_has_pmu(target) ? libpfm_load() : NULL;
    if (map)
        finding_add(findings, "Map", SEVERITY_OK, NULL, "%s (%s), with %zu events", map->name,
                    map->title, map->event_count);
    else if (pfm && pfm->core)
        finding_add(findings, "Map", SEVERITY_OK, NULL, "libpfm4's %s (%s)", pfm->core->name,
                    pfm->core->desc);
    else if (target_has_pmu(target))
        finding_add(findings, "Map", SEVERITY_NOTE, pfm ? NEWER_LIBPFM : "install libpfm4",
                    "the kernel's generic and sysfs events only, as libpfm4 %s",
                    pfm ? "is older than this processor, or does not know it" : "is not installed");
    else
        finding_add(findings, "Map", SEVERITY_OK, NULL, "the kernel's software and sysfs events");
    if (map && map->thin && target_has_pmu(target))
        libpfm_examine(map, findings);
}

static int object_count(hwloc_obj_type_t type)
{
    return hwloc_get_nbobjs_by_type(topology_get(), type);
}

static void topology_examine(json_t *findings)
{
    finding_add(findings, "Topology", SEVERITY_OK, NULL,
                "packages: %d, NUMA nodes: %d, cores: %d, CPUs: %d",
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
        finding_add(findings, "SMT", SEVERITY_OK, NULL, "off: one thread on each core");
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
    finding_add(findings, "Caches", SEVERITY_OK, NULL, "%s", *caches ? caches : "none reported");
}

static void core_kinds_examine(const struct target *target, json_t *findings)
{
    const size_t count = target->pmu_count;
    if (count <= 1) {
        finding_add(findings, "Core kinds", SEVERITY_OK, NULL, "one");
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

/* Each architecture shows a hypervisor in another place. Returns what does, or NULL. */
static const char *hypervisor_sign(void)
{
    static const struct {
        const char *path, *mark, *sign;
    } signs[] = {
        {"/sys/hypervisor/type", "xen", "Xen"},
        {"/sys/class/dmi/id/sys_vendor", "QEMU", "QEMU"},
        {"/sys/class/dmi/id/sys_vendor", "VMware", "VMware"},
        {"/sys/class/dmi/id/product_name", "Virtual", "the firmware says so"},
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

static const char *missing_pmu_remedy(const struct target *target, bool is_virtual)
{
    if (target->host_map)
        return target->host_map->no_driver;
    return is_virtual ? "turn on the virtual PMU (QEMU with KVM: -cpu host,pmu=on; VMware: "
                        "vpmc.enable), or use a bare-metal host; software events need no PMU"
                      : "boot a kernel that has a driver for this processor (dmesg | grep -i -e "
                        "pmu -e perf shows why none loaded); software events need no PMU";
}

static void pmu_examine(const struct target *target, json_t *findings)
{
    const char *sign = hypervisor_sign();
    if (sign)
        finding_add(findings, "Virtual machine", SEVERITY_OK, NULL, "yes (%s)", sign);
    else
        finding_add(findings, "Virtual machine", SEVERITY_OK, NULL, "no sign of one");
    if (target->host_map && target_has_pmu(target))
        finding_add(findings, "PMU", SEVERITY_OK, NULL, "present, with %u counters",
                    target_counters_at_once(target, target->host_map));
    else if (target_has_pmu(target))
        finding_add(findings, "PMU", SEVERITY_OK, NULL, "present");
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
