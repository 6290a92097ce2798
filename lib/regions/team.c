#include "lib/regions/team.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/count/clock.h"
#include "lib/count/threads.h"

/* Less than it takes to load a library. */
#define SEARCH_INTERVAL (100 * MICROSECONDS)

#define REMEDY "; stat --marked-threads counts only the threads that mark regions"

/* glibc has it from 2.32. */
extern char __libc_single_threaded __attribute__((weak));

struct team_member {
    pid_t id;
    uint32_t record;
    struct team_member *next;
    struct counter_set *set; /* NULL if it has none at the moment */
    bool is_attached;        /* so the set is ours */
    bool is_busy;            /* it is starting or stopping its own set, or is the initial thread */
    bool is_ending, is_gone;
    bool has_run;       /* since the last collection */
    uint64_t cpu_time;  /* at the last read */
    void *rows;         /* a tree, by region */
    long long counts[]; /* at the last read, and then what they have gained since the collection */
};

struct team_row {
    const struct region *region;
    uint32_t thread;
    struct record *record;
    struct team_row *next; /* among the region's unfinished rows */
    bool is_unfinished;
    long long counts[];
};

static void fault_note(const struct team *team, pid_t thread, const struct refusal *cause)
{
    struct refusal why;
    refuse(&why, cause->kind, "thread %d cannot be counted (%s)" REMEDY, thread, cause->reason);
    records_note(team->records, true, why.reason);
}

static void *allocate_or_note(const struct team *team, size_t size)
{
    void *memory = calloc(1, size);
    if (!memory)
        records_note(team->records, true, "out of memory");
    return memory;
}

/* Members. All of this is under the lock. */

static struct team_member *member_find(const struct team *team, pid_t id)
{
    struct team_member **found = tfind(&id, &team->by_id, thread_ids_compare);
    return found ? *found : NULL;
}

/* The clock that pthread_getcpuclockid() would give. False if the thread is gone. */
static bool cpu_time_read(pid_t thread, uint64_t *time)
{
    struct timespec now = {0};
    const bool exists = clock_gettime((clockid_t)(~(unsigned)thread << 3 | 6), &now) == 0;
    *time = (uint64_t)now.tv_sec * 1000 * MILLISECONDS + (uint64_t)now.tv_nsec;
    return exists;
}

static void member_read(const struct team *team, struct team_member *member)
{
    long long now[SET_MAX_EVENTS];
    struct refusal why;
    if (!member->set || team->own_event_count == 0)
        return;
    member->has_run = true;
    if (!counter_set_read(member->set, now, &why)) {
        fault_note(team, member->id, &why);
        return;
    }
    for (size_t i = 0; i < team->own_event_count; i++) {
        const size_t slot = team->events[i].slot;
        member->counts[team->event_count + slot] += now[slot] - member->counts[slot];
        member->counts[slot] = now[slot];
    }
}

static void member_release(struct team *team, struct team_member *member)
{
    member_read(team, member);
    if (member->is_attached)
        counter_set_destroy(member->set);
    team->attached -= member->is_attached;
    member->set = NULL;
    member->is_attached = false;
    memset(member->counts, 0, team->event_count * sizeof *member->counts);
}

/* The program keeps the room for descriptors that it had. */
static void descriptors_provide(struct team *team)
{
    struct rlimit limit;
    if (++team->attached <= team->most_attached || getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    team->most_attached++;
    const rlim_t more = team->own_event_count * MAX_CORE_PMUS;
    limit.rlim_cur =
        limit.rlim_max - limit.rlim_cur > more ? limit.rlim_cur + more : limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

static void member_attach(struct team *team, struct team_member *member)
{
    if (!team->is_counting || member->set || member->is_busy || member->is_ending)
        return;
    struct count_options options = COUNT_OWN_THREAD;
    options.task = member->id;
    struct refusal why;
    descriptors_provide(team);
    struct counter_set *set = counter_set_create(team->engine, &why);
    member->is_attached =
        set && counter_set_update(set, team->events, team->own_event_count, &options, &why) &&
        counter_set_start(set, &why);
    if (member->is_attached) {
        member->set = set;
        cpu_time_read(member->id, &member->cpu_time);
        return;
    }
    team->attached--;
    counter_set_destroy(set);
    if (why.kind == REFUSAL_TOO_MANY || thread_is_alive(0, member->id))
        fault_note(team, member->id, &why);
}

/* Its id may now be another's. What it has gained waits for the next collection. */
static void member_retire(struct team *team, struct team_member *member)
{
    member_release(team, member);
    member->is_ending = member->is_gone = true;
    tdelete(member, &team->by_id, thread_ids_compare);
}

static struct team_member *member_add(struct team *team, pid_t id)
{
    struct team_member *member = member_find(team, id);
    if (member)
        member_retire(team, member);
    member = allocate_or_note(team, sizeof *member + 2 * team->event_count * sizeof(long long));
    const struct record *record =
        member ? records_append(team->records, &(struct record){.thread_id = (uint32_t)id}, "")
               : NULL;
    if (record)
        *member = (struct team_member){.id = id,
                                       .record = record->number,
                                       .next = team->members,
                                       .is_busy = id == team->process};
    if (!record || !tsearch(member, &team->by_id, thread_ids_compare)) {
        free(member);
        return NULL;
    }
    team->member_count++;
    return team->members = member;
}

/* Takes the lock, and returns the calling thread's member or NULL. */
static struct team_member *caller_lock(struct team *team)
{
    guard_lock(&team->lock);
    return member_find(team, (pid_t)syscall(SYS_gettid));
}

/* A thread's own calls */

static void thread_end(void *context)
{
    struct team *team = context;
    if (!process_state->regions || process_state->regions->team != team) /* it is the parent's */
        return;
    struct team_member *member = caller_lock(team);
    if (member) {
        member_release(team, member);
        member->is_ending = true;
    }
    guard_unlock(&team->lock);
}

struct team *team_create(struct records *records, size_t event_count)
{
    struct team *team = calloc(1, sizeof *team);
    if (!team || pthread_key_create(&team->thread_end, thread_end) != 0) {
        free(team);
        return NULL;
    }
    team->process = getpid();
    team->records = records;
    team->event_count = event_count;
    return team;
}

uint32_t team_join(struct team *team)
{
    struct team_member *member = caller_lock(team);
    if (!member || member->is_ending)
        member = member_add(team, (pid_t)syscall(SYS_gettid));
    guard_unlock(&team->lock);
    pthread_setspecific(team->thread_end, team);
    return member ? member->record : 0;
}

void team_give_way(struct team *team)
{
    struct team_member *member = caller_lock(team);
    if (member) {
        member_release(team, member);
        member->is_busy = true;
    }
    guard_unlock(&team->lock);
}

void team_follow(struct team *team, struct counter_set *running_set)
{
    struct team_member *member = caller_lock(team);
    if (member && member->id != team->process && !member->is_ending) {
        member->is_busy = false;
        member->set = running_set;
        member_attach(team, member);
    }
    guard_unlock(&team->lock);
}

struct team *team_expect(void)
{
    const struct regions *regions = process_state->regions;
    struct team *team = regions ? regions->team : NULL;
    if (!team || !team->is_counting)
        return NULL;
    team->births++;
    team->births_under_way++;
    return team;
}

void team_forget(struct team *team)
{
    team->births_under_way--;
}

void team_welcome(struct team *team)
{
    pthread_setspecific(team->thread_end, team);
    guard_lock(&team->lock);
    struct team_member *member = member_add(team, (pid_t)syscall(SYS_gettid));
    if (member)
        member_attach(team, member);
    team->births_under_way--;
    guard_unlock(&team->lock);
}

/* The initial thread's calls */

static bool process_is_alone(void)
{
    return &__libc_single_threaded && __libc_single_threaded;
}

/* Attaches the threads whose birth was not seen. Returns 0, or else more than the most CPU
 * time that one of them has had. */
static uint64_t strangers_attach(struct team *team)
{
    struct thread_list list;
    struct refusal why;
    if (!threads_list(0, &list, &why))
        fault_note(team, team->process, &why);
    uint64_t missed = 0;
    /* Otherwise a listed thread may be about to announce itself. */
    const bool knows_all_births = team->births_under_way == 0;
    for (size_t i = 0; i < list.count; i++) {
        struct team_member *member = member_find(team, list.ids[i]);
        const bool is_new = !member && knows_all_births && thread_is_alive(0, list.ids[i]);
        if (is_new)
            member = member_add(team, list.ids[i]);
        if (member)
            member_attach(team, member);
        if (member && is_new && member->cpu_time >= missed)
            missed = member->cpu_time + 1;
    }
    free(list.ids);
    return missed;
}

void team_start(struct team *team, const struct engine *engine, const struct set_member *events,
                size_t count)
{
    if (team->is_counting)
        return;
    births_watch();
    guard_lock(&team->lock);
    team->engine = engine;
    team->own_event_count = 0;
    for (size_t i = 0; i < count; i++)
        if (events[i].event->unit != UNIT_UNCORE)
            team->events[team->own_event_count++] = events[i];
    team->is_counting = team->own_event_count > 0;
    team->was_alone = process_is_alone();
    if (team->is_counting && !team->was_alone)
        strangers_attach(team);
    guard_unlock(&team->lock);
}

void team_stop(struct team *team, bool for_shutdown)
{
    guard_lock(&team->lock);
    team->is_counting = false;
    for (struct team_member *member = team->members; member; member = member->next)
        if (member->is_attached || for_shutdown)
            member_release(team, member);
    guard_unlock(&team->lock);
}

static int regions_compare(const void *one, const void *other)
{
    const struct region *first = ((const struct team_row *)one)->region;
    const struct region *second = ((const struct team_row *)other)->region;
    return (first->record->number > second->record->number) -
           (first->record->number < second->record->number);
}

static void row_add(const struct team *team, struct team_member *member, struct region *region)
{
    struct team_row **found =
        tfind(&(struct team_row){.region = region}, &member->rows, regions_compare);
    struct team_row *row = found ? *found : NULL;
    if (!row) {
        row = allocate_or_note(team, sizeof *row + team->event_count * sizeof(long long));
        if (!row)
            return;
        *row = (struct team_row){.region = region, .thread = member->record};
        tsearch(row, &member->rows, regions_compare);
    }
    for (size_t i = 0; i < team->event_count; i++)
        row->counts[i] += member->counts[team->event_count + i];
    if (!row->is_unfinished) {
        row->is_unfinished = true;
        row->next = region->unfinished_rows;
        region->unfinished_rows = row;
    }
}

static void rows_finish(const struct team *team, const struct call *call)
{
    struct region *region = call->region;
    const bool counts = call->state == CALL_OPEN && !READ_ONCE(region->record->is_marked_by_others);
    for (struct team_row *row = region->unfinished_rows; row; row = row->next) {
        const struct record head = {.thread = row->thread, .marked = region->record->number};
        if (counts && !row->record && !(row->record = records_append(team->records, &head, "")))
            records_note(team->records, true, "out of memory");
        if (counts && row->record)
            record_add(row->record, region->figures, row->counts, team->event_count);
        memset(row->counts, 0, team->event_count * sizeof *row->counts);
        row->is_unfinished = false;
    }
    region->unfinished_rows = NULL;
}

/* Its clock is cheaper than its counters, which must interrupt its CPU. */
static void member_collect(struct team *team, struct team_member *member, const struct call *open)
{
    const uint64_t before = member->cpu_time;
    if (!member->is_gone && member->id != team->process) {
        if (!cpu_time_read(member->id, &member->cpu_time))
            member_retire(team, member);
        else if (member->cpu_time != before)
            member_read(team, member);
    }
    for (const struct call *call = open; member->has_run && call; call = call->outer)
        if (call->is_outermost && !READ_ONCE(call->region->record->is_marked_by_others))
            row_add(team, member, call->region);
    member->has_run = false;
    memset(member->counts + team->event_count, 0, team->event_count * sizeof *member->counts);
}

static void row_keep(void *row)
{
    (void)row;
}

/* A library's helper thread, which hardly runs, is no reason to fail. */
static void strangers_search(struct team *team, const struct call *open)
{
    struct stat tasks; /* it has a link for each, and two more */
    const bool differs =
        stat("/proc/self/task", &tasks) != 0 || tasks.st_nlink != team->member_count + 2;
    uint64_t missed = differs ? strangers_attach(team) : 0, own = 0;
    if (!missed && team->was_alone && team->births == 0) /* one has come and gone */
        missed = UINT64_MAX;
    team->was_alone = false;
    while (open && READ_ONCE(open->region->record->is_marked_by_others))
        open = open->outer;
    if (!missed || !open)
        return;
    struct refusal why;
    refuse(&why, REFUSAL_LOST,
           "the region '%s' lacks work of a thread that began in it unseen, as happens in a static "
           "program, or if its library is loaded in the region",
           open->region->name);
    advise(&why, "start the threads earlier, or use --marked-threads");
    cpu_time_read(team->process, &own);
    records_note(team->records, missed > own / 100, why.reason);
}

void team_collect(struct team *team, const struct call *open, const struct call *ending,
                  uint64_t now)
{
    const bool searches = now >= team->search_at;
    if (searches)
        team->search_at = now + SEARCH_INTERVAL;
    if (!team->engine) /* only marked threads are counted */
        return;
    if (searches)
        births_watch();
    if (process_is_alone())
        return;
    guard_lock(&team->lock);
    for (struct team_member **place = &team->members, *member; (member = *place);) {
        member_collect(team, member, open);
        if (!member->is_gone) {
            place = &member->next;
            continue;
        }
        *place = member->next;
        team->member_count--;
        tdestroy(member->rows, row_keep); /* an open region may have them */
        free(member);
    }
    if (searches && team->is_counting)
        strangers_search(team, open);
    guard_unlock(&team->lock);
    if (ending)
        rows_finish(team, ending);
}
