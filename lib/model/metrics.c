#include "lib/model/metrics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/host_files.h"
#include "lib/base/text.h"
#include "lib/model/event.h"
#include "lib/model/metric_table.h"

/* The set and all that it points to. Only the pages in use are ever touched. */
struct resolution {
    struct metric_set set;
    struct metric_table table;
    struct refusal *why;
    struct metric_entry *entry_of[METRICS_MAX];
    size_t order[METRICS_MAX], ordered_count; /* each metric after those that it is computed from */
    struct metric metrics[METRICS_MAX], left_out[METRICS_MAX];
    struct metric_term terms[METRIC_MAX_EVENTS];
    struct metric_event events[METRIC_MAX_EVENTS];
};

static const struct resolution *resolution_of(const struct metric_set *set)
{
    return (const struct resolution *)set;
}

/* Choosing the metrics */

static struct metric metric_of(const struct metric_entry *entry)
{
    return (struct metric){.name = entry->name,
                           .group = entry->group,
                           .unit = entry->unit,
                           .help = entry->help,
                           .note = entry->note,
                           .second_group = entry->second_group,
                           .needs_rusage = entry->rows && !entry->rows->line &&
                                           entry->rows->formula &&
                                           strstr(entry->rows->formula, RUSAGE_PREFIX),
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
        work->entry_of[work->set.needed_count] = entry;
        entry->metric = &work->metrics[work->set.needed_count++];
        *entry->metric = metric_of(entry);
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
    const struct metric_entry *own = metric_table_find(table, group);
    const struct metric_request *request = work->table.request;
    if (!any && !explained && is_breakdown && !request->recorded_on && !request->target->chosen &&
        !target_has_pmu(request->target)) {
        refuse(why, REFUSAL_UNSUPPORTED, "this host has no PMU");
        advise(why, "pmumap doctor gives the remedy");
    } else if (!any && !explained)
        refuse(why, REFUSAL_UNSUPPORTED, "%s",
               own && own->rows && own->rows->reason ? own->rows->reason
                                                     : "it has no metric for this processor");
    return any;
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
        return lack_note(
            work, metric_of(&(struct metric_entry){group, "", "", "", "", .group = group}), &cause);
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

/* Empty past the last. */
static const char *word_take(const char **rest, char word[EVENT_NAME_SIZE])
{
    static const char separators[] = ", \t\r\n";
    *rest += strspn(*rest, separators);
    const size_t length = strcspn(*rest, separators);
    word[0] = '\0';
    text_append(word, EVENT_NAME_SIZE, "%.*s",
                length < EVENT_NAME_SIZE ? (int)length : EVENT_NAME_SIZE, *rest);
    *rest += length;
    return word;
}

static bool list_has(const char *names, const char *name)
{
    char word[EVENT_NAME_SIZE];
    while (*word_take(&names, word))
        if (metric_names_match(word, name))
            return true;
    return false;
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
    if (!list_has(work->table.request->names, entry->group))
        metric_add(work, entry);
    return true;
}

static bool names_add(struct resolution *work, const char *names)
{
    struct metric_table *table = &work->table;
    for (size_t i = 0; !names && i < table->entry_count; i++)
        if (is_first_of_group(table, i) && !group_add(work, table->entries[i].group))
            return false;
    char word[EVENT_NAME_SIZE];
    size_t count = 0;
    for (const char *rest = names; rest && *word_take(&rest, word); count++) {
        if (count == METRICS_MAX)
            return refuse(work->why, REFUSAL_TOO_MANY, "more than %d metrics are named",
                          METRICS_MAX);
        if (!name_add(work, word))
            return false;
    }
    return !names || count > 0 || refuse(work->why, REFUSAL_INVALID, "no metric is named") ||
           advise(work->why, "name a group, such as basic");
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
    if (term_find(set, operand))
        return true;
    if (set->event_count + operand->event_count > METRIC_MAX_EVENTS)
        return refuse(work->why, REFUSAL_TOO_MANY, "the metrics need more than %d events",
                      METRIC_MAX_EVENTS);
    set->terms[set->term_count++] = operand->term;
    for (size_t i = 0; i < operand->event_count; i++) {
        set->events[set->event_count] = operand->events[i];
        set->events[set->event_count++].term = operand->place;
    }
    return true;
}

static void metric_describe(struct resolution *work, size_t place)
{
    const struct metric_entry *entry = work->entry_of[place];
    struct metric *metric = &work->metrics[place];
    const char *names[METRIC_MAX_OPERANDS];
    size_t events[SET_MAX_EVENTS];
    for (size_t i = 0; i < entry->operand_count; i++) {
        const struct metric_operand *operand = &entry->operands[i];
        names[i] = operand->name;
        for (size_t n = 0; operand->kind == OPERAND_TERM && n < work->set.event_count; n++)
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
    const struct metric_entry *entry = work->entry_of[place];
    for (size_t i = 0; i < entry->operand_count; i++) {
        struct metric_operand *operand = &entry->operands[i];
        if ((operand->kind == OPERAND_TERM && !term_add(work, operand)) ||
            (operand->kind == OPERAND_METRIC &&
             !metric_gather(work, metric_add(work, operand->metric))))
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
        if (entry->operands[i].kind == OPERAND_METRIC ||
            (entry->operands[i].kind == OPERAND_TERM &&
             !term_find(&work->set, &entry->operands[i])))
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
    if (!metric_table_load(table, set->processor, work->why) || !names_add(work, request->names))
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

/* Evaluating */

void metric_terms_sum(const struct metric_set *set, const double *event_counts, double *terms)
{
    for (size_t i = 0; i < set->term_count; i++)
        terms[i] = 0;
    for (size_t i = 0; i < set->event_count; i++)
        terms[set->events[i].term] += event_counts[i] * set->events[i].scale;
}

/* False if the run lacks a term. */
static bool operands_fill(const struct metric_set *set, const struct metric_entry *entry,
                          const struct metric_run *run, const double *values, double *operands)
{
    for (size_t i = 0; i < entry->operand_count; i++) {
        const struct metric_operand *operand = &entry->operands[i];
        if (operand->kind == OPERAND_METRIC)
            operands[i] = values[operand->metric->metric - set->metrics];
        else
            operands[i] = operand->kind == OPERAND_TERM ? run->terms[operand->place] : run->seconds;
        if (isnan(operands[i]))
            return false;
    }
    return true;
}

/* Each has an entry for each needed metric. */
struct evaluation {
    double values[METRICS_MAX];
    const char *doubts[METRICS_MAX];
};

static bool share_a_term(const struct metric_entry *one, const struct metric_entry *other)
{
    for (size_t i = 0; i < one->operand_count; i++)
        for (size_t n = 0; one->operands[i].kind == OPERAND_TERM && n < other->operand_count; n++)
            if (other->operands[n].kind == OPERAND_TERM &&
                other->operands[n].place == one->operands[i].place)
                return true;
    return false;
}

/* An impossible value takes with it what is computed from it, and the rest of its breakdown. */
static void doubt_spread(const struct resolution *work, size_t place, const char *cause,
                         struct evaluation *all)
{
    const struct metric_entry *entry = work->entry_of[place];
    if (all->doubts[place])
        return;
    all->doubts[place] = cause;
    all->values[place] = NAN;
    for (size_t i = 0; i < work->set.needed_count; i++) {
        const struct metric_entry *other = work->entry_of[i];
        bool follows =
            metric_names_match(other->parent, entry->name) ||
            (*entry->parent && metric_names_match(other->parent, entry->parent)) ||
            (cause == entry->range.cause && entry->range.of_counts && share_a_term(entry, other));
        for (size_t n = 0; n < other->operand_count; n++)
            follows |= other->operands[n].metric == entry;
        if (follows)
            doubt_spread(work, i, cause, all);
    }
}

/* The range of a share allows for the error of estimates, which is then cut off. */
static void range_check(const struct resolution *work, size_t place, struct evaluation *all)
{
    const struct metric_entry *entry = work->entry_of[place];
    const bool is_share = strcmp(entry->unit, "%") == 0 && !entry->rows->line;
    const struct metric_range *range =
        is_share && !entry->range.cause ? &work->table.shares : &entry->range;
    double *value = &all->values[place];
    if (range->cause && (*value < range->least || *value > range->most))
        doubt_spread(work, place, range->cause, all);
    else if (range->cause && is_share)
        *value = *value < 0 ? 0 : *value > 100 ? 100 : *value;
}

void metrics_evaluate(const struct metric_set *set, const struct metric_run *runs, size_t run_count,
                      double *values, const char **doubts)
{
    struct evaluation whole, *all = &whole;
    const struct resolution *work = resolution_of(set);
    for (size_t i = 0; i < work->ordered_count; i++) {
        const size_t place = work->order[i];
        const struct metric_entry *entry = work->entry_of[place];
        double operands[METRIC_MAX_OPERANDS];
        size_t run = 0;
        while (run < run_count && !operands_fill(set, entry, &runs[run], all->values, operands))
            run++;
        all->values[place] = run < run_count ? formula_evaluate(entry->root, operands, NAN) : NAN;
        all->doubts[place] = NULL;
    }
    /* Wrong counts are the likelier cause of any other impossible value. */
    for (int of_counts = 1; of_counts >= 0; of_counts--)
        for (size_t i = 0; i < work->ordered_count; i++)
            if (work->entry_of[work->order[i]]->range.of_counts == of_counts)
                range_check(work, work->order[i], all);
    memcpy(values, all->values, set->count * sizeof *values);
    if (doubts)
        memcpy((void *)doubts, (void *)all->doubts, set->count * sizeof *doubts);
}

bool metric_uses(const struct metric_set *set, size_t metric, size_t term)
{
    const struct resolution *work = resolution_of(set);
    bool uses[METRICS_MAX] = {false};
    for (size_t i = 0; i < work->ordered_count && !uses[metric]; i++) {
        const struct metric_entry *entry = work->entry_of[work->order[i]];
        for (size_t n = 0; n < entry->operand_count; n++) {
            const struct metric_operand *operand = &entry->operands[n];
            uses[work->order[i]] |= operand->kind == OPERAND_METRIC
                                        ? uses[operand->metric->metric - set->metrics]
                                        : operand->kind == OPERAND_TERM && operand->place == term;
        }
    }
    return uses[metric];
}

double metric_share(const struct metric_set *set, const double *values, size_t metric)
{
    const struct metric *part = &set->metrics[metric];
    double whole = 0;
    for (size_t i = 0; part->is_part && i < set->count; i++)
        if (set->metrics[i].is_part && set->metrics[i].depth == 0 &&
            metric_names_match(set->metrics[i].group, part->group))
            whole += values[i];
    const double share = whole > 0 ? values[metric] / whole : NAN;
    return share < 0 ? 0 : share > 1 ? 1 : share;
}
