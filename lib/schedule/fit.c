#include "lib/schedule/fit.h"

/* A depth-first search. Sets are at most as large as the counters are many, so it is short. */
struct search {
    const struct map *map;
    const struct event_list *list;
    uint64_t waived;
    size_t count;
    size_t members[MAP_MAX_COUNTERS]; /* the events with alternatives, most constrained first */
    unsigned freedom[MAP_MAX_COUNTERS];
    uint64_t values[MAP_MAX_REGISTERS];
    struct placement *placements;
};

static bool alternative_usable(const struct alternative *alternative, bool cpu_wide)
{
    return !(alternative->per_task_only && cpu_wide);
}

/* Adds the way's registers to `held`, unless one of them is taken or holds another value. */
static bool registers_claim(struct search *search, const struct alternative *alternative,
                            uint64_t *held)
{
    for (unsigned i = 0; i < alternative->setting_count; i++) {
        const struct register_setting *setting = &alternative->settings[i];
        const uint64_t bit = UINT64_C(1) << setting->shared_register;
        if (search->waived & bit)
            continue;
        if ((*held & bit) && (search->map->registers[setting->shared_register].exclusive ||
                              search->values[setting->shared_register] != setting->value))
            return false;
        search->values[setting->shared_register] = setting->value;
        *held |= bit;
    }
    return true;
}

static bool search_from(struct search *search, size_t depth, uint32_t taken, uint64_t held)
{
    if (depth == search->count)
        return true;
    const size_t member = search->members[depth];
    const struct event *event = search->list->events[member];
    for (unsigned w = 0; w < event->alternative_count; w++) {
        const struct alternative *alternative = &event->alternatives[w];
        uint64_t now_held = held;
        if (!alternative_usable(alternative, search->list->cpu_wide) ||
            !registers_claim(search, alternative, &now_held))
            continue;
        for (uint32_t vacant = alternative->counters & ~taken; vacant; vacant &= vacant - 1) {
            const int counter = __builtin_ctz(vacant);
            if (!search_from(search, depth + 1, taken | UINT32_C(1) << counter, now_held))
                continue;
            if (search->placements)
                search->placements[member] = (struct placement){counter, w};
            return true;
        }
    }
    return false;
}

uint32_t schedule_counters(const struct event *event, bool cpu_wide)
{
    uint32_t counters = 0;
    for (unsigned w = 0; w < event->alternative_count; w++)
        if (alternative_usable(&event->alternatives[w], cpu_wide))
            counters |= event->alternatives[w].counters;
    return counters;
}

static void member_insert(struct search *search, size_t member, unsigned freedom)
{
    size_t place = search->count++;
    for (; place > 0 && search->freedom[place - 1] > freedom; place--) {
        search->members[place] = search->members[place - 1];
        search->freedom[place] = search->freedom[place - 1];
    }
    search->members[place] = member;
    search->freedom[place] = freedom;
}

static bool search_run(const struct target *target, const struct event_list *list,
                       struct waivers waivers, struct placement *placements)
{
    struct search search; /* too large to zero for each of a planner's questions */
    search.map = NULL;
    search.list = list;
    search.waived = waivers.registers;
    search.count = 0;
    search.placements = placements;

    uint32_t reachable = 0;
    for (size_t i = 0; i < list->count; i++) {
        const struct event *event = list->events[i];
        if (placements)
            placements[i] = (struct placement){NO_COUNTER, 0};
        if (event->alternative_count == 0)
            continue;
        if (search.count == MAP_MAX_COUNTERS)
            return false;
        const uint32_t counters = schedule_counters(event, list->cpu_wide);
        reachable |= counters;
        search.map = event->map;
        member_insert(&search, i, (unsigned)__builtin_popcount(counters));
    }
    if (!search.map)
        return true;
    if (search.count > (size_t)__builtin_popcount(reachable))
        return false;

    const struct reservation *reservation =
        search.map->reserved && !waivers.reservation ? search.map->reserved(target) : NULL;
    uint64_t held = 0;
    if (reservation)
        registers_claim(&search, &reservation->alternative, &held);
    return search_from(&search, 0, reservation ? reservation->alternative.counters : 0, held);
}

bool schedule_fit(const struct target *target, const struct event_list *list,
                  struct placement *placements)
{
    return search_run(target, list, (struct waivers){0}, placements);
}

bool schedule_fit_waiving(const struct target *target, const struct event_list *list,
                          struct waivers waivers)
{
    return search_run(target, list, waivers, NULL);
}
