/* Finds what names stand for, as items or metrics, and reports what the library cannot print. */
#ifndef PMUMAP_UTILS_LOOKUP_H
#define PMUMAP_UTILS_LOOKUP_H

#include "lib/model/metrics.h"
#include "lib/schedule/verdict.h"
#include "utils/results/output.h"

/* Once the target is read. A file of definitions that cannot be read will end the program. */
void scope_prepare(struct scope *scope);

/* Frees all items if there are many, so that endless input needs bounded memory. */
static inline void items_trim(void)
{
    items_free(PLAN_MAX_ITEMS);
}

/* A definition's formula for people, in FORMULA_TEXT_SIZE bytes. NULL if it has none. */
const char *item_formula(const struct item *item, char *text);

typedef void item_callback(struct item *item, void *context);

/* With a chosen processor, that one's events. Otherwise all that the host lists. */
void items_visit_events(const struct target *target, item_callback *visit, void *context);

/* Those that the machine has, and those that it lacks for a known reason. */
void items_visit_presets(const struct target *target, item_callback *visit, void *context);

/* metrics_resolve() with the command's verdicts. Bad lines of PMUMAP_METRICS are reported once. */
struct metric_set *metrics_find(const struct scope *scope, const char *names, bool lenient,
                                struct refusal *why);

/* Reports a refusal of metrics_find(): a bad name or file is bad input, and the rest is a no. */
enum status metrics_complain(const struct refusal *why);

/* In an event list, a metric or a group stands as an item without events. NULL for other names. A
 * site's file that cannot be read ends the program. */
struct item *metric_item_find(const struct scope *scope, const char *name);

static inline bool item_is_metric(const struct item *item)
{
    return !item->is_preset && item->event_count == 0;
}

/* Says what the groups lack here, with one line for each reason. */
void metrics_report_left_out(const struct metric_set *set);

/* What `list` and `explain` say of a metric of the set, or of one that it leaves out. */
json_t *metric_facts(const struct scope *scope, const struct metric_set *set,
                     const struct metric *metric);

/* perf_spelling.c: the lines of Linux's perf that count the same as we do, or find the functions
 * that cause it. Each is null if there is no such event. */
json_t *perf_stat_line(const struct target *target, const struct item *item);
json_t *perf_record_line(const struct target *target, const struct item *const *items,
                         size_t count);

#endif
