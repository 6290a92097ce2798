#include "utils/commands/validate/results.h"

#include <papi.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "lib/base/text.h"
#include "utils/output/status.h"
#include "utils/output/table.h"

static json_t *count_or_null(const long long *count)
{
    return count ? json_integer(*count) : json_null();
}

/* Gives the same keys for NULL. */
static json_t *check_facts(const struct check *check)
{
    return json_pack("{so so so so so}", "kernel",
                     value_of_text(check ? check->kernel->name : NULL), "expected",
                     count_or_null(check ? &check->expected : NULL), "measured",
                     count_or_null(check ? &check->counts[REPEATS / 2] : NULL), "least",
                     count_or_null(check ? &check->least : NULL), "most",
                     count_or_null(check ? &check->most : NULL));
}

static json_t *checks_facts(const struct trial *trial)
{
    json_t *checks = json_array();
    for (const struct check *check = trial->checks; check < trial->checks + trial->check_count;
         check++) {
        json_t *facts = check_facts(check), *counts = json_array();
        for (size_t i = 0; i < REPEATS; i++)
            json_array_append_new(counts, json_integer(check->counts[i]));
        json_object_update_new(facts,
                               json_pack("{ss sb sI so}", "verdict", outcome_name(check->outcome),
                                         "should_move", check->moves, "turns",
                                         (json_int_t)check->kernel->turns, "repeats", counts));
        json_array_append_new(checks, facts);
    }
    return checks;
}

/* A reason may name a file of the user's, whose path a bug report must not give away. */
static json_t *reason_without_paths(const char *reason)
{
    static const char *const variables[] = {"PAPI_CSV_EVENT_FILE", "PAPI_USER_EVENTS_FILE",
                                            "PMUMAP_METRICS"};
    char text[CELL_SIZE] = "";
    for (const char *rest = reason; *rest;) {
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

void results_add(struct results *results, const char *name, const struct core *core,
                 const struct trial *trial)
{
    json_t *row = json_pack("{so ss so}", "name", value_of_text(name), "verdict",
                            outcome_name(trial->outcome), "core", value_of_text(core->kind));
    json_object_update_new(row, check_facts(trial_witness(trial)));
    json_object_set_new(row, "reason", reason_without_paths(trial->reason));
    json_object_set_new(row, "checks", checks_facts(trial));
    json_array_append_new(results->rows, row);
    results->totals[trial->outcome]++;
}

static json_t *cores_facts(const struct results *results)
{
    json_t *cores = json_array();
    for (const struct core *core = results->cores; core < results->cores + results->core_count;
         core++)
        json_array_append_new(
            cores,
            json_pack("{so sI sI sI sI}", "kind", value_of_text(core->kind), "l1_data",
                      (json_int_t)core->caches.l1_data, "l1_code", (json_int_t)core->caches.l1_code,
                      "l2", (json_int_t)core->caches.l2, "l3", (json_int_t)core->caches.l3));
    return cores;
}

static void document_print(const struct results *results, const struct target *target)
{
    struct utsname system;
    uname(&system);
    char model[256];
    processor_name(target, model, sizeof model);
    json_t *document = json_pack(
        "{so so so sb so s{ss so ss} so sO}", "processor", value_of_text(model), "architecture",
        value_of_text(system.machine), "map", value_of_text(target->map ? target->map->name : NULL),
        "pmu", target_has_pmu(target), "kernel", value_of_text(system.release), "versions",
        "pmumap", PACKAGE_VERSION, "papi",
        json_sprintf("%d.%d.%d", PAPI_VERSION_MAJOR(PAPI_VERSION), PAPI_VERSION_MINOR(PAPI_VERSION),
                     PAPI_VERSION_REVISION(PAPI_VERSION)),
        "hwloc", HWLOC_VERSION, "cores", cores_facts(results), "results", results->rows);
    json_print(stdout, document);
    json_decref(document);
}

void results_print(struct results *results, const struct target *target, enum format format)
{
    if (format == FORMAT_JSON) {
        document_print(results, target);
        json_decref(results->rows);
        return;
    }
    for (size_t i = 0; i < json_array_size(results->rows); i++)
        json_object_del(json_array_get(results->rows, i), "checks");
    rows_print(stdout, format, results->rows);
    const size_t *totals = results->totals;
    if (format == FORMAT_TEXT)
        printf("%zu right, %zu wrong, %zu noisy, %zu untested\n", totals[OUTCOME_RIGHT],
               totals[OUTCOME_WRONG], totals[OUTCOME_NOISY], totals[OUTCOME_UNTESTED]);
}
