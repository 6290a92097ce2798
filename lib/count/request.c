#include "lib/count/request.h"

#include <stdlib.h>

#include "lib/model/catalog.h"
#include "lib/schedule/conflict.h"

struct builder {
    const struct engine *engine;
    const struct count_options *options;
    const struct driver_quirks *quirks;
    struct request_list *list;
    int group_count;
    int first_group; /* references have groups below 0 */
};

static bool qualifier_or(const struct event *event, enum qualifier qualifier, bool otherwise)
{
    return event->qualifiers[qualifier] == QUALIFIER_UNSET ? otherwise
                                                           : event->qualifiers[qualifier] != 0;
}

/* Each of :u, :k and :h overrides the options for its own level. */
static bool levels_set(const struct event *event, unsigned levels, struct counter_request *request,
                       struct refusal *why)
{
    if (!event_has_levels(event))
        return true;
    const bool software = event->unit == UNIT_SOFTWARE;
    struct perf_event_attr *attr = &request->attr;
    attr->exclude_user = !qualifier_or(event, QUALIFIER_USER, levels & LEVEL_USER);
    attr->exclude_kernel = !qualifier_or(event, QUALIFIER_KERNEL, levels & LEVEL_KERNEL);
    attr->exclude_hv = !qualifier_or(event, QUALIFIER_HYPERVISOR, levels & LEVEL_HYPERVISOR);
    if (!software) {
        const bool guest =
            qualifier_or(event, QUALIFIER_GUEST, !qualifier_or(event, QUALIFIER_HOST, true));
        attr->exclude_guest = !guest;
        attr->exclude_host = !qualifier_or(event, QUALIFIER_HOST, !guest);
        request->names_guest = event->qualifiers[QUALIFIER_GUEST] != QUALIFIER_UNSET ||
                               event->qualifiers[QUALIFIER_HOST] != QUALIFIER_UNSET;
    }
    const bool counts_nothing = (attr->exclude_user && attr->exclude_kernel && attr->exclude_hv) ||
                                (attr->exclude_guest && attr->exclude_host);
    return !counts_nothing || (software && software_is_clock(event->config)) ||
           refuse_about(why, REFUSAL_INVALID, event->name,
                        "with the set's domain, that leaves nothing to count") ||
           advise(why, "add :u=1 or :k=1");
}

static void scope_set(const struct builder *builder, const struct event *event,
                      struct counter_request *request)
{
    const struct count_options *options = builder->options;
    const bool whole_cpu = event->unit == UNIT_UNCORE || options->whole_cpu;
    /* A set of all threads is tried on the caller, and copied for them at its start. */
    const pid_t task = options->all_threads ? 0 : options->task;
    request->pid = whole_cpu ? -1 : task;
    request->cpu = event->qualifiers[QUALIFIER_CPU] != QUALIFIER_UNSET
                       ? (int)event->qualifiers[QUALIFIER_CPU]
                       : options->cpu;
    request->attr.inherit = (options->inherit || options->all_threads) && !whole_cpu;
    request->no_forks = request->attr.inherit && !options->inherit;
    request->partial =
        !whole_cpu && (request->cpu != ANY_CPU ||
                       (request->hardware && target_is_hybrid(builder->engine->target)));
}

static void multiplexing_set(const struct builder *builder, const struct event *event,
                             struct counter_request *request)
{
    const bool may_multiplex = !builder->quirks->no_multiplex;
    /* For a task on one CPU, the time without a counter cannot be told from the time elsewhere. */
    const bool scalable = request->pid < 0 || request->cpu == ANY_CPU;
    request->multiplexed = builder->options->multiplex && scalable &&
                           !qualifier_or(event, QUALIFIER_PINNED, false) &&
                           ((request->hardware && may_multiplex) || event->unit == UNIT_UNCORE);
    /* Pinning an inherited group takes a reference, so it is done only where times cannot tell. */
    const bool needs_pin =
        request->hardware && may_multiplex && (request->partial || builder->options->multiplex);
    request->attr.pinned = !request->multiplexed && (!request->attr.inherit || needs_pin);
    /* Alone on the PMU, a group gets the lowest counters. */
    request->attr.exclusive =
        qualifier_or(event, QUALIFIER_EXCLUSIVE, false) ||
        (request->multiplexed && request->hardware &&
         (event->low_counters || builder->engine->target->machine.has_dead_counter));
}

static bool overflow_set(const struct builder *builder, const struct set_member *member,
                         struct counter_request *request, struct refusal *why)
{
    const struct count_options *options = builder->options;
    const struct event *event = member->event;
    if (request->hardware && builder->quirks->no_overflow)
        return refuse_clause(why, REFUSAL_UNSUPPORTED, event->name, builder->quirks->no_overflow);
    const char *scope = options->inherit ? "inherit" : "attach";
    if (options->inherit || options->task || options->all_threads)
        return refuse_about(why, REFUSAL_UNSUPPORTED, event->name,
                            "overflow cannot go with %s, as no handler of ours runs in other tasks",
                            options->all_threads ? "a whole process" : scope) ||
               advise(why, "give each thread a set of its own");
    request->signal = builder->engine->signal;
    request->attr.sample_period = member->period;
    request->attr.sample_type = PERF_SAMPLE_IP;
    request->attr.wakeup_events = 1; /* or else precise samples come in batches, with one signal */
    if (event->qualifiers[QUALIFIER_PRECISE] != QUALIFIER_UNSET)
        request->attr.precise_ip = (uint64_t)event->qualifiers[QUALIFIER_PRECISE] & 3;
    return true;
}

static bool quirks_apply(const struct builder *builder, struct counter_request *request,
                         struct refusal *why)
{
    request->attr.sample_period = builder->quirks->counting_period;
    if (builder->quirks->exclusive)
        request->attr.exclusive = 1;
    return !(builder->quirks->exclusive && request->pid < 0 && builder->engine->target->watchdog) ||
           refuse_about(why, REFUSAL_CONFLICT, request->name,
                        "to count a whole CPU rightly, this kernel's driver must have no other "
                        "user, and the NMI watchdog is one") ||
           advise(why, "set kernel.nmi_watchdog to 0 with sysctl");
}

static void encoding_set(const struct encoding *encoding, struct counter_request *request)
{
    request->pmu = encoding->pmu;
    request->attr.type = encoding->type;
    request->attr.config = encoding->config;
    request->attr.config1 = encoding->config1;
    request->attr.config2 = encoding->config2;
}

bool request_recode(const struct target *target, const char *name, struct counter_request *request,
                    struct refusal *why)
{
    struct event event;
    if (!catalog_resolve(target, name, &event, why) || !event_available(&event, why))
        return false;
    request->role = ROLE_LEADER;
    request->event = NULL;
    request->name = name;
    request->signal = 0;
    request->attr.sample_period = request->attr.sample_type = 0;
    request->attr.wakeup_events = request->attr.precise_ip = 0;
    for (size_t i = 0; i < event.encoding_count; i++) {
        if (event.encodings[i].pmu == request->pmu) {
            encoding_set(&event.encodings[i], request);
            return true;
        }
    }
    return refuse_about(why, REFUSAL_UNSUPPORTED, name, "the PMU %s has no such event",
                        target->pmus[request->pmu].name);
}

static struct counter_request *request_append(struct builder *builder,
                                              const struct counter_request *request)
{
    struct counter_request *place = &builder->list->requests[builder->list->count++];
    *place = *request;
    return place;
}

/* On a hybrid, a CPU has the counters of one PMU. A CPU that none has is left to the kernel. */
static bool cpu_is_of_other_kind(const struct target *target, size_t pmu, int cpu)
{
    for (size_t i = 0; target_is_hybrid(target) && cpu != ANY_CPU && i < target->pmu_count; i++)
        if (CPU_ISSET((size_t)cpu, &target->pmus[i].cpus))
            return i != pmu;
    return false;
}

static bool member_add(struct builder *builder, const struct set_member *member,
                       struct refusal *why)
{
    const struct target *target = builder->engine->target;
    const struct event *event = member->event;
    struct counter_request request = {
        .slot = member->slot,
        .joins = member->group,
        .event = event,
        .name = event->name,
        .hardware = event->unit == UNIT_CORE,
        .user_reads = builder->engine->user_reads && !event->leader,
        /* One that overflows leads its equals: see throttling_cost_counts(). */
        .rank = 2 * event->open_rank - (member->period != 0),
    };
    scope_set(builder, event, &request);
    multiplexing_set(builder, event, &request);
    if (event->unit == UNIT_SOFTWARE && software_is_page_fault(event->config) && request.pid == 0 &&
        !request.attr.inherit)
        request.attr.sample_period = ENDLESS_PERIOD;
    if (!catalog_countable(target, event, why) ||
        (request.hardware && !quirks_apply(builder, &request, why)) ||
        (member->period && !overflow_set(builder, member, &request, why)) ||
        !levels_set(event, builder->options->levels, &request, why))
        return false;
    for (size_t i = 0; i < event->encoding_count; i++)
        if (!request.hardware ||
            !cpu_is_of_other_kind(target, event->encodings[i].pmu, request.cpu))
            encoding_set(&event->encodings[i], request_append(builder, &request));
    if (member->slot >= builder->list->slot_count)
        builder->list->slot_count = member->slot + 1;
    return true;
}

/* Software events join the core's group, so that one read gives them all. */
static bool may_share_group(const struct counter_request *a, const struct counter_request *b,
                            bool hybrid)
{
    if (a->pid != b->pid || a->cpu != b->cpu || a->multiplexed != b->multiplexed)
        return false;
    /* Only the terms of one formula take turns together: a large group starves beside pinned
     * events. */
    if (a->multiplexed && (!a->joins || a->joins != b->joins))
        return false;
    if (a->hardware && b->hardware)
        return a->pmu == b->pmu;
    if (a->hardware || b->hardware)
        return !hybrid && (a->hardware ? b : a)->attr.type == PERF_TYPE_SOFTWARE;
    return a->attr.type == b->attr.type;
}

static void groups_assign(struct builder *builder)
{
    const bool hybrid = target_is_hybrid(builder->engine->target);
    struct counter_request *requests = builder->list->requests;
    for (size_t i = 0; i < builder->list->count; i++) {
        size_t first = requests[i].multiplexed && !requests[i].joins ? i : 0;
        while (first < i && !may_share_group(&requests[first], &requests[i], hybrid))
            first++;
        requests[i].group = first < i ? requests[first].group : builder->group_count++;
    }
}

enum {
    LEADER_RANK = -64 /* below that of any event */
};

static bool group_has_room(const struct builder *builder, int group,
                           const struct counter_request *newcomer)
{
    const struct event *events[SET_MAX_EVENTS + 1] = {newcomer->event};
    struct event_list members = {events, 1, newcomer->pid < 0};
    for (size_t i = 0; i < builder->list->count; i++) {
        const struct counter_request *request = &builder->list->requests[i];
        if (request->group == group && request->event && request != newcomer)
            events[members.count++] = request->event;
    }
    return schedule_fit(builder->engine->target, &members, NULL);
}

/* Multiplexed followers share a leader only as far as they fit together. */
static bool request_may_lead(const struct builder *builder, const struct counter_request *request,
                             const struct counter_request *wanted,
                             const struct counter_request *follower)
{
    const bool serves = request->attr.config == wanted->attr.config ||
                        (request->event && event_accompanies(request->event, follower->event));
    return serves && request->hardware == wanted->hardware && request->pmu == wanted->pmu &&
           request->pid == wanted->pid && request->cpu == wanted->cpu &&
           request->multiplexed == wanted->multiplexed &&
           request->attr.exclude_user == wanted->attr.exclude_user &&
           request->attr.exclude_kernel == wanted->attr.exclude_kernel &&
           (!request->multiplexed || group_has_room(builder, request->group, follower));
}

/* Puts an event that needs a leader behind one, which the set may have already. */
static bool leader_provide(struct builder *builder, struct counter_request *follower,
                           struct refusal *why)
{
    struct counter_request wanted = *follower;
    if (!request_recode(builder->engine->target, follower->event->leader, &wanted, why))
        return false;
    struct counter_request *leader = builder->list->requests;
    const struct counter_request *end = leader + builder->list->count;
    while (leader < end && !request_may_lead(builder, leader, &wanted, follower))
        leader++;
    if (leader == end)
        request_append(builder, &wanted);
    for (const struct counter_request *other = builder->list->requests; other < end; other++)
        if (other != leader && other->group == leader->group && other->rank == LEADER_RANK &&
            other->attr.config == leader->attr.config)
            return refuse(why, REFUSAL_CONFLICT,
                          "%s counts at the levels of its leader, and %s has others",
                          follower->name, other->name) ||
                   advise(why, "give all events behind one leader the same :u and :k");
    leader->rank = LEADER_RANK;
    leader->user_reads = false; /* the kernel's read of a follower resets its register */
    follower->group = leader->group;
    return true;
}

/* A multiplexed event means nothing in the turns that its companion misses. */
static void companion_join(const struct request_list *list, struct counter_request *request)
{
    const int own = request->group;
    int joined = own;
    for (size_t i = 0; i < list->count && joined == own; i++) {
        const struct counter_request *other = &list->requests[i];
        if (other->multiplexed && other->event && other->pmu == request->pmu &&
            event_accompanies(other->event, request->event))
            joined = other->group;
    }
    for (size_t i = 0; i < list->count; i++)
        if (list->requests[i].group == own)
            list->requests[i].group = joined;
}

/* Adds a counter in a group of its own, for the sake of its times, unless there is one. */
static bool reference_provide(struct builder *builder, const struct counter_request *model,
                              enum counter_role role, struct refusal *why)
{
    const struct request_list *list = builder->list;
    if (!request_needs_reference(model, role))
        return true;
    for (size_t i = 0; i < list->count; i++)
        if (list->requests[i].role == role && request_is_reference_for(&list->requests[i], model))
            return true;
    struct counter_request *request = request_append(builder, model);
    /* Each has a fixed counter on some processors, and the watchdog takes that of the cycles. */
    const struct target *target = builder->engine->target;
    if (!request_recode(target, target->watchdog ? "perf::INSTRUCTIONS" : CYCLES_EVENT, request,
                        why))
        return false;
    request->role = role;
    request->name = model->name;
    request->multiplexed = false;
    request->attr.exclusive = false;
    request->attr.pinned = role == ROLE_RUNNING_REFERENCE && model->partial;
    /* With one kind of core, a software event runs whenever the task does. */
    if (role == ROLE_RUNNING_REFERENCE && !model->partial) {
        request->hardware = false;
        encoding_set(&(struct encoding){.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY},
                     request);
    }
    /* Where children are summed, its time must lie within that of the groups that it serves. */
    request->group = model->attr.inherit ? --builder->first_group : builder->group_count++;
    return true;
}

static bool companions_add(struct builder *builder, struct refusal *why)
{
    for (size_t i = 0; i < builder->list->count; i++) {
        struct counter_request *request = &builder->list->requests[i];
        if (request->event && request->event->leader && !leader_provide(builder, request, why))
            return false;
        if (request->multiplexed && request->event && request->event->companion &&
            !request->event->leader)
            companion_join(builder->list, request);
        if (!reference_provide(builder, request, ROLE_RUNNING_REFERENCE, why))
            return false;
    }
    /* These come last, and so are the first groups, since the other references need them too. */
    for (size_t i = 0; i < builder->list->count; i++)
        if (!reference_provide(builder, &builder->list->requests[i], ROLE_ENABLED_REFERENCE, why))
            return false;
    return true;
}

static bool group_obeys_rules(const struct builder *builder, int group, struct refusal *why)
{
    const struct request_list *list = builder->list;
    const struct event *events[SET_MAX_EVENTS];
    struct event_list members = {.events = events};
    const struct counter_request *own = NULL;
    for (size_t i = 0; i < list->count; i++)
        if (list->requests[i].group == group && list->requests[i].hardware &&
            list->requests[i].event)
            own = &list->requests[i];
    if (!own)
        return true;
    for (size_t i = 0; i < list->count; i++)
        if (list->requests[i].event && request_runs_beside(&list->requests[i], own))
            events[members.count++] = list->requests[i].event;
    members.cpu_wide = own->pid < 0;
    if (!conflict_check(builder->engine->target, &members, CONFLICT_REMEDY, why))
        return false;

    /* Some drivers miscount whenever two groups meet on one CPU's counters. */
    for (size_t i = 0; builder->quirks->no_multiplex && i < list->count; i++) {
        const struct counter_request *other = &list->requests[i];
        const bool apart = own->cpu != ANY_CPU && other->cpu != ANY_CPU && own->cpu != other->cpu;
        if (other->hardware && other->group < group && !apart)
            return refuse(why, REFUSAL_CONFLICT,
                          "%s does not fit beside the set's other events, and %s", own->name,
                          builder->quirks->no_multiplex);
    }
    return true;
}

static bool groups_obey_rules(const struct builder *builder, struct refusal *why)
{
    for (int group = 0; group < builder->group_count; group++) {
        if (group_obeys_rules(builder, group, why))
            continue;
        const struct refusal cause = *why;
        return builder->options->multiplex && builder->quirks->no_multiplex &&
               refuse(why, cause.kind, "%s. Multiplexing is no way out: %s", cause.reason,
                      builder->quirks->no_multiplex);
    }
    return true;
}

/* The kernel opens an exclusive group beside others, but then one of them never runs. */
static bool exclusive_groups_are_alone(const struct request_list *list, struct refusal *why)
{
    const struct counter_request *const end = list->requests + list->count;
    for (const struct counter_request *own = list->requests; own < end; own++) {
        if (!own->hardware || !own->attr.exclusive || own->multiplexed)
            continue;
        for (const struct counter_request *other = list->requests; other < end; other++)
            if (other->hardware && other->group != own->group && !other->multiplexed &&
                (request_runs_beside(other, own) || request_runs_beside(own, other)))
                return refuse_about(why, REFUSAL_CONFLICT, own->name,
                                    "it wants the PMU for its group alone, and %s is in another",
                                    other->name) ||
                       advise(why, "count them in separate runs");
    }
    return true;
}

bool requests_build(const struct engine *engine, const struct set_member *members, size_t count,
                    const struct count_options *options, struct request_list *list,
                    struct refusal *why)
{
    const struct map *map = engine->target->host_map;
    struct builder builder = {engine, options, target_quirks(engine->target), list, 0, 0};

    size_t most = 2 * (size_t)MAX_CORE_PMUS; /* for the references */
    for (size_t i = 0; i < count; i++)
        most += members[i].event->encoding_count * (1U + (members[i].event->leader != NULL) +
                                                    (options->inherit || options->all_threads));
    *list = (struct request_list){.requests = malloc(most * sizeof *list->requests)};
    if (!list->requests)
        return refuse_no_memory(why);

    bool built = true;
    for (size_t i = 0; built && i < count; i++)
        built = member_add(&builder, &members[i], why);
    groups_assign(&builder);
    if (built && companions_add(&builder, why) && (!map || groups_obey_rules(&builder, why)) &&
        exclusive_groups_are_alone(list, why))
        return true;
    free(list->requests);
    return false;
}
