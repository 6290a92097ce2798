/*
 * Each PMU is judged apart. Shared registers first rule out the alternatives that they can, and a
 * matching then gives the events counters from all that are left. Only where that matching breaks
 * a rule that it cannot see does the search branch: on one event's alternative, or a pair's place.
 */
#include "lib/schedule/fit.h"

#include <string.h>

/* Bipartite matching of events to counters, by augmenting paths */

/* Only `count` and `taken` need to be zeroed. */
struct matching {
    unsigned count;
    uint32_t taken;
    uint32_t allowed[MAP_MAX_COUNTERS];
    uint8_t counter_of[MAP_MAX_COUNTERS]; /* in the order of the adds */
    uint8_t holder_of[MAP_MAX_COUNTERS];
};

static bool counter_give(struct matching *matching, unsigned holder, uint32_t counters)
{
    const int counter = __builtin_ctz(counters);
    matching->taken |= UINT32_C(1) << counter;
    matching->counter_of[holder] = (uint8_t)counter;
    matching->holder_of[counter] = (uint8_t)holder;
    return true;
}

/* Each counter is visited once, so an add takes at most as many steps as there are counters. */
static bool path_augment(struct matching *matching, unsigned holder, uint32_t *visited)
{
    const uint32_t allowed = matching->allowed[holder];
    if (allowed & ~matching->taken)
        return counter_give(matching, holder, allowed & ~matching->taken);
    uint32_t unvisited = allowed & ~*visited;
    *visited |= unvisited;
    for (; unvisited; unvisited &= unvisited - 1)
        if (path_augment(matching, matching->holder_of[__builtin_ctz(unvisited)], visited))
            return counter_give(matching, holder, unvisited);
    return false;
}

/* Finds one of the allowed counters, a preferred one if it is free, and may move others for it. */
static bool matching_add(struct matching *matching, uint32_t allowed, uint32_t preferred)
{
    if (matching->count == MAP_MAX_COUNTERS)
        return false;
    const unsigned holder = matching->count++;
    matching->allowed[holder] = allowed;
    uint32_t visited = 0;
    return preferred & ~matching->taken
               ? counter_give(matching, holder, preferred & ~matching->taken)
               : path_augment(matching, holder, &visited);
}

/* The search */

/* What takes a counter: an event, a leader that is brought along, or the NMI watchdog. */
struct member {
    const struct alternative *alternatives;
    unsigned alternative_count;
    struct placement *placement; /* or NULL */
};

/* The counters that a member may still take, by each of its alternatives. */
struct domain {
    uint32_t counters[EVENT_MAX_ALTERNATIVES];
    unsigned open; /* bit n: alternative n has some */
};

struct problem {
    const struct map *map;
    uint64_t waived;
    size_t count;
    struct member members[MAP_MAX_COUNTERS];
    struct domain domains[MAP_MAX_COUNTERS];
    uint32_t leader_roles;
    struct alternative leaders[MAP_MAX_COUNTERS];
};

/* Only `held` needs to be zeroed. */
struct register_use {
    uint64_t held;
    uint8_t used[MAP_MAX_REGISTERS];
    uint64_t values[MAP_MAX_REGISTERS][1 + MAP_MAX_SPARES];
};

static bool is_single(uint32_t bits)
{
    return (bits & (bits - 1)) == 0;
}

/* Which of the register and its spares would take the setting. It is past them if none would. */
static unsigned register_place(const struct problem *problem, const struct register_use *registers,
                               const struct register_setting *setting)
{
    const unsigned number = setting->shared_register;
    const unsigned used = registers->held >> number & 1 ? registers->used[number] : 0;
    unsigned place = problem->map->family->registers[number].exclusive ? used : 0;
    while (place < used && registers->values[number][place] != setting->value)
        place++;
    return place;
}

static bool registers_allow(const struct problem *problem, const struct register_use *registers,
                            const struct alternative *alternative)
{
    for (unsigned i = 0; i < alternative->setting_count; i++) {
        const struct register_setting *setting = &alternative->settings[i];
        if (((registers->held & ~problem->waived) >> setting->shared_register & 1) &&
            register_place(problem, registers, setting) >
                problem->map->family->registers[setting->shared_register].spares)
            return false;
    }
    return true;
}

static bool registers_claim(const struct problem *problem, struct register_use *registers,
                            const struct alternative *alternative)
{
    if (!registers_allow(problem, registers, alternative))
        return false;
    for (unsigned i = 0; i < alternative->setting_count; i++) {
        const struct register_setting *setting = &alternative->settings[i];
        const unsigned number = setting->shared_register;
        if (problem->waived >> number & 1)
            continue;
        const unsigned place = register_place(problem, registers, setting);
        if (!(registers->held >> number & 1) || place == registers->used[number])
            registers->used[number] = (uint8_t)(place + 1);
        registers->values[number][place] = setting->value;
        registers->held |= UINT64_C(1) << number;
    }
    return true;
}

/* Claims the registers of the members that have one alternative left, until no more come to that.
 */
static bool registers_propagate(const struct problem *problem, struct domain *domains,
                                struct register_use *registers)
{
    registers->held = 0;
    uint32_t claimed = 0;
    for (bool again = true, undecided = false; again; again &= undecided) {
        again = undecided = false;
        for (size_t i = 0; i < problem->count; i++) {
            const struct alternative *alternatives = problem->members[i].alternatives;
            unsigned *open = &domains[i].open;
            if (claimed >> i & 1)
                continue;
            for (unsigned left = is_single(*open) ? 0 : *open; left; left &= left - 1)
                if (!registers_allow(problem, registers, &alternatives[__builtin_ctz(left)]))
                    *open &= ~(left & -left);
            if (!is_single(*open)) {
                undecided = true;
                continue;
            }
            if (!*open || !registers_claim(problem, registers, &alternatives[__builtin_ctz(*open)]))
                return false;
            claimed |= UINT32_C(1) << i;
            again = true;
        }
    }
    return true;
}

static uint32_t domain_counters(const struct domain *domain)
{
    uint32_t counters = 0;
    for (unsigned left = domain->open; left; left &= left - 1)
        counters |= domain->counters[__builtin_ctz(left)];
    return counters;
}

/* The member's alternative, if it has only one left and that takes two counters. */
static const struct alternative *pair_of(const struct problem *problem,
                                         const struct domain *domains, size_t member)
{
    const struct alternative *first =
        &problem->members[member].alternatives[__builtin_ctz(domains[member].open)];
    return first->paired && is_single(domains[member].open) ? first : NULL;
}

/* A pair stands here as two events, which may land apart until the pair has one place left. */
static bool counters_match(const struct problem *problem, struct domain *domains,
                           struct matching *matching)
{
    matching->count = 0;
    matching->taken = 0;
    uint32_t pairs = 0, fixed = 0;
    for (size_t i = 0; i < problem->count; i++) {
        const uint32_t counters = domain_counters(&domains[i]);
        if (!matching_add(matching, counters, domains[i].counters[__builtin_ctz(domains[i].open)]))
            return false;
        pairs |= (uint32_t)(pair_of(problem, domains, i) != NULL) << i;
        fixed |= is_single(counters) ? counters : 0;
    }
    for (; pairs; pairs &= pairs - 1) {
        struct domain *domain = &domains[__builtin_ctz(pairs)];
        uint32_t *counters = &domain->counters[__builtin_ctz(domain->open)];
        if (!is_single(*counters))
            *counters &= ~(fixed | fixed >> 1);
        if (!matching_add(matching, *counters << 1, 0))
            return false;
    }
    return true;
}

/* Finds the member an alternative on its matched counter that keeps every rule. */
static bool member_settle(const struct problem *problem, const struct domain *domains,
                          struct register_use *registers, size_t place, int counter)
{
    const struct member *member = &problem->members[place];
    const struct domain *domain = &domains[place];
    const bool claimed = is_single(domain->open);
    for (unsigned left = domain->open; left; left &= left - 1) {
        const unsigned n = (unsigned)__builtin_ctz(left);
        const struct alternative *alternative = &member->alternatives[n];
        if (!(domain->counters[n] >> counter & 1) ||
            (alternative->paired && !(claimed && is_single(domain->counters[n]))) ||
            !(claimed || registers_claim(problem, registers, alternative)))
            continue;
        if (member->placement)
            *member->placement = (struct placement){counter, n};
        return true;
    }
    return false;
}

enum outcome {
    FITS,
    CONFLICTS,
    UNDECIDED
};

/* Not inlined, so that the search's frames stay small. */
__attribute__((noinline)) static enum outcome
relaxation_solve(const struct problem *problem, struct domain *domains, size_t *unsettled)
{
    struct register_use registers;
    struct matching matching;
    if (!registers_propagate(problem, domains, &registers) ||
        !counters_match(problem, domains, &matching))
        return CONFLICTS;
    for (*unsettled = 0; *unsettled < problem->count; ++*unsettled)
        if (!member_settle(problem, domains, &registers, *unsettled,
                           matching.counter_of[*unsettled]))
            return UNDECIDED;
    return FITS;
}

/* If one pair cannot be at this counter, neither can any that could swap places with it. */
static void pairs_exclude(const struct problem *problem, struct domain *domains, size_t member,
                          uint32_t counter)
{
    const uint32_t places = domain_counters(&domains[member]);
    for (size_t i = 0; i < problem->count; i++)
        if (pair_of(problem, domains, i) && domain_counters(&domains[i]) == places)
            domains[i].counters[__builtin_ctz(domains[i].open)] &= ~counter;
}

/* The pair with the fewest places left to choose from, which fails soonest if any does. */
static size_t tightest_pair(const struct problem *problem, const struct domain *domains,
                            size_t tightest)
{
    for (size_t i = 0; i < problem->count; i++) {
        const uint32_t places = domain_counters(&domains[i]);
        if (pair_of(problem, domains, i) && !is_single(places) &&
            __builtin_popcount(places) < __builtin_popcount(domain_counters(&domains[tightest])))
            tightest = i;
    }
    return tightest;
}

static bool search(const struct problem *problem, struct domain *domains)
{
    size_t member = 0;
    enum outcome outcome;
    while ((outcome = relaxation_solve(problem, domains, &member)) == UNDECIDED) {
        struct domain trial[MAP_MAX_COUNTERS];
        memcpy(trial, domains, problem->count * sizeof *trial);
        const bool placing = pair_of(problem, domains, member) != NULL;
        if (placing)
            member = tightest_pair(problem, domains, member);
        const int first = __builtin_ctz(domains[member].open);
        const uint32_t places = domains[member].counters[first];
        trial[member].open = 1U << first;
        trial[member].counters[first] = placing ? places & -places : places;
        if (search(problem, trial))
            return true;
        if (placing)
            pairs_exclude(problem, domains, member, places & -places);
        else
            domains[member].open &= ~(1U << first);
    }
    return outcome == FITS;
}

static bool member_add(struct problem *problem, struct member member, size_t pmu, bool cpu_wide)
{
    if (problem->count == MAP_MAX_COUNTERS)
        return false;
    struct domain *domain = &problem->domains[problem->count];
    problem->members[problem->count++] = member;
    domain->open = 0;
    for (unsigned n = 0; n < member.alternative_count; n++) {
        domain->counters[n] = alternative_counters(&member.alternatives[n], pmu, cpu_wide);
        domain->open |= (unsigned)(domain->counters[n] != 0) << n;
    }
    return true;
}

/* Followers of one leader bring it along once. */
static bool leader_add(struct problem *problem, const struct event_list *list,
                       const struct event *follower, size_t pmu)
{
    if (!follower->leader_counters || !schedule_lacks_companion(list, follower) ||
        (problem->leader_roles & follower->companion->roles))
        return true;
    problem->leader_roles |= follower->companion->roles;
    struct alternative *leader = &problem->leaders[problem->count - 1];
    *leader = (struct alternative){.counters = follower->leader_counters, .pmu = (uint8_t)pmu};
    return member_add(problem, (struct member){leader, 1, NULL}, pmu, false);
}

/* Adds the PMUs that the events use to `pmus`. */
static bool pmu_fits(const struct target *target, const struct event_list *list, size_t pmu,
                     struct waivers waivers, struct placement *placements, unsigned *pmus)
{
    struct problem problem; /* too large to zero for each of a planner's questions */
    problem.map = NULL;
    problem.waived = waivers.registers;
    problem.count = 0;
    problem.leader_roles = 0;
    for (size_t i = 0; i < list->count; i++) {
        const struct event *event = list->events[i];
        const unsigned own = event_pmus(event);
        *pmus |= own;
        if (!(own >> pmu & 1))
            continue;
        const bool shown = placements && (size_t)__builtin_ctz(own) == pmu;
        const struct member member = {event->alternatives, event->alternative_count,
                                      shown ? &placements[i] : NULL};
        problem.map = event->map;
        if (!member_add(&problem, member, pmu, list->cpu_wide) ||
            !leader_add(&problem, list, event, pmu))
            return false;
    }
    if (!problem.map)
        return true;
    struct alternative taken;
    if (!waivers.watchdog && map_watchdog(target, problem.map, pmu, &taken) &&
        !member_add(&problem, (struct member){&taken, 1, NULL}, pmu, false))
        return false;
    return search(&problem, problem.domains);
}

static size_t pmus_judge(const struct target *target, const struct event_list *list,
                         struct waivers waivers, struct placement *placements)
{
    unsigned pmus = 1;
    for (size_t pmu = 0; pmus >> pmu; pmu++)
        if (!pmu_fits(target, list, pmu, waivers, placements, &pmus))
            return pmu;
    return MAX_CORE_PMUS;
}

bool schedule_fit(const struct target *target, const struct event_list *list,
                  struct placement *placements)
{
    for (size_t i = 0; placements && i < list->count; i++)
        placements[i] = (struct placement){NO_COUNTER, 0};
    return pmus_judge(target, list, (struct waivers){0}, placements) == MAX_CORE_PMUS;
}

bool schedule_fit_waiving(const struct target *target, const struct event_list *list,
                          struct waivers waivers)
{
    return pmus_judge(target, list, waivers, NULL) == MAX_CORE_PMUS;
}

size_t schedule_crowded_pmu(const struct target *target, const struct event_list *list)
{
    unsigned pmus = 0;
    for (size_t i = 0; i < list->count; i++)
        pmus |= event_pmus(list->events[i]);
    return pmus == 1 ? 0 : pmus_judge(target, list, (struct waivers){0}, NULL);
}

uint32_t schedule_counters(const struct event *event, size_t pmu, bool cpu_wide)
{
    uint32_t counters = 0;
    for (unsigned n = 0; n < event->alternative_count; n++)
        counters |= alternative_counters(&event->alternatives[n], pmu, cpu_wide);
    return counters;
}

bool schedule_lacks_companion(const struct event_list *list, const struct event *event)
{
    for (size_t i = 0; event->companion && i < list->count; i++)
        if (event_accompanies(list->events[i], event))
            return false;
    return event->companion != NULL;
}

bool alternatives_alike(const struct alternative *one, const struct alternative *other)
{
    if (one->counters != other->counters || one->pmu != other->pmu ||
        one->paired != other->paired || one->per_task_only != other->per_task_only ||
        one->setting_count != other->setting_count)
        return false;
    for (unsigned n = 0; n < one->setting_count; n++)
        if (one->settings[n].shared_register != other->settings[n].shared_register ||
            one->settings[n].value != other->settings[n].value)
            return false;
    return true;
}
