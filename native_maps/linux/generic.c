#include "native_maps/linux/generic.h"

#include <linux/perf_event.h>

#include "lib/base/text.h"
#include "lib/model/catalog.h"

/* Each line of events.def becomes several ROW(name, description, type, config, takes masks). */
#define SOFTWARE(id, text, name)                                                                   \
    ROW("PERF_COUNT_SW_" #id, text, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id, false)                 \
    SOFTWARE_ALIAS(id, text, name)
/* Programs tell a software event by "PERF_COUNT_SW" in its name or description, as on stock. */
#define SOFTWARE_ALIAS(id, text, name)                                                             \
    ROW(name, text " (PERF_COUNT_SW_" #id ")", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id, false)
#define SOFTWARE_2(id, text, name, other) SOFTWARE(id, text, name) SOFTWARE_ALIAS(id, text, other)
#define HARDWARE(id, text, name)                                                                   \
    ROW("PERF_COUNT_HW_" #id, text, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id, false)                 \
    ROW(name, text, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id, false)
#define HARDWARE_2(id, text, name, other)                                                          \
    HARDWARE(id, text, name) ROW(other, text, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id, false)

/* A cache event's config is cache | operation << 8 | result << 16. */
#define OPERATION_SHIFT 8
#define RESULT_SHIFT 16
#define CACHE_ROW(id, name, text, operation, result)                                               \
    ROW(name, text, PERF_TYPE_HW_CACHE,                                                            \
        PERF_COUNT_HW_CACHE_##id | PERF_COUNT_HW_CACHE_OP_##operation << OPERATION_SHIFT |         \
            PERF_COUNT_HW_CACHE_RESULT_##result << RESULT_SHIFT,                                   \
        false)
#define CACHE_READ(id, name, text)                                                                 \
    ROW("PERF_COUNT_HW_CACHE_" #id, "Reads that missed " text ", unless masks say otherwise",      \
        PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##id, true)                                        \
    CACHE_ROW(id, name "-LOADS", "Reads of " text, READ, ACCESS)                                   \
    CACHE_ROW(id, name "-LOAD-MISSES", "Reads that missed " text, READ, MISS)
#define CACHE_FETCHED(id, name, text)                                                              \
    CACHE_READ(id, name, text)                                                                     \
    CACHE_ROW(id, name "-PREFETCHES", "Prefetches that looked in " text, PREFETCH, ACCESS)         \
    CACHE_ROW(id, name "-PREFETCH-MISSES", "Prefetches that missed " text, PREFETCH, MISS)
#define CACHE_ALL(id, name, text)                                                                  \
    CACHE_FETCHED(id, name, text)                                                                  \
    CACHE_ROW(id, name "-STORES", "Writes to " text, WRITE, ACCESS)                                \
    CACHE_ROW(id, name "-STORE-MISSES", "Writes that missed " text, WRITE, MISS)

static const struct map_event events[] = {
#define ROW(name, text, type, config, masked) {name, text},
#include "native_maps/linux/events.def"
#undef ROW
};

static const struct {
    uint32_t type;
    uint32_t config;
    bool masked;
} codes[] = {
#define ROW(name, text, type, config, masked) {type, config, masked},
#include "native_maps/linux/events.def"
#undef ROW
};

/* In the kernel's order: the three operations, then the two results. */
enum {
    OPERATION_MASKS = PERF_COUNT_HW_CACHE_OP_MAX
};
static const struct modifier cache_masks[] = {
    {"READ", "Reads (default)", 0, NULL},       {"WRITE", "Writes", 0, NULL},
    {"PREFETCH", "Prefetches", 0, NULL},        {"ACCESS", "Hits and misses alike", 0, NULL},
    {"MISS", "Misses only (default)", 0, NULL},
};

static bool generic_modifier(size_t event, size_t n, struct modifier *modifier)
{
    if (!codes[event].masked || n >= LENGTH_OF(cache_masks))
        return false;
    *modifier = cache_masks[n];
    return true;
}

static bool generic_encode(const struct target *target, const struct choices *choices,
                           struct event *event, struct refusal *why)
{
    (void)target;
    event->type = codes[event->index].type;
    event->config = codes[event->index].config;
    event->unit = event->type == PERF_TYPE_SOFTWARE ? UNIT_SOFTWARE : UNIT_CORE;

    const uint64_t operations = choices->given & ((1U << OPERATION_MASKS) - 1);
    const uint64_t results = choices->given >> OPERATION_MASKS;
    if (__builtin_popcountll(operations) > 1 || __builtin_popcountll(results) > 1)
        return refuse(why, REFUSAL_MALFORMED,
                      "%s: give one of READ, WRITE and PREFETCH, and one of ACCESS and MISS",
                      event->name);
    if (operations)
        event->config |= (uint64_t)__builtin_ctzll(operations) << OPERATION_SHIFT;
    /* As in libpfm4, these events count misses unless ACCESS is given. */
    if (codes[event->index].masked && results != 1U << PERF_COUNT_HW_CACHE_RESULT_ACCESS)
        event->config |= PERF_COUNT_HW_CACHE_RESULT_MISS << RESULT_SHIFT;
    return true;
}

static const struct preset presets[] = {
#include "native_maps/linux/presets.def"
};

static struct map_index name_index;

const struct map generic_map = {
    .name = "perf",
    .title = "Linux kernel",
    .prefixes = (const char *const[]){"perf", NULL},
    .events = events,
    .event_count = LENGTH_OF(events),
    .index = &name_index,
    .presets = presets,
    .preset_count = LENGTH_OF(presets),
    .encode = generic_encode,
};

/* The software events stand first. */
size_t generic_event_count(const struct target *target)
{
    size_t count = 0;
    while (count < LENGTH_OF(events) &&
           (target_has_pmu(target) || codes[count].type == PERF_TYPE_SOFTWARE))
        count++;
    return count;
}

static bool generic_list(const struct target *target, name_callback *visit, void *context)
{
    const size_t count = generic_event_count(target);
    for (size_t i = 0; i < count; i++) {
        char name[EVENT_NAME_SIZE] = "";
        text_append(name, sizeof name, "%s::%s", generic_map.name, events[i].name);
        if (!visit(name, context))
            return false;
    }
    return true;
}

static bool generic_resolve(const struct target *target, const struct name *name,
                            struct event *event, struct refusal *why)
{
    return table_resolve(target, &generic_map, true, name, event, why);
}

/* Not through event->map, which is the processor's once the event is translated. */
static bool generic_event_modifier(const struct event *event, size_t n, struct modifier *modifier)
{
    return generic_modifier(event->index, n, modifier);
}

const struct source generic_source = {.list = generic_list,
                                      .resolve = generic_resolve,
                                      .modifier = generic_event_modifier,
                                      .portable = true};
