#include "native_maps/linux/topdown.h"

#include <string.h>

#include "native_maps/linux/sysfs.h"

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

void topdown_constrain(const struct target *target, struct event *event)
{
    const struct encoding *encoding = &event->encodings[0];
    const struct pmu *pmu = &target->pmus[encoding->pmu];
    const uint64_t code = encoding->config & CODE_BITS;
    const bool is_metric = (code & ~(uint64_t)METRIC_NUMBER_BITS) == FIRST_METRIC;
    if ((!is_metric && code != SLOTS) || event->unit != UNIT_CORE || !target_has_pmu(target) ||
        encoding->type != pmu->type || target->map != target->host_map || !has_slots(pmu))
        return;
    if (is_metric)
        topdown_follow(event, strcmp(pmu->name, "cpu") == 0 ? "cpu/slots/" : "cpu_core/slots/");
    else
        topdown_lead(event);
}
