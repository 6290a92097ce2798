/* pmumap validate: whether the presets count what they should on this host. */
#include <papi.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "lib/base/text.h"
#include "utils/commands/validate/judge.h"
#include "utils/input/lists.h"
#include "utils/topology.h"

static const struct scope *scope_of_names;

/* A metric comes before an event of the same name: Intel has one that is called TOPDOWN. */
static enum status named_select(struct item *item, const struct tokens *words, void *selection)
{
    struct item *metric = item->event_count > 0 && !item->is_preset
                              ? metric_item_find(scope_of_names, words->word)
                              : NULL;
    return selection_add(metric ? metric : item, words, selection);
}

static void offered_select(struct item *item, void *selection)
{
    if (!item->unavailable)
        selection_add(item, NULL, selection);
}

static enum status names_select(const struct invocation *invocation, struct selection *selection)
{
    scope_of_names = &invocation->scope;
    if (invocation->events.count > 0)
        return event_lists_visit(invocation, invocation->events, named_select, selection);
    static const char *const software[] = {"perf::PAGE-FAULTS", "perf::MINOR-FAULTS",
                                           "perf::TASK-CLOCK", "perf::CPU-CLOCK",
                                           "perf::CONTEXT-SWITCHES"};
    items_visit_presets(&invocation->scope.target, offered_select, selection);
    for (size_t i = 0; i < LENGTH_OF(software); i++) {
        struct refusal why;
        struct item *item = item_find(&invocation->scope.target, software[i], &why);
        if (!item)
            return complain(STATUS_NO, "%s", why.reason);
        selection_add(item, NULL, selection);
    }
    static const char *const by_value[] = {
        "topdown",         "flop_rate",    "sp_flop_rate",
        "dp_flop_rate",    "l2_bandwidth", "l3_bandwidth",
        "miss_bandwidth",  "intensity",    "memory_read_bandwidth",
        "memory_bandwidth"};
    for (size_t i = 0; i < LENGTH_OF(by_value); i++)
        if (metrics_can_count(&invocation->scope, by_value[i]))
            selection_add(metric_item_find(&invocation->scope, by_value[i]), NULL, selection);
    return STATUS_YES;
}

static void core_validate(const struct invocation *invocation, const struct selection *selection,
                          size_t pmu, json_t *cores, json_t *rows)
{
    static struct judge judge;
    judge_open(&judge, &invocation->scope, pmu);
    const struct cache_sizes *caches = &judge.caches;
    json_array_append_new(cores, json_pack("{so sI sI sI sI}", "kind", value_of_text(judge.core),
                                           "l1_data", (json_int_t)caches->l1_data, "l1_code",
                                           (json_int_t)caches->l1_code, "l2",
                                           (json_int_t)caches->l2, "l3", (json_int_t)caches->l3));
    const bool shows_progress = isatty(STDERR_FILENO);
    for (size_t i = 0; i < selection->count; i++) {
        struct item *item = selection->items[i];
        if (shows_progress)
            fprintf(stderr, "\r\033[K%s%s%zu of %zu: %.40s", judge.core ? judge.core : "",
                    judge.core ? ", " : "", i + 1, selection->count, item->name);
        if (!item_is_metric(item))
            json_array_append_new(rows, json_copy(judge_event(&judge, item)));
        else
            judge_metrics(&judge, item->name, rows);
    }
    if (invocation->events.count == 0 && target_has_pmu(&invocation->scope.target))
        json_array_append_new(rows, judge_counters(&judge));
    if (shows_progress)
        fputs("\r\033[K", stderr);
    judge_close(&judge);
}

/* A reason may name a file of the user's, whose path a bug report must not give away. */
static json_t *reason_without_paths(const char *reason)
{
    static const char *const variables[] = {"PAPI_CSV_EVENT_FILE", "PAPI_USER_EVENTS_FILE",
                                            "PMUMAP_METRICS"};
    char text[CELL_SIZE] = "";
    for (const char *rest = reason; rest && *rest;) {
        size_t taken = 0;
        for (size_t i = 0; !taken && i < LENGTH_OF(variables); i++) {
            const char *path = getenv(variables[i]);
            if (path && *path && strncmp(rest, path, strlen(path)) == 0 &&
                (rest == reason || rest[-1] == ' ') && strchr(":;, ", rest[strlen(path)])) {
                text_append(text, sizeof text, "$%s", variables[i]);
                taken = strlen(path);
            }
        }
        if (!taken)
            text_append(text, sizeof text, "%c", rest[taken++]);
        rest += taken;
    }
    return value_of_text(*text ? text : NULL);
}

/* All that a bug report needs. It releases the rows. */
static void document_print(const struct target *target, json_t *cores, json_t *rows)
{
    struct utsname system;
    uname(&system);
    char model[256];
    processor_name(target, model, sizeof model);
    json_t *document = json_pack(
        "{so so so sb so s{ss so ss} sO so}", "processor", value_of_text(model), "architecture",
        value_of_text(system.machine), "map", value_of_text(target->map ? target->map->name : NULL),
        "pmu", target_has_pmu(target), "kernel", value_of_text(system.release), "versions",
        "pmumap", PACKAGE_VERSION, "papi",
        json_sprintf("%d.%d.%d", PAPI_VERSION_MAJOR(PAPI_VERSION), PAPI_VERSION_MINOR(PAPI_VERSION),
                     PAPI_VERSION_REVISION(PAPI_VERSION)),
        "hwloc", HWLOC_VERSION, "cores", cores, "results", rows);
    json_print(stdout, document);
    json_decref(document);
}

int validate_main(struct invocation *invocation)
{
    const struct target *target = &invocation->scope.target;
    if (!target_is_host(target))
        return complain(STATUS_BAD_INPUT,
                        "validate counts on this host, which is no %s; leave out --cpu, and unset "
                        "PMUMAP_CPU",
                        target->map->title);
    static struct selection selection;
    invocation->find_elsewhere = metric_item_find;
    const enum status status = names_select(invocation, &selection);
    if (status != STATUS_YES)
        return (int)status;

    json_t *cores = json_array(), *rows = json_array();
    for (size_t pmu = 0; pmu == 0 || pmu < target->pmu_count; pmu++)
        core_validate(invocation, &selection, pmu, cores, rows);
    size_t totals[OUTCOME_COUNT] = {0};
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        totals[row_outcome(row)]++;
        const char *reason = json_string_value(json_object_get(row, "reason"));
        json_object_set_new(row, "reason", reason_without_paths(reason));
        if (invocation->format != FORMAT_JSON)
            json_object_del(row, "checks");
    }
    const bool tested = totals[OUTCOME_UNTESTED] < json_array_size(rows);
    if (invocation->format == FORMAT_JSON)
        document_print(target, cores, rows);
    else
        rows_print(stdout, invocation->format, rows);
    json_decref(cores);
    if (invocation->format == FORMAT_TEXT)
        printf("%zu right, %zu wrong, %zu noisy, %zu untested\n", totals[OUTCOME_RIGHT],
               totals[OUTCOME_WRONG], totals[OUTCOME_NOISY], totals[OUTCOME_UNTESTED]);
    fflush(stdout);
    if (!tested)
        complain(STATUS_YES, "nothing was tested");
    if (!target_has_pmu(target))
        complain(STATUS_YES, "this host has no PMU, so software events are all that can be "
                             "checked; see pmumap doctor");
    return totals[OUTCOME_WRONG] > 0 ? STATUS_NO : STATUS_YES;
}
