#include "lib/regions/regions.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/base/text.h"
#include "lib/count/clock.h"
#include "lib/count/kernel.h"
#include "lib/regions/team.h"

enum {
    MOST_CALLS_AT_ONCE = 1 << 14
};

/* What the threads have in common of one name. */
struct region_name {
    const char *text;
    struct record *initial_record;
    bool is_marked_by_others;
};

void guard_lock(struct guard *guard)
{
    int cancellation = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    pthread_mutex_lock(&guard->mutex);
    guard->cancellation = cancellation;
}

void guard_unlock(struct guard *guard)
{
    const int cancellation = guard->cancellation;
    pthread_mutex_unlock(&guard->mutex);
    pthread_setcancelstate(cancellation, NULL);
}

struct regions *regions_get(void)
{
    if (!process_prepare())
        return NULL;
    struct regions *present = process_state->regions;
    struct regions *made = present ? NULL : calloc(1, sizeof *made);
    if (!made)
        return present;
    if (!atomic_compare_exchange_strong(&process_state->regions, &present, made))
        free(made);
    return process_state->regions;
}

bool regions_add_thread(struct regions *regions, struct region_thread *thread)
{
    thread->process = regions;
    thread->id = (pid_t)syscall(SYS_gettid);
    thread->last = &thread->first;
    thread->team = thread->id == getpid() ? regions->team : NULL;
    if (regions->team && !(thread->record = team_join(regions->team)))
        return false;
    thread->next = regions->threads;
    while (!atomic_compare_exchange_weak(&regions->threads, &thread->next, thread))
        continue;
    return true;
}

/* For anything that begins with a pointer to its name. */
static int names_compare(const void *one, const void *other)
{
    return strcmp(*(const char *const *)one, *(const char *const *)other);
}

/* Under the lock. */
static struct region_name *name_add(void **tree, const char *text)
{
    const size_t size = strlen(text) + 1;
    struct region_name *name = calloc(1, sizeof *name + size);
    if (!name)
        return NULL;
    name->text = memcpy(name + 1, text, size);
    struct region_name **place = tsearch(name, tree, names_compare);
    if (!place || *place != name)
        free(name);
    return place ? *place : NULL;
}

void regions_complain(struct regions *regions, const char *format, ...)
{
    char line[1024];
    WITH_ARGUMENTS(format, vsnprintf(line, sizeof line, format, arguments));
    if (regions->records) {
        records_note(regions->records, true, line);
        return;
    }
    const char *text = line;
    guard_lock(&regions->lock);
    const bool is_new = !tfind(&text, &regions->complaints, names_compare);
    name_add(&regions->complaints, text);
    guard_unlock(&regions->lock);
    text_replace_controls(line, '?');
    if (is_new)
        fprintf(stderr, "pmumap: %s\n", line);
}

static bool region_record(struct region_thread *thread, struct region *region,
                          struct region_name *name)
{
    region->parent = thread->open ? thread->open->region : NULL;
    const struct record head = {.thread = thread->record,
                                .parent = region->parent ? region->parent->record->number : 0};
    if (!(region->record = records_append(thread->process->records, &head, name->text)))
        return false;
    name->initial_record = thread->team ? region->record : name->initial_record;
    name->is_marked_by_others |= !thread->team;
    if (name->initial_record && name->is_marked_by_others)
        WRITE_ONCE(name->initial_record->is_marked_by_others, true);
    return true;
}

__attribute__((cold)) static struct region *region_add(struct region_thread *thread,
                                                       const char *text)
{
    struct regions *regions = thread->process;
    struct region *region = calloc(1, sizeof *region);
    guard_lock(&regions->lock);
    struct region_name *name = region ? name_add(&regions->names, text) : NULL;
    const bool is_whole = name && (!regions->records || region_record(thread, region, name));
    guard_unlock(&regions->lock);
    if (is_whole)
        region->name = name->text;
    if (is_whole && tsearch(region, &thread->regions, names_compare))
        return region;
    free(region);
    return NULL;
}

/* Its last value is touched too, so that no page of it faults in the middle of its own count. */
HOT struct call *call_allocate(struct region_thread *thread)
{
    const size_t width = VALUE_COUNTS + thread->process->column_count;
    const size_t size = sizeof(struct call) + width * sizeof(long long);
    if (unlikely(thread->room == thread->room_end)) {
        const size_t count = thread->call_count / 2 < MOST_CALLS_AT_ONCE
                                 ? thread->call_count / 2 + 4
                                 : MOST_CALLS_AT_ONCE;
        char *room = malloc(count * size);
        if (!room)
            return NULL;
        thread->room = room;
        thread->room_end = room + count * size;
    }
    struct call *call = (void *)thread->room;
    thread->room += size;
    call->values[width - 1] = 0;
    return call;
}

/* Under stat, before a region's outermost call. */
static void region_enter(struct region *region)
{
    while (region->parent && region->parent->depth == 0) {
        region->parent = region->parent->parent;
        region->record->parent = region->parent ? region->parent->record->number : 0;
    }
    region->record->is_open = true;
}

struct call *call_begin(struct region_thread *thread, const char *name)
{
    struct region **found = tfind(&name, &thread->regions, names_compare);
    struct region *region = likely(found) ? *found : region_add(thread, name);
    struct call *call = thread->spare ? thread->spare : call_allocate(thread);
    if (unlikely(!region || !call))
        return NULL;
    thread->spare = thread->spare ? call->next : NULL;
    *call = (struct call){.region = region,
                          .outer = thread->open,
                          .number = thread->call_count,
                          .is_outermost = region->depth++ == 0};
    if (!region->record) {
        *thread->last = call;
        thread->last = &call->next;
        __atomic_store_n(&thread->call_count, call->number + 1, __ATOMIC_RELEASE);
    } else if (call->is_outermost) {
        region_enter(region);
    }
    uint64_t now = clock_now();
    if (thread->team && call->is_outermost && team_is_due(thread->team, region, now)) {
        team_collect(thread->team, thread->open, NULL, now);
        now = clock_now();
    }
    call->values[VALUE_NANOSECONDS] = (long long)now;
    return thread->open = call;
}

struct call *call_find(const struct region_thread *thread, const char *name)
{
    struct call *call = thread->open;
    while (call && strcmp(call->region->name, name) != 0)
        call = call->outer;
    return call;
}

long long *call_add_reading(struct region_thread *thread, struct call *call)
{
    struct call *reading = call_allocate(thread);
    if (!reading)
        return NULL;
    reading->next = call->readings;
    call->readings = reading;
    return reading->values;
}

/* A region includes those inside it, so only the outermost call of a recursion has counts. */
static void call_sum(struct region_thread *thread, struct call *call, uint64_t now)
{
    struct region *region = call->region;
    const long long time = call->values[VALUE_NANOSECONDS];
    if (call->outer)
        call->outer->inner_nanoseconds += time;
    region->figures[SUM_CALLS]++;
    if (time > call->inner_nanoseconds) /* which may not be, if regions overlap */
        region->figures[SUM_SELF_NANOSECONDS] += time - call->inner_nanoseconds;
    if (!call->is_outermost)
        return;
    if (thread->team && team_is_due(thread->team, region, now))
        team_collect(thread->team, thread->open, call, now);
    region->figures[SUM_NANOSECONDS] = time;
    if (call->state == CALL_OPEN)
        record_add(region->record, region->figures, call->values + VALUE_COUNTS,
                   thread->process->column_count);
    region->record->is_open = false;
    memset(region->figures, 0, sizeof region->figures);
}

void call_end(struct region_thread *thread, struct call *call, uint64_t now)
{
    if (call->region->record) {
        call_sum(thread, call, now);
        call->next = thread->spare;
        thread->spare = call;
    } else if (likely(call->state == CALL_OPEN)) {
        __atomic_store_n(&call->state, CALL_FINISHED, __ATOMIC_RELEASE);
    }
    call->region->depth--;
    /* Regions may overlap, so it need not be the innermost. */
    struct call **place = &thread->open;
    while (unlikely(*place != call))
        place = &(*place)->outer;
    WRITE_ONCE(*place, call->outer);
}
