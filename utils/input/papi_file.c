/*
 * Reads the files of the high-level API: stock PAPI's, and ours, which add a member "pmumap".
 * PAPI 7 has a record of each call of a region, which we sum by name. PAPI 6 has the sums.
 */
#include <stdlib.h>
#include <string.h>

#include "utils/input/files.h"

/* The regions of one thread. All its calls have the same members, which `reader->collected` lists.
 */
struct papi_thread {
    const struct node *node;
    size_t member_count;
    struct member {
        const char *key;
        size_t quantity;
        double scale;
        bool is_level, is_ratio, is_estimate;
    } * members;
    json_t *index; /* of the regions, by name */
    size_t region_count, depth;
    struct region {
        const char *name, *parent; /* of its last call */
        size_t open_calls;
        double calls, seconds, self_seconds;
        long double *counts; /* by quantity */
    } * regions;
    struct open_call {
        long long id;
        size_t region;
    } * open_calls;
};

static bool text_is(const char *text, const char *wanted)
{
    return text && strcmp(text, wanted) == 0;
}

static bool is_count(const struct node *member)
{
    return strcmp(member->key, "name") != 0 && strcmp(member->key, "parent_region_id") != 0 &&
           strcmp(member->key, "real_time_nsec") != 0 && strcmp(member->key, "region_count") != 0;
}

/* Stock PAPI writes its timer as "cycles", and then any event of the user's of that name. */
static bool is_timer(const struct node *document, const struct node *call,
                     const struct node *member)
{
    return member == node_get(call, "cycles") &&
           !(node_get(document, "pmumap") &&
             node_get(node_get(document, "event_definitions"), "cycles"));
}

static void member_add(struct file_reader *reader, const struct node *document,
                       const struct node *call, const struct node *node)
{
    struct papi_thread *thread = reader->thread;
    struct collected *collected = &reader->collected;
    const struct node *definition = node_get(node_get(document, "event_definitions"), node->key);
    struct quantity quantity = {
        .kind = KIND_EVENT, .name = node->key, .is_timer = is_timer(document, call, node)};
    if (quantity.is_timer) {
        quantity.unit = text_keep("timer cycles");
        quantity.name = definition ? quantity.unit : node->key;
        definition = NULL;
    }
    const char *term = text_at(definition, "term"), *component = text_at(definition, "component");
    struct member member = {.key = text_keep(node->key),
                            .quantity = TIME_COUNT,
                            .scale = number_at(definition, "scale", 1),
                            .is_level = text_is(text_at(definition, "type"), "instant"),
                            .is_ratio = node_is(node_get(definition, "sum"), NODE_FALSE),
                            .is_estimate = node_is(node_get(definition, "estimate"), NODE_TRUE)};
    quantity.name = text_keep(term ? term : quantity.name);
    quantity.unit = member.is_level ? text_keep("level") : quantity.unit;
    quantity.machine_wide = node_is(node_get(definition, "machine_wide"), NODE_TRUE);
    const bool is_foreign =
        component ? !text_is(component, "perf_event") : strstr(node->key, ":::") != NULL;
    quantity.has_no_sum =
        member.is_level || member.is_ratio || (is_foreign && !quantity.machine_wide);

    while (member.quantity < collected->count &&
           !(term && collected->quantities[member.quantity].name == quantity.name))
        member.quantity++;
    if (member.quantity == collected->count)
        collected_add(collected, quantity);
    *ARRAY_ADD(thread->members, thread->member_count) = member;
}

/* With PAPI_hl_read, a member holds the values of the reads too. */
static long double member_number(const struct node *node)
{
    if (!node_is(node, NODE_OBJECT))
        return node_number(node);
    return node_number(node_get(node, node_get(node, "total") ? "total" : "region_value"));
}

static bool counts_add(const struct papi_thread *thread, const struct node *call,
                       long double *counts)
{
    const struct member *member = thread->members, *end = member + thread->member_count;
    FOR_EACH_CHILD (node, call) {
        if (!is_count(node))
            continue;
        const long double value = member_number(node);
        if (member == end || strcmp(member->key, node->key) != 0 || isnan(value))
            return false;
        counts[member->quantity] += member->scale * value;
        member++;
    }
    return member == end;
}

static struct region *region_find(struct file_reader *reader, const char *name)
{
    struct papi_thread *thread = reader->thread;
    const size_t number = key_number(&thread->index, name);
    if (number == thread->region_count)
        *ARRAY_ADD(thread->regions, thread->region_count) =
            (struct region){.name = text_keep(name),
                            .counts = allocate(reader->collected.count * sizeof(long double))};
    return &thread->regions[number];
}

/* A call inside one of the same name is part of that one's counts. */
static bool call_add(struct file_reader *reader, const struct node *call)
{
    struct papi_thread *thread = reader->thread;
    const char *name = text_at(call, "name");
    const double seconds = (double)member_number(node_get(call, "real_time_nsec")) / 1e9;
    const double parent_id = number_at(call, "parent_region_id", -1);
    if (!name || isnan(seconds))
        return false;
    while (thread->depth > 0 && (double)thread->open_calls[thread->depth - 1].id != parent_id)
        thread->regions[thread->open_calls[--thread->depth].region].open_calls--;
    struct region *region = region_find(reader, name);
    struct region *outer =
        thread->depth ? &thread->regions[thread->open_calls[thread->depth - 1].region] : NULL;
    *ARRAY_ADD(thread->open_calls, thread->depth) =
        (struct open_call){strtoll(call->key, NULL, 10), (size_t)(region - thread->regions)};
    region->self_seconds += seconds;
    if (outer)
        outer->self_seconds -= seconds;
    region->calls++;
    if (region->open_calls++ > 0)
        return true;
    if (region->calls == 1 || region->parent != (outer ? outer->name : NULL)) {
        region->parent = outer ? outer->name : NULL;
        summary_enclose(reader->summary, reader->place.thread, region->name, region->parent);
    }
    region->seconds += seconds;
    return counts_add(thread, call, region->counts);
}

/* Its "cycles" are of a timer whose rate the file does not give, so the time is unknown. */
static bool papi6_region_add(struct file_reader *reader, const struct node *sums)
{
    struct region *region = region_find(reader, sums->key);
    region->calls += number_at(sums, "region_count", NAN);
    region->seconds = region->self_seconds = NAN;
    return region->calls > 0 && counts_add(reader->thread, sums, region->counts);
}

static void region_end(struct file_reader *reader, const struct region *region, double rotation)
{
    const struct papi_thread *thread = reader->thread;
    struct value *values = reader->collected.values;
    const size_t count = reader->collected.count;
    values[AT_SECONDS] = value_of_time(region->seconds);
    values[AT_CALLS] = value_of_time(region->calls);
    values[AT_SELF] = value_of_time(region->self_seconds < 0 ? 0 : region->self_seconds);
    for (const struct member *member = thread->members;
         member < thread->members + thread->member_count; member++) {
        struct value *value = &values[member->quantity];
        *value = value_of_time(0);
        value->number = region->counts[member->quantity] / (member->is_level ? region->calls : 1);
        value->seconds = region->seconds;
        value->estimate = member->is_estimate;
        value->share =
            member->is_estimate || !reader->document.pid ? NAN : 1; /* stock does not say */
        if (member->is_estimate && value->number == 0 && region->seconds < rotation) {
            value->number = NAN;
            value->reason =
                "the region was too short for each event to have a turn on the counters";
        } else if (member->is_ratio && region->calls > 1) {
            value->number = NAN;
            value->reason = "the file has its formula's value for each call, and those have no sum";
        }
    }
    reader->place.region = region->name;
    reader_sample_add(reader);
    reader->collected.count = count; /* the next region has the same */
}

void papi_thread_free(struct papi_thread *thread)
{
    if (!thread)
        return;
    for (size_t i = 0; i < thread->region_count; i++)
        free(thread->regions[i].counts);
    json_decref(thread->index);
    free(thread->members);
    free(thread->regions);
    free(thread->open_calls);
    free(thread);
}

static void thread_end(struct file_reader *reader, const struct node *document)
{
    const double rotation = number_at(node_get(document, "pmumap"), "rotation_nsec", 0) / 1e9;
    for (size_t i = 0; reader->thread && i < reader->thread->region_count; i++)
        region_end(reader, &reader->thread->regions[i], rotation);
    papi_thread_free(reader->thread);
    reader->thread = NULL;
    collected_restart(&reader->collected);
}

/* In stock PAPI's files, only the name has the rank. */
static void head_read(struct file_reader *reader, const struct node *document)
{
    const struct node *facts = node_get(document, "pmumap");
    const char *slash = strrchr(reader->document.path, '/'),
               *base = slash ? slash + 1 : reader->document.path;
    char *end = NULL;
    const long named = strncmp(base, "rank_", strlen("rank_")) == 0
                           ? strtol(base + strlen("rank_"), &end, 10)
                           : -1;
    reader->metrics = (struct stored_metrics){text_keep(text_at(facts, "metrics")),
                                              text_keep(text_at(facts, "processor")),
                                              text_keep(text_at(facts, "definitions"))};
    reader_head_read(reader, facts);
    reader->document.named_rank = facts || named >= INT_MAX ? -1 : named;
    reader->document.pid = index_of(node_get(facts, "pid"), 0);
    reader->place.host = reader->document.host;
    reader->place.rank = index_of(node_get(facts, "rank"), reader->document.named_rank);
    if (facts && (reader->place.rank < 0 || (end && *end == '_'))) /* which a rank's second has */
        reader->place.process = reader->document.pid;
}

static bool call_read(struct file_reader *reader, const struct node *document,
                      const struct node *thread, const struct node *call, struct refusal *why)
{
    if (reader->row_count++ == 0)
        head_read(reader, document);
    if (!reader->thread || reader->thread->node != thread) {
        thread_end(reader, document);
        reader->thread = allocate(sizeof *reader->thread);
        *reader->thread = (struct papi_thread){.node = thread};
        reader->place.thread =
            *thread->key ? strtol(thread->key, NULL, 10) : reader->place.thread + 1;
        FOR_EACH_CHILD (member, call)
            if (is_count(member) && reader->collected.count < MOST_QUANTITIES)
                member_add(reader, document, call, member);
    }
    return (*thread->key ? call_add(reader, call) : papi6_region_add(reader, call)) ||
           refuse(why, REFUSAL_MALFORMED,
                  "a region of its thread %ld lacks its name, time or counts",
                  reader->place.thread);
}

static int calls_compare(const void *first, const void *second)
{
    return COMPARE(strtoull((*(const struct node *const *)first)->key, NULL, 10),
                   strtoull((*(const struct node *const *)second)->key, NULL, 10));
}

/* In the order of their ids, which a tool that sorts the keys as text does not keep. */
static bool calls_read(struct file_reader *reader, const struct node *document,
                       const struct node *thread, struct refusal *why)
{
    const struct node *regions = node_get(thread, "regions"), **calls = NULL;
    size_t count = 0;
    FOR_EACH_CHILD (call, regions) {
        *ARRAY_ADD(calls, count) = regions->type == NODE_ARRAY && call->first ? call->first : call;
    }
    if (count > 1 && regions->type == NODE_OBJECT)
        qsort((void *)calls, count, sizeof(struct node *), calls_compare);
    bool sound = regions || refuse(why, REFUSAL_MALFORMED, "a thread of it lacks its regions");
    for (size_t i = 0; sound && i < count; i++)
        sound = call_read(reader, document, thread, calls[i], why);
    free((void *)calls);
    return sound;
}

static bool document_read(struct file_reader *reader, const struct node *document,
                          struct refusal *why)
{
    const struct node *threads = node_get(document, "threads");
    if (!node_is(threads, NODE_OBJECT) && !node_is(threads, NODE_ARRAY))
        return refuse(why, REFUSAL_MALFORMED, "it has no threads in the form of PAPI 6 or 7");
    FOR_EACH_CHILD (thread, threads)
        if (!calls_read(reader, document, thread, why))
            return false;
    thread_end(reader, document);
    head_read(reader, document);
    struct job *job = &reader->summary->job;
    const struct node *facts = node_get(document, "pmumap");
    const char *version = text_at(document, "papi_version");
    job_note_rank(job, index_of(node_get(facts, "rank"), -1),
                  index_of(node_get(facts, "ranks"), 0));
    job_note_run(job,
                 json_pack("{so so}", "papi",
                           value_of_text(version || threads->type == NODE_OBJECT ? version : "6"),
                           "processor", value_of_text(text_at(document, "cpu_info"))),
                 NAN);
    return true;
}

enum taken papi_file_take(struct file_reader *reader, const struct node *document,
                          const struct node *object, struct refusal *why)
{
    if (object == document)
        return document_read(reader, document, why) ? TAKEN : TAKEN_REFUSED;
    const struct node *regions = object->parent, *thread = regions->parent;
    const bool is_call = thread && thread->parent && thread->parent->parent == document &&
                         regions->type == NODE_OBJECT && strcmp(regions->key, "regions") == 0;
    if (!is_call || strcmp(document->first->key, "papi_version") != 0 ||
        !node_get(document, "event_definitions"))
        return TAKEN_NOT;
    return call_read(reader, document, thread, object, why) ? TAKEN : TAKEN_REFUSED;
}
