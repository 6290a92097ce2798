#include "native_maps/linux/encodings.h"

#include <string.h>

#include "lib/base/host_files.h"
#include "lib/base/text.h"
#include "native_maps/linux/generic.h"
#include "native_maps/linux/sysfs.h"
#include "native_maps/linux/topdown.h"

enum {
    EXTENDED_TYPE_SHIFT = 32 /* a generic event's config names its PMU from this bit up */
};

/* Before Linux 6.6, Arm's driver takes no generic event for a chosen PMU. Its own names do. */
static const struct {
    uint32_t type;
    uint64_t config;
    const char *name;
} pmuv3_names[] = {
    {GENERIC_HARDWARE(CPU_CYCLES), "cpu_cycles"},
    {GENERIC_HARDWARE(INSTRUCTIONS), "inst_retired"},
    {GENERIC_HARDWARE(CACHE_REFERENCES), "l1d_cache"},
    {GENERIC_HARDWARE(CACHE_MISSES), "l1d_cache_refill"},
    {GENERIC_HARDWARE(BRANCH_INSTRUCTIONS), "br_retired"},
    {GENERIC_HARDWARE(BRANCH_MISSES), "br_mis_pred"},
    {GENERIC_HARDWARE(BUS_CYCLES), "bus_cycles"},
    {GENERIC_HARDWARE(STALLED_CYCLES_FRONTEND), "stall_frontend"},
    {GENERIC_HARDWARE(STALLED_CYCLES_BACKEND), "stall_backend"},
    {GENERIC_CACHE(L1D, READ, ACCESS), "l1d_cache"},
    {GENERIC_CACHE(L1D, READ, MISS), "l1d_cache_refill"},
    {GENERIC_CACHE(L1I, READ, ACCESS), "l1i_cache"},
    {GENERIC_CACHE(L1I, READ, MISS), "l1i_cache_refill"},
    {GENERIC_CACHE(DTLB, READ, ACCESS), "l1d_tlb"},
    {GENERIC_CACHE(DTLB, READ, MISS), "l1d_tlb_refill"},
    {GENERIC_CACHE(ITLB, READ, ACCESS), "l1i_tlb"},
    {GENERIC_CACHE(ITLB, READ, MISS), "l1i_tlb_refill"},
    {GENERIC_CACHE(LL, READ, ACCESS), "ll_cache_rd"},
    {GENERIC_CACHE(LL, READ, MISS), "ll_cache_miss_rd"},
    {GENERIC_CACHE(BPU, READ, ACCESS), "br_pred"},
    {GENERIC_CACHE(BPU, READ, MISS), "br_mis_pred"},
};

static bool is_generic(const struct event *event)
{
    return event->type == PERF_TYPE_HARDWARE || event->type == PERF_TYPE_HW_CACHE;
}

static bool is_arm(const struct pmu *pmu)
{
    return strncmp(pmu->name, "armv", strlen("armv")) == 0;
}

/* Whether the architecture gives a raw code one meaning on every kind of core. */
static bool code_is_architectural(const struct pmu *pmu, uint64_t config)
{
    static const uint64_t intel_codes[] = {0x3c, 0xc0, 0xc4, 0xc5, 0x13c, 0x412e, 0x4f2e};
    const uint64_t number = config & 0xffff;
    if (is_arm(pmu))
        return number < 0xc0 || (number >= 0x4000 && number < 0x40c0) || number >= 0x8000;
    for (size_t i = 0; i < LENGTH_OF(intel_codes); i++)
        if (intel_codes[i] == number)
            return true;
    return false;
}

static void generic_encode(const struct pmu *pmu, struct encoding *encoding)
{
    for (size_t i = 0; is_arm(pmu) && i < LENGTH_OF(pmuv3_names); i++) {
        if (pmuv3_names[i].type == encoding->type && pmuv3_names[i].config == encoding->config &&
            sysfs_event_config(pmu->name, pmuv3_names[i].name, &encoding->config)) {
            encoding->type = pmu->type;
            return;
        }
    }
    encoding->config |= (uint64_t)pmu->type << EXTENDED_TYPE_SHIFT;
}

/* The PMU that the kernel gives the event to: that of its type, or else the first. */
static size_t pmu_of_type(const struct target *target, uint32_t type)
{
    for (size_t i = 0; i < target->pmu_count; i++)
        if (target->pmus[i].type == type)
            return i;
    return 0;
}

static void hybrid_encode(const struct target *target, struct event *event)
{
    const struct encoding given = event->encodings[0];
    const size_t own = pmu_of_type(target, event->type);
    const bool everywhere =
        is_generic(event) ||
        (!event->of_one_pmu && code_is_architectural(&target->pmus[own], event->config));
    event->encoding_count = 0;
    for (size_t i = 0; i < target->pmu_count; i++) {
        if (!everywhere && i != own)
            continue;
        struct encoding *encoding = &event->encodings[event->encoding_count++];
        *encoding = given;
        encoding->pmu = i;
        if (is_generic(event))
            generic_encode(&target->pmus[i], encoding);
        else
            encoding->type = target->pmus[i].type;
    }
}

static void generic_translate(const struct target *target, struct event *event)
{
    const struct map *host = target->offline ? target->map : target->host_map;
    if (event->source != &generic_source || event->unit != UNIT_CORE || !host ||
        !host->translate_generic)
        return;
    if (!host->translate_generic(target, event)) {
        event_mark_unavailable(event, REFUSAL_UNSUPPORTED,
                               "this processor has no such event; pmumap list shows its own");
        return;
    }
    event->type = PERF_TYPE_RAW;
    event->map = NULL;
}

/* A raw code obeys the processor's rules, however it was spelt. */
static void rules_apply(const struct target *target, struct event *event)
{
    const bool as_chosen =
        event->source == &raw_source || (event->source == &generic_source && target->offline);
    const struct map *owner = as_chosen ? target->map : target->host_map;
    if (event->map || event->unit != UNIT_CORE || event->type != PERF_TYPE_RAW || !owner)
        return;
    event->map = owner;
    owner->constrain(target, event);
}

void encodings_complete(const struct target *target, struct event *event)
{
    generic_translate(target, event);
    rules_apply(target, event);
    event->encodings[0] = (struct encoding){.type = event->type,
                                            .config = event->config,
                                            .config1 = event->config1,
                                            .config2 = event->config2};
    event->encoding_count = 1;
    if (event->unit == UNIT_CORE && target_is_hybrid(target))
        hybrid_encode(target, event);
    topdown_constrain(target, event);
}
