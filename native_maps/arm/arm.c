/* The family of Arm's cores with a PMUv3. */
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/host_files.h"
#include "lib/count/probe.h"
#include "native_maps/linux/linux.h"

static const struct model models[] = {
#include "native_maps/arm/models.def"
};

#define FAMILY_EVENTS "native_maps/arm/arm-events.def"
#define FAMILY_DRIVER "native_maps/arm/driver.def"
#include "lib/model/family_tables.h"

extern const char arm_presets[], arm_metrics[];

static const char counter_names[][COUNTER_NAME_SIZE] = {
    "PMEVCNTR0",  "PMEVCNTR1",  "PMEVCNTR2",  "PMEVCNTR3",  "PMEVCNTR4",  "PMEVCNTR5",
    "PMEVCNTR6",  "PMEVCNTR7",  "PMEVCNTR8",  "PMEVCNTR9",  "PMEVCNTR10", "PMEVCNTR11",
    "PMEVCNTR12", "PMEVCNTR13", "PMEVCNTR14", "PMEVCNTR15", "PMEVCNTR16", "PMEVCNTR17",
    "PMEVCNTR18", "PMEVCNTR19", "PMEVCNTR20", "PMEVCNTR21", "PMEVCNTR22", "PMEVCNTR23",
    "PMEVCNTR24", "PMEVCNTR25", "PMEVCNTR26", "PMEVCNTR27", "PMEVCNTR28", "PMEVCNTR29",
    "PMEVCNTR30", "PMCCNTR",
};

#define CYCLE_COUNTER (UINT32_C(1) << 31)

enum {
    ARMV8 = LENGTH_OF(models) - 1,
    EVEN_COUNTERS = 0x55555555,
    EVENT_NUMBER_BITS = 0xffff, /* the driver ignores the others */
    ASKS_FOR_64_BITS = 1,       /* in config1: sysfs's "long" */

    L1D_CACHE_REFILL = 0x03,
    PC_WRITE_RETIRED = 0x0c,
    CPU_CYCLES = 0x11,
    CHAIN = 0x1e,
    BR_RETIRED = 0x21,
    FIRST_SVE_EVENT = 0x8000,

    /* As bits of the first word of a set of common events. */
    CYCLES_AND_INSTRUCTIONS = 1 << CPU_CYCLES | 1 << 0x08,
};
#define SLOT_EVENTS (UINT64_C(0xec) << 56) /* OP_RETIRED, OP_SPEC and the three STALL_SLOT */

/*
 * Places in target->facts. A PMU says which of the common events it has, and sysfs lists those for
 * which the kernel has a name. A set of them takes two words: event n, and event 0x4000 + n.
 */
enum {
    FACT_NAMED,                   /* the set that this kernel would list */
    FACT_LISTED = FACT_NAMED + 2, /* the set that it does list, for each PMU */
    FACT_COUNTERS =
        FACT_LISTED + 2 * MAX_CORE_PMUS, /* for each PMU; 0 if the kernel did not tell */
};

static bool is_common(uint64_t number)
{
    return (number & ~UINT64_C(0x403f)) == 0;
}

static bool set_has(const uint64_t *set, uint64_t number)
{
    return is_common(number) && set[number >> 14] >> number % 64 & 1;
}

static void set_add(uint64_t *set, uint64_t number)
{
    if (is_common(number))
        set[number >> 14] |= UINT64_C(1) << number % 64;
}

/* Reading the host */

/* Without pseudo-NMIs, a watchdog is of the kind in which CPUs watch each other. */
static bool watchdog_has_counter(void)
{
    char options[4096];
    return host_file_text(options, sizeof options, "/proc/cmdline") &&
           strstr(options, "gicv3_pseudo_nmi=1");
}

static void listed_events_learn(const char *pmu, uint64_t *listed)
{
    const struct map *map = family_map(&arm_family, ARMV8);
    const struct directory events = host_directory_read(PMU_DIRECTORY "/%s/events", pmu);
    size_t index = 0;
    for (int i = 0; i < events.count; i++)
        if (map_find_event(map, events.entries[i]->d_name, &index))
            set_add(listed, map_event_code(map, &map->events[index], 0));
    directory_free(events);
}

/* Linux 4.18 has names up to 0x30, 5.10 for all but the trace unit's, and 5.18 for those too. */
static void named_events_learn(uint64_t *named)
{
    const struct map *map = family_map(&arm_family, ARMV8);
    const bool few = host_kernel_is_before(5, 10), no_trace = host_kernel_is_before(5, 18);
    for (size_t i = 0; i < map->event_count; i++) {
        const uint64_t number = map_event_code(map, &map->events[i], 0);
        if (!(few && number > 0x30) && !(no_trace && number >= 0x400c && number < 0x4020))
            set_add(named, number);
    }
}

static void pmu_learn(struct target *target, size_t pmu)
{
    uint64_t *listed = &target->facts[FACT_LISTED + 2 * pmu];
    listed_events_learn(target->pmus[pmu].name, listed);
    if (*listed && !target->facts[FACT_NAMED])
        named_events_learn(&target->facts[FACT_NAMED]);
    *listed = *listed ? *listed : CYCLES_AND_INSTRUCTIONS;

    /* A hypervisor may keep some. Instructions would not tell: they may have a fixed counter. */
    const unsigned counters = probe_counters(target->pmus[pmu].type, L1D_CACHE_REFILL,
                                             map_most_counters(target->host_map), NULL);
    target->facts[FACT_COUNTERS + pmu] = counters;
    if (pmu == 0 || counters < target->machine.counters)
        target->machine.counters = counters;
}

static bool all_pmus_list(const struct target *target, uint64_t number)
{
    for (size_t pmu = 0; pmu < target->pmu_count; pmu++)
        if (!set_has(&target->facts[FACT_LISTED + 2 * pmu], number))
            return false;
    return true;
}

/* The slots in a cycle, or 0 unless all the PMUs account for them and agree. */
static long slots_read(const struct target *target)
{
    long slots = 0;
    for (size_t pmu = 0; pmu < target->pmu_count; pmu++) {
        char text[16] = "";
        host_file_text(text, sizeof text, PMU_DIRECTORY "/%s/caps/slots", target->pmus[pmu].name);
        const long own = strtol(text, NULL, 0);
        if (~target->facts[FACT_LISTED + 2 * pmu] & SLOT_EVENTS || (pmu > 0 && own != slots))
            return 0;
        slots = own;
    }
    return slots;
}

/* What the vendors' tables say of cores without a map of their own, beyond the common events. */
static const struct {
    char trait[16], parts[96];
} known_cores[] = {
    /* Those that count kinds of instruction, and reads and writes in the caches. */
    {"recommended", "@(41-d0[5-9a-e]|41-d4[!5]|41-d8[0-4abce]|41-d90|4e-010|50-000|c0-ac[34])"},
    {"flops", "@(41-d4[0789def]|41-d8[1-4bce]|41-d90|4e-010)"},
    /* It miscounts the front end's stalls, and retired loads. */
    {"ampereone", "c0-ac[34]"},
};

#define PARTS_IN_PAPIS_TABLE "@(41-d0[378b]|42-516|43-0af|50-000)"

static void cores_learn(struct target *target)
{
    char parts[MAX_CORE_PMUS][8] = {""};
    text_copy(*parts, sizeof *parts, target->identity + strlen("arm-"));
    /* PAPI's table is for one kind of core, and has events that another would leave at 0. */
    target->in_papis_table = fnmatch(PARTS_IN_PAPIS_TABLE, *parts, FNM_EXTMATCH) == 0;
    for (size_t pmu = 1; pmu < target->pmu_count; pmu++) {
        char text[24] = "";
        host_file_text(text, sizeof text,
                       "/sys/devices/system/cpu/cpu%d/regs/identification/midr_el1",
                       pmu_first_cpu(&target->pmus[pmu]));
        const unsigned long midr = strtoul(text, NULL, 0);
        text_append(parts[pmu], sizeof *parts, "%02lx-%03lx", midr >> 24 & 0xff, midr >> 4 & 0xfff);
        target->in_papis_table &= strcmp(parts[pmu], *parts) == 0;
    }
    for (size_t i = 0; i < LENGTH_OF(known_cores); i++) {
        size_t pmu = 0;
        while (pmu < target->pmu_count &&
               fnmatch(known_cores[i].parts, parts[pmu], FNM_EXTMATCH) == 0)
            pmu++;
        if (pmu == target->pmu_count)
            text_append(target->traits, sizeof target->traits, "+%s", known_cores[i].trait);
    }
    /* metrics.csv has a line for each of these widths. */
    const long slots = slots_read(target);
    if (slots >= 2 && slots <= 16)
        text_append(target->traits, sizeof target->traits, "+slots=%ld", slots);
}

static void arm_learn(struct target *target)
{
    const struct model *model = target->host_map->model;
    target->machine.watchdog = target->machine.watchdog && watchdog_has_counter();
    for (size_t pmu = 0; pmu < target->pmu_count; pmu++)
        pmu_learn(target, pmu);
    if (model == &models[ARMV8])
        cores_learn(target);
    else if (model_is(model, "neoverse-slots") &&
             target->facts[FACT_NAMED] & ~target->facts[FACT_LISTED] & SLOT_EVENTS)
        text_append(target->traits, sizeof target->traits, "+no-slots"); /* KVM hides them */
    /* The _SCALE_ events count as if vectors had 128 bits, and a process may shorten its own. */
    target->machine.vector_granules = model->vector_granules ? thread_vector_granules() : 0;
}

/* The rules */

static const char not_listed[] = "this host's PMU, or its hypervisor, does not provide it, so it "
                                 "would stay at 0; sysfs lists the common events that it has";

/*
 * A name of armv8 needs a sign that the host's core has the event. libpfm4 is asked for a name that
 * is refused here, and may know better. That loads it, so a plain lack is left to arm_constrain().
 */
static bool arm_encode(const struct target *target, const struct choices *choices,
                       struct event *event, struct refusal *why)
{
    (void)choices, (void)why;
    const uint64_t number = event->config;
    const bool is_named = set_has(&target->facts[FACT_NAMED], number);
    const char *trait = number >= FIRST_SVE_EVENT ? "flops" : "recommended";
    if (event->map != target->host_map || event->map->model != &models[ARMV8])
        event->encodings[event->encoding_count++] = (struct encoding){.config = number};
    else if (is_named && target->in_papis_table && !all_pmus_list(target, number))
        event_mark_unavailable(event, REFUSAL_UNSUPPORTED, not_listed);
    else if (is_common(number) ? !is_named && !all_pmus_list(target, number)
                               : !names_are_listed(target->traits, trait))
        event_mark_unavailable(event, REFUSAL_UNSUPPORTED,
                               "nothing says that this host's cores have it, and it might stay at "
                               "0; if their manual has it, count its raw code");
    return true;
}

static bool host_lacks(const struct target *target, const struct event *event, uint64_t number)
{
    for (size_t i = 0; set_has(&target->facts[FACT_NAMED], number) && i < event->encoding_count;
         i++) {
        const uint64_t *listed = &target->facts[FACT_LISTED + 2 * event->encodings[i].pmu];
        /* For the generic event of branches, the driver has a second choice. */
        const bool has_other = event->type == PERF_TYPE_HARDWARE && number == BR_RETIRED &&
                               set_has(listed, PC_WRITE_RETIRED);
        if (!set_has(listed, number) && !has_other)
            return true;
    }
    return false;
}

/* An event for all of a hybrid's PMUs has the counters of the smallest. */
static uint32_t general_counters(const struct target *target, const struct model *kind,
                                 const struct event *event)
{
    const bool has_own =
        event->map == target->host_map && target_is_hybrid(target) && event->encoding_count == 1;
    const uint64_t own = has_own ? target->facts[FACT_COUNTERS + event->encodings[0].pmu] : 0;
    return own ? (UINT32_C(1) << own) - 1 : model_general_counters(target, kind);
}

static void arm_constrain(const struct target *target, const struct model *kind,
                          struct event *event)
{
    const uint64_t number = event->config & EVENT_NUMBER_BITS;
    const bool on_host = event->map == target->host_map;
    if (on_host && host_lacks(target, event, number))
        event_mark_unavailable(event, REFUSAL_UNSUPPORTED,
                               event->encoding_count == 1
                                   ? not_listed
                                   : "not every kind of this host's cores provides it; count it on "
                                     "a PMU that lists it in sysfs, as PMU/event/");
    if (number == CHAIN)
        event_mark_unavailable(event, REFUSAL_UNSUPPORTED,
                               "event 0x1e only joins two counters, which Linux does by itself; "
                               "count the event whose high half you want");
    const bool chained = event->config1 & ASKS_FOR_64_BITS && !model_is(kind, "long-counters");
    if (chained && on_host && kind == &models[ARMV8])
        return; /* only the kernel knows how wide these counters are */
    uint32_t counters = general_counters(target, kind, event);
    /* The cycle counter is tried first, but there is no room for two alternatives on each PMU. */
    if (number == CPU_CYCLES && event->encoding_count == 1)
        event_add_alternative(event, event->config, CYCLE_COUNTER);
    else if (number == CPU_CYCLES)
        counters |= CYCLE_COUNTER;
    event_add_alternative(event, event->config, chained ? counters >> 1 & EVEN_COUNTERS : counters)
        ->paired = chained;
}

static size_t arm_fields(const struct target *target, const struct event *event,
                         struct field *fields)
{
    (void)target;
    fields[0] = (struct field){"event", event->config & EVENT_NUMBER_BITS, "the event's number"};
    return 1;
}

const struct family arm_family = {
    .name = "arm",
    FAMILY_TABLES,
    DRIVER_TABLES,
    .presets = arm_presets,
    .metrics = arm_metrics,
    .counter_names = counter_names,
    .watchdog.counters = CYCLE_COUNTER,
    .learn = arm_learn,
    .encode = arm_encode,
    .constrain = arm_constrain,
    .fields = arm_fields,
};
