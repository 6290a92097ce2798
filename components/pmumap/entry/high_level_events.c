/* From PAPI_EVENTS, or stat's request, to the sets and columns that each thread's regions count. */
#include <stdio.h>

#include "components/pmumap/entry/high_level.h"
#include "components/pmumap/perf_event/component.h"
#include "components/pmumap/perf_event/event_set.h"
#include "components/pmumap/perf_event/presets.h"
#include "components/pmumap/pmumap.h"
#include "lib/base/text.h"
#include "lib/base/text_file.h"
#include "lib/model/metrics.h"

#define DEFAULT_EVENT "PAPI_TOT_CYC"
#define BLANKS " \t\r\n"

enum {
    MOST_COLUMNS = 4096
};

/* The events are tried in a set for each component. */
struct trial {
    struct region_events *events;
    struct regions *regions;
    int *handles;
    bool lacks_memory;
    char metrics[4096];
};

const char *outcome_reason(int outcome, unsigned reports)
{
    const char *standard = PAPI_strerror(outcome);
    return report_count() != reports ? report_last() : standard ? standard : "unknown error";
}

int region_set_create(const struct region_set *set, int *handle)
{
    *handle = PAPI_NULL;
    int outcome = PAPI_create_eventset(handle);
    if (outcome == PAPI_OK)
        outcome = PAPI_assign_eventset_component(*handle, set->component);
    return outcome == PAPI_OK && set->is_multiplexed ? PAPI_set_multiplex(*handle) : outcome;
}

static void omission_tell(const struct trial *trial, const char *name, const char *reason,
                          const char *remedy)
{
    const size_t length = strlen(name);
    if (strncmp(reason, name, length) == 0 && strncmp(reason + length, ": ", 2) == 0)
        reason += length + 2;
    regions_complain(trial->regions, "the regions lack %s: %s%s", name, reason, remedy);
}

static const char *text_keep(struct trial *trial, const char *text)
{
    const char *copy = strdup(text);
    trial->lacks_memory |= !copy;
    return copy ? copy : "";
}

/* Finds a component's set, or makes it. */
static int set_provide(struct trial *trial, int component, size_t *set)
{
    struct region_events *events = trial->events;
    for (*set = 0; *set < events->set_count; ++*set)
        if (events->sets[*set].component == component)
            return PAPI_OK;
    events->sets[*set] = (struct region_set){.component = component,
                                             .is_multiplexed = component == OUR_COMPONENT &&
                                                               getenv("PAPI_MULTIPLEX")};
    const int outcome = region_set_create(&events->sets[*set], &trial->handles[*set]);
    if (outcome == PAPI_OK)
        events->set_count++;
    else
        PAPI_destroy_eventset(&trial->handles[*set]);
    return outcome;
}

static struct region_column *column_find(const struct region_events *events, int code)
{
    for (size_t i = 0; i < events->column_count; i++)
        if (events->columns[i].code == code)
            return &events->columns[i];
    return NULL;
}

/* For an event that the trial's set has. A formula brings its terms, which take no more counters.
 */
static struct region_column *column_provide(struct trial *trial, const char *name, int code,
                                            size_t set)
{
    struct region_events *events = trial->events;
    struct region_column *column = column_find(events, code);
    if (column)
        return column;
    const struct definition *definition = definition_of_column(code);
    PAPI_event_info_t info;
    column = &events->columns[events->column_count++];
    *column =
        (struct region_column){.name = text_keep(trial, name),
                               .code = code,
                               .set = set,
                               .position = events->sets[set].count++,
                               .is_real = !component_is_ours(events->sets[set].component) &&
                                          PAPI_get_event_info(code, &info) == PAPI_OK &&
                                          info.data_type == PAPI_DATATYPE_FP64,
                               .formula = definition && !definition->is_sum ? definition : NULL};
    for (size_t i = 0; definition && !definition->is_sum && i < definition->term_count; i++) {
        char term[2 * EVENT_NAME_SIZE] = "";
        text_append(term, sizeof term, "perf_event:::%s", definition->terms[i]);
        column->terms[i] =
            column_provide(trial, term, (int)definition_entry(code)->code[i], set)->position;
    }
    return column;
}

static struct file_event *file_event_find(const struct file_facts *facts, const char *name)
{
    for (size_t i = 0; i < facts->event_count; i++)
        if (strcmp(facts->events[i].name, name) == 0)
            return &facts->events[i];
    return NULL;
}

/* Several names may stand for one column. Until all are known, `column` is its place in the list.
 */
static struct file_event *file_event_add(struct trial *trial, const char *name,
                                         const struct region_column *column)
{
    struct file_facts *facts = &trial->events->facts;
    struct file_event *event = &facts->events[facts->event_count++];
    const int component = trial->events->sets[column->set].component;
    *event = (struct file_event){.name = text_keep(trial, name),
                                 .component = _papi_hwd[component]->cmp_info.name,
                                 .column = (size_t)(column - trial->events->columns),
                                 .is_instant = column->is_instant,
                                 .has_no_sum = column->formula != NULL};
    return event;
}

/* One name can bring no more than a set holds, of native events and of definitions. */
static bool has_room(const struct region_events *events)
{
    const size_t most = MOST_COLUMNS - SET_MAX_EVENTS - DEFINITIONS_MAX;
    return events->column_count < most && events->facts.event_count < most;
}

/* One name of PAPI_EVENTS. */
struct wish {
    const char *name;
    bool is_instant, is_done;
};

static void event_try(struct trial *trial, struct wish *wish, bool is_last_try)
{
    const unsigned reports = report_count();
    int code = PAPI_NULL;
    size_t set = 0;
    int outcome =
        has_room(trial->events) ? PAPI_event_name_to_code(wish->name, &code) : PAPI_ECOUNT;
    struct region_column *column = outcome == PAPI_OK ? column_find(trial->events, code) : NULL;
    if (outcome == PAPI_OK && !column) {
        const int component = PAPI_get_event_component(code);
        outcome = component < 0 ? component : set_provide(trial, component, &set);
        if (outcome == PAPI_OK &&
            (outcome = PAPI_add_event(trial->handles[set], code)) == PAPI_OK) {
            column = column_provide(trial, wish->name, code, set);
            column->is_instant = wish->is_instant;
        }
    }
    wish->is_done = column != NULL;
    const char *reason = column ? NULL : outcome_reason(outcome, reports);
    if (column && column->is_instant != wish->is_instant)
        omission_tell(trial, wish->name, "an event cannot be both =instant and =delta", "");
    else if (column && !file_event_find(&trial->events->facts, wish->name))
        file_event_add(trial, wish->name, column);
    else if (!column && is_last_try)
        omission_tell(trial, wish->name, reason,
                      outcome == PAPI_ECNFLCT ? " (PAPI_MULTIPLEX=1)" : "");
}

static void metric_events_note(struct trial *trial, const struct metric_set *metrics, size_t set)
{
    struct file_facts *facts = &trial->events->facts;
    facts->processor = facts->processor ? facts->processor : text_keep(trial, metrics->processor);
    for (size_t i = 0; i < metrics->event_count; i++) {
        const struct metric_event *wanted = &metrics->events[i];
        const struct metric_term *term = &metrics->terms[wanted->term];
        struct file_event *event = file_event_find(facts, wanted->name);
        int code = PAPI_NULL;
        PAPI_event_name_to_code(wanted->name, &code);
        if (!event)
            event =
                file_event_add(trial, wanted->name, column_provide(trial, wanted->name, code, set));
        event->is_machine_wide = term->machine_wide;
        event->scale = wanted->scale;
        if (!event->term && (wanted->scale != 1 || strcmp(term->name, wanted->name) != 0))
            event->term = text_keep(trial, term->name);
    }
}

static void metric_try(struct trial *trial, struct wish *wish)
{
    const unsigned reports = report_count();
    pmumap_metrics *metrics = NULL;
    size_t set = 0;
    if (!has_room(trial->events) || set_provide(trial, OUR_COMPONENT, &set) != PAPI_OK)
        return;
    const int outcome = pmumap_metrics_add(trial->handles[set], wish->name, &metrics);
    wish->is_done = outcome != PAPI_ENOEVNT;
    if (metrics) {
        metric_events_note(trial, metrics_set_of(metrics), set);
        text_join(trial->metrics, sizeof trial->metrics, ",", wish->name);
        trial->events->sets[set].is_multiplexed = pmumap_metrics_estimated(metrics);
    } else if (wish->is_done) {
        omission_tell(trial, wish->name, outcome_reason(outcome, reports), "");
    }
    pmumap_metrics_free(metrics);
}

static bool suffix_cut(char *name, const char *suffix)
{
    char *last = strrchr(name, '=');
    const bool has_it = last && strcasecmp(last, suffix) == 0;
    if (has_it)
        *last = '\0';
    return has_it;
}

/* Takes the next name out of the text. Blanks divide names, unless they stand beside ':' or '='.
 * Commas do, unless they are among perf's terms, as in cpu/event=0x3c,umask=1/. */
static char *name_take(char **text)
{
    char *from = *text + strspn(*text, ",;" BLANKS), *name = from, *to = from;
    for (bool in_terms = false; *from && (in_terms || !strchr(",;", *from));) {
        char *after = from + strspn(from, BLANKS);
        if (after > from && !in_terms && !strchr(":=", to[-1]) &&
            (!*after || !strchr(":=", *after)))
            break;
        if (*from == '/')
            in_terms =
                !in_terms && !memchr(name, ':', (size_t)(to - name)) && strchr(from + 1, '/');
        if (after > from)
            from = after;
        else
            *to++ = *from++;
    }
    *text = from + (*from != '\0');
    *to = '\0';
    return *name ? name : NULL;
}

/* A name is a metric's if it cannot be added as an event, as Intel's TOPDOWN cannot without a mask.
 * An event that does not fit at first may do so once a metric has made the set multiplexed. */
static void names_try(struct trial *trial, const char *names)
{
    char *text = strdup(names), *rest = text;
    struct wish *wishes = calloc(strlen(names) / 2 + 1, sizeof *wishes);
    size_t count = 0;
    trial->lacks_memory |= !text || !wishes;
    for (char *name; text && wishes && (name = name_take(&rest));) {
        const bool is_instant = suffix_cut(name, "=instant");
        suffix_cut(name, "=delta");
        wishes[count] =
            (struct wish){.name = name, .is_instant = is_instant || strstr(name, "nvml:::")};
        event_try(trial, &wishes[count++], false);
    }
    for (size_t i = 0; i < count; i++)
        if (!wishes[i].is_done)
            metric_try(trial, &wishes[i]);
    for (size_t i = 0; i < count; i++)
        if (!wishes[i].is_done)
            event_try(trial, &wishes[i], true);
    free(wishes);
    free(text);
}

static void facts_note(struct trial *trial)
{
    struct file_facts *facts = &trial->events->facts;
    const PAPI_hw_info_t *hardware = &_papi_hwi_system_info.hw_info;
    char text[sizeof hardware->model_string] = "";
    text_append(text, sizeof text, "%d.%d.%d.%d", PAPI_VERSION_MAJOR(PAPI_VERSION),
                PAPI_VERSION_MINOR(PAPI_VERSION), PAPI_VERSION_REVISION(PAPI_VERSION),
                PAPI_VERSION_INCREMENT(PAPI_VERSION));
    facts->version = _perf_event_vector.cmp_info.version;
    facts->papi_version = text_keep(trial, text);
    size_t length = 0;
    for (const char *at = hardware->model_string; *at; at++)
        if (at[0] != ' ' || at[1] != ' ')
            text[length++] = *at;
    text[length] = '\0';
    facts->cpu = text_keep(trial, text);
    facts->max_megahertz = hardware->cpu_max_mhz;
    facts->min_megahertz = hardware->cpu_min_mhz;
    facts->map = host.target.host_map ? text_keep(trial, host.target.host_map->name) : NULL;
    facts->metrics = text_keep(trial, trial->metrics);
    const char *definitions = *trial->metrics ? secure_getenv("PMUMAP_METRICS") : NULL;
    struct refusal unheard;
    facts->metric_definitions = definitions ? text_file_read(definitions, &unheard) : NULL;
}

/* Only events that take a hardware counter take turns. */
static void units_note(struct file_event *event, const EventSetInfo_t *info, int code)
{
    const struct event_set *set = info->ctl_state;
    int column = _papi_hwi_lookup_EventCodeIndex(info, (unsigned)code);
    const int *slots = column < 0 ? NULL : info->EventInfoArray[column].pos;
    for (size_t i = 0; slots && i < PAPI_EVENTS_IN_DERIVED_EVENT && slots[i] >= 0; i++) {
        for (size_t n = 0; n < set->member_count; n++) {
            const enum event_unit unit = set->members[n].event->unit;
            if (set->members[n].slot != (size_t)slots[i])
                continue;
            event->is_machine_wide |= unit == UNIT_UNCORE;
            event->is_estimate |=
                set->options.multiplex && (unit == UNIT_CORE || unit == UNIT_UNCORE);
        }
    }
}

static void trial_finish(struct trial *trial)
{
    struct region_events *events = trial->events;
    for (size_t i = 1; i < events->set_count; i++)
        events->sets[i].first = events->sets[i - 1].first + events->sets[i - 1].count;
    for (size_t i = 0; i < events->facts.event_count; i++) {
        struct file_event *event = &events->facts.events[i];
        const struct region_column *column = &events->columns[event->column];
        const EventSetInfo_t *info = event_set_find(trial->handles[column->set]);
        if (component_is_ours(info->CmpIdx))
            units_note(event, info, column->code);
        if (event->is_estimate)
            events->facts.rotation_nanoseconds =
                (uint64_t)info->NativeCount * host.target.mux_interval_ms * 1000000;
        event->column = events->sets[column->set].first + column->position;
        if (getenv("PAPI_HL_VERBOSE"))
            printf("PAPI-HL Info: counting %s%s\n", event->name,
                   event->is_estimate ? ", multiplexed" : "");
    }
    events->all_grow = true;
    for (const struct region_column *column = events->columns;
         column < events->columns + events->column_count; column++)
        events->all_grow &= !column->is_instant && !column->is_real && !column->formula;
    for (size_t i = 0; i < events->set_count; i++) {
        PAPI_cleanup_eventset(trial->handles[i]);
        PAPI_destroy_eventset(&trial->handles[i]);
    }
}

bool region_events_from_environment(struct region_events *events, struct regions *regions)
{
    struct trial trial = {events, regions, calloc((size_t)papi_num_components, sizeof(int)), false,
                          ""};
    events->sets = calloc((size_t)papi_num_components, sizeof *events->sets);
    /* Only the pages that are used take memory. */
    events->columns = calloc(MOST_COLUMNS, sizeof *events->columns);
    events->facts.events = calloc(MOST_COLUMNS, sizeof *events->facts.events);
    if (!trial.handles || !events->sets || !events->columns || !events->facts.events) {
        free(trial.handles);
        return false;
    }
    const char *names = getenv("PAPI_EVENTS");
    names_try(&trial, names ? names : "");
    if (events->column_count == 0)
        event_try(&trial, &(struct wish){.name = DEFAULT_EVENT}, true);
    if (events->column_count == 0)
        regions_complain(regions, "the regions have only their times; name events in PAPI_EVENTS");
    trial_finish(&trial);
    facts_note(&trial);
    free(trial.handles);
    papi_folder_prepare(regions, &events->facts);
    return !trial.lacks_memory;
}

bool region_events_from_stat(struct region_events *events, struct refusal *why)
{
    struct region_request request;
    if (!region_request_read(events->stat_folder, &request, why))
        return false;
    static struct region_set set;
    set = (struct region_set){.component = OUR_COMPONENT, .count = request.event_count};
    events->columns = calloc(request.event_count, sizeof *events->columns);
    bool is_whole = events->columns != NULL;
    for (size_t i = 0; is_whole && i < request.event_count; i++) {
        /* With its component, a name cannot be taken for a user's definition. */
        char *name = NULL;
        is_whole = asprintf(&name, "perf_event:::%s", request.events[i]) > 0;
        events->columns[i] = (struct region_column){.name = name, .position = i};
    }
    region_request_free(&request);
    if (!is_whole)
        return refuse_no_memory(why);
    events->marked_threads_only = request.marked_threads_only;
    events->all_grow = true;
    events->sets = &set;
    events->set_count = 1;
    events->column_count = set.count;
    return true;
}
