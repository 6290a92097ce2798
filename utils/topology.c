#include "utils/topology.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/model/name.h"
#include "utils/results/output.h"

hwloc_topology_t topology_get(void)
{
    static hwloc_topology_t topology;
    if (!topology &&
        (hwloc_topology_init(&topology) != 0 ||
         hwloc_topology_set_icache_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_ALL) != 0 ||
         hwloc_topology_load(topology) != 0))
        exit(complain(STATUS_NO, "hwloc cannot read this host's topology: %s", strerror(errno)));
    return topology;
}

bool topology_type(const char *text, hwloc_obj_type_t *type, struct refusal *why)
{
    if (text[strspn(text, "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")] ||
        hwloc_type_sscanf(text, type, NULL, 0) != 0)
        return refuse(why, REFUSAL_MALFORMED, "'%s' is none of core, package, numa and pu", text);
    if (!hwloc_topology_is_thissystem(topology_get()))
        return refuse(why, REFUSAL_INVALID,
                      "hwloc has read a stored topology, which may be another host's") ||
               advise(why, "unset HWLOC_XMLFILE and HWLOC_SYNTHETIC, or set HWLOC_THISSYSTEM=1 if "
                           "it is this one's");
    hwloc_obj_t first = hwloc_get_obj_by_type(topology_get(), *type, 0);
    return (first && first->cpuset) ||
           refuse(why, REFUSAL_INVALID, "hwloc finds no %s on this host", text) ||
           advise(why, "try pu");
}

/* `range` is "1" or "2-3". */
static bool range_locate(const char *level, char *range, hwloc_cpuset_t cpus, struct refusal *why)
{
    char shown[64];
    text_copy(shown, sizeof shown, range);
    const char *from = strsep(&range, "-");
    uint64_t first = 0, last = 0;
    if (!level || !name_parse_number(from, &first) ||
        !name_parse_number(range ? range : from, &last) || last < first)
        return refuse(why, REFUSAL_MALFORMED,
                      "write '%s' as core:1, core:2-3, core:0,4-5 or package:0", shown);
    hwloc_obj_type_t type = HWLOC_OBJ_CORE;
    if (!topology_type(level, &type, why))
        return false;
    const int count = hwloc_get_nbobjs_by_type(topology_get(), type);
    if (last >= (uint64_t)count)
        return refuse(why, REFUSAL_INVALID, "there is no %s:%s", level, shown) ||
               advise(why, "this host has %s:0 to %s:%d", level, level, count - 1);
    for (uint64_t i = first; i <= last; i++)
        hwloc_bitmap_or(cpus, cpus,
                        hwloc_get_obj_by_type(topology_get(), type, (unsigned)i)->cpuset);
    return true;
}

bool topology_locate(const char *locations, hwloc_cpuset_t cpus, struct refusal *why)
{
    char *copy = duplicate(locations), *rest = NULL;
    const char *level = NULL;
    bool located = true, any = false;
    for (char *word = strtok_r(copy, ", \t\r\n", &rest); word && located;
         word = strtok_r(NULL, ", \t\r\n", &rest)) {
        if (strchr(word, ':'))
            level = strsep(&word, ":");
        located = range_locate(level, word, cpus, why);
        any = true;
    }
    free(copy);
    return any ? located : refuse(why, REFUSAL_MALFORMED, "give a place such as core:1");
}

/* The kernel leaves out the CPUs that the job's cpuset lacks, and says nothing. */
bool topology_bind(pid_t process, hwloc_const_cpuset_t cpus, struct refusal *why)
{
    if (hwloc_set_proc_cpubind(topology_get(), process, cpus, 0) != 0)
        return refuse_errno(why, "--bind: cannot pin the command");
    hwloc_cpuset_t granted = hwloc_bitmap_alloc();
    const bool bound = granted &&
                       hwloc_get_proc_cpubind(topology_get(), process, granted, 0) == 0 &&
                       hwloc_bitmap_isequal(granted, cpus);
    hwloc_bitmap_free(granted);
    return bound || refuse(why, REFUSAL_INVALID,
                           "--bind: some of those CPUs are offline, or outside this job's cpuset");
}

void topology_name(hwloc_obj_t object, char *name, size_t size)
{
    snprintf(name, size, "%s:%u",
             object->type == HWLOC_OBJ_NUMANODE ? "numa" : hwloc_obj_type_string(object->type),
             object->logical_index);
    text_to_lower(name);
}

void processor_name(const struct target *target, char *name, size_t size)
{
    char maker[16], part[16];
    if (target_field(target, "CPU implementer", maker, sizeof maker) &&
        target_field(target, "CPU part", part, sizeof part))
        snprintf(name, size, "implementer %s, part %s", maker, part);
    else if (!target_field(target, "model name", name, size) &&
             !target_field(target, "cpu", name, size))
        text_copy(name, size, "unnamed");
}
