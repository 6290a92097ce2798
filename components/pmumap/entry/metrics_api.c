/* The functions of <pmumap/pmumap.h>. */
#include <math.h>
#include <pthread.h>

#include "components/pmumap/entry/entry.h"
#include "components/pmumap/perf_event/component.h"
#include "components/pmumap/perf_event/event_set.h"
#include "components/pmumap/pmumap.h"
#include "lib/base/text.h"
#include "lib/model/metrics.h"
#include "lib/schedule/verdict.h"

enum {
    BAR_WIDTH = 20
};

struct pmumap_metrics {
    struct metric_set *set;
    int event_set;
    bool estimated;
    long long started; /* in nanoseconds; 0 unless pmumap_metrics_start() has started the set */
    int codes[SET_MAX_EVENTS]; /* PAPI's, for each of the set's events */
    const char **doubts;       /* why a value cannot be right, or NULL; they follow the values */
    double values[];
};

/* The framework gives no reasons of its own. `reports` is report_count() before the call. */
static int outcome_explain(int outcome, const char *subject, unsigned reports)
{
    if (outcome != PAPI_OK && report_count() == reports)
        report_reason(PAPI_EINVAL, "%s: %s", subject, PAPI_strerror(outcome));
    return outcome;
}

static int argument_refuse(const char *function)
{
    return entry_refuse(PAPI_EINVAL, "%s: an argument is NULL", function);
}

static void values_clear(pmumap_metrics *metrics)
{
    for (size_t i = 0; i < metrics->set->count; i++) {
        metrics->values[i] = NAN;
        metrics->doubts[i] = NULL;
    }
}

/* Choosing the formulas */

/* The program's other sets may hold counters now, so the kernel is asked of each event alone. */
static bool host_has_each(const struct scope *scope, const struct item *const *items, size_t count,
                          struct refusal *why)
{
    (void)scope;
    for (size_t i = 0; count == 1 && i < items[0]->event_count; i++)
        if (!host_probe(items[0]->events[i], why))
            return false;
    return true;
}

static void warning_report(const struct refusal *why)
{
    report(why);
}

static pmumap_metrics *metrics_create(const char *names, struct refusal *why)
{
    static pthread_mutex_t using_items = PTHREAD_MUTEX_INITIALIZER;
    struct scope scope = {host.target, .kernel_accepts = host_has_each};
    const struct metric_request request = {.target = &host.target,
                                           .names = names,
                                           .judge = verdict_on_names,
                                           .warn = warning_report,
                                           .context = &scope};
    pthread_mutex_lock(&using_items);
    struct metric_set *set = metrics_resolve(&request, why);
    items_free(0);
    pthread_mutex_unlock(&using_items);
    pmumap_metrics *metrics =
        set ? calloc(1, sizeof *metrics + set->count * (sizeof(double) + sizeof(char *))) : NULL;
    if (set && !metrics)
        refuse_no_memory(why);
    if (!metrics) {
        metrics_free(set);
        return NULL;
    }
    metrics->set = set;
    metrics->doubts = (void *)&metrics->values[set->count];
    values_clear(metrics);
    return metrics;
}

/* Adding the events */

static int column_find(const EventSetInfo_t *info, int code)
{
    for (int column = 0; column < info->NumberOfEvents; column++)
        if ((int)info->EventInfoArray[column].event_code == code)
            return column;
    return -1;
}

static int events_add(pmumap_metrics *metrics, const EventSetInfo_t *info)
{
    for (size_t i = 0; i < metrics->set->event_count; i++) {
        const char *name = metrics->set->events[i].name;
        const unsigned reports = report_count();
        int outcome =
            i < SET_MAX_EVENTS ? PAPI_event_name_to_code(name, &metrics->codes[i]) : PAPI_ECOUNT;
        if (outcome == PAPI_OK && column_find(info, metrics->codes[i]) < 0)
            outcome = PAPI_add_event(metrics->event_set, metrics->codes[i]);
        if (outcome != PAPI_OK)
            return outcome_explain(outcome, name, reports);
    }
    return PAPI_OK;
}

/* PAPI has no call that ends multiplexing. */
static void set_restore(EventSetInfo_t *info, const EventSetInfo_t *before)
{
    while (info->NumberOfEvents > before->NumberOfEvents)
        event_set_remove(info, (int)info->EventInfoArray[info->NumberOfEvents - 1].event_code);
    if (info->state != before->state) {
        struct event_set *set = info->ctl_state;
        info->state = before->state;
        info->multiplex = before->multiplex;
        set->options.multiplex = before->state & PAPI_MULTIPLEXING;
        event_set_shrink(set);
    }
    if (before->CmpIdx < 0)
        PAPI_cleanup_eventset(info->EventSetIndex);
}

static int set_extend(pmumap_metrics *metrics, EventSetInfo_t *info)
{
    const EventSetInfo_t before = *info;
    /* An uncore event that came first would give the set to its component. */
    int outcome = info->CmpIdx < 0
                      ? PAPI_assign_eventset_component(metrics->event_set, OUR_COMPONENT)
                      : PAPI_OK;
    if (outcome == PAPI_OK)
        outcome = events_add(metrics, info);
    if (outcome == PAPI_ECNFLCT && !(info->state & PAPI_MULTIPLEXING)) {
        const unsigned reports = report_count();
        outcome = outcome_explain(PAPI_set_multiplex(metrics->event_set), "multiplexing", reports);
        if (outcome == PAPI_OK)
            outcome = events_add(metrics, info);
        if (outcome != PAPI_OK)
            report_reason(PAPI_ECNFLCT,
                          "the metrics do not fit on the counters, and multiplexing fails: %s",
                          report_last());
    }
    if (outcome != PAPI_OK && info->CmpIdx == OUR_COMPONENT)
        set_restore(info, &before);
    metrics->estimated = info->state & PAPI_MULTIPLEXING;
    return outcome == PAPI_OK ? outcome : entry_fail(outcome);
}

static int set_check(const EventSetInfo_t *info)
{
    const PAPI_component_info_t *component = &_perf_event_vector.cmp_info;
    const unsigned reports = report_count();
    if (!info)
        return outcome_explain(PAPI_is_initialized() ? PAPI_ENOEVST : PAPI_ENOINIT, "event set",
                               reports);
    if (info->state & PAPI_RUNNING)
        return outcome_explain(PAPI_EISRUN, "event set", reports);
    if (component->disabled)
        return report_reason(PAPI_ENOSUPP, "the CPU component is disabled: %s",
                             component->disabled_reason);
    if (info->CmpIdx > OUR_COMPONENT)
        return report_reason(PAPI_EINVAL, "the event set belongs to another component");
    if (framework_multiplexes(info))
        return report_reason(
            PAPI_ENOSUPP,
            "metrics need the kernel's multiplexing; leave out PAPI_MULTIPLEX_FORCE_SW");
    return PAPI_OK;
}

PUBLIC int pmumap_metrics_add(int event_set, const char *names, pmumap_metrics **metrics)
{
    if (metrics)
        *metrics = NULL;
    if (!names || !metrics)
        return argument_refuse(__func__);
    EventSetInfo_t *info = event_set_find(event_set);
    int outcome = set_check(info);
    if (outcome != PAPI_OK)
        return entry_fail(outcome);
    struct refusal why;
    pmumap_metrics *made = metrics_create(names, &why);
    if (!made)
        return entry_fail(report(&why));
    made->event_set = event_set;
    outcome = set_extend(made, info);
    if (outcome == PAPI_OK)
        *metrics = made;
    else
        pmumap_metrics_free(made);
    return outcome;
}

const struct metric_set *metrics_set_of(const pmumap_metrics *metrics)
{
    return metrics->set;
}

PUBLIC void pmumap_metrics_free(pmumap_metrics *metrics)
{
    if (metrics)
        metrics_free(metrics->set);
    free(metrics);
}

/* Counting */

/*
 * The count of an event that had no turn in the last interval is unknown, unless earlier ones are
 * in it. In a short interval it stands for another time than the interval's, which evens out only
 * in sums. `of_interval` says that it is no sum.
 */
static double column_count(const EventInfo_t *event, long long count,
                           const struct multiplex_times *times, bool of_interval)
{
    for (size_t i = 0; i < PAPI_EVENTS_IN_DERIVED_EVENT && event->pos[i] >= 0; i++) {
        const struct multiplex_times *own = &times[event->pos[i]];
        if (own->enabled > 0 && own->running == 0 && (of_interval || count == 0))
            return NAN;
    }
    const struct multiplex_times *first = &times[event->pos[0]];
    return of_interval && first->scaled > 0
               ? (double)count * (double)first->enabled / (double)first->scaled
               : (double)count;
}

static int values_compute(pmumap_metrics *metrics, const long long *counts, double seconds,
                          bool of_interval)
{
    values_clear(metrics);
    const struct metric_set *set = metrics->set;
    const EventSetInfo_t *info = event_set_find(metrics->event_set);
    double event_counts[SET_MAX_EVENTS], terms[SET_MAX_EVENTS];
    struct multiplex_times times[SET_MAX_EVENTS];
    const struct event_set *own = info && info->CmpIdx == OUR_COMPONENT ? info->ctl_state : NULL;
    const bool has_times = own && own->counters && own->options.multiplex;
    if (has_times)
        counter_set_times(own->counters, times);
    for (size_t i = 0; i < set->event_count; i++) {
        const int column = info ? column_find(info, metrics->codes[i]) : -1;
        if (column < 0)
            return entry_refuse(PAPI_EINVAL, "%s: the event set no longer has it",
                                set->events[i].name);
        event_counts[i] = has_times ? column_count(&info->EventInfoArray[column], counts[column],
                                                   times, of_interval)
                                    : (double)counts[column];
    }
    metrics->estimated = info && (info->state & PAPI_MULTIPLEXING);
    metric_terms_sum(set, event_counts, terms);
    const struct metric_run run = {terms, seconds > 0 ? seconds : NAN};
    metrics_evaluate(set, &run, 1, metrics->values, metrics->doubts);
    return PAPI_OK;
}

PUBLIC int pmumap_metrics_compute(pmumap_metrics *metrics, const long long *counts, double seconds)
{
    return metrics && counts ? values_compute(metrics, counts, seconds, false)
                             : argument_refuse(__func__);
}

PUBLIC int pmumap_metrics_start(pmumap_metrics *metrics)
{
    if (!metrics)
        return argument_refuse(__func__);
    const unsigned reports = report_count();
    const int outcome = PAPI_start(metrics->event_set);
    if (outcome == PAPI_OK)
        metrics->started = PAPI_get_real_nsec();
    return outcome_explain(outcome, "event set", reports);
}

PUBLIC int pmumap_metrics_stop(pmumap_metrics *metrics)
{
    if (!metrics)
        return argument_refuse(__func__);
    const unsigned reports = report_count();
    const long long nanoseconds = metrics->started ? PAPI_get_real_nsec() - metrics->started : 0;
    const int outcome = PAPI_stop(metrics->event_set, NULL);
    metrics->started = 0;
    if (outcome == PAPI_OK)
        return values_compute(metrics, event_set_find(metrics->event_set)->sw_stop,
                              (double)nanoseconds / 1e9, true);
    values_clear(metrics);
    return outcome_explain(outcome, "event set", reports);
}

/* Results */

PUBLIC int pmumap_metrics_count(const pmumap_metrics *metrics)
{
    return metrics ? (int)metrics->set->count : 0;
}

PUBLIC const char *pmumap_metrics_name(const pmumap_metrics *metrics, int index)
{
    return index >= 0 && index < pmumap_metrics_count(metrics) ? metrics->set->metrics[index].name
                                                               : NULL;
}

PUBLIC const char *pmumap_metrics_unit(const pmumap_metrics *metrics, int index)
{
    return pmumap_metrics_name(metrics, index) ? metrics->set->metrics[index].unit : NULL;
}

PUBLIC double pmumap_metrics_value(const pmumap_metrics *metrics, const char *name)
{
    const char *reason = "it is not among the metrics that were added";
    for (int i = 0; name && i < pmumap_metrics_count(metrics); i++)
        if (metric_names_match(metrics->set->metrics[i].name, name) &&
            !(reason = metrics->doubts[i]))
            return metrics->values[i];
    for (size_t i = 0; metrics && name && i < metrics->set->left_out_count; i++)
        if (metric_names_match(metrics->set->left_out[i].name, name))
            reason = metrics->set->left_out[i].missing;
    report_reason(PAPI_ENOEVNT, "%s: %s", name ? name : "NULL", reason);
    return NAN;
}

PUBLIC int pmumap_metrics_estimated(const pmumap_metrics *metrics)
{
    return metrics && metrics->estimated;
}

static bool line_print(const pmumap_metrics *metrics, size_t place, int name_width, FILE *stream)
{
    const struct metric *metric = &metrics->set->metrics[place];
    const double value = metrics->values[place];
    const double share = metric_share(metrics->set, metrics->values, place);
    const int indent = 2 * (int)metric->depth;
    char figure[32] = "", bar[BAR_WIDTH + 1] = "";
    text_append_number(figure, sizeof figure, value);
    memset(bar, '#', isnan(share) ? 0 : (size_t)(share * BAR_WIDTH + 0.5));
    const char *doubt = metrics->doubts[place];
    const char *last = doubt && (place == 0 || doubt != metrics->doubts[place - 1]) ? doubt : bar;
    return fprintf(stream, "%*s%-*s %14s%s%s%s%s\n", indent, "", name_width - indent, metric->name,
                   figure, *metric->unit ? " " : "", metric->unit, *last ? "  " : "", last) > 0;
}

PUBLIC int pmumap_metrics_print(const pmumap_metrics *metrics, FILE *stream)
{
    if (!metrics)
        return argument_refuse(__func__);
    const struct metric_set *set = metrics->set;
    size_t name_width = 0;
    for (const struct metric *metric = set->metrics; metric < set->metrics + set->count; metric++) {
        const size_t width = 2 * (size_t)metric->depth + strlen(metric->name);
        name_width = MAX(width, name_width);
    }
    stream = stream ? stream : stdout;
    bool written = true;
    flockfile(stream); /* so that the trees of several threads do not mix */
    for (size_t i = 0; written && i < set->count; i++)
        written = line_print(metrics, i, (int)name_width, stream);
    if (written && metrics->estimated)
        written =
            fputs("These are estimates: the events took turns on the counters.\n", stream) >= 0;
    written = written && fflush(stream) == 0;
    funlockfile(stream);
    struct refusal why;
    return written || refuse_errno(&why, "cannot print the metrics") ? PAPI_OK
                                                                     : entry_fail(report(&why));
}

PUBLIC const char *pmumap_last_refusal(void)
{
    return report_last();
}
