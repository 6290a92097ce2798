/* pmumap plan: the fewest runs that count a list. */
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "utils/input/lists.h"
#include "utils/metrics.h"

/* Places in the selection, as they were mentioned. */
struct mentions {
    size_t count;
    size_t places[PLAN_MAX_MENTIONS];
};

struct wishes {
    const struct scope *scope;
    struct selection countable;
    json_t *left_out;
    bool unmet; /* an event of a group or of --every is unavailable */

    bool reading_every;
    struct mentions every, grouped;
    size_t braces; /* the list reader's number for the last group */
    size_t group_count;
    struct plan_group groups[PLAN_MAX_ITEMS];
};

static void left_out_note(struct wishes *wishes, const char *name, const char *reason)
{
    json_array_append_new(wishes->left_out,
                          json_pack("{ss so}", "name", name, "reason", value_of_text(reason)));
}

static void dependent_leave_out(size_t place, const struct refusal *why, void *context)
{
    struct wishes *wishes = context;
    const char *name = wishes->countable.items[place]->name;
    left_out_note(wishes, name, refusal_clause(why, name));
    complain(STATUS_NO, "left out %s: %s", name, refusal_clause(why, name));
}

/* A run without one of the events that were asked to go together would serve nobody. */
static enum status unavailable_report(struct wishes *wishes, const struct item *item,
                                      const struct tokens *words, const char *unavailable)
{
    char message[CELL_SIZE] = "";
    if (wishes->reading_every || words->group) {
        wishes->unmet = true;
        text_append(message, sizeof message, "%s needs %s: %s",
                    wishes->reading_every ? "--every" : "a group", item->name, unavailable);
    } else {
        left_out_note(wishes, item->name, unavailable);
        text_append(message, sizeof message, "left out %s: %s", item->name, unavailable);
    }
    return tokens_complain(words, STATUS_NO, message);
}

static enum status mention_note(struct wishes *wishes, const struct item *item,
                                const struct tokens *words)
{
    struct mentions *mentions = wishes->reading_every ? &wishes->every : &wishes->grouped;
    const bool opens_group = !wishes->reading_every && words->group != wishes->braces;
    if (mentions->count == PLAN_MAX_MENTIONS ||
        (opens_group && wishes->group_count == PLAN_MAX_ITEMS)) {
        char message[80] = "";
        text_append(message, sizeof message, "a plan takes at most %d groups, of %d members in all",
                    PLAN_MAX_ITEMS, PLAN_MAX_MENTIONS);
        return tokens_complain(words, STATUS_BAD_INPUT, message);
    }
    size_t *place = &mentions->places[mentions->count++];
    while (wishes->countable.items[*place] != item)
        ++*place;
    if (opens_group) {
        wishes->braces = words->group;
        wishes->groups[wishes->group_count++] = (struct plan_group){place, 0};
    }
    if (!wishes->reading_every)
        wishes->groups[wishes->group_count - 1].count++;
    return STATUS_YES;
}

static enum status item_wish(struct item *item, const struct tokens *words, void *context)
{
    struct wishes *wishes = context;
    const char *unavailable = verdict_on_item(wishes->scope, item);
    if (!unavailable && strchr(item->name, ','))
        unavailable = "PAPI_EVENTS cannot hold its comma; spell it pmu/config=0xCODE/, as pmumap "
                      "encode gives it";
    if (unavailable)
        return unavailable_report(wishes, item, words, unavailable);
    const enum status status = selection_add(item, words, &wishes->countable);
    return status == STATUS_YES && (wishes->reading_every || words->group)
               ? mention_note(wishes, item, words)
               : status;
}

/* Reads the lists of --every, or else the others. */
static enum status lists_read(const struct invocation *invocation, bool every,
                              struct wishes *wishes)
{
    struct invocation part = *invocation;
    if (every) {
        part.lists = invocation->every;
        part.list_count = invocation->every_count;
    }
    wishes->reading_every = every;
    return (every || invocation->metrics) && part.list_count == 0
               ? STATUS_YES
               : event_lists_visit(&part, item_wish, wishes);
}

static bool mentions_append(struct mentions *mentions, struct plan_group group)
{
    if (mentions->count + group.count > PLAN_MAX_MENTIONS)
        return false;
    for (size_t i = 0; i < group.count; i++)
        mentions->places[mentions->count++] = group.items[i];
    return true;
}

/* The user's --every takes the place of the metrics' denominators, which might not fit beside it.
 */
static enum status metrics_wish(const struct invocation *invocation, struct wishes *wishes)
{
    struct refusal why;
    struct metric_set *set = metrics_find(wishes->scope, invocation->metrics, false, &why);
    wishes->unmet |= !set;
    if (!set)
        return metrics_complain(&why);
    static struct metric_items items;
    const enum status status = metrics_select(wishes->scope, set, &wishes->countable, &items);
    metrics_report_left_out(set);
    metrics_free(set);
    if (status != STATUS_YES)
        return STATUS_BAD_INPUT;
    if (wishes->every.count == 0)
        mentions_append(&wishes->every, items.every);
    for (size_t i = 0; i < items.group_count; i++) {
        const size_t *first = &wishes->grouped.places[wishes->grouped.count];
        if (wishes->group_count == PLAN_MAX_ITEMS ||
            !mentions_append(&wishes->grouped, items.groups[i]))
            return complain(STATUS_BAD_INPUT, "a plan takes at most %d groups", PLAN_MAX_ITEMS);
        wishes->groups[wishes->group_count++] = (struct plan_group){first, items.groups[i].count};
    }
    return STATUS_YES;
}

static json_t *plan_document(const struct wishes *wishes, const struct plan *plan)
{
    json_t *runs = json_array();
    for (size_t run = 0; run < plan->run_count; run++) {
        const char *names[SET_MAX_EVENTS];
        const size_t count = run_names(&wishes->countable, plan, run, names);
        json_t *members = json_array();
        for (size_t i = 0; i < count; i++)
            json_array_append_new(members, json_string(names[i]));
        json_array_append_new(runs, members);
    }
    return json_pack("{so sb sI sO}", "runs", runs, "optimal", plan->run_count == plan->lower_bound,
                     "lower_bound", (json_int_t)plan->lower_bound, "left_out", wishes->left_out);
}

static json_t *plan_rows(const struct selection *selection, const struct plan *plan)
{
    json_t *rows = json_array();
    for (size_t run = 0; run < plan->run_count; run++) {
        const char *names[SET_MAX_EVENTS];
        const size_t count = run_names(selection, plan, run, names);
        for (size_t i = 0; i < count; i++)
            json_array_append_new(
                rows, json_pack("{sI ss}", "run", (json_int_t)run + 1, "event", names[i]));
    }
    return rows;
}

static enum status plan_print(enum format format, struct wishes *wishes)
{
    const struct plan_request request = {.groups = wishes->groups,
                                         .group_count = wishes->group_count,
                                         .every = {wishes->every.places, wishes->every.count},
                                         .leave_out = dependent_leave_out,
                                         .context = wishes};
    struct plan plan;
    if (!runs_plan(wishes->scope, &wishes->countable, request, &plan))
        return STATUS_NO;
    if (format == FORMAT_TEXT)
        runs_print(stdout, &wishes->countable, &plan);
    else
        rows_print(stdout, format,
                   format == FORMAT_JSON ? plan_document(wishes, &plan)
                                         : plan_rows(&wishes->countable, &plan));
    if (plan.run_count > plan.lower_bound)
        complain(STATUS_YES, "these %zu runs are not proven optimal; at least %zu are needed",
                 plan.run_count, plan.lower_bound);
    return json_array_size(wishes->left_out) > 0 ? STATUS_NO : STATUS_YES;
}

int plan_main(const struct invocation *invocation)
{
    struct wishes wishes = {.scope = &invocation->scope, .left_out = json_array()};
    enum status status = lists_read(invocation, true, &wishes);
    if (status != STATUS_BAD_INPUT)
        status = status_worse(status, lists_read(invocation, false, &wishes));
    if (status != STATUS_BAD_INPUT && invocation->metrics)
        status = status_worse(status, metrics_wish(invocation, &wishes));
    if (status != STATUS_BAD_INPUT && !wishes.unmet)
        status = plan_print(invocation->format, &wishes);
    json_decref(wishes.left_out);
    return status;
}
