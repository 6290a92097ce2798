#include "components/pmumap/perf_event/request.h"

#include "components/pmumap/compat/papi_internals.h"
#include "components/pmumap/perf_event/host.h"
#include "lib/model/catalog.h"
#include "native_maps/linux/generic.h"

static bool qualifier_or(const struct event *event, enum qualifier qualifier, bool otherwise)
{
    return event->qualifiers[qualifier] == QUALIFIER_UNSET ? otherwise
                                                           : event->qualifiers[qualifier] != 0;
}

/* Each of :u, :k and :h overrides the domain for its own level. */
static bool levels_set(const struct event *event, int domain, struct perf_event_attr *attr,
                       struct refusal *why)
{
    if (!event_has_levels(event))
        return true;
    const bool software = event->unit == UNIT_SOFTWARE;

    attr->exclude_user = !qualifier_or(event, QUALIFIER_USER, domain & PAPI_DOM_USER);
    attr->exclude_kernel = !qualifier_or(event, QUALIFIER_KERNEL, domain & PAPI_DOM_KERNEL);
    attr->exclude_hv = !qualifier_or(event, QUALIFIER_HYPERVISOR, domain & PAPI_DOM_SUPERVISOR);
    if (!software) {
        const bool guest =
            qualifier_or(event, QUALIFIER_GUEST, !qualifier_or(event, QUALIFIER_HOST, true));
        attr->exclude_guest = !guest;
        attr->exclude_host = !qualifier_or(event, QUALIFIER_HOST, !guest);
    }
    const bool counts_nothing = (attr->exclude_user && attr->exclude_kernel && attr->exclude_hv) ||
                                (attr->exclude_guest && attr->exclude_host);
    return !counts_nothing || (software && software_is_clock(event->config)) ||
           refuse(why, REFUSAL_INVALID,
                  "%s: with the set's domain, that leaves nothing to count; add :u=1 or :k=1",
                  event->name);
}

static void target_set(const struct event *event, const struct set_options *options,
                       struct counter_request *request)
{
    const bool whole_cpu = event->unit == UNIT_UNCORE || (options->whole_cpu && !options->task);
    request->pid = whole_cpu ? -1 : options->task;
    request->cpu = whole_cpu && options->cpu == ANY_CPU ? options->home_cpu : options->cpu;
    if (event->qualifiers[QUALIFIER_CPU] != QUALIFIER_UNSET)
        request->cpu = (int)event->qualifiers[QUALIFIER_CPU];
    request->attr.inherit = options->inherit && !whole_cpu;
}

static void sharing_set(const struct event *event, const struct set_options *options,
                        struct counter_request *request)
{
    /* For a task on one CPU, the time without a counter cannot be told from the time elsewhere. */
    const bool scalable = request->pid < 0 || request->cpu == ANY_CPU;
    const bool asks_pinned = qualifier_or(event, QUALIFIER_PINNED, false);
    request->shared = options->multiplex && scalable && !asks_pinned &&
                      (event->unit == UNIT_CORE || event->unit == UNIT_UNCORE);
    /* A child's pinned group that fails stops its clocks too, which would hide the loss. */
    request->attr.pinned = !request->shared && !request->attr.inherit;
    request->attr.exclusive = qualifier_or(event, QUALIFIER_EXCLUSIVE, false);
}

static bool overflow_set(const struct event *event, const struct set_options *options,
                         uint64_t period, struct counter_request *request, struct refusal *why)
{
    if (options->inherit || options->task)
        return refuse(why, REFUSAL_UNSUPPORTED,
                      "%s: overflow cannot go with %s, as no handler of ours runs in other tasks; "
                      "give each thread a set of its own",
                      event->name, options->inherit ? "inherit" : "attach");
    request->attr.sample_period = period;
    request->signal = _perf_event_vector.cmp_info.hardware_intr_sig;
    if (event->qualifiers[QUALIFIER_PRECISE] != QUALIFIER_UNSET)
        request->attr.precise_ip = (uint64_t)event->qualifiers[QUALIFIER_PRECISE] & 3;
    return true;
}

static bool quirks_apply(const struct driver_quirks *quirks, uint64_t period,
                         struct counter_request *request, struct refusal *why)
{
    if (period && quirks->no_overflow)
        return refuse(why, REFUSAL_UNSUPPORTED, "%s: %s", request->name, quirks->no_overflow);
    if (quirks->exclusive && request->pid < 0 && host.target.watchdog)
        return refuse(why, REFUSAL_CONFLICT,
                      "%s: to count a whole CPU rightly, this kernel's driver must have no other "
                      "user, and the NMI watchdog is one; set kernel.nmi_watchdog to 0 with sysctl",
                      request->name);
    request->attr.sample_period = quirks->counting_period;
    request->attr.exclusive |= quirks->exclusive;
    request->jumps_at_enable = quirks->base_after_enable;
    request->least_jump = quirks->least_jump;
    return true;
}

bool request_build(const struct event *event, const struct set_options *options, uint64_t period,
                   struct counter_request *request, struct refusal *why)
{
    if (!catalog_countable(&host.target, event, why))
        return false;
    *request = (struct counter_request){
        .attr = {.type = event->type,
                 .config = event->config,
                 .config1 = event->config1,
                 .config2 = event->config2},
        .hardware = event->unit == UNIT_CORE,
        .user_reads = host.user_reads,
        .rank = event->open_rank,
        .name = event->name,
    };
    target_set(event, options, request);
    sharing_set(event, options, request);
    if (request->hardware && host.target.host_map &&
        !quirks_apply(&host.target.host_map->quirks, period, request, why))
        return false;
    return levels_set(event, options->domain, &request->attr, why) &&
           (period == 0 || overflow_set(event, options, period, request, why));
}

bool request_probe(const struct event *event, struct refusal *why)
{
    /* The first event on a task costs the kernel milliseconds, and one on a CPU does not. */
    const struct set_options options = {
        .domain = PAPI_DOM_USER,
        .cpu = ANY_CPU,
        .whole_cpu = host.may_count_cpus && event->unit == UNIT_OTHER,
    };
    struct counter_request request;
    if (!request_build(event, &options, 0, &request, why))
        return false;
    const bool known = event->unit == UNIT_SOFTWARE || event->alternative_count > 0;
    return (known && host.may_count_kernel) || counter_probe(&request, why);
}

bool request_probe_options(const struct set_options *options, struct refusal *why)
{
    struct event event;
    struct counter_request request;
    if (!catalog_resolve(&host.target, "perf::TASK-CLOCK", &event, why) ||
        !request_build(&event, options, 0, &request, why))
        return false;
    request.name = "the event set";
    return counter_probe(&request, why);
}
