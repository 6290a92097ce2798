/* The host's cores, packages and nodes, from hwloc. */
#ifndef PMUMAP_UTILS_TOPOLOGY_H
#define PMUMAP_UTILS_TOPOLOGY_H

#include <hwloc.h>

#include "lib/model/target.h"

/* Loaded on first use. */
hwloc_topology_t topology_get(void);

/* A level such as "core", of which this host has at least one. */
bool topology_type(const char *text, hwloc_obj_type_t *type, struct refusal *why);

/* Adds the CPUs of a list such as "core:1", "core:0,2-3" or "core:0,numa:1", by hwloc's logical
 * numbers. */
bool topology_locate(const char *locations, hwloc_cpuset_t cpus, struct refusal *why);

/* Refuses if the process does not then have exactly these CPUs. */
bool topology_bind(pid_t process, hwloc_const_cpuset_t cpus, struct refusal *why);

/* Writes an object the way that topology_locate() reads it. */
void topology_name(hwloc_obj_t object, char *name, size_t size);

/* What /proc/cpuinfo calls the processor. */
void processor_name(const struct target *target, char *name, size_t size);

#endif
