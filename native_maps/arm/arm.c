/* The family of Arm's server cores: Neoverse N1, V1, N2 and V2, and Fujitsu's A64FX. */
#include <string.h>
#include <sys/prctl.h>

#include "lib/base/host_files.h"
#include "lib/base/text.h"
#include "lib/count/probe.h"
#include "lib/model/family.h"

enum {
    MODEL_N1,
    MODEL_V1,
    MODEL_N2,
    MODEL_V2,
    MODEL_A64FX,
    MODEL_COUNT,
};

enum {
    N1 = 1 << MODEL_N1,
    V1 = 1 << MODEL_V1,
    N2 = 1 << MODEL_N2,
    V2 = 1 << MODEL_V2,
    A64FX = 1 << MODEL_A64FX,
    SLOTTED = V1 | N2 | V2, /* these account for their issue slots */
    NEOVERSE = N1 | SLOTTED,
    SVE = SLOTTED | A64FX,
    WIDE_COUNTERS = N2 | V2, /* of 64 bits */
    ALL = NEOVERSE | A64FX,
};

#define FAMILY_EVENTS "native_maps/arm/arm-events.def"
#define FAMILY_PRESETS "native_maps/arm/presets.def"
#include "lib/model/family_tables.h"

extern const struct family arm_family;

static const struct model models[MODEL_COUNT] = {
    [MODEL_N1] = {"neoverse-n1", "Arm Neoverse N1", {"arm_n1"}, 6, .fixed_counters = 1},
    [MODEL_V1] = {"neoverse-v1", "Arm Neoverse V1", {"arm_v1"}, 6, .fixed_counters = 1},
    [MODEL_N2] = {"neoverse-n2", "Arm Neoverse N2", {"arm_n2"}, 6, .fixed_counters = 1},
    [MODEL_V2] = {"neoverse-v2", "Arm Neoverse V2", {"arm_v2"}, 6, .fixed_counters = 1},
    [MODEL_A64FX] = {"a64fx", "Fujitsu A64FX", {"arm_a64fx"}, 8, .fixed_counters = 1},
};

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
    FIRST_SCALED_FLOPS = 0x80c0, /* and every second number, */
    LAST_SCALED_FLOPS = 0x80c6,
    SVE_GRANULE_BYTES = 16,
};

/* Places in target->facts. */
enum {
    FACT_LACKING,      /* bit n: the PMU lacks common event n, */
    FACT_LACKING_HIGH, /* or 0x4000 + n */
    FACT_VECTOR_BYTES,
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

static int arm_identify(const struct target *target)
{
    static const struct {
        uint16_t implementer, part;
        uint8_t model;
    } cores[] = {
        {0x41, 0xd0c, MODEL_N1}, {0x41, 0xd40, MODEL_V1},    {0x41, 0xd49, MODEL_N2},
        {0x41, 0xd4f, MODEL_V2}, {0x46, 0x001, MODEL_A64FX}, {0x6d, 0xd49, MODEL_N2}, /* Cobalt */
    };
    if (!strstr(target->cpuinfo, "CPU part") || target_is_hybrid(target))
        return NO_MODEL;
    const long implementer = target_number(target, "CPU implementer", 0);
    const long part = target_number(target, "CPU part", 0);
    for (size_t i = 0; i < LENGTH_OF(cores); i++)
        if (cores[i].implementer == implementer && cores[i].part == part)
            return cores[i].model;
    return NO_MODEL;
}

static uint64_t vector_bytes(void)
{
    const int answer = prctl(PR_SVE_GET_VL, 0, 0, 0, 0);
    return answer > 0 ? answer & PR_SVE_VL_LEN_MASK : 0;
}

static const char *vector_length_fault(const struct target *target)
{
    return vector_bytes() == target->facts[FACT_VECTOR_BYTES]
               ? NULL
               : "the thread has another vector length than its FLOPs were weighted for; set the "
                 "length before PAPI_library_init";
}

/* The _SCALE_ events count as if vectors had 128 bits, and a process may have shortened its own. */
static void flops_weigh(const struct thin_map *thin, uint64_t bytes)
{
    for (size_t i = 0; bytes > 0 && i < thin->map.preset_count; i++) {
        struct preset_term *second = &thin->presets[i].terms[1];
        if (second->event && strstr(second->event, "_SCALE_"))
            second->weight = (int)(bytes / SVE_GRANULE_BYTES);
    }
}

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

static void arm_learn(struct target *target, unsigned model)
{
    target->machine.watchdog = target->machine.watchdog && watchdog_has_counter();
    /* A hypervisor may keep some counters. */
    target->machine.counters =
        probe_counters(target->pmus->type, INST_RETIRED, models[model].general_counters, NULL);
    common_events_learn(target);
    target->facts[FACT_VECTOR_BYTES] = SVE >> model & 1 ? vector_bytes() : 0;
    flops_weigh(target->host_map->thin, target->facts[FACT_VECTOR_BYTES]);
}

static void host_limits_apply(const struct target *target, uint64_t number, struct event *event)
{
    const bool is_common = (number & ~UINT64_C(0x403f)) == 0;
    if (is_common && target->facts[FACT_LACKING + (number >> 14)] >> number % 64 & 1)
        event_mark_unavailable(event, REFUSAL_UNSUPPORTED,
                               "this host's PMU, or its hypervisor, does not provide it, so it "
                               "would stay at 0; sysfs lists the common events that it has");
    if (target->facts[FACT_VECTOR_BYTES] && number >= FIRST_SCALED_FLOPS &&
        number <= LAST_SCALED_FLOPS && number % 2 == 0)
        event->weight_fault = vector_length_fault;
}

static void arm_constrain(const struct target *target, unsigned model, struct event *event)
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
    const uint32_t general = (1U << model_general_counters(target, &models[model])) - 1;
    const bool chained = event->config1 & ASKS_FOR_64_BITS && !(WIDE_COUNTERS >> model & 1);
    event_add_alternative(event, event->config, chained ? general >> 1 & EVEN_COUNTERS : general)
        ->paired = chained;
}

static bool arm_generic_code(unsigned model, const struct event *generic, uint64_t *code)
{
    static const uint8_t hardware[PERF_COUNT_HW_MAX] = {
        [PERF_COUNT_HW_CPU_CYCLES] = CPU_CYCLES,
        [PERF_COUNT_HW_INSTRUCTIONS] = 0x08,
        [PERF_COUNT_HW_CACHE_REFERENCES] = 0x04,
        [PERF_COUNT_HW_CACHE_MISSES] = 0x03,
        [PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = 0x21,
        [PERF_COUNT_HW_BRANCH_MISSES] = 0x10,
        [PERF_COUNT_HW_BUS_CYCLES] = 0x1d,
        [PERF_COUNT_HW_STALLED_CYCLES_FRONTEND] = 0x23,
        [PERF_COUNT_HW_STALLED_CYCLES_BACKEND] = 0x24,
    };
    /* Accesses and misses. The driver has them for reads only. */
    static const uint8_t caches[PERF_COUNT_HW_CACHE_MAX][2] = {
        [PERF_COUNT_HW_CACHE_L1D] = {0x04, 0x03},  [PERF_COUNT_HW_CACHE_L1I] = {0x14, 0x01},
        [PERF_COUNT_HW_CACHE_LL] = {0x36, 0x37},   [PERF_COUNT_HW_CACHE_DTLB] = {0x25, 0x05},
        [PERF_COUNT_HW_CACHE_ITLB] = {0x26, 0x02}, [PERF_COUNT_HW_CACHE_BPU] = {0x12, 0x10},
    };
    (void)model;
    const uint64_t config = generic->config;
    if (generic->type == PERF_TYPE_HARDWARE)
        *code = hardware[config];
    else
        *code = config >> 8 & 0xff ? 0 : caches[config & 0xff][config >> 16];
    return *code != 0;
}

static uint32_t arm_watchdog_counters(const struct target *target, unsigned model)
{
    (void)target, (void)model;
    return CYCLE_COUNTER;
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
    .models = models,
    .model_count = LENGTH_OF(models),
    .rows = &family_rows,
    .maps = family_maps,
    .counter_names = counter_names,
    .counter_count = LENGTH_OF(counter_names),
    .identify = arm_identify,
    .learn = arm_learn,
    .constrain = arm_constrain,
    .generic_code = arm_generic_code,
    .watchdog_counters = arm_watchdog_counters,
    .fields = arm_fields,
};
