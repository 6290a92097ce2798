/* Reads the output of PAPI's high-level API. */
#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "utils/commands/report/readers.h"
#include "utils/results/output.h"

/* PAPI has a record of each call of a region. We sum them by name. */
struct papi_thread {
    const struct node *definitions;
    json_t *index;
    size_t count;
    struct papi_region {
        struct sample sample;
        size_t open_calls;
    } * regions;
    size_t depth;
    struct open_call {
        const char *id;
        size_t region;
    } * calls;
};

static struct entry papi_entry(const struct papi_thread *thread, const char *name, bool is_timer)
{
    const struct node *definition = is_timer ? NULL : node_get(thread->definitions, name);
    const char *component = text_at(definition, "component");
    const bool is_level = texts_match(text_at(definition, "type"), "instant");
    return (struct entry){
        .kind = ENTRY_EVENT,
        .name = is_timer && node_get(thread->definitions, name) ? "timer cycles" : name,
        .unit = is_timer   ? "timer cycles"
                : is_level ? "level"
                           : NULL,
        .share = NAN,
        .has_no_sum = is_level || (component && strcmp(component, "perf_event") != 0)};
}

static bool call_add(const struct papi_thread *thread, const struct node *call,
                     struct sample *sample)
{
    size_t place = 0;
    bool has_timer = false, has_time = false;
    FOR_EACH_CHILD (member, call) {
        if (strcmp(member->key, "name") == 0 || strcmp(member->key, "parent_region_id") == 0)
            continue;
        const long double value =
            node_number(member->type == NODE_OBJECT ? node_get(member, "region_value") : member);
        if (isnan(value))
            return false;
        if (strcmp(member->key, "real_time_nsec") == 0) {
            sample->seconds += (double)value / 1e9;
            has_time = true;
            continue;
        }
        /* A user's event may be called "cycles" too, and then comes second. */
        const bool is_timer = !has_timer && strcmp(member->key, "cycles") == 0;
        has_timer |= is_timer;
        if (place == sample->count)
            entry_add(sample, papi_entry(thread, member->key, is_timer));
        else if (!is_timer && strcmp(sample->entries[place].name, member->key) != 0)
            return false;
        sample->entries[place++].value += value;
    }
    return has_time && place == sample->count;
}

static size_t papi_region_find(struct papi_thread *thread, const char *name)
{
    const json_t *known = json_object_get(thread->index, name);
    if (known && thread->count > 0)
        return (size_t)json_integer_value(known);
    json_object_set_new_nocheck(thread->index, name, json_integer((json_int_t)thread->count));
    thread->regions = array_grow(thread->regions, thread->count, sizeof *thread->regions);
    thread->regions[thread->count] = (struct papi_region){.sample = {.region = name, .time = NAN}};
    return thread->count++;
}

/* A call inside one of the same name is part of that one's counts. */
static bool call_read(struct papi_thread *thread, const struct node *call)
{
    const char *name = text_at(call, "name"), *parent = text_at(call, "parent_region_id");
    if (!name)
        return false;
    while (thread->depth > 0 && !texts_match(thread->calls[thread->depth - 1].id, parent))
        thread->regions[thread->calls[--thread->depth].region].open_calls--;
    const size_t place = papi_region_find(thread, name);
    struct papi_region *region = &thread->regions[place];
    thread->calls[thread->depth++] = (struct open_call){call->key, place};
    region->sample.calls++;
    return region->open_calls++ > 0 || call_add(thread, call, &region->sample);
}

static void papi_region_flush(struct sample *sample, struct origin origin, struct summary *summary)
{
    sample->origin = origin;
    for (struct entry *entry = sample->entries; entry < sample->entries + sample->count; entry++) {
        entry->seconds = sample->seconds;
        if (texts_match(entry->unit, "level"))
            entry->value /= sample->calls;
    }
    summary_add(summary, sample);
}

static int calls_compare(const void *first, const void *second)
{
    const unsigned long long one = strtoull((*(const struct node *const *)first)->key, NULL, 10);
    const unsigned long long other = strtoull((*(const struct node *const *)second)->key, NULL, 10);
    return (one > other) - (one < other);
}

/* In the order of their ids, which a tool that sorts the keys as text does not keep. */
static bool calls_read(struct papi_thread *thread, const struct node *calls)
{
    const struct node **ordered = allocate(calls->size * sizeof(struct node *));
    size_t count = 0;
    FOR_EACH_CHILD (call, calls)
        ordered[count++] = call;
    qsort((void *)ordered, count, sizeof(struct node *), calls_compare);
    bool sound = true;
    for (size_t i = 0; sound && i < count; i++)
        sound = call_read(thread, ordered[i]);
    free((void *)ordered);
    return sound;
}

static bool papi_thread_read(const struct node *calls, const struct node *definitions,
                             struct origin origin, struct summary *summary)
{
    if (!has_type(calls, NODE_OBJECT))
        return false;
    struct papi_thread thread = {.definitions = definitions,
                                 .index = json_object(),
                                 .calls = allocate(calls->size * sizeof(struct open_call))};
    const bool sound = calls_read(&thread, calls);
    for (size_t i = 0; i < thread.count; i++) {
        if (sound)
            papi_region_flush(&thread.regions[i].sample, origin, summary);
        free(thread.regions[i].sample.entries);
    }
    json_decref(thread.index);
    free(thread.regions);
    free(thread.calls);
    return sound;
}

/* Only the file's name has the rank. */
bool papi_file_read(const struct node *document, const char *path, struct summary *summary,
                    struct refusal *why)
{
    const char *slash = strrchr(path, '/'), *base = slash ? slash + 1 : path;
    const bool has_rank = strncmp(base, "rank_", strlen("rank_")) == 0;
    const long rank = has_rank ? strtol(base + strlen("rank_"), NULL, 10) : -1;
    struct origin origin = {.rank = rank < INT_MAX ? rank : -1, .process = -1};
    const struct node *threads = node_get(document, "threads");
    if (!has_type(threads, NODE_OBJECT))
        return refuse(why, REFUSAL_MALFORMED, "it has no threads in the form of PAPI 7");
    FOR_EACH_CHILD (thread, threads) {
        origin.thread = strtol(thread->key, NULL, 10);
        if (!papi_thread_read(node_get(thread, "regions"), node_get(document, "event_definitions"),
                              origin, summary))
            return refuse(why, REFUSAL_MALFORMED,
                          "a region of its thread %.20s lacks its name, time or counts",
                          thread->key);
    }
    ranks_note(&summary->papi_ranks, origin.rank, 0);
    summary_note_run(summary,
                     json_pack("{so so}", "papi", value_of_text(text_at(document, "papi_version")),
                               "processor", value_of_text(text_at(document, "cpu_info"))),
                     NAN);
    return true;
}
