#include "lib/model/metrics.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/host_files.h"
#include "lib/base/text.h"
#include "lib/model/metric_table.h"
#include "lib/model/uncore.h"

/* The set and all that it points to. Only the pages in use are ever touched. */
struct resolution {
    struct metric_set set;
    struct metric_table table;
    struct refusal *why;
    const char *names[METRICS_MAX]; /* of the request */
    size_t name_count;
    size_t order[METRICS_MAX], ordered_count;
    struct metric metrics[METRICS_MAX], left_out[METRICS_MAX];
    struct metric_term terms[METRIC_MAX_EVENTS];
    struct metric_event events[METRIC_MAX_EVENTS];
};

/* Choosing the metrics */

static struct metric metric_of(const struct metric_entry *entry)
{
    return (struct metric){.name = entry->name,
                           .group = entry->group,
                           .unit = entry->unit,
                           .help = entry->help,
                           .note = entry->note,
                           .second_group = entry->second_group,
                           .needs_rusage = entry->needs_rusage,
                           .entry = entry,
                           .parent = METRIC_NO_PARENT};
}

static void metric_leave_out(struct resolution *work, struct metric metric,
                             const struct refusal *why)
{
    for (size_t i = 0; i < work->set.left_out_count; i++)
        if (work->left_out[i].name == metric.name)
            return;
    metric.missing = arena_text(&work->table.arena, why->reason);
    if (work->set.left_out_count < METRICS_MAX)
        work->left_out[work->set.left_out_count++] = metric;
}

/* For an entry whose formula has been chosen. Returns its place. */
static size_t metric_add(struct resolution *work, struct metric_entry *entry)
{
    if (!entry->metric) {

        entry->metric = &work->metrics[work->set.needed_count++];
        *entry->metric = metric_of(entry);
        if (entry_is_share(entry) && !entry->range.cause)
            entry->range = work->table.shares;
    }
    return (size_t)(entry->metric - work->metrics);
}

static bool is_member(const struct metric_entry *entry, const char *group)
{
    return entry->rows && entry->kind == ENTRY_METRIC && !entry->is_hidden &&
           (metric_names_match(entry->group, group) ||
            (entry->second_group && metric_names_match(entry->second_group, group)));
}

static bool is_top_part(const struct metric_entry *entry)
{
    return *entry->parent && metric_names_match(entry->parent, entry->group);
}

/* Adds the children of a metric, or for METRIC_NO_PARENT the members that have no parent. */
static void members_add(struct resolution *work, const char *group, int parent, unsigned depth)
{
    struct metric_table *table = &work->table;
    for (size_t i = 0; i < table->entry_count; i++) {
        struct metric_entry *entry = &table->entries[i];
        const bool belongs = parent == METRIC_NO_PARENT
                                 ? !*entry->parent || is_top_part(entry)
                                 : metric_names_match(entry->parent, work->metrics[parent].name);
        if (!belongs || entry->metric || !is_member(entry, group))
            continue;
        struct refusal why;
        if (!metric_formula_choose(table, entry, &why)) {
            metric_leave_out(work, metric_of(entry), &why);
            continue;
        }
        const size_t place = metric_add(work, entry);
        work->metrics[place].is_part = *entry->parent != '\0';
        work->metrics[place].parent = parent;
        work->metrics[place].depth = depth;
        members_add(work, group, (int)place, depth + 1);
    }
}

/* A group needs one of its metrics, and the whole first level of its breakdown. */
static bool group_check(struct resolution *work, const char *group, struct refusal *why)
{
    struct metric_table *table = &work->table;
    bool any = false, explained = false, is_breakdown = false;
    for (size_t i = 0; i < table->entry_count; i++) {
        struct metric_entry *entry = &table->entries[i];
        struct refusal cause;
        is_breakdown |= is_top_part(entry) && metric_names_match(entry->group, group);
        if (!is_member(entry, group))
            continue;
        const bool usable = metric_formula_choose(table, entry, &cause);
        if (!usable && (!explained || is_top_part(entry)))
            *why = cause;
        if (!usable && is_top_part(entry))
            return false;
        any |= usable;
        explained |= !usable;
    }
    if (any || explained)
        return any;
    const struct metric_entry *own = metric_table_find(table, group);
    const struct metric_request *request = work->table.request;
    if (is_breakdown && !request->recorded_on && !request->target->chosen &&
        !target_has_pmu(request->target))
        return refuse(why, REFUSAL_UNSUPPORTED, "this host has no PMU") ||
               advise(why, "pmumap doctor gives the remedy");
    return refuse_clause(why, REFUSAL_UNSUPPORTED, NULL,
                         own && own->rows && own->rows->reason
                             ? own->rows->reason
                             : "it has no metric for this processor");
}

static bool lack_note(struct resolution *work, struct metric metric, const struct refusal *cause)
{
    metric_leave_out(work, metric, cause);
    const bool absent = cause->kind == REFUSAL_UNKNOWN || cause->kind == REFUSAL_MALFORMED;
    return work->table.request->lenient ||
           refuse_clause(work->why, absent ? REFUSAL_UNSUPPORTED : cause->kind, metric.name,
                         cause->reason);
}

static bool group_add(struct resolution *work, const char *group)
{
    struct refusal cause;
    if (!group_check(work, group, &cause))
        return lack_note(work,
                         (struct metric){group, group, .unit = "", .help = "", .note = "",
                                         .parent = METRIC_NO_PARENT},
                         &cause);
    members_add(work, group, METRIC_NO_PARENT, 0);
    return true;
}

static bool is_first_of_group(const struct metric_table *table, size_t place)
{
    const struct metric_entry *entry = &table->entries[place];
    for (size_t i = 0; i < place; i++)
        if (table->entries[i].kind == ENTRY_METRIC &&
            metric_names_match(table->entries[i].group, entry->group))
            return false;
    return entry->kind == ENTRY_METRIC && *entry->group;
}

static bool name_refuse(const struct metric_table *table, const char *name, struct refusal *why)
{
    if (*table->lines.first_skipped.reason)
        return refuse_about(why, REFUSAL_UNKNOWN, name, "no such metric or group here, but %s",
                            table->lines.first_skipped.reason);
    char groups[512] = "";
    for (size_t i = 0; i < table->entry_count; i++)
        if (is_first_of_group(table, i))
            text_append(groups, sizeof groups, "%s, ", table->entries[i].group);
    return refuse_about(why, REFUSAL_UNKNOWN, name, "no such metric or group here") ||
           advise(why, "the groups are %sand pmumap list --metrics shows their metrics", groups);
}

static bool name_add(struct resolution *work, const char *name)
{
    struct metric_table *table = &work->table;
    const char *group = metric_table_group(table, name);
    struct metric_entry *entry = metric_table_find(table, name);
    if (group && !(entry && entry->is_sites && entry->kind == ENTRY_METRIC))
        return group_add(work, group);
    if (!entry || entry->kind != ENTRY_METRIC)
        return name_refuse(table, name, work->why);
    struct refusal cause;
    if (!metric_formula_choose(table, entry, &cause))
        return lack_note(work, metric_of(entry), &cause);
    /* Beside its own group, it keeps its place in the group's tree. */
    for (size_t i = 0; i < work->name_count; i++)
        if (metric_names_match(work->names[i], entry->group))
            return true;
    metric_add(work, entry);
    return true;
}

static bool names_add(struct resolution *work, const char *names)
{
    static const char separators[] = ", \t\r\n";
    char *rest = arena_text(&work->table.arena, names);
    for (const char *name; (name = strtok_r(NULL, separators, &rest));) {
        if (work->name_count == METRICS_MAX)
            return refuse(work->why, REFUSAL_TOO_MANY, "more than %d metrics are named",
                          METRICS_MAX);
        work->names[work->name_count++] = name;
    }
    for (size_t i = 0; i < work->name_count; i++)
        if (!name_add(work, work->names[i]))
            return false;
    return work->name_count > 0 || refuse(work->why, REFUSAL_INVALID, "no metric is named") ||
           advise(work->why, "name a group, such as basic");
}

static bool all_groups_add(struct resolution *work)
{
    for (size_t i = 0; i < work->table.entry_count; i++)
        if (is_first_of_group(&work->table, i) && !group_add(work, work->table.entries[i].group))
            return false;
    return true;
}

/* Gathering what to count */

/* Gives the operand the place of its term, or else the next free one. */
static bool term_find(const struct metric_set *set, struct metric_operand *operand)
{
    for (operand->place = 0; operand->place < set->term_count; operand->place++)
        if (strcasecmp(set->terms[operand->place].name, operand->name) == 0)
            return true;
    return false;
}

static bool term_add(struct resolution *work, struct metric_operand *operand)
{
    struct metric_set *set = &work->set;
    const struct metric_term *term = operand->term;
    if (term_find(set, operand))
        return true;
    if (set->event_count + term->addend_count > METRIC_MAX_EVENTS)
        return refuse(work->why, REFUSAL_TOO_MANY, "the metrics need more than %d events",
                      METRIC_MAX_EVENTS);
    set->terms[set->term_count++] = *term;
    for (size_t i = 0; i < term->addend_count; i++)
        set->events[set->event_count++] = (struct metric_event){
            term->addends[i].name, operand->place, term->addends[i].scale, false};
    return true;
}

static void metric_describe(struct resolution *work, size_t place)
{
    struct metric *metric = &work->metrics[place];
    const struct metric_entry *entry = metric->entry;
    const char *names[METRIC_MAX_OPERANDS];
    size_t events[SET_MAX_EVENTS];
    for (size_t i = 0; i < entry->operand_count; i++) {
        const struct metric_operand *operand = &entry->operands[i];
        names[i] = operand->name;
        for (size_t n = 0; operand->term && n < work->set.event_count; n++)
            if (work->events[n].term == operand->place)
                events[metric->event_count++] = n;
    }
    char text[FORMULA_TEXT_SIZE];
    formula_print(entry->root, names, text);
    metric->formula = arena_text(&work->table.arena, text);
    metric->events = arena_copy(&work->table.arena, events, metric->event_count * sizeof *events);
}

static bool metric_gather(struct resolution *work, size_t place)
{
    if (work->metrics[place].formula)
        return true;
    const struct metric_entry *entry = work->metrics[place].entry;
    for (size_t i = 0; i < entry->operand_count; i++) {
        struct metric_operand *operand = &entry->operands[i];
        if ((operand->term && !term_add(work, operand)) ||
            (operand->metric && !metric_gather(work, metric_add(work, operand->metric))))
            return false;
    }
    metric_describe(work, place);
    work->order[work->ordered_count++] = place;
    return true;
}

/* Whether each metric's events fit beside those of every run. */
static bool every_run_fits(const struct resolution *work)
{
    const struct metric_request *request = work->table.request;
    const char *names[2 * SET_MAX_EVENTS];
    size_t common = 0;
    for (size_t i = 0; i < work->set.event_count; i++)
        if (work->events[i].in_every_run)
            names[common++] = work->events[i].name;
    for (size_t i = 0; i < work->set.needed_count; i++) {
        const struct metric *metric = &work->metrics[i];
        size_t count = common;
        for (size_t n = 0; n < metric->event_count; n++)
            if (!work->events[metric->events[n]].in_every_run)
                names[count++] = work->events[metric->events[n]].name;
        struct refusal unheard;
        if (count > common && !request->judge(names, count, request->context, &unheard))
            return false;
    }
    return true;
}

static void denominator_mark(struct resolution *work, const char *name)
{
    const struct metric_entry *entry = metric_table_find(&work->table, name);
    for (size_t i = 0; entry && entry->operand_count == 1 && i < work->set.event_count; i++) {
        struct metric_event *event = &work->events[i];
        if (strcasecmp(event->name, entry->operands[0].name) != 0)
            continue;
        event->in_every_run = true;
        event->in_every_run = every_run_fits(work);
    }
}

/* A metric that tests its counts is computed wherever the set has them, and asks for nothing. */
static void count_test_add(struct resolution *work, struct metric_entry *entry)
{
    struct refusal unheard;
    if (entry->metric || !metric_formula_choose(&work->table, entry, &unheard))
        return;
    for (size_t i = 0; i < entry->operand_count; i++)
        if (entry->operands[i].metric ||
            (entry->operands[i].term && !term_find(&work->set, &entry->operands[i])))
            return;
    metric_gather(work, metric_add(work, entry));
    entry->metric->event_count = 0;
}

static void processor_describe(const struct target *target, char *text, size_t size)
{
    const bool smt = target_is_host(target)
                         ? host_file_number(0, "/sys/devices/system/cpu/smt/active") > 0
                         : !target->machine.smt_off;
    text_append(text, size, "%s%s%s", target->map ? target->map->name : "", smt ? "+smt" : "",
                target->traits);
}

static bool resolution_fill(struct resolution *work, const struct metric_request *request)
{
    struct metric_set *set = &work->set;
    struct metric_table *table = &work->table;
    if (request->recorded_on)
        text_copy(set->processor, sizeof set->processor, request->recorded_on);
    else
        processor_describe(request->target, set->processor, sizeof set->processor);
    if (!metric_table_load(table, set->processor, work->why) ||
        !(request->names ? names_add(work, request->names) : all_groups_add(work)))
        return false;
    set->count = set->needed_count;
    for (size_t i = 0; i < set->count; i++)
        if (!metric_gather(work, i))
            return false;
    for (size_t i = 0; i < table->entry_count && set->term_count > 1; i++)
        if (table->entries[i].range.cause && table->entries[i].range.of_counts)
            count_test_add(work, &table->entries[i]);
    if (!table->arena.out_of_memory && !request->recorded_on) {
        denominator_mark(work, "cycles");
        denominator_mark(work, "instructions");
    }
    return !table->arena.out_of_memory || refuse_no_memory(work->why);
}

struct metric_set *metrics_resolve(const struct metric_request *request, struct refusal *why)
{
    struct resolution *work = calloc(1, sizeof *work);
    if (!work) {
        refuse_no_memory(why);
        return NULL;
    }
    work->set = (struct metric_set){.metrics = work->metrics,
                                    .order = work->order,
                                    .left_out = work->left_out,
                                    .terms = work->terms,
                                    .events = work->events};
    work->table.request = request;
    work->why = why;
    if (resolution_fill(work, request))
        return &work->set;
    metrics_free(&work->set);
    return NULL;
}

void metrics_free(struct metric_set *set)
{
    if (set)
        arena_free(&((struct resolution *)set)->table.arena);
    free(set);
}
