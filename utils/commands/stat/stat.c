/* pmumap stat: counts a command and its children. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/model/catalog.h"
#include "utils/commands/stat/components.h"
#include "utils/commands/stat/pass.h"
#include "utils/commands/stat/tally.h"
#include "utils/input/event_lists.h"
#include "utils/runs.h"
#include "utils/topology.h"

static enum status placement_read(const struct invocation *invocation, hwloc_cpuset_t binding,
                                  struct tally *tally)
{
    const char *location = invocation->options[OPTION_BIND];
    const char *level = invocation->options[OPTION_PER];
    struct refusal why;
    if (location && !topology_locate(location, binding, &why))
        return complain(STATUS_BAD_INPUT, "--bind: %s", why.reason);
    if (level && !topology_type(level, &tally->level, &why))
        return complain(STATUS_BAD_INPUT, "--per: %s", why.reason);
    tally->cpus = level ? hwloc_topology_get_topology_cpuset(topology_get()) : NULL;
    return STATUS_YES;
}

static enum status item_admit(const struct scope *scope, struct item *item)
{
    struct refusal why;
    for (size_t i = 0; i < item->event_count; i++) {
        if (!catalog_countable(&scope->target, item->events[i], &why))
            return complain(STATUS_NO, "%s%s%s", item->is_preset ? item->name : "",
                            item->is_preset ? ": " : "", why.reason);
        if (scope->cpu_wide && item->events[i]->qualifiers[QUALIFIER_CPU] != QUALIFIER_UNSET)
            return complain(STATUS_NO, "%s: it is tied to one CPU, so count it without --per",
                            item->name);
    }
    if (scope->cpu_wide && item->papi_code)
        return complain(STATUS_NO, "%s: it belongs to no CPU, so count it without --per",
                        item->name);
    const char *unavailable = verdict_on_item(scope, item);
    return unavailable ? complain(STATUS_NO, "%s: %s", item->name, unavailable) : STATUS_YES;
}

/* Leaves a plan of one run unless the events need more and the user allows them. */
static enum status passes_plan(const struct invocation *invocation, struct tally *tally)
{
    enum status status = STATUS_YES;
    for (size_t i = 0; i < tally->selection.count; i++)
        status = status_worse(status, item_admit(&invocation->scope, tally->selection.items[i]));
    tally->plan.run_count = 1;
    struct verdict verdict;
    if (status != STATUS_YES || tally->estimated ||
        verdict_on_set(&invocation->scope, &tally->selection, &verdict))
        return status;
    if (!runs_plan(&invocation->scope, &tally->selection, (struct plan_request){0}, &tally->plan))
        return STATUS_NO;
    if (invocation->options[OPTION_PASSES])
        return STATUS_YES;
    complain(STATUS_NO, "%s", verdict.why.reason);
    complain(STATUS_NO, "the events take %zu runs:", tally->plan.run_count);
    runs_print(stderr, &tally->selection, &tally->plan);
    return complain(STATUS_NO, "give --passes to run the command once for each, or --multiplex "
                               "for estimates from one run");
}

static void progress_print(const struct tally *tally)
{
    const char *names[PLAN_MAX_ITEMS];
    fprintf(stderr, "pmumap: pass %zu of %zu: ", tally->passes_done + 1, tally->plan.run_count);
    run_print(stderr, names, run_names(&tally->selection, &tally->plan, tally->passes_done, names));
}

/* Returns whether another pass may follow. */
static bool pass_take(struct tally *tally, struct pass pass)
{
    size_t places[PLAN_MAX_ITEMS];
    const struct item *items[PLAN_MAX_ITEMS];
    pass.items = items;
    pass.item_count =
        plan_run_items(&tally->plan, tally->selection.count, tally->passes_done, places);
    for (size_t i = 0; i < pass.item_count; i++)
        items[i] = tally->selection.items[places[i]];
    if (tally->plan.run_count > 1)
        progress_print(tally);

    struct item_counts *counts =
        allocate(tally_row_count(tally) * pass.item_count * sizeof *counts);
    struct outcome outcome;
    struct refusal why;
    const bool counted = pass_run(&pass, counts, &outcome, &why);
    if (tally->passes_done > 0 && counted && outcome.status != tally->status)
        complain(STATUS_NO, "this pass ended with status %d, so it may have done other work",
                 outcome.status);
    if (tally->status == 0 || outcome.signalled)
        tally->status = outcome.status;
    tally->seconds += outcome.seconds;
    if (counted)
        tally_add(tally, counts);
    else
        complain(STATUS_NO, "%s", why.reason);
    free(counts);
    return counted && !outcome.signalled;
}

static void passes_take(struct tally *tally, struct pass pass)
{
    const off_t input_start = lseek(STDIN_FILENO, 0, SEEK_CUR);
    struct stat input;
    if (tally->plan.run_count > 1 && fstat(STDIN_FILENO, &input) == 0 && S_ISFIFO(input.st_mode))
        complain(STATUS_YES, "standard input is a pipe; what one pass reads, the next will miss");
    while (pass_take(tally, pass) && tally->passes_done < tally->plan.run_count)
        lseek(STDIN_FILENO, input_start, SEEK_SET);
}

static int command_count(const struct invocation *invocation, hwloc_const_cpuset_t binding,
                         struct tally *tally)
{
    const char *path = invocation->options[OPTION_OUTPUT];
    FILE *out = path ? fopen(path, "we") : stdout;
    if (!out)
        return complain(STATUS_BAD_INPUT, "%s: %s", path, strerror(errno));
    tally->counts =
        allocate(tally_row_count(tally) * tally->selection.count * sizeof *tally->counts);
    passes_take(tally, (struct pass){.target = &invocation->scope.target,
                                     .argv = tally->argv,
                                     .binding = invocation->options[OPTION_BIND] ? binding : NULL,
                                     .cpus = tally->cpus,
                                     .multiplex = tally->estimated});
    if (tally->passes_done > 0)
        tally_print(out, invocation->format, tally);
    free(tally->counts);
    if (path && fclose(out) != 0)
        return complain(STATUS_BAD_INPUT, "%s: %s", path, strerror(errno));
    return tally->status == 0 && tally->passes_done < tally->plan.run_count ? STATUS_NO
                                                                            : tally->status;
}

static int stat_run(const struct invocation *invocation)
{
    if (invocation->list_count == 0 || !invocation->operands[0])
        return complain(STATUS_BAD_INPUT, "give events and a command: stat -e EVENTS -- COMMAND");
    if (invocation->options[OPTION_PASSES] && invocation->options[OPTION_MULTIPLEX])
        return complain(STATUS_BAD_INPUT, "give --passes or --multiplex, not both");
    struct tally tally = {.argv = invocation->operands,
                          .estimated = invocation->options[OPTION_MULTIPLEX] != NULL};
    hwloc_cpuset_t binding = hwloc_bitmap_alloc();
    if (!binding)
        out_of_memory();
    struct invocation reading = *invocation;
    reading.find_elsewhere = component_item_find;
    int status = event_lists_visit(&reading, selection_add, &tally.selection);
    if (status == STATUS_YES)
        status = placement_read(invocation, binding, &tally);
    if (status == STATUS_YES)
        status = passes_plan(invocation, &tally);
    if (status == STATUS_YES)
        status = command_count(invocation, binding, &tally);
    hwloc_bitmap_free(binding);
    return status;
}

const struct command stat_command = {
    .name = "stat",
    .summary = "count a command and its children",
    .help = "Usage: pmumap stat -e EVENTS [OPTION...] -- COMMAND...\n"
            "Counts a command and its children, and ends with its exit status.\n"
            "Events count user mode. Add :u:k to a name to count the kernel too.\n"
            "\n"
            "  -e, --events EVENTS      what to count; may be repeated\n"
            "  -f, --file FILE          read the events from FILE\n"
            "  --passes                 rerun the command if the events do not fit together\n"
            "  --multiplex              share the counters in one run, which gives estimates\n"
            "  --bind core:N            pin the command; also core:2-3, package:0, numa:1\n"
            "  --per core|package|numa  count all that the CPUs do while the command runs\n"
            "  -o, --output FILE        write the counts to FILE, not to standard output\n"
            "\n"
            "Examples:\n"
            "  pmumap stat -e PAPI_TOT_INS,PAPI_TOT_CYC --bind core:1 -- ./program\n"
            "  pmumap stat --passes --file events.txt --csv -o counts.csv -- ./program\n"
            "  pmumap stat -e PAGE-FAULTS --per package -- sleep 1\n",
    .operands = OPERANDS_COMMAND,
    .options = LIST_OPTIONS | 1U << OPTION_PASSES | 1U << OPTION_MULTIPLEX | 1U << OPTION_BIND |
               1U << OPTION_PER | 1U << OPTION_OUTPUT,
    .counts = true,
    .run = stat_run,
};
