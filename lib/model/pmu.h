/* The PMUs of a host's cores. A hybrid processor has one for each kind of core. */
#ifndef PMUMAP_MODEL_PMU_H
#define PMUMAP_MODEL_PMU_H

#include <sched.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MAX_CORE_PMUS = 4
};

struct pmu {
    char name[48]; /* in sysfs */
    uint32_t type; /* for perf_event_attr */
    cpu_set_t cpus;
};

/* Fills `pmus` from sysfs, the PMU of the lowest CPU first, and returns how many there are. Without
 * sysfs there is one if `probe` says so. */
size_t pmus_read(struct pmu pmus[MAX_CORE_PMUS], bool (*probe)(void));

/* Goes through a list such as "0-7,16-23". It begins as {text, -1, -1}. */
struct cpu_list {
    char *rest;
    long cpu, last;
};
bool cpu_list_next(struct cpu_list *list);
/* Adds all its CPUs to a set. */
void cpu_list_parse(char *text, cpu_set_t *cpus);

/* Whether this PMU of sysfs is one of a core. */
bool pmu_is_core(const char *name);

/* -1 if the PMU names no CPUs, and so serves them all. */
int pmu_first_cpu(const struct pmu *pmu);

#endif
