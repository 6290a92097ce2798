/* pmumap plan: the fewest runs that count a list. */
#include <stdlib.h>
#include <string.h>

#include "utils/input/lists.h"
#include "utils/runs.h"

struct wishes {
    struct runs runs;
    bool unmet; /* an event of a group or of --every is unavailable */
    bool reading_every;
    size_t braces; /* the list reader's number for the last group */
};

static enum status item_wish(struct item *item, const struct tokens *words, void *context)
{
    struct wishes *wishes = context;
    struct runs *runs = &wishes->runs;
    const bool is_tied = wishes->reading_every || words->group;
    const char *unavailable = verdict_on_item(runs->scope, item);
    if (!unavailable && strchr(item->name, ','))
        unavailable = "PAPI_EVENTS cannot hold its comma; spell it pmu/config=0xCODE/, as pmumap "
                      "encode gives it";
    /* A run without one of the events that were asked to go together would serve nobody. */
    if (unavailable && is_tied) {
        wishes->unmet = true;
        return tokens_complain(words, STATUS_NO, "%s needs %s: %s",
                               wishes->reading_every ? "--every" : "a group", item->name,
                               unavailable);
    }
    if (unavailable) {
        runs_leave_out(runs, item->name, unavailable);
        return tokens_complain(words, STATUS_NO, "left out %s: %s", item->name, unavailable);
    }
    const enum status status = selection_add(item, words, &runs->selection);
    const enum tie tie = wishes->reading_every            ? TIE_EVERY_RUN
                         : words->group == wishes->braces ? TIE_LAST_GROUP
                                                          : TIE_NEW_GROUP;
    wishes->braces = words->group;
    if (status != STATUS_YES || !is_tied ||
        runs_tie(runs, selection_place(&runs->selection, item), tie))
        return status;
    return tokens_complain(words, STATUS_BAD_INPUT,
                           "a plan takes at most %d groups, of %d members in all", PLAN_MAX_ITEMS,
                           PLAN_MAX_MENTIONS);
}

/* JSON has an array of names for each run, and CSV a row for each name. */
static json_t *plan_rows(const struct runs *runs, enum format format)
{
    json_t *rows = json_array();
    for (size_t run = 0; run < runs->plan.run_count; run++) {
        const char *names[SET_MAX_EVENTS];
        const size_t count = run_names(runs, run, names);
        if (format == FORMAT_JSON)
            json_array_append_new(rows, json_array());
        for (size_t i = 0; i < count; i++)
            if (format == FORMAT_JSON)
                json_array_append_new(json_array_get(rows, run), json_string(names[i]));
            else
                json_array_append_new(
                    rows, json_pack("{sI ss}", "run", (json_int_t)run + 1, "event", names[i]));
    }
    if (format != FORMAT_JSON)
        return rows;
    return json_pack("{so sb sI sO}", "runs", rows, "optimal",
                     runs->plan.run_count == runs->plan.lower_bound, "lower_bound",
                     (json_int_t)runs->plan.lower_bound, "left_out", runs->left_out);
}

static enum status plan_print(enum format format, struct runs *runs)
{
    if (!runs_plan(runs))
        return STATUS_NO;
    if (format == FORMAT_TEXT)
        runs_print(stdout, runs);
    else
        rows_print(stdout, format, plan_rows(runs, format));
    if (runs->plan.run_count > runs->plan.lower_bound)
        complain(STATUS_YES, "these %zu runs are not proven optimal; at least %zu are needed",
                 runs->plan.run_count, runs->plan.lower_bound);
    return json_array_size(runs->left_out) > 0 ? STATUS_NO : STATUS_YES;
}

int plan_main(struct invocation *invocation)
{
    struct wishes *wishes = allocate(sizeof *wishes);
    wishes->runs.scope = &invocation->scope;
    wishes->runs.left_out = json_array();
    wishes->reading_every = true;
    enum status status = STATUS_YES;
    if (invocation->every.count > 0)
        status = event_lists_visit(invocation, invocation->every, item_wish, wishes);
    wishes->reading_every = false;
    if (status != STATUS_BAD_INPUT && (invocation->events.count > 0 || !invocation->metrics))
        status = status_worse(status,
                              event_lists_visit(invocation, invocation->events, item_wish, wishes));
    if (status != STATUS_BAD_INPUT && invocation->metrics) {
        const enum status own = runs_add_metrics(&wishes->runs, invocation->metrics, false);
        wishes->unmet |= own != STATUS_YES;
        status = status_worse(status, own);
    }
    if (status != STATUS_BAD_INPUT && !wishes->unmet)
        status = plan_print(invocation->format, &wishes->runs);
    json_decref(wishes->runs.left_out);
    metrics_free(wishes->runs.metrics);
    free(wishes);
    return status;
}
