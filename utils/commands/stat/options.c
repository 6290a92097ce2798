/* What stat is to count, and how: the command line, checked and planned. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "lib/base/text.h"
#include "lib/model/catalog.h"
#include "lib/model/uncore.h"
#include "utils/commands/stat/stat.h"
#include "utils/topology.h"

#define DEFAULT_METRICS "basic,os"

enum {
    MAX_REPEATS = 100000
};

static enum status options_check(const struct invocation *invocation)
{
    static const struct {
        enum option_name one, other;
        const char *complaint;
    } clashes[] = {
        {OPTION_PASSES, OPTION_MULTIPLEX, "give --passes or --multiplex, not both"},
        {OPTION_REGIONS, OPTION_MULTIPLEX,
         "--regions takes passes and not --multiplex, as a short region would miss its turn"},
        {OPTION_REGIONS, OPTION_INTERVAL, "give --regions or -I, not both"},
        {OPTION_REGIONS, OPTION_PID, "--regions must start the program, so it cannot go with -p"},
        {OPTION_REPEAT, OPTION_INTERVAL, "a timeline is of one run; give -r or -I, not both"},
        {OPTION_REPEAT, OPTION_PID, "a running process cannot be repeated; give -r or -p"},
        {OPTION_BIND, OPTION_PID, "--bind pins only a command that stat starts; leave out -p"},
    };
    const char *const *given = invocation->options;
    for (size_t i = 0; i < LENGTH_OF(clashes); i++)
        if (given[clashes[i].one] && given[clashes[i].other])
            return complain(STATUS_BAD_INPUT, "%s", clashes[i].complaint);
    if (given[OPTION_MARKED_THREADS] && !given[OPTION_REGIONS])
        return complain(STATUS_BAD_INPUT, "--marked-threads needs --regions");
    return invocation->operands[0] || given[OPTION_PID]
               ? STATUS_YES
               : complain(STATUS_BAD_INPUT, "give a command, or -p PID: stat -e EVENTS -- COMMAND");
}

/* 0 unless it is a whole number from 1 to `most`. */
static long number_parse(const char *text, long most)
{
    char *end = NULL;
    const long number = strtol(text, &end, 10);
    return !*end && number > 0 && number <= most ? number : 0;
}

/* 0 if it is malformed. A bare number is in milliseconds, as for perf. */
static double duration_parse(const char *text)
{
    static const struct {
        const char *name;
        double nanoseconds;
    } units[] = {{"", 1e6}, {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}, {"min", 60e9}, {"h", 3600e9}};
    char *unit = NULL;
    const double number = strtod(text, &unit);
    while (isspace((unsigned char)*unit))
        unit++;
    for (size_t i = 0; i < LENGTH_OF(units); i++)
        if (strcasecmp(unit, units[i].name) == 0)
            return number * units[i].nanoseconds;
    return 0;
}

static enum status numbers_read(struct session *session, const char *const *given)
{
    if (given[OPTION_REPEAT] &&
        !(session->repeats = (unsigned)number_parse(given[OPTION_REPEAT], MAX_REPEATS)))
        return complain(STATUS_BAD_INPUT, "-r: '%s' is no number from 1 to %d",
                        given[OPTION_REPEAT], MAX_REPEATS);
    if (given[OPTION_PID] && !(session->pid = (pid_t)number_parse(given[OPTION_PID], INT_MAX)))
        return complain(STATUS_BAD_INPUT, "-p: '%s' is not one process id", given[OPTION_PID]);
    if (!given[OPTION_INTERVAL])
        return STATUS_YES;
    const double interval = duration_parse(given[OPTION_INTERVAL]);
    if (!(interval >= 1e6 && interval <= 24 * 3600e9))
        return complain(STATUS_BAD_INPUT,
                        "-I: '%s' is no time from 1ms to 24h, such as 100ms or 2s",
                        given[OPTION_INTERVAL]);
    session->interval = (uint64_t)(interval + 0.5);
    return STATUS_YES;
}

static enum status placement_read(struct session *session, struct scope *scope,
                                  const char *locations, const char *level)
{
    struct refusal why;
    if (locations && !(session->binding = hwloc_bitmap_alloc()))
        out_of_memory();
    if (locations && !topology_locate(locations, session->binding, &why))
        return complain(STATUS_BAD_INPUT, "--bind: %s", why.reason);
    session->parts = parts_parse(level);
    scope->cpu_wide = level && session->parts == PARTS_NONE;
    scope->inherited = !scope->cpu_wide && !session->regions;
    scope->rusage = !level && !session->regions && !session->pid && !session->interval;
    if (session->parts != PARTS_NONE && session->parts != PARTS_THREAD && !session->regions)
        return complain(STATUS_BAD_INPUT,
                        "--per %s needs --regions; or start a stat in each rank, and give their "
                        "files to report --per %s",
                        level, level);
    if (!scope->cpu_wide)
        return STATUS_YES;
    if (!topology_type(level, &session->level, &why))
        return complain(STATUS_BAD_INPUT, "--per: %s", why.reason);
    if (session->pid || session->regions)
        return complain(STATUS_BAD_INPUT, "--per %s counts whole CPUs, so it cannot go with %s",
                        level, session->pid ? "-p" : "--regions");
    session->cpus = hwloc_topology_get_topology_cpuset(topology_get());
    return STATUS_YES;
}

/* Events */

static struct stat_event *event_add(struct session *session, const char *name)
{
    struct stat_event *event = ARRAY_ADD(session->events, session->event_count);
    *event = (struct stat_event){.name = text_keep(name), .unit = ""};
    return event;
}

static void addend_add(struct stat_event *event, size_t place, double scale)
{
    event->places = array_grow(event->places, event->count, sizeof *event->places);
    event->scales = array_grow(event->scales, event->count, sizeof *event->scales);
    event->places[event->count] = place;
    event->scales[event->count++] = scale;
}

static enum status item_add(struct session *session, const struct tokens *words, struct item *item,
                            double scale)
{
    struct selection *selection = &session->runs.selection;
    const enum status status = selection_add(item, words, selection);
    if (status == STATUS_YES)
        addend_add(&session->events[session->event_count - 1], selection_place(selection, item),
                   scale);
    return status;
}

/* The units of the uncore event that was expanded last. */
static struct uncore_event units[SET_MAX_EVENTS];

static size_t units_find(const char *name)
{
    static struct arena texts;
    arena_free(&texts);
    const size_t count = uncore_expand(name, &texts, units);
    return MIN(count, SET_MAX_EVENTS);
}

/* As in perf, an uncore event that names no CPU is that of all its units and packages. */
static enum status named_add(struct item *item, const struct tokens *words, void *context)
{
    struct session *session = context;
    const char *name = text_keep(item->label ? item->label : item->name);
    const bool is_uncore = !item->is_preset && !item->papi_code && item_is_machine_wide(item);
    const bool is_one = !is_uncore || item->events[0]->qualifiers[QUALIFIER_CPU] != QUALIFIER_UNSET;
    for (const struct stat_event *known = session->events;
         known < session->events + session->event_count; known++)
        if (known->name == name && (known->count > 1 || !is_one ||
                                    session->runs.selection.items[known->places[0]] == item))
            return STATUS_YES;
    struct stat_event *event = event_add(session, name);
    event->asked = true;
    size_t count = is_uncore ? units_find(words->word) : 0;
    const char *slash = is_uncore && count == 0 ? strrchr(item->name, '/') : NULL;
    if (slash) /* qualifiers follow it */
        count = units_find(formatted("%.*s", (int)(slash + 1 - item->name), item->name));
    event->unit = count ? text_keep(units[0].unit) : "";
    if (count == 0 || (slash && is_one))
        return item_add(session, words, item, count ? units[0].scale : 1);
    enum status status = STATUS_YES;
    for (size_t i = 0; status == STATUS_YES && i < count; i++) {
        struct refusal why;
        struct item *unit =
            item_find(&session->runs.scope->target,
                      formatted("%s%s", units[i].name, slash ? slash + 1 : ""), &why);
        status = unit ? item_add(session, words, unit, units[i].scale)
                      : tokens_complain(words, STATUS_BAD_INPUT, "%s", why.reason);
    }
    return status;
}

/* A PMU's name without its number, as in uncore_imc/cas_count_read/, is no event by itself. */
static struct item *item_find_elsewhere(const struct scope *scope, const char *name)
{
    if (units_find(name) == 0)
        return component_item_find(name);
    const struct item *item = item_find(&scope->target, units[0].name, &(struct refusal){0});
    return item ? item_alias(item, "", name) : NULL;
}

/* A term that the user has named too is one event. */
static void term_add(struct session *session, size_t term)
{
    const struct metric_set *set = session->runs.metrics;
    struct stat_event *event = session->events;
    while (event < session->events + session->event_count &&
           strcasecmp(event->name, set->terms[term].name) != 0)
        event++;
    if (event == session->events + session->event_count)
        event = event_add(session, set->terms[term].name);
    event->is_term = true;
    event->unit = text_keep(set->terms[term].unit);
    event->count = 0;
    for (size_t i = 0; i < set->event_count; i++)
        if (set->events[i].term == term)
            addend_add(event, session->runs.metric_places[i], set->events[i].scale);
}

static enum status events_read(struct session *session, struct invocation *invocation)
{
    const char *names = invocation->metrics;
    invocation->find_elsewhere = item_find_elsewhere;
    enum status status = STATUS_YES;
    if (invocation->events.count > 0)
        status = event_lists_visit(invocation, invocation->events, named_add, session);
    if (status != STATUS_YES || (invocation->events.count > 0 && !names))
        return status;
    session->metric_names = names ? names : DEFAULT_METRICS;
    status = runs_add_metrics(&session->runs, session->metric_names, !names);
    if (status == STATUS_YES && session->runs.metrics->count == 0)
        return complain(STATUS_NO, "nothing can be counted here; pmumap doctor says why");
    for (size_t term = 0; status == STATUS_YES && term < session->runs.metrics->term_count; term++)
        term_add(session, term);
    return status;
}

/* Passes */

static enum status item_admit(const struct session *session, struct item *item)
{
    const struct scope *scope = session->runs.scope;
    struct refusal why;
    for (size_t i = 0; i < item->event_count; i++) {
        if (!catalog_countable(&scope->target, item->events[i], &why))
            return complain(STATUS_NO, "%s%s%s", item->is_preset ? item->name : "",
                            item->is_preset ? ": " : "", why.reason);
        if (scope->cpu_wide && item->events[i]->qualifiers[QUALIFIER_CPU] != QUALIFIER_UNSET)
            return complain(STATUS_NO, "%s: it is tied to one CPU, so count it without --per",
                            item->name);
    }
    if (session->regions && item->papi_code)
        return complain(STATUS_NO, "%s: --regions counts only the CPU component's events",
                        item->name);
    if (scope->cpu_wide && item->papi_code)
        return complain(STATUS_NO, "%s: it belongs to no CPU, so count it without --per",
                        item->name);
    if (!session->regions && session->parts == PARTS_THREAD && item_is_machine_wide(item))
        return complain(STATUS_NO, "%s: it belongs to no thread, so count it without --per",
                        item->name);
    const char *unavailable = verdict_on_item(scope, item);
    return unavailable ? complain(STATUS_NO, "%s: %s", item->name, unavailable) : STATUS_YES;
}

/* The units of an uncore event share a run, as the events of a metric do. */
static bool runs_divide(struct session *session)
{
    for (const struct stat_event *event = session->events;
         event < session->events + session->event_count; event++)
        for (size_t i = 0; event->count > 1 && !event->is_term && i < event->count; i++)
            if (!runs_tie(&session->runs, event->places[i], i ? TIE_LAST_GROUP : TIE_NEW_GROUP))
                quit("the uncore events have more units than a plan takes");
    return runs_plan(&session->runs);
}

/* Leaves a plan of one run unless the events need more and may have them. */
static enum status passes_plan(struct session *session, bool passes_asked)
{
    enum status status = STATUS_YES;
    for (size_t i = 0; i < session->runs.selection.count; i++)
        status = status_worse(status, item_admit(session, session->runs.selection.items[i]));
    session->runs.plan.run_count = 1;
    struct verdict verdict;
    if (status != STATUS_YES || session->multiplex ||
        verdict_on_set(session->runs.scope, &session->runs.selection, &verdict))
        return status;
    const struct map *map = session->runs.scope->target.host_map;
    const char *no_multiplex = map ? map_no_multiplex(map) : NULL;
    session->multiplex =
        session->runs.metrics && !passes_asked && !session->regions && !no_multiplex;
    if (session->multiplex)
        return STATUS_YES;
    if (!runs_divide(session))
        return STATUS_NO;
    const char *one_run = session->pid ? "-p" : session->interval ? "-I" : NULL;
    if ((passes_asked || session->regions) && !one_run)
        return STATUS_YES;
    complain(STATUS_NO, "%s", verdict.why.reason);
    complain(STATUS_NO, "the events take %zu runs:", session->runs.plan.run_count);
    runs_print(stderr, &session->runs);
    if (one_run)
        return complain(
            STATUS_NO, "%s has only one; give --multiplex for estimates, or fewer events", one_run);
    return complain(STATUS_NO, "give --passes to run the command once for each%s%s",
                    no_multiplex ? "; multiplexing is no way out: "
                                 : ", or --multiplex for estimates from one run",
                    no_multiplex ? no_multiplex : "");
}

enum status options_read(struct session *session, struct invocation *invocation)
{
    const char *const *given = invocation->options;
    session->runs.scope = &invocation->scope;
    session->argv = invocation->operands;
    session->regions = given[OPTION_REGIONS] != NULL;
    session->marked_threads = given[OPTION_MARKED_THREADS] != NULL;
    session->multiplex = session->multiplex_asked = given[OPTION_MULTIPLEX] != NULL;
    enum status status = options_check(invocation);
    if (status == STATUS_YES)
        status = numbers_read(session, given);
    if (status == STATUS_YES)
        status = placement_read(session, &invocation->scope, given[OPTION_BIND], given[OPTION_PER]);
    if (status == STATUS_YES)
        status = events_read(session, invocation);
    return status == STATUS_YES ? passes_plan(session, given[OPTION_PASSES] != NULL) : status;
}
