#include "lib/count/rehearsal.h"

#include <stdlib.h>
#include <unistd.h>

#include "lib/model/map.h"

/* A raw code that the drivers of x86, Arm and POWER put on any general counter, and on no fixed
 * one. It is opened to take up room, and never counts. */
#define GENERAL_CODE 0x40c4

/* With room for all the layout's counters, and one more. */
static struct request_list copies_begin(const struct layout *layout)
{
    const size_t most = (size_t)(layout->end - layout->counters) + 1;
    return (struct request_list){calloc(most, sizeof(struct counter_request)), 0, 1};
}

/* The copies are one group, on the calling thread. */
static void copy_add(struct request_list *list, const struct counter_request *request)
{
    if (!list->requests)
        return;
    struct counter_request *copy = &list->requests[list->count++];
    *copy = *request;
    copy->pid = copy->group = copy->signal = 0;
    copy->cpu = ANY_CPU;
    copy->slot = 0;
    copy->shared = false;
    copy->attr.inherit = 0;
    copy->attr.pinned = 1;
}

/* Of all that is on the PMU when `own` is. */
static struct request_list copies_beside(const struct layout *layout,
                                         const struct counter_request *own)
{
    struct request_list list = copies_begin(layout);
    FOR_EACH_COUNTER (counter, layout)
        if (request_runs_beside(&counter->request, own))
            copy_add(&list, &counter->request);
    return list;
}

static struct layout *copies_open(struct request_list list, struct refusal *why)
{
    struct layout *copy = list.requests ? layout_open(&list, NULL, why) : NULL;
    if (!list.requests)
        refuse_no_memory(why);
    free(list.requests);
    return copy;
}

static const struct counter_request *hardware_member(const struct group *group)
{
    for (size_t i = 0; i < group->count; i++)
        if (group->counters[i].request.hardware)
            return &group->counters[i].request;
    return NULL;
}

bool group_surely_fits(const struct target *target, const struct layout *layout,
                       const struct group *group)
{
    const struct counter_request *own = hardware_member(group);
    if (!own || own->role == ROLE_RESIDENCE || own->role == ROLE_WITNESS)
        return true;
    size_t hardware = 0, unplaced = 0, outsiders = 0;
    FOR_EACH_COUNTER (counter, layout) {
        const struct counter_request *request = &counter->request;
        if (!request->event || !request_runs_beside(request, own))
            continue;
        hardware++;
        unplaced += request->event->alternative_count == 0;
        outsiders += request->group != own->group;
    }
    /* The watchdog makes way for any single event. */
    if (unplaced == 0 || hardware < 2)
        return true;
    if (outsiders > 0)
        return false;
    if (!target->watchdog)
        return true;
    struct counter_request twin = *own;
    struct refusal unheard;
    return request_recode(target, CYCLES_EVENT, &twin, &unheard) &&
           counters_room(group->counters, &twin, 1) == 1;
}

struct affinity {
    cpu_set_t allowed;
    int home;
};

static bool affinity_save(struct affinity *affinity, struct refusal *why)
{
    affinity->home = sched_getcpu();
    return (affinity->home >= 0 &&
            sched_getaffinity(0, sizeof affinity->allowed, &affinity->allowed) == 0) ||
           refuse_errno(why, "cannot tell which CPUs this thread may use");
}

/* A CPU that is offline, or outside our cpuset, is passed over. */
static void cpu_visit(size_t cpu)
{
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    sched_setaffinity(0, sizeof only, &only);
}

/* Ends on the CPU where it began. */
static bool affinity_restore(const struct affinity *affinity, struct refusal *why)
{
    cpu_visit((size_t)affinity->home);
    return sched_setaffinity(0, sizeof affinity->allowed, &affinity->allowed) == 0 ||
           refuse_errno(why, "cannot give this thread its CPUs back");
}

/* The kernel gives a pinned group up as soon as it finds no room for it. */
static bool copy_runs(const struct layout *copy, const struct group *group, struct refusal *why)
{
    uint64_t words[WORD_TOTALS + SET_MAX_EVENTS + 1];
    if (!layout_enable(copy, why))
        return false;
    const bool ran = group_read(copy->groups, words, why);
    if (!layout_disable(copy, why) || ran || why->kind != REFUSAL_LOST)
        return ran;
    return refuse(why, REFUSAL_CONFLICT,
                  "%s: the counter that it needs is held by the NMI watchdog or another user; set "
                  "kernel.nmi_watchdog to 0 with sysctl, or count fewer events at once",
                  group->counters[group->count - 1].request.name);
}

bool rehearsal_run(const struct target *target, const struct layout *layout,
                   const struct group *group, bool pmu_is_clear, struct refusal *why)
{
    const struct counter_request *own = hardware_member(group);
    struct affinity affinity;
    const bool moves = pmu_is_clear && target_is_hybrid(target);
    if (moves && !affinity_save(&affinity, why))
        return false;
    if (moves)
        sched_setaffinity(0, sizeof(cpu_set_t), &target->pmus[own->pmu].cpus);
    struct layout *copy = copies_open(copies_beside(layout, own), why);
    const bool ran = copy && (!pmu_is_clear || copy_runs(copy, group, why));
    layout_close(copy, NULL, true);
    return (!moves || affinity_restore(&affinity, why)) && ran;
}

/* MOST_ROOM if the driver takes any number, and so tells nothing. */
static unsigned general_counters(struct engine *engine, const struct counter_request *filler)
{
    _Atomic unsigned *known = &engine->general_counters[filler->pmu];
    struct counter leader = counter_from_request(filler);
    struct refusal unheard;
    if (*known == 0 && counter_open(&leader, NULL, 0, &unheard)) {
        *known = 1 + counters_room(&leader, filler, MOST_ROOM - 1);
        counter_close(&leader, true);
    }
    return *known ? *known : MOST_ROOM;
}

static bool pmu_has_half_free(struct engine *engine, const struct layout *layout, size_t pmu)
{
    const struct target *target = engine->target;
    struct request_list list = copies_begin(layout);
    FOR_EACH_COUNTER (counter, layout)
        if (counter->request.hardware && counter->request.pmu == pmu)
            copy_add(&list, &counter->request);
    if (list.count == 0) {
        free(list.requests);
        return list.requests != NULL;
    }
    struct refusal unheard;
    struct counter_request filler = list.requests[0];
    filler.rank = 0;
    const bool has_cycles = request_recode(target, CYCLES_EVENT, &filler, &unheard);
    if (target->watchdog && has_cycles)
        list.requests[list.count++] = filler;
    filler.attr.type = target->pmus[pmu].type;
    filler.attr.config = GENERAL_CODE;

    const unsigned general = general_counters(engine, &filler);
    const unsigned half = (general + 1) / 2;
    struct layout *copy = copies_open(list, &unheard);
    const bool has_half =
        copy && general < MOST_ROOM && counters_room(copy->counters, &filler, half) == half;
    layout_close(copy, NULL, true);
    return has_half;
}

bool rehearsal_leaves_half_free(struct engine *engine, const struct layout *layout)
{
    const struct map *map = engine->target->host_map;
    if (map && map->quirks.no_multiplex)
        return false; /* any other user would be miscounted */
    FOR_EACH_GROUP (group, layout)
        if (group->counters->request.attr.exclusive)
            return false;
    for (size_t pmu = 0; pmu < engine->target->pmu_count; pmu++)
        if (!pmu_has_half_free(engine, layout, pmu))
            return false;
    return true;
}

bool rehearsal_tour(const struct layout *layout, struct refusal *why)
{
    struct affinity affinity;
    if (!affinity_save(&affinity, why))
        return false;
    bool toured = true;
    FOR_EACH_GROUP (group, layout) {
        /* A group that counts a whole CPU stays on it. */
        if (!toured || !hardware_member(group) || group->counters->request.pid < 0)
            continue;
        struct layout *copy = copies_open(copies_beside(layout, hardware_member(group)), why);
        toured = copy && layout_enable(copy, why);
        for (size_t cpu = (size_t)sysconf(_SC_NPROCESSORS_CONF); toured && cpu-- > 0;)
            cpu_visit(cpu);
        toured = affinity_restore(&affinity, why) && toured;
        layout_close(copy, NULL, true);
    }
    return toured;
}
