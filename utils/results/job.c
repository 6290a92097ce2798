/* Whether stored counts are of one job, and whether they are all of it. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "utils/results/results.h"

enum {
    RUNS_SHOWN = 8,
    GAPS_SHOWN = 20,
    STRANGERS_SHOWN = 20,
};

struct rank_gap {
    long first, last;
};

void job_note_run(struct job *job, json_t *facts, double seconds)
{
    if (!job->runs)
        job->runs = json_object();
    char *key = json_dumps(facts, JSON_COMPACT);
    if (!json_object_get(job->runs, key))
        json_object_set(job->runs, key, facts);
    json_t *run = json_object_get(job->runs, key);
    json_object_set_new(run, "files",
                        json_integer(json_integer_value(json_object_get(run, "files")) + 1));
    if (seconds >= json_number_value(json_object_get(run, "seconds")))
        json_object_set_new(run, "seconds", json_real(seconds));
    json_decref(facts);
    free(key);
}

void job_note_document(struct job *job, const struct document *document)
{
    *ARRAY_ADD(job->documents, job->document_count) = *document;
}

void job_note_fault(struct job *job, const char *sentence)
{
    json_t *text = value_of_text(sentence);
    if (!job->faults)
        job->faults = json_object();
    json_object_set_new(job->faults, json_string_value(text), text);
}

void job_free(struct job *job)
{
    json_decref(job->runs);
    json_decref(job->faults);
    free(job->ranks);
    free(job->gaps);
    free(job->documents);
}

/* Missing ranks */

void job_note_rank(struct job *job, long rank, long size)
{
    if (rank < 0)
        return;
    *ARRAY_ADD(job->ranks, job->rank_count) = (struct job_rank){size, rank};
}

void job_note_gap(struct job *job, long first, long last)
{
    if (first < 0 || first > last)
        return;
    *ARRAY_ADD(job->gaps, job->gap_count) = (struct rank_gap){first, last};
}

static int ranks_compare(const void *first, const void *second)
{
    const struct job_rank *one = first, *other = second;
    return one->size != other->size ? COMPARE(one->size, other->size)
                                    : COMPARE(one->rank, other->rank);
}

static int gaps_compare(const void *one, const void *other)
{
    return COMPARE(((const struct rank_gap *)one)->first, ((const struct rank_gap *)other)->first);
}

void job_find_gaps(struct job *job)
{
    if (job->rank_count > 1)
        qsort(job->ranks, job->rank_count, sizeof *job->ranks, ranks_compare);
    for (size_t i = 0; i < job->rank_count; i++) {
        const struct job_rank *seen = &job->ranks[i];
        const long before = i > 0 && seen[-1].size == seen->size ? seen[-1].rank : -1;
        job_note_gap(job, before + 1, seen->rank - 1);
        if (i + 1 == job->rank_count || seen[1].size != seen->size)
            job_note_gap(job, seen->rank + 1, seen->size - 1);
    }
    job->rank_count = 0;
    if (job->gap_count > 1)
        qsort(job->gaps, job->gap_count, sizeof *job->gaps, gaps_compare);
}

json_t *job_missing_ranks(const struct job *job)
{
    json_t *missing = json_array();
    for (size_t i = 0; i < job->gap_count;) {
        struct rank_gap joined = job->gaps[i];
        for (; i < job->gap_count && job->gaps[i].first <= joined.last + 1; i++)
            if (job->gaps[i].last > joined.last)
                joined.last = job->gaps[i].last;
        json_array_append_new(missing,
                              json_pack("[II]", (json_int_t)joined.first, (json_int_t)joined.last));
    }
    return missing;
}

/* Such as "ranks 1, 4-7". */
static const char *gaps_name(const struct job *job)
{
    json_t *missing = job_missing_ranks(job);
    char list[CELL_SIZE / 2] = "";
    long long count = 0;
    for (size_t i = 0; i < json_array_size(missing); i++) {
        const json_t *gap = json_array_get(missing, i);
        const long long first = json_integer_value(json_array_get(gap, 0)),
                        last = json_integer_value(json_array_get(gap, 1));
        count += last - first + 1;
        if (i < GAPS_SHOWN)
            text_append(list, sizeof list, "%s%lld", i ? ", " : "", first);
        if (i < GAPS_SHOWN && last > first)
            text_append(list, sizeof list, "-%lld", last);
    }
    if (json_array_size(missing) > GAPS_SHOWN)
        text_append(list, sizeof list, " and more (%lld in all)", count);
    json_decref(missing);
    return text_keep(formatted("rank%s %s", count > 1 ? "s" : "", list));
}

/* One job */

/*
 * Without a launcher, stock PAPI takes a random number below a million for the rank. So the numbers
 * are ranks only if there is a rank 0, or if more of them are present than missing. Otherwise a
 * file's folder stands for its job, since PAPI makes a new one for each run.
 */
static void named_ranks_settle(struct job *job)
{
    long lowest = LONG_MAX, highest = 0, count = 0;
    for (size_t i = 0; i < job->document_count; i++) {
        const long rank = job->documents[i].named_rank;
        lowest = rank >= 0 && rank < lowest ? rank : lowest;
        highest = rank > highest ? rank : highest;
        count += rank >= 0;
    }
    for (size_t i = 0; i < job->document_count; i++) {
        struct document *document = &job->documents[i];
        if (document->named_rank >= 0 && (lowest == 0 || highest < 2 * count)) {
            document->first_rank = job->rank_count;
            document->rank_count = 1;
            job_note_rank(job, document->named_rank, 0);
        } else if (document->named_rank >= 0) {
            document->launch = document->folder;
        }
    }
}

/* The newest first, and then in the order in which they were given. */
static int documents_compare(const void *first, const void *second)
{
    const struct document *one = first, *other = second;
    const int order = COMPARE(fmax(other->ended, 0), fmax(one->ended, 0));
    return order ? order : COMPARE(one->number, other->number);
}

/* The documents that have been accepted as one job. */
struct members {
    const struct job *job;
    json_t *claims; /* each rank, host or hash, */
    size_t claim_count;
    const struct document **owners; /* and the first that has it */
    const struct document *earliest, *sized, *launched;
};

/* The document that has claimed this first, or NULL if it is this one. */
static const struct document *owner_find(struct members *members, const struct document *document,
                                         const char *claim)
{
    const size_t number = key_number(&members->claims, claim);
    if (number == members->claim_count)
        *ARRAY_ADD(members->owners, members->claim_count) = document;
    return members->owners[number] == document ? NULL : members->owners[number];
}

static long document_size(const struct job *job, const struct document *document)
{
    return document->rank_count ? job->ranks[document->first_rank].size : 0;
}

static bool stranger_refuse(struct refusal *why, const struct document *member, const char *cause)
{
    return refuse(why, REFUSAL_CONFLICT, "it is of another run than %s, %s", member->path, cause);
}

static bool ranks_check(struct members *members, const struct document *document,
                        struct refusal *why)
{
    const struct job *job = members->job;
    const long size = document_size(job, document);
    if (size && members->sized && document_size(job, members->sized) != size)
        return stranger_refuse(why, members->sized,
                               formatted("whose job has %ld ranks and not %ld",
                                         document_size(job, members->sized), size));
    for (size_t i = 0; i < document->rank_count; i++) {
        const long rank = job->ranks[document->first_rank + i].rank;
        const struct document *owner = owner_find(members, document, formatted("rank %ld", rank));
        const bool is_fork = owner && owner->pid != document->pid && owner->pid > 0 &&
                             document->pid > 0 && owner->folder == document->folder;
        if (owner && !is_fork)
            return stranger_refuse(why, owner, formatted("which has rank %ld too", rank));
    }
    return true;
}

/* Where the launcher names no job, a job is what ran at the same time. */
static bool launch_check(struct members *members, const struct document *document,
                         struct refusal *why)
{
    const struct document *earliest = members->earliest;
    if (document->launch && members->launched)
        return document->launch == members->launched->launch ||
               stranger_refuse(why, members->launched, "which was launched apart from it");
    const struct document *neighbour =
        document->host
            ? owner_find(members, document, formatted("host %p", (const void *)document->host))
            : NULL;
    if (neighbour && neighbour->proxy && document->proxy && neighbour->proxy != document->proxy)
        return stranger_refuse(why, neighbour, "which was launched apart from it");
    if (earliest && document->host && document->rank_count == 0 &&
        earliest->program != document->program)
        return stranger_refuse(why, earliest, "which is of another program");
    const bool is_alone = neighbour && neighbour->rank_count == 0 && document->rank_count == 0;
    if (is_alone && isnan(document->ended))
        return stranger_refuse(why, neighbour, "which is of the same host and has no rank either");
    return !earliest || !(document->ended + (is_alone ? 0 : LAUNCH_SECONDS) < earliest->started) ||
           stranger_refuse(why, earliest, "which began after it had ended");
}

static bool member_add(struct members *members, const struct document *document,
                       struct refusal *why)
{
    const struct document *original =
        document->hash ? owner_find(members, document,
                                    formatted("hash %llx", (unsigned long long)document->hash))
                       : NULL;
    if (original)
        return refuse(why, REFUSAL_CONFLICT, "it is a copy of %s", original->path);
    if (!ranks_check(members, document, why) || !launch_check(members, document, why))
        return false;
    if (!members->earliest || document->started < members->earliest->started)
        members->earliest = document;
    if (!members->sized && document_size(members->job, document))
        members->sized = document;
    if (!members->launched && document->launch)
        members->launched = document;
    return true;
}

static enum status strangers_complain(struct job *job)
{
    qsort(job->documents, job->document_count, sizeof *job->documents, documents_compare);
    struct members members = {.job = job};
    size_t strangers = 0;
    const char *unproven = NULL;
    for (size_t i = 0; i < job->document_count; i++) {
        const struct document *document = &job->documents[i];
        struct refusal why;
        if (!member_add(&members, document, &why) && strangers++ < STRANGERS_SHOWN)
            complain(STATUS_BAD_INPUT, "%s: %s", document->path, why.reason);
        if (document->rank_count == 0 && !document->launch && isnan(document->ended))
            unproven = document->path;
    }
    json_decref(members.claims);
    free((void *)members.owners);
    if (strangers > 0)
        return complain(STATUS_BAD_INPUT,
                        "%zu of the %zu files %s not of the same job as the rest; leave %s out, "
                        "compare two runs with --baseline, or give --sum to add them up anyway",
                        strangers, job->document_count, strangers > 1 ? "are" : "is",
                        strangers > 1 ? "them" : "it");
    if (unproven)
        complain(STATUS_YES, "%s does not say which job it is of; it is added to the others",
                 unproven);
    return STATUS_YES;
}

enum status job_complete(struct job *job, bool must_be_one)
{
    named_ranks_settle(job);
    const enum status status =
        must_be_one && job->document_count > 1 ? strangers_complain(job) : STATUS_YES;
    job_find_gaps(job);
    return status;
}

/* For people */

static json_t *run_describe(const json_t *run, const char *label)
{
    const json_t *command = json_object_get(run, "command");
    const char *papi = json_string_value(json_object_get(run, "papi"));
    const char *processor = json_string_value(json_object_get(run, "processor"));
    const long long files = json_integer_value(json_object_get(run, "files")),
                    passes = json_integer_value(json_object_get(run, "passes")),
                    repeats = json_integer_value(json_object_get(run, "repeats")),
                    status = json_integer_value(json_object_get(run, "status"));
    char text[CELL_SIZE];
    snprintf(text, sizeof text, "%s%lld file%s of", label, files, files > 1 ? "s" : "");
    if (!command)
        text_append(text, sizeof text, " PAPI %s%s%s", papi ? papi : "", processor ? ", on " : "",
                    processor ? processor : "");
    else if (json_array_size(command) == 0)
        text_append(text, sizeof text, " a running process");
    for (size_t i = 0; i < json_array_size(command); i++) {
        const char *word = json_string_value(json_array_get(command, i));
        text_append(text, sizeof text, " %s", word ? word : "");
    }
    if (passes > 1)
        text_append(text, sizeof text, ", in %lld passes", passes);
    if (repeats > 1)
        text_append(text, sizeof text, ", the mean of %lld runs", repeats);
    if (status > 0)
        text_append(text, sizeof text, ", which ended with status %lld", status);
    return value_of_text(text);
}

json_t *job_describe(const struct job *job, const char *label)
{
    json_t *lines = json_array();
    for (void *at = json_object_iter(job->runs); at && json_array_size(lines) < RUNS_SHOWN;
         at = json_object_iter_next(job->runs, at))
        json_array_append_new(lines, run_describe(json_object_iter_value(at), label));
    if (json_object_size(job->runs) > RUNS_SHOWN)
        json_array_append_new(lines, json_sprintf("and %zu other commands",
                                                  json_object_size(job->runs) - RUNS_SHOWN));
    return lines;
}

json_t *job_warnings(const struct job *job)
{
    json_t *lines = json_array();
    if (job->gap_count > 0)
        json_array_append_new(
            lines, json_sprintf("This is not the whole job: it lacks %s.", gaps_name(job)));
    for (void *at = json_object_iter(job->faults); at && json_array_size(lines) < RUNS_SHOWN;
         at = json_object_iter_next(job->faults, at))
        json_array_append_new(
            lines, json_sprintf("The counts are incomplete: %s.", json_object_iter_key(at)));
    return lines;
}

enum status job_complain(const struct job *job, const char *advice)
{
    size_t count = 0;
    for (void *at = json_object_iter(job->faults); at; at = json_object_iter_next(job->faults, at))
        if (count++ < RUNS_SHOWN)
            complain(STATUS_NO, "%s", json_object_iter_key(at));
    if (count > RUNS_SHOWN)
        complain(STATUS_NO, "and %zu more such faults", count - RUNS_SHOWN);
    if (job->gap_count > 0)
        complain(STATUS_NO, "the counts of %s are missing; %s", gaps_name(job), advice);
    return count > 0 || job->gap_count > 0 ? STATUS_NO : STATUS_YES;
}
