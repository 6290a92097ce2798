#include "lib/model/event.h"

#include <assert.h>

struct alternative *event_add_alternative(struct event *event, uint64_t code, uint32_t counters)
{
    assert(event->alternative_count < EVENT_MAX_ALTERNATIVES);
    struct alternative *alternative = &event->alternatives[event->alternative_count++];
    *alternative = (struct alternative){.code = code, .counters = counters};
    return alternative;
}

void alternative_set_register(struct alternative *alternative, unsigned shared_register,
                              uint64_t value)
{
    assert(alternative->setting_count < ALTERNATIVE_MAX_SETTINGS);
    alternative->settings[alternative->setting_count++] =
        (struct register_setting){shared_register, value};
}

void event_mark_unavailable(struct event *event, enum refusal_kind kind, const char *reason)
{
    if (event->unavailable)
        return;
    event->unavailable = reason;
    event->unavailable_kind = kind;
}

bool event_available(const struct event *event, struct refusal *why)
{
    return !event->unavailable ||
           refuse_clause(why, event->unavailable_kind, event->name, event->unavailable);
}

bool software_is_clock(uint64_t config)
{
    return config == PERF_COUNT_SW_CPU_CLOCK || config == PERF_COUNT_SW_TASK_CLOCK;
}

bool software_is_page_fault(uint64_t config)
{
    return config == PERF_COUNT_SW_PAGE_FAULTS || config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
           config == PERF_COUNT_SW_PAGE_FAULTS_MAJ;
}

bool software_is_scheduling(uint64_t config)
{
    return config == PERF_COUNT_SW_CONTEXT_SWITCHES || config == PERF_COUNT_SW_CPU_MIGRATIONS ||
           config == PERF_COUNT_SW_CGROUP_SWITCHES;
}

bool software_is_in_every_kernel(uint64_t config)
{
    return config <= PERF_COUNT_SW_EMULATION_FAULTS;
}

bool event_has_levels(const struct event *event)
{
    return event->unit == UNIT_SOFTWARE ? !software_is_scheduling(event->config)
                                        : event->unit == UNIT_CORE;
}
