/* The hooks for a set's options. Each takes effect whether events were added before or after. */
#include <limits.h>
#include <sched.h>

#include "components/pmumap/compat/repairs.h"
#include "components/pmumap/perf_event/event_set.h"
#include "components/pmumap/perf_event/host.h"
#include "components/pmumap/perf_event/report.h"
#include "lib/count/probe.h"

/* The framework calls this only for a new set. */
int event_set_domain(hwd_control_state_t *state, int domain)
{
    struct event_set *set = state;
    set->options.domain = domain;
    return PAPI_OK;
}

static bool scope_differs(const struct set_options *a, const struct set_options *b)
{
    return a->task != b->task || a->cpu != b->cpu || a->whole_cpu != b->whole_cpu;
}

static bool options_apply(struct event_set *set, const struct set_options *options,
                          struct refusal *why)
{
    if (set->member_count == 0) {
        const struct count_options scope = count_options_of(options);
        if (scope_differs(options, &set->options) && !probe_options(&host.engine, &scope, why))
            return false;
        set->options = *options;
        return true;
    }
    struct set_member *members = event_set_copy_members(set, 0, why);
    return members && event_set_replace(set, members, set->member_count, options, why);
}

static EventSetInfo_t *set_named_by(int option, const _papi_int_option_t *value)
{
    switch (option) {
    case PAPI_ATTACH:
    case PAPI_DETACH:
        return value->attach.ESI;
    case PAPI_CPU_ATTACH:
        return value->cpu.ESI;
    case PAPI_DOMAIN:
        return value->domain.ESI;
    case PAPI_GRANUL:
        return value->granularity.ESI;
    case PAPI_INHERIT:
        return value->inherit.ESI;
    case PAPI_MULTIPLEX:
        return value->multiplex.ESI;
    default:
        return NULL;
    }
}

static bool option_change(struct set_options *options, int option, const _papi_int_option_t *value,
                          struct refusal *why)
{
    switch (option) {
    case PAPI_ATTACH:
        options->task = (pid_t)value->attach.tid;
        return value->attach.tid <= INT_MAX ||
               refuse(why, REFUSAL_INVALID,
                      "%lu is no task's id; attach by gettid(), not pthread_self()",
                      value->attach.tid);
    case PAPI_DETACH:
        options->task = 0;
        return true;
    case PAPI_CPU_ATTACH:
        options->cpu = (int)value->cpu.cpu_num;
        return value->cpu.cpu_num <= INT_MAX ||
               refuse(why, REFUSAL_INVALID, "there is no CPU %u", value->cpu.cpu_num);
    case PAPI_DOMAIN:
        options->domain = value->domain.domain;
        return true;
    case PAPI_GRANUL:
        options->whole_cpu = value->granularity.granularity == PAPI_GRN_SYS;
        options->home_cpu = sched_getcpu();
        return true;
    case PAPI_INHERIT:
        options->inherit = value->inherit.inherit != PAPI_INHERIT_NONE;
        return true;
    default:
        options->multiplex = true;
        return true;
    }
}

int event_set_control(hwd_context_t *context, int option, _papi_int_option_t *value)
{
    (void)context;
    struct refusal why;
    if (option == PAPI_DEF_ITIMER || option == PAPI_DEF_ITIMER_NS)
        return PAPI_OK; /* the framework's own timer */
    EventSetInfo_t *info = set_named_by(option, value);
    if (!info) {
        refuse(&why, REFUSAL_UNSUPPORTED,
               "perf_event has no address ranges, and sets its own pace of multiplexing");
        return report(&why);
    }
    struct event_set *set = info->ctl_state;
    set->info = info;
    struct set_options options = set->options;
    if (option == PAPI_GRANUL && (info->state & PAPI_RUNNING))
        return PAPI_EISRUN; /* the framework checks this for every other option */
    if (!option_change(&options, option, value, &why) || !options_apply(set, &options, &why))
        return report(&why);
    for (int column = 0; option == PAPI_MULTIPLEX && column < info->NumberOfEvents; column++)
        event_set_group_terms(set, column);
    if (option == PAPI_DETACH)
        repair_detach(info);
    return PAPI_OK;
}
