/* The facts that decide what can be counted: collected here, interpreted by the maps. */
#ifndef PMUMAP_MODEL_TARGET_H
#define PMUMAP_MODEL_TARGET_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "lib/base/refusal.h"
#include "lib/model/pmu.h"

struct definitions;
struct event;
struct family;
struct map;
struct source;
struct target;

/* What the library is told of processors and names, since it knows none itself. */
struct registry {
    const struct family *const *families; /* ends with NULL */
    const struct family *generic;         /* the kernel's own events, as one model */
    const struct source *const *sources;  /* in the order they are asked; ends with NULL */
    /* Finishes each event that a source has resolved. */
    void (*complete)(const struct target *target, struct event *event);
    /* For a host without sysfs: whether the kernel drives the core's counters. May be NULL. */
    bool (*probe_core_pmu)(void);
};

/* The highest perf_event_paranoid at which an ordinary user may count each. */
enum {
    PARANOID_CPU,
    PARANOID_KERNEL,
    PARANOID_USER,
    PARANOID_MISSING = INT_MAX, /* the kernel shows no such setting */
};

/* What the kernel's settings and this process's capabilities let it count. */
struct privileges {
    int paranoid;
    bool sys_admin, perfmon; /* the capabilities that perf_event heeds */
    bool confined;           /* the process has some, but only in a user namespace */
};

struct privileges privileges_read(void);

/* Only some kernels heed a setting above PARANOID_USER, so for that level ask the kernel too. */
static inline bool privileges_allow(const struct privileges *privileges, int level)
{
    return privileges->paranoid <= level || privileges->sys_admin ||
           (privileges->perfmon && privileges->paranoid <= PARANOID_USER);
}

/* What a map's rules depend on. Offline it is all zero, unless options say otherwise. */
struct machine {
    bool smt_off;
    bool watchdog;
    bool has_dead_counter; /* the kernel would use one more than `counters`, which stays at 0 */
    bool lacks_slots;      /* a virtual machine may hide that fixed counter */
    unsigned counters; /* the general ones of a thread; 0 for as many as the model usually has */
    unsigned vector_granules; /* 0 for the model's */
};

struct target {
    const struct registry *registry;
    const struct map *map;      /* the one whose names need no prefix: chosen, or else host_map */
    const struct map *host_map; /* the map of the processor we run on, or NULL */
    bool chosen;                /* `map` was asked for by name */
    bool offline;               /* nothing is counted, so generic events are those of `map` */
    size_t pmu_count;           /* 0 unless the kernel drives this processor's counters */
    struct pmu pmus[MAX_CORE_PMUS];
    unsigned mux_interval_ms; /* between two rotations of multiplexed groups */
    bool watchdog;            /* the NMI watchdog runs on a CPU that we may use */
    struct machine machine;   /* of `map`: the host's if that is host_map */
    struct privileges privileges;
    struct definitions *definitions; /* the client's table, which definitions_load() fills */
    bool in_papis_table; /* host_map is for many cores, and PAPI may have presets for this one */
    uint64_t facts[16];  /* what host_map's learn() read, in its own terms */
    char traits[48];     /* further names of `map`, each after a '+', such as its revision */
    char identity[48]; /* the host's processor, as in GenuineIntel-6-55, arm-41-d0c or power-004e */
    char cpuinfo[1024]; /* the start of /proc/cpuinfo */
};

static inline bool target_is_host(const struct target *target)
{
    return target->map == target->host_map;
}

static inline bool target_has_pmu(const struct target *target)
{
    return target->pmu_count > 0;
}

static inline bool target_is_hybrid(const struct target *target)
{
    return target->pmu_count > 1;
}

/* The map whose events and presets are listed: none on a host without a PMU, unless chosen. */
const struct map *target_listed_map(const struct target *target);

/* The length of the calling thread's SVE vectors, in units of 128 bits. 0 if it has none. */
unsigned thread_vector_granules(void);

/* Copies the first processor's value for a key of /proc/cpuinfo, such as "cpu family". */
bool target_field(const struct target *target, const char *key, char *value, size_t size);
long target_number(const struct target *target, const char *key, long if_missing);

/* Reads the host. `choice` names the map to list (PMUMAP_CPU, --cpu), or is NULL or empty. */
bool target_read(struct target *target, const struct registry *registry, const char *choice,
                 struct refusal *why);

/* The n-th map, or NULL past the last. */
const struct map *registry_map(const struct registry *registry, size_t n);

/* The map that answers to this name or prefix, in any letter case, or NULL. */
const struct map *registry_find(const struct registry *registry, const char *name);

/* The same for a user's choice, which may end in traits, with the valid names in the refusal. */
const struct map *registry_choose(const struct registry *registry, const char *name,
                                  struct refusal *why);

/* Forgets the watchdog if it runs on no CPU of the task, or not on `cpu` if that is 0 or more.
 * Returns whether it did. */
bool target_drop_absent_watchdog(struct target *target, pid_t task, int cpu);

#endif
