/* One run of the measured command: its event sets, the wait for its end, and its counts. */
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/host_files.h"
#include "lib/base/text.h"
#include "lib/count/clock.h"
#include "lib/count/threads.h"
#include "utils/commands/stat/stat.h"
#include "utils/topology.h"

/* How often to look whether a process that is not our child has ended. */
#define PROCESS_POLL (10 * MILLISECONDS)

#define CUT_SHORT                                                                                  \
    "the counts are cut short, because the kernel stops counting at the exec of a setuid, "        \
    "setgid, file-capability or unreadable program"
#define CUT_SHORT_REMEDY "run a plain copy of it, or count whole CPUs with --per"

/* The event set of the whole command or process, or of one CPU or thread. */
struct counted {
    int id;
    struct place place;
    long thread_count;               /* of the process that this thread began */
    struct measurement *measurement; /* NULL once it has stopped */
    bool is_printed;                 /* it stopped before the timeline's last interval began */
    struct item_counts *counts;      /* the last ones read, and then those of the interval before */
};

struct pass {
    struct session *session;
    struct pass_items items;
    struct child child;
    struct watch watch;
    size_t count;
    struct counted *sets;
    json_t *living;     /* the traced threads' sets, by id */
    long process_count; /* of those threads */
    uint64_t started_at, ended_at, printed_at;
};

/* Event sets */

static void set_close(struct counted *set)
{
    if (set->measurement)
        measurement_close(set->measurement);
    free(set->measurement);
    set->measurement = NULL;
}

static void sets_close(void *context)
{
    struct pass *pass = context;
    for (; pass->count > 0; pass->count--) {
        set_close(&pass->sets[pass->count - 1]);
        free(pass->sets[pass->count - 1].counts);
    }
}

/* Leaves nothing behind if it fails. */
static struct counted *set_open(struct pass *pass, struct count_options options,
                                struct refusal *why)
{
    const struct session *session = pass->session;
    options.levels = LEVEL_USER;
    options.multiplex = session->multiplex;
    struct counted set = {.id = options.whole_cpu ? options.cpu : options.task,
                          .place = session->own,
                          .measurement = allocate(sizeof *set.measurement)};
    if (!measurement_gather(set.measurement, pass->items.items, pass->items.count, why) ||
        !measurement_open(set.measurement, &session->runs.scope->target, &options, why)) {
        set_close(&set);
        return NULL;
    }
    set.counts = allocate((session->interval ? 2 : 1) * pass->items.count * sizeof *set.counts);
    return memcpy(ARRAY_ADD(pass->sets, pass->count), &set, sizeof set);
}

static void thread_name_read(struct counted *set)
{
    char name[32];
    if (set->place.thread >= 0 && host_file_text(name, sizeof name, "/proc/%d/comm", set->id))
        set->place.thread_name = text_keep(name);
}

static bool set_read(struct counted *set, bool stop, struct refusal *why)
{
    if (!set->measurement)
        return true;
    thread_name_read(set);
    const bool counted = measurement_read(set->measurement, stop, set->counts, why);
    if (stop)
        set_close(set);
    return counted;
}

/* Of a running process. Its later threads and children count with the thread that makes them. */
static bool thread_attach(pid_t thread, void *pass, struct refusal *why)
{
    struct counted *set = set_open(
        pass, (struct count_options){.task = thread, .cpu = ANY_CPU, .inherit = true}, why);
    if (!set)
        return false;
    set->place.thread = thread;
    set->place.thread_name = text_keep("");
    thread_name_read(set);
    return true;
}

static struct counted *traced_find(const struct pass *pass, long thread)
{
    const json_t *known = json_object_get(pass->living, formatted("%ld", thread));
    return known ? &pass->sets[json_integer_value(known)] : NULL;
}

/* Ids differ between runs, so a command's processes and threads are numbered as they are born. */
static bool traced_open(struct pass *pass, pid_t thread, struct refusal *why)
{
    char status[512];
    const char *line = host_file_text(status, sizeof status, "/proc/%d/status", thread)
                           ? strstr(status, "\nTgid:")
                           : NULL;
    struct counted *set =
        set_open(pass, (struct count_options){.task = thread, .cpu = ANY_CPU}, why);
    if (!set)
        return false;
    struct counted *leader =
        line ? traced_find(pass, strtol(line + strlen("\nTgid:"), NULL, 10)) : NULL;
    set->place.process = leader ? leader->place.process : pass->process_count++;
    set->place.thread = (leader ? leader : set)->thread_count++;
    set->place.thread_name = text_keep("");
    json_object_set_new(pass->living, formatted("%d", thread),
                        json_integer((json_int_t)(set - pass->sets)));
    return true;
}

static void thread_fault_note(const struct pass *pass, const struct refusal *why)
{
    job_note_fault(&pass->session->job, formatted("a thread was not counted: %s", why->reason));
}

static void traced_begin(pid_t thread, void *context)
{
    struct pass *pass = context;
    struct refusal why;
    const struct counted *known = traced_find(pass, thread);
    /* A set that has stopped was of an earlier thread with this id, unless this one is gone. */
    if ((known && known->measurement) || !thread_is_alive(thread, thread))
        return;
    if (!traced_open(pass, thread, &why) ||
        !measurement_start(pass->sets[pass->count - 1].measurement, &why))
        thread_fault_note(pass, &why);
}

static void traced_end(pid_t thread, void *pass)
{
    struct refusal why;
    struct counted *set = traced_find(pass, thread);
    if (set && !set_read(set, true, &why))
        thread_fault_note(pass, &why);
}

static bool sets_open(struct pass *pass, struct refusal *why)
{
    const struct session *session = pass->session;
    if (session->parts == PARTS_THREAD)
        return session->pid
                   ? threads_attach(session->pid, thread_attach, sets_close, pass, why)
                   : child_trace(&pass->child, why) && traced_open(pass, pass->child.pid, why);
    if (!session->cpus)
        return set_open(
            pass,
            (struct count_options){.task = session->pid ? session->pid : pass->child.pid,
                                   .cpu = ANY_CPU,
                                   .all_threads = session->pid != 0,
                                   .inherit = true},
            why);
    for (int cpu = -1; (cpu = hwloc_bitmap_next(session->cpus, cpu)) >= 0;)
        if (!set_open(pass, (struct count_options){.cpu = cpu, .whole_cpu = true}, why))
            return false;
    return true;
}

static bool sets_start(struct pass *pass, struct refusal *why)
{
    for (size_t i = 0; i < pass->count; i++)
        if (!measurement_start(pass->sets[i].measurement, why))
            return false;
    return components_start(pass->items.items, pass->items.count, why);
}

static bool sets_read(struct pass *pass, bool stop, struct refusal *why)
{
    for (size_t i = 0; i < pass->count; i++)
        if (!set_read(&pass->sets[i], stop, why))
            return false;
    return components_read(pass->items.items, stop, pass->sets->counts, why);
}

/* Counts */

/* Adds the set's counts, or for an interval what they have grown by. */
static void set_sum(const struct pass *pass, struct counted *set, bool is_interval,
                    struct item_counts *sums)
{
    const size_t width = pass->items.count;
    for (size_t i = 0; i < width; i++) {
        item_counts_add(pass->items.items[i], &sums[i], &set->counts[i], 1);
        if (!is_interval)
            continue;
        item_counts_add(pass->items.items[i], &sums[i], &set->counts[width + i], -1);
        set->counts[width + i] = set->counts[i];
    }
}

/* A node of HBM or CXL memory has the CPUs of another node, which must not count twice. */
static void cpus_tally(struct pass *pass, struct place place, const struct pass_counts *counts,
                       struct item_counts *sums)
{
    hwloc_bitmap_t seen = hwloc_bitmap_alloc();
    if (!seen)
        out_of_memory();
    for (hwloc_obj_t object = NULL;
         (object = hwloc_get_next_obj_by_type(topology_get(), pass->session->level, object));) {
        if (hwloc_bitmap_iszero(object->cpuset) || hwloc_bitmap_intersects(object->cpuset, seen))
            continue;
        hwloc_bitmap_or(seen, seen, object->cpuset);
        char text[CELL_SIZE];
        topology_name(object, text, sizeof text);
        place.scope = text_keep(text);
        hwloc_bitmap_list_snprintf(text, sizeof text, object->cpuset);
        place.cpus = text_keep(text);
        memset(sums, 0, pass->items.count * sizeof *sums);
        for (size_t i = 0; i < pass->count; i++)
            if (hwloc_bitmap_isset(object->cpuset, (unsigned)pass->sets[i].id))
                set_sum(pass, &pass->sets[i], !isnan(place.time), sums);
        tally_add(pass->session, &place, counts);
    }
    hwloc_bitmap_free(seen);
}

static double seconds_since(const struct pass *pass, uint64_t start)
{
    return pass->ended_at ? (double)(pass->ended_at - start) / 1e9 : 0;
}

static void sets_tally(struct pass *pass, bool is_interval)
{
    struct item_counts *sums = allocate(pass->items.count * sizeof *sums);
    const struct pass_counts counts = {
        &pass->items,
        sums,
        .seconds = seconds_since(pass, is_interval ? pass->printed_at : pass->started_at),
        .self_seconds = NAN,
        .calls = NAN,
        .usage = &pass->child.usage};
    for (size_t i = 0; i < (pass->session->cpus ? 1 : pass->count); i++) {
        struct counted *set = &pass->sets[i];
        struct place place = set->place;
        place.time = is_interval ? seconds_since(pass, pass->started_at) : NAN;
        if (pass->session->cpus) {
            cpus_tally(pass, place, &counts, sums);
        } else if (!is_interval || !set->is_printed) {
            memset(sums, 0, pass->items.count * sizeof *sums);
            set_sum(pass, set, is_interval, sums);
            tally_add(pass->session, &place, &counts);
            set->is_printed = !set->measurement;
        }
    }
    pass->printed_at = pass->ended_at;
    free(sums);
}

/* The command */

static bool command_prepare(struct pass *pass, struct refusal *why)
{
    const struct session *session = pass->session;
    return !session->argv[0] ||
           (child_prepare(&pass->child, session->argv, why) &&
            (!session->binding || topology_bind(pass->child.pid, session->binding, why)));
}

static void command_release(struct pass *pass)
{
    pass->started_at = pass->printed_at = clock_now();
    if (pass->child.pid)
        child_release(&pass->child);
}

/* Its initial thread may end before the others. */
static bool process_is_alive(pid_t process)
{
    struct thread_list threads = {0};
    struct refusal ignored;
    bool alive = thread_is_alive(process, process);
    if (!alive && threads_list(process, &threads, &ignored))
        for (size_t i = 0; !alive && i < threads.count; i++)
            alive = thread_is_alive(process, threads.ids[i]);
    free(threads.ids);
    return alive;
}

/* Returns whether the end came before the deadline. A command beside -p only sets the time. */
static bool end_await(struct pass *pass, uint64_t deadline)
{
    const struct tracer tracer = {traced_begin, traced_end, pass};
    for (;;) {
        const bool ended = pass->child.pid
                               ? child_poll(&pass->child, &tracer)
                               : is_interrupted() || !process_is_alive(pass->session->pid);
        pass->ended_at = clock_now();
        watch_read(&pass->watch);
        if (ended || pass->ended_at >= deadline)
            return ended;
        const uint64_t next = pass->ended_at + PROCESS_POLL;
        signal_await(&pass->child, !pass->child.pid && next < deadline ? next : deadline);
    }
}

static bool command_ran(const struct pass *pass, struct refusal *why)
{
    return !pass->child.error || refuse(why, REFUSAL_SYSTEM, "cannot run %s: %s",
                                        pass->session->argv[0], strerror(pass->child.error));
}

/* Intervals end at whole multiples of their length, so that delays do not add up. */
static bool command_follow(struct pass *pass, struct refusal *why)
{
    const uint64_t length = pass->session->interval;
    command_release(pass);
    for (bool ended = false; !ended;) {
        const uint64_t now = clock_now();
        ended = end_await(pass,
                          length ? now + length - (now - pass->started_at) % length : NO_DEADLINE);
        if (!command_ran(pass, why) || !sets_read(pass, ended, why))
            return false;
        if (length)
            sets_tally(pass, true);
    }
    return true;
}

/* Whether any event is attached to the task. Machine-wide events and whole CPUs are not. */
static bool follows_command(const struct pass *pass)
{
    for (size_t i = 0; !pass->session->cpus && i < pass->items.count; i++)
        if (!item_is_machine_wide(pass->items.items[i]))
            return true;
    return false;
}

static bool watch_judge(const struct pass *pass, struct refusal *why)
{
    static bool warned;
    if (pass->watch.lost_process)
        return refuse(why, REFUSAL_LOST, CUT_SHORT ", which the command is") ||
               advise(why, CUT_SHORT_REMEDY);
    if (pass->watch.lost_child)
        job_note_fault(&pass->session->job,
                       formatted(CUT_SHORT ", and the command has run %s; " CUT_SHORT_REMEDY,
                                 pass->watch.lost_child));
    if (!warned && !pass->session->pid && (warned = watch_sees_children(&pass->watch)))
        complain(STATUS_YES, "a child of the command runs on, and what it does from now on is not "
                             "counted; to count it, have the command wait for it");
    return true;
}

static bool tasks_count(struct pass *pass, struct refusal *why)
{
    /* Each event takes a descriptor on each CPU. The command keeps the limit it would have had. */
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    pass->living = json_object();
    bool counted = sets_open(pass, why);
    if (counted && follows_command(pass))
        watch_open(&pass->watch, pass->session->pid ? pass->session->pid : pass->child.pid);
    counted =
        counted && sets_start(pass, why) && command_follow(pass, why) && watch_judge(pass, why);
    if (counted)
        sets_tally(pass, false);
    sets_close(pass);
    free(pass->sets);
    json_decref(pass->living);
    watch_close(&pass->watch);
    setrlimit(RLIMIT_NOFILE, &files);
    return counted;
}

/* The program counts for itself, so we take none of the counters. */
static bool regions_count(struct pass *pass, struct refusal *why)
{
    struct records_folder regions;
    bool counted =
        regions_prepare(&regions, pass->session, &pass->items, why) && command_prepare(pass, why);
    if (counted)
        command_release(pass);
    counted = counted && end_await(pass, NO_DEADLINE) && command_ran(pass, why) &&
              regions_collect(&regions, pass->session, pass->child.pid, why);
    regions_remove(&regions);
    return counted;
}

bool pass_run(struct session *session, size_t number, struct outcome *outcome, struct refusal *why)
{
    struct pass *pass = allocate(sizeof *pass);
    pass->session = session;
    pass_items_find(session, number, &pass->items);
    const bool counted = session->regions ? regions_count(pass, why)
                                          : command_prepare(pass, why) && tasks_count(pass, why);
    child_finish(&pass->child);
    *outcome = pass->started_at ? (struct outcome){pass->child.status, pass->child.signalled,
                                                   seconds_since(pass, pass->started_at)}
                                : (struct outcome){0};
    free(pass);
    return counted;
}
