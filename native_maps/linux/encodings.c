/* From the code that a source gives an event to what the kernel is asked for on each PMU. */
#include <string.h>

#include "lib/base/text.h"
#include "native_maps/linux/linux.h"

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
static size_t pmu_of_type(const struct pmu *pmus, size_t pmu_count, uint32_t type)
{
    for (size_t i = 0; i < pmu_count; i++)
        if (pmus[i].type == type)
            return i;
    return 0;
}

static void hybrid_encode(const struct pmu *pmus, size_t pmu_count, struct event *event)
{
    const struct encoding given = event->encodings[0];
    const size_t own = pmu_of_type(pmus, pmu_count, event->type);
    const bool everywhere = is_generic(event) || (!event->of_one_pmu &&
                                                  code_is_architectural(&pmus[own], event->config));
    event->encoding_count = 0;
    for (size_t i = 0; i < pmu_count; i++) {
        if (!everywhere && i != own)
            continue;
        struct encoding *encoding = &event->encodings[event->encoding_count++];
        *encoding = given;
        encoding->pmu = i;
        if (is_generic(event))
            generic_encode(&pmus[i], encoding);
        else
            encoding->type = pmus[i].type;
    }
}

/* The processor whose rules a core event obeys, however it was spelt. */
static const struct map *owner_of(const struct target *target, const struct event *event)
{
    if (event->unit != UNIT_CORE)
        return NULL;
    if (event->map && event->map->family != &generic_family)
        return event->map;
    const bool of_host =
        event->source == &sysfs_source || (event->source == &generic_source && !target->offline);
    return of_host ? target->host_map : target->map;
}

static const struct generic_code *generic_code_find(const struct map *map, size_t kind,
                                                    const struct event *event)
{
    const struct generic_code *row = map->family->generic_codes;
    for (size_t left = map->family->generic_code_count; left > 0; left--, row++)
        if (row->type == event->type && row->config == event->config &&
            model_is(map->kinds[kind], row->models))
            return row;
    return NULL;
}

/* A whole map counts its own event for a generic one. */
static void generic_replace(const struct target *target, const struct map *map, struct event *event)
{
    struct refusal unheard;
    const struct generic_code *row = generic_code_find(map, 0, event);
    event->config = row ? row->code : event->config;
    if (row && map->family->encode(target, &(struct choices){0}, event, &unheard))
        event->type = PERF_TYPE_RAW;
    else
        event_mark_unavailable(event, REFUSAL_UNSUPPORTED,
                               "this processor has no such event; pmumap list shows its own");
}

/* Leaves a generic event to the kernel unless the map knows its code on every kind of core. */
static void rules_apply(const struct target *target, const struct map *map, struct event *event)
{
    const struct generic_code *rows[MAX_CORE_PMUS] = {NULL};
    for (size_t i = 0; is_generic(event) && i < event->encoding_count; i++)
        if (!(rows[i] = generic_code_find(map, event->encodings[i].pmu, event)))
            return;
    const uint64_t config = event->config, config1 = event->config1;
    event->map = map;
    for (size_t i = 0; i < event->encoding_count; i++) {
        unsigned added = event->alternative_count;
        event->config = rows[i] ? rows[i]->code : event->encodings[i].config;
        event->config1 = rows[i] ? rows[i]->config1 : config1;
        map->family->constrain(target, map->kinds[event->encodings[i].pmu], event);
        while (added < event->alternative_count)
            event->alternatives[added++].pmu = (uint8_t)event->encodings[i].pmu;
    }
    event->config = config;
    event->config1 = config1;
}

/* The unit masks of event 0, which no counter takes but the fixed ones. */
enum {
    CODE_BITS = 0xffff,
    SLOTS = 0x0400,
    FIRST_METRIC = 0x8000,
    METRIC_NUMBER_BITS = 0x0700,
};

/* The maps take their roles from the lowest bit up. */
static const struct companion slots = {.roles = UINT32_C(1) << 31};

void topdown_lead(struct event *event)
{
    event->roles |= slots.roles;
}

void topdown_follow(struct event *event, const char *leader)
{
    event->companion = &slots;
    event->leader = leader;
}

/* Other vendors give these codes other meanings, and older cores none. */
static bool has_slots(const struct pmu *pmu)
{
    uint64_t config = 0;
    return sysfs_event_config(pmu->name, "slots", &config) && config == SLOTS;
}

/* For a processor without a map. */
static void topdown_constrain(const struct target *target, struct event *event)
{
    const struct encoding *encoding = &event->encodings[0];
    const struct pmu *pmu = &target->pmus[encoding->pmu];
    const uint64_t code = encoding->config & CODE_BITS;
    const bool is_metric = (code & ~(uint64_t)METRIC_NUMBER_BITS) == FIRST_METRIC;
    if ((!is_metric && code != SLOTS) || event->unit != UNIT_CORE || !target_has_pmu(target) ||
        encoding->type != pmu->type || !target_is_host(target) || !has_slots(pmu))
        return;
    if (is_metric)
        topdown_follow(event, strcmp(pmu->name, "cpu") == 0 ? "cpu/slots/" : "cpu_core/slots/");
    else
        topdown_lead(event);
}

/* The PMUs of the event's processor. Those of another machine have only names. */
static size_t pmus_of(const struct target *target, const struct map *owner, struct pmu *imagined,
                      const struct pmu **pmus)
{
    *pmus = target->pmus;
    if (!owner || (owner == target->host_map && target_has_pmu(target)))
        return target->pmu_count;
    *pmus = imagined;
    const size_t count = owner->kind_count;
    for (size_t kind = 0; count > 1 && kind < count; kind++) {
        imagined[kind] = (struct pmu){.type = PERF_TYPE_RAW};
        text_copy(imagined[kind].name, sizeof imagined->name, map_pmu_name(owner, kind));
    }
    return count;
}

void encodings_complete(const struct target *target, struct event *event)
{
    const struct map *owner = owner_of(target, event);
    if (owner && map_is_whole(owner) && event->source == &generic_source)
        generic_replace(target, owner, event);

    struct pmu imagined[MAX_CORE_PMUS];
    const struct pmu *pmus = NULL;
    const size_t pmu_count = pmus_of(target, owner, imagined, &pmus);
    /* A thin map has given each kind of core its own code. */
    for (size_t i = 0; i < event->encoding_count; i++)
        event->encodings[i].type = pmu_count > 1 ? pmus[event->encodings[i].pmu].type : event->type;
    if (event->encoding_count == 0) {
        event->encodings[event->encoding_count++] = (struct encoding){.type = event->type,
                                                                      .config = event->config,
                                                                      .config1 = event->config1,
                                                                      .config2 = event->config2};
        if (event->unit == UNIT_CORE && pmu_count > 1)
            hybrid_encode(pmus, pmu_count, event);
    }
    if (owner)
        rules_apply(target, owner, event);
    else
        topdown_constrain(target, event);
}
