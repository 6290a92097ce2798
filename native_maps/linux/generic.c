/* The kernel's generic events, and raw codes. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "native_maps/linux/linux.h"

/* Each line of events.def becomes several EVENT(name, description, type, config, takes masks). */
#define SOFTWARE(id, text, name)                                                                   \
    EVENT("PERF_COUNT_SW_" #id, text, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id, false)               \
    SOFTWARE_ALIAS(id, text, name)
/* Programs tell a software event by "PERF_COUNT_SW" in its name or description, as on stock. */
#define SOFTWARE_ALIAS(id, text, name)                                                             \
    EVENT(name, text " (PERF_COUNT_SW_" #id ")", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id, false)
#define SOFTWARE_2(id, text, name, other) SOFTWARE(id, text, name) SOFTWARE_ALIAS(id, text, other)
#define HARDWARE(id, text, name)                                                                   \
    EVENT("PERF_COUNT_HW_" #id, text, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id, false)               \
    EVENT(name, text, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id, false)
#define HARDWARE_2(id, text, name, other)                                                          \
    HARDWARE(id, text, name) EVENT(other, text, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id, false)

/* A cache event's config is cache | operation << 8 | result << 16. */
#define OPERATION_SHIFT 8
#define RESULT_SHIFT 16
#define CACHE_EVENT(id, name, text, operation, result)                                             \
    EVENT(name, text, PERF_TYPE_HW_CACHE,                                                          \
          PERF_COUNT_HW_CACHE_##id | PERF_COUNT_HW_CACHE_OP_##operation << OPERATION_SHIFT |       \
              PERF_COUNT_HW_CACHE_RESULT_##result << RESULT_SHIFT,                                 \
          false)
#define CACHE_READ(id, name, text)                                                                 \
    EVENT("PERF_COUNT_HW_CACHE_" #id, "Reads that missed " text ", unless masks say otherwise",    \
          PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##id, true)                                      \
    CACHE_EVENT(id, name "-LOADS", "Reads of " text, READ, ACCESS)                                 \
    CACHE_EVENT(id, name "-LOAD-MISSES", "Reads that missed " text, READ, MISS)
#define CACHE_FETCHED(id, name, text)                                                              \
    CACHE_READ(id, name, text)                                                                     \
    CACHE_EVENT(id, name "-PREFETCHES", "Prefetches that looked in " text, PREFETCH, ACCESS)       \
    CACHE_EVENT(id, name "-PREFETCH-MISSES", "Prefetches that missed " text, PREFETCH, MISS)
#define CACHE_ALL(id, name, text)                                                                  \
    CACHE_FETCHED(id, name, text)                                                                  \
    CACHE_EVENT(id, name "-STORES", "Writes to " text, WRITE, ACCESS)                              \
    CACHE_EVENT(id, name "-STORE-MISSES", "Writes that missed " text, WRITE, MISS)

/* A row's code is the type, the flag and the config. */
#define TAKES_MASKS (UINT64_C(1) << 31)
#define EVENT(name, text, type, config, masked)                                                    \
    WHOLE_EVENT(name, (uint64_t)(type) << 32 | ((masked) ? TAKES_MASKS : 0) | (config), text)

static const struct model models[] = {MODEL("perf", "Linux kernel", "", .hosts = "")};

#define FAMILY_EVENTS "native_maps/linux/events.def"
#include "lib/model/family_tables.h"

extern const char linux_presets[], linux_metrics[];

const struct map *generic_map(void)
{
    return family_map(&generic_family, 0);
}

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
    if (!(map_event_code(generic_map(), &generic_map()->events[event], 0) & TAKES_MASKS) ||
        n >= LENGTH_OF(cache_masks))
        return false;
    *modifier = cache_masks[n];
    return true;
}

static bool generic_encode(const struct target *target, const struct choices *choices,
                           struct event *event, struct refusal *why)
{
    (void)target;
    const bool takes_masks = event->config & TAKES_MASKS;
    event->type = (uint32_t)(event->config >> 32);
    event->config &= TAKES_MASKS - 1;
    event->unit = event->type == PERF_TYPE_SOFTWARE ? UNIT_SOFTWARE : UNIT_CORE;

    const uint64_t operations = choices->given & ((1U << OPERATION_MASKS) - 1);
    const uint64_t results = choices->given >> OPERATION_MASKS;
    if (__builtin_popcountll(operations) > 1 || __builtin_popcountll(results) > 1)
        return refuse_about(why, REFUSAL_MALFORMED, event->name,
                            "give one of READ, WRITE and PREFETCH, and one of ACCESS and MISS");
    if (operations)
        event->config |= (uint64_t)__builtin_ctzll(operations) << OPERATION_SHIFT;
    /* As in libpfm4, these events count misses unless ACCESS is given. */
    if (takes_masks && results != 1U << PERF_COUNT_HW_CACHE_RESULT_ACCESS)
        event->config |= PERF_COUNT_HW_CACHE_RESULT_MISS << RESULT_SHIFT;
    return true;
}

const struct family generic_family = {
    FAMILY_TABLES,
    .presets = linux_presets,
    .metrics = linux_metrics,
    .modifier = generic_modifier,
    .encode = generic_encode,
};

/* The software events stand first. */
size_t generic_event_count(const struct target *target)
{
    if (target_has_pmu(target))
        return ROW_COUNT;
    size_t count = 0;
    for (const struct event_row *row = generic_family.rows; row->code >> 32 == PERF_TYPE_SOFTWARE;
         row = row_next(row))
        count++;
    return count;
}

static bool generic_list(const struct target *target, name_callback *visit, void *context)
{
    const size_t count = generic_event_count(target);
    for (size_t i = 0; i < count; i++) {
        char name[EVENT_NAME_SIZE] = "";
        text_append(name, sizeof name, "perf::%s", generic_map()->events[i].key.name);
        if (!visit(name, context))
            return false;
    }
    return true;
}

static bool generic_resolve(const struct target *target, const struct name *name,
                            struct event *event, struct refusal *why)
{
    return table_resolve(target, generic_map(), true, name, event, why);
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

/* With or without stock's prefix, perf_raw::. */
static bool raw_resolve(const struct target *target, const struct name *name, struct event *event,
                        struct refusal *why)
{
    (void)target;
    if (name->perf_style || (name->pmu && strcasecmp(name->pmu, "perf_raw") != 0) ||
        strncasecmp(name->event, "r", 1) != 0)
        return source_pass(why);
    const char *digits = name->event + (strncasecmp(name->event, "r0x", 3) == 0 ? 3 : 1);
    const size_t length = strspn(digits, "0123456789abcdefABCDEF");
    if (length == 0 || length > 2 * sizeof event->config || digits[length])
        return source_pass(why);

    event->config = strtoull(digits, NULL, 16);
    event->description = "A raw code for the processor's counters";
    text_append(event->name, sizeof event->name, "perf_raw::r%04" PRIx64, event->config);
    struct choices none;
    return name_apply_parts(name, NULL, event, &none, why);
}

const struct source raw_source = {.resolve = raw_resolve, .modifier = source_no_modifier};
