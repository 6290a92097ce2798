#include "lib/schedule/conflict.h"

#include <string.h>

#include "lib/base/text.h"

/* Shrinking */

static bool smaller_find(struct shrinking *search, size_t size, size_t next, size_t *chosen,
                         size_t count)
{
    if (count == size) {
        search->budget--;
        return !search->fits(chosen, count, search->context);
    }
    for (size_t i = next; search->budget > 0 && i + size - count <= search->total; i++) {
        chosen[count] = i;
        if (!(search->is_futile && search->is_futile(i, next, size, search->context)) &&
            smaller_find(search, size, i + 1, chosen, count + 1))
            return true;
    }
    return false;
}

/* Takes the shortest start that conflicts, less each member that it conflicts without. Then it
 * tries the smaller subsets of all. */
size_t conflict_shrink(struct shrinking *search, size_t *members)
{
    size_t count = 0;
    do
        members[count] = count;
    while (++count < search->total && search->fits(members, count, search->context));

    for (size_t next = count; next-- > 1;) {
        size_t *place = &members[next - 1];
        const size_t member = *place, after = count-- - next;
        memmove(place, place + 1, after * sizeof *place);
        if (search->fits(members, count, search->context)) {
            memmove(place + 1, place, after * sizeof *place);
            *place = member;
            count++;
        }
    }
    size_t chosen[MAP_MAX_COUNTERS];
    for (size_t size = 1; size < count && size <= MAP_MAX_COUNTERS; size++)
        if (smaller_find(search, size, 0, chosen, 0))
            memcpy(members, chosen, (count = size) * sizeof *chosen);
    return count;
}

/* The scheduler's conflicts */

struct event_trial {
    const struct target *target;
    const struct event_list *list;
    bool single_counters;
    const struct event *events[SET_MAX_EVENTS];
};

static struct event_list subset_of(const struct event_list *list, const size_t *members,
                                   size_t count, const struct event **events)
{
    for (size_t i = 0; i < count; i++)
        events[i] = list->events[members[i]];
    return (struct event_list){events, count, list->cpu_wide};
}

static bool events_fit(const size_t *members, size_t count, void *context)
{
    struct event_trial *judging = context;
    const struct event_list subset = subset_of(judging->list, members, count, judging->events);
    return schedule_fit(judging->target, &subset, NULL);
}

/* Whether an event from `first` on, before this one, is the same to the scheduler. */
static bool has_twin(const struct event_list *list, size_t first, size_t place)
{
    const struct event *event = list->events[place];
    for (size_t i = place; i-- > first;) {
        bool alike = list->events[i]->alternative_count == event->alternative_count &&
                     list->events[i]->leader_counters == event->leader_counters;
        for (unsigned w = 0; alike && w < event->alternative_count; w++)
            alike = alternatives_alike(&list->events[i]->alternatives[w], &event->alternatives[w]);
        if (alike)
            return true;
    }
    return false;
}

/* Whether each event takes one counter of the first PMU, and nothing else takes any. */
static bool takes_single_counters(const struct target *target, const struct event_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        const struct event *event = list->events[i];
        for (unsigned w = 0; w < event->alternative_count; w++)
            if (event->alternatives[w].paired || event->alternatives[w].pmu != 0)
                return false;
        if (event->leader_counters || (event->alternative_count && target->machine.watchdog))
            return false;
    }
    return true;
}

/* An event that finds a counter whichever the others take is in no minimal conflict. */
static bool event_is_futile(size_t place, size_t first, size_t size, void *context)
{
    const struct event_trial *judging = context;
    const struct event *event = judging->list->events[place];
    uint32_t counters = 0;
    for (unsigned w = 0; judging->single_counters && w < event->alternative_count; w++)
        if (size == 1 || event->alternatives[w].setting_count == 0)
            counters |= alternative_counters(&event->alternatives[w], 0, judging->list->cpu_wide);
    for (size_t taken = 1; taken < size; taken++)
        counters &= counters - 1;
    return event->alternative_count == 0 || counters || has_twin(judging->list, first, place);
}

void counters_describe(const struct map *map, uint32_t counters, char *text, size_t size)
{
    const int longest_list = 8;
    text[0] = '\0';
    for (uint64_t rest = counters; rest;) {
        const int first = __builtin_ctzll(rest), adjacent = __builtin_ctzll(~(rest >> first));
        const int last = adjacent > longest_list ? first + adjacent - 1 : first;
        text_join(text, size, ", ", map_counter_name(map, (unsigned)first));
        if (last > first)
            text_append(text, size, " to %s", map_counter_name(map, (unsigned)last));
        rest &= ~UINT64_C(1) << last;
    }
}

struct conflict_demand {
    uint32_t counters;
    uint64_t registers;
    bool paired, led;
};

static struct conflict_demand demand_of(const struct event_list *list, size_t pmu)
{
    struct conflict_demand demand = {0};
    for (size_t i = 0; i < list->count; i++) {
        for (unsigned w = 0; w < list->events[i]->alternative_count; w++) {
            const struct alternative *alternative = &list->events[i]->alternatives[w];
            const uint32_t counters = alternative_counters(alternative, pmu, list->cpu_wide);
            if (!counters)
                continue;
            demand.counters |= counters | (alternative->paired ? counters << 1 : 0) |
                               list->events[i]->leader_counters;
            demand.paired |= alternative->paired;
            demand.led |= list->events[i]->leader_counters != 0;
            for (unsigned n = 0; n < alternative->setting_count; n++)
                demand.registers |= UINT64_C(1) << alternative->settings[n].shared_register;
        }
    }
    return demand;
}

/* The fewest of the wanted registers that would have to go for the set to fit. 0 if none helps. */
static uint64_t registers_to_blame(const struct target *target, const struct event_list *list,
                                   uint64_t wanted)
{
    struct waivers waivers = {.registers = wanted};
    if (!schedule_fit_waiving(target, list, waivers))
        return 0;
    for (; wanted; wanted &= wanted - 1) {
        const struct waivers fewer = {.registers = waivers.registers & ~(wanted & -wanted)};
        if (schedule_fit_waiving(target, list, fewer))
            waivers = fewer;
    }
    return waivers.registers;
}

/* Names the resource, and returns how the events stand to it. */
static const char *resource_find(const struct target *target, const struct event_list *list,
                                 size_t pmu, char *resource, size_t size)
{
    const struct map *map = list->events[0]->map;
    const struct conflict_demand demand = demand_of(list, pmu);
    uint64_t blamed = registers_to_blame(target, list, demand.registers);
    if (!blamed) {
        counters_describe(map, demand.counters, resource, size);
        if (list->count == 1)
            return "needs";
        if (demand.led)
            return "compete, with the leader that must be counted too, for";
        return demand.paired ? "compete, a paired event taking two counters, for" : "compete for";
    }
    bool exclusive = false;
    resource[0] = '\0';
    for (; blamed; blamed &= blamed - 1) {
        const struct shared_register *shared = &map->family->registers[__builtin_ctzll(blamed)];
        text_join(resource, size, ", ", shared->name);
        exclusive |= shared->exclusive;
    }
    if (list->count == 1)
        return "needs";
    return exclusive ? "compete for" : "need different values in";
}

/* Leaves names out rather than crowd the cause out of the reason. */
static void names_join(const struct event_list *list, char *text, size_t size)
{
    const size_t room = size - sizeof " and 99 more";
    text_copy(text, size, list->events[0]->name);
    for (size_t i = 1; i < list->count; i++) {
        const char *separator = i + 1 == list->count ? " and " : ", ";
        if (strlen(text) + strlen(separator) + strlen(list->events[i]->name) > room) {
            text_append(text, size, " and %zu more", list->count - i);
            return;
        }
        text_append(text, size, "%s%s", separator, list->events[i]->name);
    }
}

void conflict_find(const struct target *target, const struct event_list *list, const char *remedy,
                   struct conflict *conflict, struct refusal *why)
{
    struct event_trial judging; /* too large to zero for each of many sets */
    judging.target = target;
    judging.list = list;
    judging.single_counters = takes_single_counters(target, list);
    const size_t total = list->count < SET_MAX_EVENTS ? list->count : SET_MAX_EVENTS, budget = 2000;
    conflict->count =
        conflict_shrink(&(struct shrinking){total, budget, events_fit, event_is_futile, &judging},
                        conflict->members);
    const struct event_list subset =
        subset_of(list, conflict->members, conflict->count, judging.events);
    const struct event_list *members = &subset;
    const size_t pmu = schedule_crowded_pmu(target, members);
    const char *relation =
        resource_find(target, members, pmu, conflict->resource, sizeof conflict->resource);
    const char *kind = map_pmu_name(members->events[0]->map, pmu);
    if (kind || (target_is_host(target) && target_is_hybrid(target) && pmu < target->pmu_count))
        text_append(conflict->resource, sizeof conflict->resource, " of %s",
                    kind ? kind : target->pmus[pmu].name);

    char names[640];
    names_join(members, names, sizeof names);
    const char *own = members->events[0]->map->family->watchdog_remedy;
    const bool is_watchdogs =
        schedule_fit_waiving(target, members, (struct waivers){.watchdog = true});
    refuse(why, REFUSAL_CONFLICT, "%s %s %s%s", names, relation, conflict->resource,
           is_watchdogs ? ", where the NMI watchdog is in the way" : "");
    if (is_watchdogs)
        advise(why, "turn it off with sysctl kernel.nmi_watchdog=0%s",
               own ? own : ", or count fewer events at once");
    else if (remedy)
        advise(why, "%s", remedy);
}

bool conflict_check(const struct target *target, const struct event_list *list, const char *remedy,
                    struct refusal *why)
{
    if (schedule_fit(target, list, NULL))
        return true;
    struct conflict conflict;
    conflict_find(target, list, remedy, &conflict, why);
    return false;
}

bool companions_check(const struct event_list *list, struct refusal *why)
{
    for (size_t i = 0; i < list->count; i++) {
        const struct event *event = list->events[i];
        if (!event->leader && schedule_lacks_companion(list, event))
            return refuse_clause(why, REFUSAL_INVALID, event->name, event->companion->missing);
    }
    return true;
}
