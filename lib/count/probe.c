#include "lib/count/probe.h"

#include <errno.h>
#include <stdlib.h>

#include "lib/count/layout.h"
#include "lib/model/catalog.h"

/* The kernel looks at our rights before it looks for the event. One that does not exist spares us
 * the milliseconds that a task's first event costs. */
bool probe_permission(struct refusal *why)
{
    const struct counter_request nothing = {
        .attr = {.type = PERF_TYPE_SOFTWARE, .config = INT32_MAX, .exclude_kernel = 1},
        .cpu = ANY_CPU,
        .name = "perf_event_open",
    };
    return counter_probe(&nothing, why) || (why->kind != REFUSAL_PERMISSION && errno != ENOSYS);
}

bool probe_core_pmu(void)
{
    return probe_counters(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, 1, NULL) > 0;
}

static bool member_probe(const struct engine *engine, const struct event *event,
                         const struct count_options *options, const char *name, struct refusal *why)
{
    struct request_list list;
    if (!requests_build(engine, &(struct set_member){.event = event}, 1, options, &list, why))
        return false;
    for (size_t i = 0; i < list.count; i++)
        list.requests[i].name = name;
    struct layout *layout = layout_open(&list, NULL, why);
    const bool opened = layout != NULL;
    free(list.requests);
    layout_close(layout, NULL, true);
    return opened;
}

bool probe_event(const struct engine *engine, const struct event *event, struct refusal *why)
{
    const struct privileges *privileges = &engine->target->privileges;
    struct count_options options = COUNT_OWN_THREAD;
    /* The first event on a task costs the kernel milliseconds, and one on a CPU does not. */
    if (event->unit == UNIT_OTHER && privileges_allow(privileges, PARANOID_CPU)) {
        options.whole_cpu = true;
        options.cpu = 0;
    }
    const bool known = event->unit == UNIT_SOFTWARE && software_is_in_every_kernel(event->config);
    if (!known || !privileges_allow(privileges, PARANOID_KERNEL))
        return member_probe(engine, event, &options, event->name, why);
    struct request_list list;
    if (!requests_build(engine, &(struct set_member){.event = event}, 1, &options, &list, why))
        return false;
    free(list.requests);
    return true;
}

bool probe_options(const struct engine *engine, const struct count_options *options,
                   struct refusal *why)
{
    struct event clock;
    return catalog_resolve(engine->target, "perf::TASK-CLOCK", &clock, why) &&
           member_probe(engine, &clock, options, "the event set", why);
}

static unsigned members_stuck(int leader, unsigned count)
{
    uint64_t words[WORD_TOTALS + 1 + MAP_MAX_COUNTERS] = {0};
    kernel_control(leader, PERF_EVENT_IOC_ENABLE, 0);
    for (volatile int turn = 0; turn < 1000; turn++)
        continue;
    kernel_read(leader, words, sizeof words);
    unsigned stuck = 0;
    for (unsigned i = 0; i < count; i++)
        stuck += words[WORD_TOTALS + 1 + i] == 0;
    return stuck < count ? stuck : 0;
}

/* The leader is a software event, since Arm's driver leaves a disabled one out of its check. */
unsigned probe_counters(uint32_t type, uint64_t config, unsigned most, unsigned *stuck)
{
    struct perf_event_attr attr = {.size = sizeof attr,
                                   .type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_DUMMY,
                                   .read_format = PERF_FORMAT_GROUP |
                                                  PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                  PERF_FORMAT_TOTAL_TIME_RUNNING,
                                   .disabled = 1,
                                   .exclude_kernel = 1};
    const int leader = kernel_open(&attr, 0, ANY_CPU, -1);
    int members[MAP_MAX_COUNTERS];
    unsigned count = 0;
    attr.type = type;
    attr.config = config;
    attr.disabled = 0;
    while (leader >= 0 && count < most && count < MAP_MAX_COUNTERS &&
           (members[count] = kernel_open(&attr, 0, ANY_CPU, leader)) >= 0)
        count++;
    /* Only these two say that the group is full. */
    const bool told = count == most || (leader >= 0 && (errno == EINVAL || errno == ENOSPC));
    if (stuck)
        *stuck = count > 0 ? members_stuck(leader, count) : 0;
    for (unsigned i = 0; i < count; i++)
        kernel_close(members[i]);
    if (leader >= 0)
        kernel_close(leader);
    return told ? count : 0;
}

/* One pinned group, on the calling thread, of all that is on the PMU when `own` is. */
static struct layout *copy_open(const struct layout *layout, const struct counter_request *own,
                                struct refusal *why)
{
    const size_t most = (size_t)(layout->end - layout->counters);
    struct request_list list = {calloc(most, sizeof *list.requests), 0, 1};
    if (!list.requests) {
        refuse_no_memory(why);
        return NULL;
    }
    FOR_EACH_COUNTER (counter, layout) {
        if (!request_runs_beside(&counter->request, own))
            continue;
        struct counter_request *copy = &list.requests[list.count++];
        *copy = counter->request;
        copy->pid = copy->group = copy->signal = 0;
        copy->cpu = ANY_CPU;
        copy->slot = 0;
        copy->multiplexed = false;
        copy->attr.inherit = 0;
        copy->attr.pinned = 1;
    }
    struct layout *copy = layout_open(&list, NULL, why);
    free(list.requests);
    return copy;
}

static bool group_surely_fits(const struct target *target, const struct layout *layout,
                              const struct group *group)
{
    const struct counter_request *own = group_request(group);
    if (!own->hardware || request_is_reference(own))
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
    struct counter_request watchdog = *own;
    struct refusal unheard;
    return !target->watchdog || (request_recode(target, CYCLES_EVENT, &watchdog, &unheard) &&
                                 counter_probe_beside(group->counters, &watchdog));
}

/* The kernel gives a pinned group up as soon as it finds no room for it. */
static bool copy_runs(const struct layout *copy, const struct group *group, struct refusal *why)
{
    if (!layout_enable(copy, why))
        return false;
    const bool ran = group_read(copy->groups, READING_ON_STACK(copy), why);
    if (!layout_disable(copy, why) || ran || why->kind != REFUSAL_LOST)
        return ran;
    return refuse_about(why, REFUSAL_CONFLICT, group->end[-1].request.name,
                        "the counter that it needs is held by the NMI watchdog or another user") ||
           advise(why, "set kernel.nmi_watchdog to 0 with sysctl, or count fewer events at once");
}

/* A copy runs only on its own kind of core. */
static bool copy_fits(const struct target *target, const struct layout *layout,
                      const struct group *group, bool runs, struct refusal *why)
{
    const struct counter_request *own = group_request(group);
    struct affinity affinity;
    const bool moves = runs && target_is_hybrid(target);
    if (moves && !affinity_save(&affinity, why))
        return false;
    if (moves)
        sched_setaffinity(0, sizeof(cpu_set_t), &target->pmus[own->pmu].cpus);
    struct layout *copy = copy_open(layout, own, why);
    const bool fits = copy && (!runs || copy_runs(copy, group, why));
    layout_close(copy, NULL, true);
    return (!moves || affinity_restore(&affinity, why)) && fits;
}

bool probe_groups_fit(const struct target *target, const struct layout *layout,
                      bool (*pmu_is_clear)(void), struct refusal *why)
{
    FOR_EACH_GROUP (group, layout)
        if (!group_surely_fits(target, layout, group) &&
            !copy_fits(target, layout, group, pmu_is_clear(), why))
            return false;
    return true;
}

bool probe_run(const struct layout *layout, bool (*work)(struct refusal *why), struct refusal *why)
{
    bool ran = true;
    FOR_EACH_GROUP (group, layout) {
        const struct counter_request *own = group_request(group);
        if (!ran || !own->hardware || own->pid < 0)
            continue;
        struct layout *copy = copy_open(layout, own, why);
        ran = copy && layout_enable(copy, why) && work(why);
        layout_close(copy, NULL, true);
    }
    return ran;
}
