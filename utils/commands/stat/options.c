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

static enum status placement_read(struct session *session, const char *locations, const char *level)
{
    struct refusal why;
    if (locations && !(session->binding = hwloc_bitmap_alloc()))
        out_of_memory();
    if (locations && !topology_locate(locations, session->binding, &why))
        return complain(STATUS_BAD_INPUT, "--bind: %s", why.reason);
    session->parts = parts_parse(level);
    session->scope.cpu_wide = level && session->parts == PARTS_NONE;
    session->scope.inherited = !session->scope.cpu_wide && !session->regions;
    session->scope.rusage = !level && !session->regions && !session->pid && !session->interval;
    if (session->parts != PARTS_NONE && session->parts != PARTS_THREAD && !session->regions)
        return complain(STATUS_BAD_INPUT,
                        "--per %s needs --regions; or start a stat in each rank, and give their "
                        "files to report --per %s",
                        level, level);
    if (!session->scope.cpu_wide)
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
    session->events = array_grow(session->events, session->event_count, sizeof *session->events);
    session->events[session->event_count] =
        (struct stat_event){.name = text_keep(name), .unit = ""};
    return &session->events[session->event_count++];
}

static void addend_add(struct stat_event *event, size_t place, double scale)
{
    event->places = array_grow(event->places, event->count, sizeof *event->places);
    event->scales = array_grow(event->scales, event->count, sizeof *event->scales);
    event->places[event->count] = place;
    event->scales[event->count++] = scale;
}

/* A name of the user's, while its items are found. */
struct naming {
    struct session *session;
    const struct tokens *words;
    struct item *item;      /* if it is one as it stands; or NULL */
    const char *qualifiers; /* for those of each unit */
    enum status status;
};

static void item_add(struct naming *naming, struct item *item, double scale)
{
    struct session *session = naming->session;
    if ((naming->status = selection_add(item, naming->words, &session->selection)) == STATUS_YES)
        addend_add(&session->events[session->event_count - 1],
                   selection_place(&session->selection, item), scale);
}

static void unit_add(const char *name, double scale, const char *unit, void *context)
{
    struct naming *naming = context;
    struct session *session = naming->session;
    struct stat_event *event = &session->events[session->event_count - 1];
    if (naming->status != STATUS_YES || (naming->item && event->count > 0))
        return;
    event->unit = text_keep(unit);
    char whole[2 * EVENT_NAME_SIZE] = "";
    text_append(whole, sizeof whole, "%s%s", name, naming->qualifiers);
    struct refusal why;
    struct item *item =
        naming->item ? naming->item : item_find(&session->scope.target, whole, &why);
    if (item)
        item_add(naming, item, scale);
    else
        naming->status = tokens_complain(naming->words, STATUS_BAD_INPUT, why.reason);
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
        if (known->name == name &&
            (known->count > 1 || !is_one || session->selection.items[known->places[0]] == item))
            return STATUS_YES;
    event_add(session, name)->asked = true;
    struct naming naming = {session, words, NULL, "", STATUS_YES};
    if (is_uncore && uncore_visit(words->word, unit_add, &naming))
        return naming.status;
    char bare[EVENT_NAME_SIZE] = "";
    const char *slash = is_uncore ? strrchr(item->name, '/') : NULL;
    if (slash) {
        naming = (struct naming){session, words, is_one ? item : NULL, slash + 1, STATUS_YES};
        text_append(bare, sizeof bare, "%.*s", (int)(slash + 1 - item->name), item->name);
    }
    if (!slash || !uncore_visit(bare, unit_add, &naming))
        item_add(&naming, item, 1);
    return naming.status;
}

static void first_unit_note(const char *name, double scale, const char *unit, void *first)
{
    (void)scale, (void)unit;
    if (!*(const char **)first)
        *(const char **)first = text_keep(name);
}

static const struct target *own_target;

/* A PMU's name without its number, as in uncore_imc/cas_count_read/, is no event by itself. */
static struct item *item_find_elsewhere(const char *name)
{
    const char *first = NULL;
    if (!uncore_visit(name, first_unit_note, (void *)&first))
        return component_item_find(name);
    struct refusal ignored;
    const struct item *item = item_find(own_target, first, &ignored);
    return item ? item_alias(item, "", name) : NULL;
}

/* A term that the user has named too is one event. */
static void term_add(struct session *session, size_t term)
{
    const struct metric_set *set = session->metrics;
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
            addend_add(event, session->metric_items.places[i], set->events[i].scale);
}

static enum status metrics_read(struct session *session, const char *names)
{
    struct refusal why;
    session->metric_names = names ? names : DEFAULT_METRICS;
    if (!(session->metrics = metrics_find(&session->scope, session->metric_names, !names, &why)))
        return metrics_complain(&why);
    if (names || session->metrics->count == 0)
        metrics_report_left_out(session->metrics);
    if (session->metrics->count == 0)
        return complain(STATUS_NO, "nothing can be counted here; pmumap doctor says why");
    const enum status status = metrics_select(&session->scope, session->metrics,
                                              &session->selection, &session->metric_items);
    for (size_t term = 0; status == STATUS_YES && term < session->metrics->term_count; term++)
        term_add(session, term);
    return status;
}

static enum status events_read(struct session *session, const struct invocation *invocation)
{
    struct invocation own = *invocation;
    own.scope = session->scope;
    own_target = &session->scope.target;
    own.find_elsewhere = item_find_elsewhere;
    const char *names = invocation->metrics;
    const enum status status =
        invocation->list_count > 0 ? event_lists_visit(&own, named_add, session) : STATUS_YES;
    return status == STATUS_YES && (names || invocation->list_count == 0)
               ? metrics_read(session, names)
               : status;
}

/* Passes */

static enum status item_admit(const struct session *session, struct item *item)
{
    const struct scope *scope = &session->scope;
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

/* The events of a metric share a run, and so do the units of an uncore event. */
static bool runs_divide(struct session *session)
{
    const struct metric_items *items = &session->metric_items;
    struct plan_group *groups =
        allocate((items->group_count + session->event_count) * sizeof *groups);
    struct plan_request wishes = {
        .groups = groups, .group_count = items->group_count, .every = items->every};
    memcpy(groups, items->groups, items->group_count * sizeof *groups);
    for (size_t i = 0; i < session->event_count; i++)
        if (session->events[i].count > 1 && !session->events[i].is_term)
            groups[wishes.group_count++] =
                (struct plan_group){session->events[i].places, session->events[i].count};
    const bool planned = runs_plan(&session->scope, &session->selection, wishes, &session->plan);
    free(groups);
    return planned;
}

/* Leaves a plan of one run unless the events need more and may have them. */
static enum status passes_plan(struct session *session, bool passes_asked)
{
    enum status status = STATUS_YES;
    for (size_t i = 0; i < session->selection.count; i++)
        status = status_worse(status, item_admit(session, session->selection.items[i]));
    session->plan.run_count = 1;
    struct verdict verdict;
    if (status != STATUS_YES || session->multiplex ||
        verdict_on_set(&session->scope, &session->selection, &verdict))
        return status;
    const struct map *map = session->scope.target.host_map;
    const char *no_multiplex = map ? map_no_multiplex(map) : NULL;
    session->multiplex = session->metrics && !passes_asked && !session->regions && !no_multiplex;
    if (session->multiplex)
        return STATUS_YES;
    if (!runs_divide(session))
        return STATUS_NO;
    const char *one_run = session->pid ? "-p" : session->interval ? "-I" : NULL;
    if ((passes_asked || session->regions) && !one_run)
        return STATUS_YES;
    complain(STATUS_NO, "%s", verdict.why.reason);
    complain(STATUS_NO, "the events take %zu runs:", session->plan.run_count);
    runs_print(stderr, &session->selection, &session->plan);
    if (one_run)
        return complain(
            STATUS_NO, "%s has only one; give --multiplex for estimates, or fewer events", one_run);
    return complain(STATUS_NO, "give --passes to run the command once for each%s%s",
                    no_multiplex ? "; multiplexing is no way out: "
                                 : ", or --multiplex for estimates from one run",
                    no_multiplex ? no_multiplex : "");
}

enum status options_read(struct session *session, const struct invocation *invocation)
{
    const char *const *given = invocation->options;
    session->scope = invocation->scope;
    session->argv = invocation->operands;
    session->regions = given[OPTION_REGIONS] != NULL;
    session->marked_threads = given[OPTION_MARKED_THREADS] != NULL;
    session->multiplex = session->multiplex_asked = given[OPTION_MULTIPLEX] != NULL;
    enum status status = options_check(invocation);
    if (status == STATUS_YES)
        status = numbers_read(session, given);
    if (status == STATUS_YES)
        status = placement_read(session, given[OPTION_BIND], given[OPTION_PER]);
    if (status == STATUS_YES)
        status = events_read(session, invocation);
    return status == STATUS_YES ? passes_plan(session, given[OPTION_PASSES] != NULL) : status;
}
