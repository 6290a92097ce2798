#include "native_maps/intel/rules.h"

static uint32_t general_counters(const struct target *target, unsigned model)
{
    return (UINT32_C(1) << model_general_counters(target, &intel_family.models[model])) - 1;
}

void intel_constrain(const struct target *target, unsigned model, struct event *event)
{
    const uint64_t code = event->config;
    const uint32_t fixed = code == 0xc0 ? FIXED_INSTRUCTIONS : code == 0x3c ? FIXED_CYCLES : 0;
    event_add_alternative(
        event, code, code == 0x300 ? FIXED_REFERENCE : fixed | general_counters(target, model));
}

uint32_t intel_watchdog_counters(const struct target *target, unsigned model)
{
    return FIXED_CYCLES | general_counters(target, model);
}
