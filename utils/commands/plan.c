/* pmumap plan: the fewest runs that count a list. */
#include <string.h>

#include "lib/base/text.h"
#include "utils/input/event_lists.h"
#include "utils/runs.h"

struct wishes {
    const struct subject *subject;
    struct selection countable;
    json_t *left_out;
};

static enum status item_wish(struct item *item, const struct tokens *words, void *context)
{
    struct wishes *wishes = context;
    const char *obstacle = verdict_clause(wishes->subject, item);
    if (!obstacle && strchr(item->name, ','))
        obstacle = "PAPI_EVENTS cannot hold its comma; spell it pmu/config=0xCODE/, as pmumap "
                   "encode gives it";
    if (!obstacle)
        return selection_add(item, words, &wishes->countable);
    json_array_append_new(wishes->left_out, json_pack("{ss so}", "name", item->name, "reason",
                                                      value_of_text(obstacle)));
    char message[CELL_SIZE] = "";
    text_append(message, sizeof message, "left out %s: %s", item->name, obstacle);
    return tokens_complain(words, STATUS_NO, message);
}

static json_t *plan_document(const struct wishes *wishes, const struct plan *plan)
{
    json_t *runs = json_array();
    for (size_t run = 0; run < plan->run_count; run++)
        json_array_append_new(runs, json_array());
    for (size_t i = 0; i < wishes->countable.count; i++)
        json_array_append_new(json_array_get(runs, plan->run_of[i]),
                              json_string(wishes->countable.items[i]->name));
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

static void plan_print(enum format format, const struct wishes *wishes)
{
    struct plan plan;
    runs_plan(wishes->subject, &wishes->countable, &plan);
    if (format == FORMAT_TEXT)
        runs_print(stdout, &wishes->countable, &plan);
    else
        rows_print(stdout, format,
                   format == FORMAT_JSON ? plan_document(wishes, &plan)
                                         : plan_rows(&wishes->countable, &plan));
    if (plan.run_count > plan.lower_bound)
        complain(STATUS_YES, "these %zu runs are not proven optimal; at least %zu are needed",
                 plan.run_count, plan.lower_bound);
}

static int plan_run(const struct invocation *invocation)
{
    struct wishes wishes = {.subject = &invocation->subject, .left_out = json_array()};
    const enum status status = event_lists_visit(invocation, item_wish, &wishes);
    if (status != STATUS_BAD_INPUT)
        plan_print(invocation->format, &wishes);
    json_decref(wishes.left_out);
    return status;
}

const struct command plan_command = {
    .name = "plan",
    .summary = "divide events into the fewest runs",
    .help = "Usage: pmumap plan EVENT... | --file FILE\n"
            "Prints the fewest runs that count the events, a line each, ready for\n"
            "PAPI_EVENTS. The plan is optimal unless a message says that this is not proven.\n"
            "An unavailable event is reported and left out, and the exit status is then 1.\n"
            "\n" HELP_FILE "  --cpu-wide       plan for counting a whole CPU, not a task\n"
            "\n"
            "Examples:\n"
            "  pmumap plan --cpu itanium PAPI_FP_OPS PAPI_TOT_INS PAPI_L1_DCM PAPI_L2_DCM\n"
            "  for run in $(pmumap plan -f events.txt); do PAPI_EVENTS=$run ./program; done\n",
    .operands = OPERANDS_EVENTS,
    .options = LIST_OPTIONS | 1U << OPTION_CPU_WIDE,
    .run = plan_run,
};
