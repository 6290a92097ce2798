/* The lines of Linux's perf that count the same as we do, or find the functions that cause it. */
#include <inttypes.h>
#include <string.h>

#include "lib/base/text.h"
#include "native_maps/linux/linux.h"
#include "utils/lookup.h"

static void cache_event_write(uint64_t config, char *text, size_t size)
{
    static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                         "iTLB",      "branch",    "node"};
    static const char *const operations[][2] = {
        {"loads", "load-misses"}, {"stores", "store-misses"}, {"prefetches", "prefetch-misses"}};
    text_append(text, size, "%s-%s", caches[config & 0xff],
                operations[config >> 8 & 0xff][config >> 16]);
}

/* In the table, perf's own name follows the constant's. */
static void generic_event_write(const struct event *event, char *text, size_t size)
{
    const char *name = generic_map()->events[event->index].key.name;
    if (strncmp(name, "PERF_COUNT_", strlen("PERF_COUNT_")) == 0)
        name = generic_map()->events[event->index + 1].key.name;
    text_copy(text, size, name);
    text_to_lower(text);
}

static void configs_write(const struct event *event, char *text, size_t size)
{
    const char *pmu = sysfs_pmu_name(event->type);
    text_append(text, size, "%s/config=0x%" PRIx64, pmu ? pmu : "cpu", event->config);
    if (event->config1)
        text_append(text, size, ",config1=0x%" PRIx64, event->config1);
    if (event->config2)
        text_append(text, size, ",config2=0x%" PRIx64, event->config2);
    text_append(text, size, "/");
}

/* Left to itself perf counts every level, and PAPI only user mode. */
static void levels_write(const struct event *event, char *text, size_t size)
{
    if (!event_has_levels(event))
        return;
    const int64_t *given = event->qualifiers;
    text_append(text, size, "%s%s%s%s", strchr(text, '/') ? "" : ":",
                given[QUALIFIER_USER] != 0 ? "u" : "", given[QUALIFIER_KERNEL] == 1 ? "k" : "",
                given[QUALIFIER_HYPERVISOR] == 1 ? "h" : "");
}

/* Each kind of core has its own code. */
static void kinds_write(const struct event *event, char *text, size_t size)
{
    for (size_t i = 0; i < event->encoding_count; i++) {
        const struct encoding *encoding = &event->encodings[i];
        text_append(text, size, "%s%s/config=0x%" PRIx64, i ? "," : "",
                    map_pmu_name(event->map, encoding->pmu), encoding->config);
        if (encoding->config1)
            text_append(text, size, ",config1=0x%" PRIx64, encoding->config1);
        text_append(text, size, "/");
        levels_write(event, text, size);
    }
}

/* The argument of `perf -e` that counts the same as PAPI does in its default domain. */
static void spelling_write(const struct event *event, char *text, size_t size)
{
    text[0] = '\0';
    if (event->source != &generic_source && event->map && map_pmu_name(event->map, 0)) {
        kinds_write(event, text, size);
        return;
    }
    if (event->source == &generic_source && event->type == PERF_TYPE_HW_CACHE)
        cache_event_write(event->config, text, size);
    else if (event->source == &generic_source && event->type != PERF_TYPE_RAW)
        generic_event_write(event, text, size);
    else if (event->type == PERF_TYPE_RAW && !event->config1 && !event->config2)
        text_append(text, size, "r%" PRIx64, event->config);
    else
        configs_write(event, text, size);
    levels_write(event, text, size);
}

/* Writes the leader that one of the events needs, at that event's levels, or else nothing. */
static void leader_write(const struct target *target, const struct item *item, char *text,
                         size_t size)
{
    for (size_t i = 0; i < item->event_count; i++) {
        const struct event *follower = item->events[i];
        struct event leader;
        struct refusal unheard;
        if (!follower->leader || !catalog_resolve(target, follower->leader, &leader, &unheard))
            continue;
        memcpy(leader.qualifiers, follower->qualifiers, sizeof leader.qualifiers);
        spelling_write(&leader, text, size);
    }
}

/* A preset's events go in braces, which makes perf count them together as PAPI does. */
json_t *perf_stat_line(const struct target *target, const struct item *item)
{
    char arguments[CELL_SIZE] = "";
    leader_write(target, item, arguments, sizeof arguments);
    const bool several = *arguments || item->event_count > 1;
    for (size_t i = 0; i < item->event_count; i++) {
        char spelling[EVENT_NAME_SIZE];
        spelling_write(item->events[i], spelling, sizeof spelling);
        text_join(arguments, sizeof arguments, ",", spelling);
    }
    /* No group spans a hybrid's PMUs. */
    if (several && !(item->events[0]->map && map_pmu_name(item->events[0]->map, 0)))
        return json_sprintf("perf stat -e '{%s}'", arguments);
    return item->event_count ? json_sprintf("perf stat -e %s", arguments) : json_null();
}

/* Appends the event and a comma to a list that begins with one, unless it is there. */
static void spelling_add(const char *spelling, char *list)
{
    if (!strstr(list, formatted(",%s,", spelling)))
        text_append(list, CELL_SIZE, "%s,", spelling);
}

/* Events that need a leader cannot sample, so the cycles do, and each sample has their counts.
 * The others stay outside that group, since they may not all fit on the counters at once. */
json_t *perf_record_line(const struct target *target, const struct item *const *items, size_t count)
{
    char leader[EVENT_NAME_SIZE] = "", followers[CELL_SIZE] = ",", others[CELL_SIZE] = ",";
    for (const struct item *const *item = items; item < items + count; item++) {
        leader_write(target, *item, leader, sizeof leader);
        for (size_t i = 0; i < (*item)->event_count; i++) {
            const struct event *event = (*item)->events[i];
            char spelling[EVENT_NAME_SIZE];
            spelling_write(event, spelling, sizeof spelling);
            if (event->unit <= UNIT_CORE && strcmp(spelling, leader) != 0)
                spelling_add(spelling, event->leader ? followers : others);
        }
    }
    const char *list = *leader ? formatted(",'{%s,cycles:u%.*s}:S'%s", leader,
                                           (int)strlen(followers) - 1, followers, others)
                               : others;
    const int length = (int)strlen(list) - 2; /* less the commas at its ends */
    return length < 0 ? json_null()
                      : json_sprintf("perf record -e %.*s -- COMMAND", length, list + 1);
}
