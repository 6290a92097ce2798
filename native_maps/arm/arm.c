/* The family of Arm's cores with a PMUv3. */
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
    "PMEVCNTR0", "PMEVCNTR1", "PMEVCNTR2", "PMEVCNTR3", "PMEVCNTR4",
    "PMEVCNTR5", "PMEVCNTR6", "PMEVCNTR7", "PMCCNTR",
};

enum {
    CYCLE_COUNTER = 1 << 8,
    EVEN_COUNTERS = 0x55,
    EVENT_NUMBER_BITS = 0xffff, /* the driver ignores the others */
    CPU_CYCLES = 0x11,
    CHAIN = 0x1e,
    ASKS_FOR_64_BITS = 1, /* in config1: sysfs's "long" */
    INST_RETIRED = 0x08,
};

/* Places in target->facts. */
enum {
    FACT_LACKING,      /* bit n: the PMU lacks common event n, */
    FACT_LACKING_HIGH, /* or 0x4000 + n */
};

/* What sysfs calls the common events. It lists those that the PMU, or the hypervisor, provides. */
// clang-format off
static const char common_events[][24] = {
    "", "l1i_cache_refill", "l1i_tlb_refill", "l1d_cache_refill", /* 0x00 */
    "l1d_cache", "l1d_tlb_refill", "ld_retired", "st_retired", /* 0x04 */
    "inst_retired", "exc_taken", "exc_return", "cid_write_retired", /* 0x08 */
    "pc_write_retired", "br_immed_retired", "br_return_retired", "unaligned_ldst_retired", /* 0x0c */
    "br_mis_pred", "cpu_cycles", "br_pred", "mem_access", /* 0x10 */
    "l1i_cache", "l1d_cache_wb", "l2d_cache", "l2d_cache_refill", /* 0x14 */
    "l2d_cache_wb", "bus_access", "memory_error", "inst_spec", /* 0x18 */
    "ttbr_write_retired", "bus_cycles", "", "l1d_cache_allocate", /* 0x1c */
    "l2d_cache_allocate", "br_retired", "br_mis_pred_retired", "stall_frontend", /* 0x20 */
    "stall_backend", "l1d_tlb", "l1i_tlb", "l2i_cache", /* 0x24 */
    "l2i_cache_refill", "l3d_cache_allocate", "l3d_cache_refill", "l3d_cache", /* 0x28 */
    "l3d_cache_wb", "l2d_tlb_refill", "l2i_tlb_refill", "l2d_tlb", /* 0x2c */
    "l2i_tlb", "remote_access", "ll_cache", "ll_cache_miss", /* 0x30 */
    "dtlb_walk", "itlb_walk", "ll_cache_rd", "ll_cache_miss_rd", /* 0x34 */
    "remote_access_rd", "l1d_cache_lmiss_rd", "op_retired", "op_spec", /* 0x38 */
    "stall", "stall_slot_backend", "stall_slot_frontend", "stall_slot", /* 0x3c */
    "sample_pop", "sample_feed", "sample_filtrate", "sample_collision", /* 0x4000 */
    "cnt_cycles", "stall_backend_mem", "l1i_cache_lmiss", "", /* 0x4004 */
    "", "l2d_cache_lmiss_rd", "l2i_cache_lmiss", "l3d_cache_lmiss_rd", /* 0x4008 */
};
// clang-format on

/* Without pseudo-NMIs, a watchdog is of the kind in which CPUs watch each other. */
static bool watchdog_has_counter(void)
{
    char options[4096];
    return host_file_text(options, sizeof options, "/proc/cmdline") &&
           strstr(options, "gicv3_pseudo_nmi=1");
}

static bool common_event_note(const char *name, void *listed)
{
    for (size_t n = 0; n < LENGTH_OF(common_events); n++)
        if (*name == *common_events[n] && strcmp(name, common_events[n]) == 0)
            ((uint64_t *)listed)[n / 64] |= UINT64_C(1) << n % 64;
    return false;
}

/* The others open, and stay at 0. Linux 5.10 has names for all of these, and 4.18 up to 0x30. */
static void common_events_learn(struct target *target)
{
    uint64_t listed[2] = {0};
    host_directory_visit(common_event_note, listed, PMU_DIRECTORY "/%s/events", target->pmus->name);
    const size_t named = host_kernel_is_before(5, 10) ? 0x31 : LENGTH_OF(common_events);
    for (size_t n = 0; listed[0] && n < named; n++)
        if (*common_events[n])
            target->facts[FACT_LACKING + n / 64] |= ~listed[n / 64] & UINT64_C(1) << n % 64;
}

static void arm_learn(struct target *target)
{
    const struct model *model = target->host_map->model;
    target->machine.watchdog = target->machine.watchdog && watchdog_has_counter();
    /* A hypervisor may keep some counters. */
    target->machine.counters =
        probe_counters(target->pmus->type, INST_RETIRED, model->general_counters, NULL);
    common_events_learn(target);
    /* The _SCALE_ events count as if vectors had 128 bits, and a process may shorten its own. */
    target->machine.vector_granules = model->vector_granules ? thread_vector_granules() : 0;
}

static void host_limits_apply(const struct target *target, uint64_t number, struct event *event)
{
    const bool is_common = (number & ~UINT64_C(0x403f)) == 0;
    if (is_common && target->facts[FACT_LACKING + (number >> 14)] >> number % 64 & 1)
        event_mark_unavailable(event, REFUSAL_UNSUPPORTED,
                               "this host's PMU, or its hypervisor, does not provide it, so it "
                               "would stay at 0; sysfs lists the common events that it has");
}

static void arm_constrain(const struct target *target, const struct model *kind,
                          struct event *event)
{
    const uint64_t number = event->config & EVENT_NUMBER_BITS;
    if (event->map == target->host_map)
        host_limits_apply(target, number, event);
    if (number == CHAIN)
        event_mark_unavailable(event, REFUSAL_UNSUPPORTED,
                               "event 0x1e only joins two counters, which Linux does by itself; "
                               "count the event whose high half you want");
    if (number == CPU_CYCLES)
        event_add_alternative(event, event->config, CYCLE_COUNTER);
    const uint32_t general = model_general_counters(target, kind);
    const bool chained = event->config1 & ASKS_FOR_64_BITS && !model_is(kind, "long-counters");
    event_add_alternative(event, event->config, chained ? general >> 1 & EVEN_COUNTERS : general)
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
    .constrain = arm_constrain,
    .fields = arm_fields,
};
