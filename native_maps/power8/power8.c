/* The descriptor of the POWER8, POWER8E and POWER8NVL. */
#include "lib/base/text.h"
#include "native_maps/power8/code.h"
#include "native_maps/power8/generic.h"

extern const struct map power8_map;

static const struct map_event events[] = {
#define POWER8_EVENT(name, code, description) {#name, description},
#include "native_maps/power8/power8-events.def"
#undef POWER8_EVENT
};

static const uint64_t codes[] = {
#define POWER8_EVENT(name, code, description) code,
#include "native_maps/power8/power8-events.def"
#undef POWER8_EVENT
};

static const struct preset presets[] = {
#include "native_maps/power8/presets.def"
};

enum {
    VERSION_POWER8E = 0x4b,
    VERSION_POWER8NVL = 0x4c,
    VERSION_POWER8 = 0x4d,
    MISNAMED_LWSYNC = 0x5094,
};

static bool power8_detect(const struct target *target)
{
    const uint32_t version = isa207_pvr(target) >> 16;
    return version == VERSION_POWER8E || version == VERSION_POWER8NVL || version == VERSION_POWER8;
}

static bool power8_encode(const struct target *target, const struct choices *choices,
                          struct event *event, struct refusal *why)
{
    (void)choices;
    (void)why;
    event->config = codes[event->index];
    if (event->config == MISNAMED_LWSYNC)
        event_mark_unavailable(event, REFUSAL_UNSUPPORTED,
                               "its code counts a kind of instruction cache miss, not barriers; "
                               "count PM_CMPLU_STALL_LWSYNC for their cost, or r5094 for the code");
    power8_constrain(target, event);
    return true;
}

static bool power8_translate_generic(const struct target *target, struct event *event)
{
    (void)target;
    const char *name = power8_generic_event(event);
    size_t index = 0;
    if (!name || !map_find_event(&power8_map, name, &index))
        return false;
    event->config = codes[index];
    return true;
}

static struct map_index name_index SPARSE;

const struct map power8_map = {
    .name = "power8",
    .title = "POWER8",
    .prefixes = (const char *const[]){"power8", NULL},
    .no_driver = "the kernel shows no POWER8 PMU; boot one that has CONFIG_PPC_PERF_CTRS, "
                 "without pmu_override=",
    .events = events,
    .event_count = LENGTH_OF(events),
    .index = &name_index,
    .presets = presets,
    .preset_count = LENGTH_OF(presets),
    .counters_at_once = ISA207_COUNTERS,
    .counter_names = power8_counter_names,
    .registers = power8_registers,
    .detect = power8_detect,
    .encode = power8_encode,
    .constrain = power8_constrain,
    .translate_generic = power8_translate_generic,
    .fields = power8_fields,
};
