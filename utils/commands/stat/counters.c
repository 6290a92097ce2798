#include "utils/commands/stat/counters.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/host_files.h"
#include "utils/commands/stat/components.h"
#include "utils/topology.h"

enum {
    ATTACH_ATTEMPTS = 200
};

static bool thread_is_alive(pid_t process, pid_t thread)
{
    char line[128];
    const char *name_end =
        host_file_text(line, sizeof line, "/proc/%d/task/%d/stat", process, thread)
            ? strrchr(line, ')')
            : NULL;
    return name_end && name_end[1] && !strchr("ZX", name_end[2]);
}

static bool living_thread_find(const char *entry, void *process)
{
    return thread_is_alive(*(pid_t *)process, (pid_t)strtol(entry, NULL, 10));
}

bool process_is_alive(pid_t pid)
{
    return thread_is_alive(pid, pid) ||
           host_directory_visit(living_thread_find, &pid, "/proc/%d/task", pid);
}

static void set_add(struct counters *counters, int id)
{
    counters->sets = array_grow(counters->sets, counters->count, sizeof *counters->sets);
    counters->sets[counters->count++] = (struct counted){.id = id};
}

static bool set_open(const struct counters *counters, struct counted *set, bool uncore,
                     struct refusal *why)
{
    const struct job *job = counters->job;
    const struct count_options options = {.levels = LEVEL_USER,
                                          .task = job->cpus ? 0 : set->id,
                                          .cpu = job->cpus ? set->id : ANY_CPU,
                                          .whole_cpu = job->cpus != NULL,
                                          .inherit = !job->cpus,
                                          .multiplex = job->multiplex};
    return measurement_gather(&set->measurement, counters->items->items, counters->items->count,
                              uncore, why) &&
           measurement_open(&set->measurement, &job->scope.target, &options, why);
}

static bool thread_add(const char *entry, void *context)
{
    const long id = strtol(entry, NULL, 10);
    if (id > 0)
        set_add(context, (int)id);
    return false;
}

static int sets_compare(const void *one, const void *other)
{
    return ((const struct counted *)one)->id - ((const struct counted *)other)->id;
}

static bool thread_is_new(const char *entry, void *context)
{
    const struct counters *counters = context;
    static struct counted key;
    key.id = (int)strtol(entry, NULL, 10);
    return key.id > 0 &&
           !bsearch(&key, counters->sets, counters->count, sizeof key, sets_compare) &&
           thread_is_alive(counters->job->pid, key.id);
}

/* Leaves out the threads that have ended meanwhile. */
static bool threads_open(struct counters *counters, pid_t process, struct refusal *why)
{
    host_directory_visit(thread_add, counters, "/proc/%d/task", process);
    if (counters->count > 0)
        qsort(counters->sets, counters->count, sizeof *counters->sets, sets_compare);
    const size_t listed = counters->count;
    counters->count = 0;
    for (size_t i = 0; i < listed; i++) {
        struct counted *set = &counters->sets[counters->count];
        *set = (struct counted){.id = counters->sets[i].id};
        host_file_text(set->name, sizeof set->name, "/proc/%d/task/%d/comm", process, set->id);
        if (set_open(counters, set, counters->count == 0, why)) {
            counters->count++;
            continue;
        }
        measurement_close(&set->measurement);
        if (thread_is_alive(process, set->id))
            return false;
    }
    return counters->count > 0 || refuse(why, REFUSAL_INVALID, "there is no process %d", process);
}

/* A thread that began meanwhile may have inherited our events or not, so then we begin again. */
static bool process_attach(struct counters *counters, pid_t process, struct refusal *why)
{
    for (int attempt = 0; attempt < ATTACH_ATTEMPTS; attempt++) {
        if (!threads_open(counters, process, why))
            return false;
        if (!host_directory_visit(thread_is_new, counters, "/proc/%d/task", process))
            return true;
        counters_close(counters);
    }
    return refuse(why, REFUSAL_LOST,
                  "process %d starts threads faster than they can be attached; start it with stat",
                  process);
}

static bool sets_open(struct counters *counters, pid_t task, struct refusal *why)
{
    const struct job *job = counters->job;
    if (job->pid)
        return process_attach(counters, task, why);
    if (!job->cpus)
        set_add(counters, task);
    for (int cpu = -1; job->cpus && (cpu = hwloc_bitmap_next(job->cpus, cpu)) >= 0;)
        set_add(counters, cpu);
    for (size_t i = 0; i < counters->count; i++)
        if (!set_open(counters, &counters->sets[i], true, why))
            return false;
    return true;
}

bool counters_start(struct counters *counters, pid_t task, struct refusal *why)
{
    if (!sets_open(counters, task, why))
        return false;
    for (size_t i = 0; i < counters->count; i++)
        if (!counter_set_start(counters->sets[i].measurement.set, why))
            return false;
    return components_start(counters->items->items, counters->items->count, why);
}

bool counters_read(const struct counters *counters, bool stop, struct item_counts *counts,
                   struct refusal *why)
{
    for (size_t i = 0; i < counters->count; i++)
        if (!measurement_read(&counters->sets[i].measurement, stop,
                              counts + i * counters->items->count, why))
            return false;
    return components_read(counters->items->items, stop, counts, why);
}

static json_t *object_labels(hwloc_obj_t object)
{
    char name[64], cpus[CELL_SIZE];
    topology_name(object, name, sizeof name);
    hwloc_bitmap_list_snprintf(cpus, sizeof cpus, object->cpuset);
    return json_pack("{ss ss}", "scope", name, "cpus", cpus);
}

void counters_file(const struct counters *counters, const struct item_counts *counts, size_t pass,
                   double seconds, struct tally *tally)
{
    const struct job *job = counters->job;
    const size_t width = counters->items->count;
    for (size_t i = 0; job->per_thread && i < counters->count; i++) {
        json_t *labels = json_pack("{si so}", "thread", counters->sets[i].id, "thread_name",
                                   value_of_text(counters->sets[i].name));
        run_add(tally_run(tally, labels, pass, seconds, 0), counters->items, counts + i * width);
    }
    if (!job->per_thread && !job->cpus) {
        struct run *run = tally_run(tally, json_object(), pass, seconds, 0);
        for (size_t i = 0; i < counters->count; i++)
            run_add(run, counters->items, counts + i * width);
    }
    for (hwloc_obj_t object = NULL;
         job->cpus && (object = hwloc_get_next_obj_by_type(topology_get(), job->level, object));) {
        if (hwloc_bitmap_iszero(object->cpuset))
            continue;
        struct run *run = tally_run(tally, object_labels(object), pass, seconds, 0);
        for (size_t i = 0; i < counters->count; i++)
            if (hwloc_bitmap_isset(object->cpuset, (unsigned)counters->sets[i].id))
                run_add(run, counters->items, counts + i * width);
    }
}

void counters_close(struct counters *counters)
{
    for (size_t i = 0; i < counters->count; i++)
        measurement_close(&counters->sets[i].measurement);
    free(counters->sets);
    counters->sets = NULL;
    counters->count = 0;
}
