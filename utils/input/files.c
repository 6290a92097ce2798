/* Finds the files, and hands each document to its reader. */
#include "utils/input/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/text.h"
#include "utils/results/print.h"

void reader_head_read(struct file_reader *reader, const struct node *facts)
{
    struct document *document = &reader->document;
    document->host = text_keep(text_at(facts, "host"));
    document->launch = text_keep(text_at(facts, "job"));
    document->proxy = index_of(node_get(facts, "proxy"), 0);
    document->started = number_at(facts, "started", NAN);
    document->ended = number_at(facts, "ended", NAN);
    /* --cpu says more than a map's name does, such as a revision. */
    if (!reader->metrics.names)
        reader->metrics.processor =
            reader->schemas->target->chosen ? NULL : text_keep(text_at(facts, "map"));
}

static void hash_add(uint64_t *hash, double number)
{
    uint64_t bits = 0;
    memcpy(&bits, &number, sizeof bits);
    *hash = ((*hash << 5 | *hash >> 59) ^ bits) * 0x9e3779b97f4a7c15 + 1;
}

void reader_sample_add(struct file_reader *reader)
{
    struct collected *collected = &reader->collected;
    struct document *document = &reader->document;
    const struct schema *schema = schema_find(reader->schemas, collected, reader->metrics);
    hash_add(&document->hash, document->named_rank < 0 ? (double)reader->place.rank : 0);
    hash_add(&document->hash, (double)(uintptr_t)reader->place.host);
    for (size_t i = 0; i < collected->count; i++)
        hash_add(&document->hash, (double)collected->values[i].number);
    while (collected->count < schema->count)
        collected_add(collected, schema->quantities[collected->count]);
    schema_compute(schema, collected->values, false);
    summary_add(reader->summary, &(struct result_sample){schema, reader->place, collected->values});
    collected_restart(collected);
}

static void document_begin(struct file_reader *reader)
{
    const struct job *job = &reader->summary->job;
    reader->document = (struct document){.number = job->document_count,
                                         .path = reader->document.path,
                                         .folder = reader->document.folder,
                                         .named_rank = -1,
                                         .first_rank = job->rank_count};
    reader->metrics = (struct stored_metrics){0};
    reader->place = NO_PLACE;
    reader->row_count = 0;
    collected_restart(&reader->collected);
}

static enum taken object_take(const struct node *object, void *context, struct refusal *why)
{
    struct file_reader *reader = context;
    const struct node *document = object;
    while (document->parent)
        document = document->parent;
    const char *format = text_at(document, "format");
    enum taken taken = TAKEN_NOT;
    if (format ? strcmp(format, STORED_FORMAT) == 0
               : node_get(document, "command") && node_get(document, "counts"))
        taken = stat_file_take(reader, document, object, why);
    else if (node_get(document, "papi_version") || node_get(document, "event_definitions") ||
             node_get(document, "cpu in mhz"))
        taken = papi_file_take(reader, document, object, why);
    else if (object == document)
        refuse(why, REFUSAL_MALFORMED,
               "it is JSON, but neither that of pmumap stat nor of PAPI's high-level API");
    if (object != document)
        return taken;
    struct job *job = &reader->summary->job;
    reader->document.rank_count = job->rank_count - reader->document.first_rank;
    job_note_document(job, &reader->document);
    document_begin(reader);
    return taken == TAKEN ? TAKEN : TAKEN_REFUSED;
}

struct file_walk {
    struct schemas *schemas;
    struct summary *summary;
    json_t *seen; /* the files, by device and inode */
};

static enum status file_read(int descriptor, const char *path, const struct file_walk *walk)
{
    char folder[PATH_MAX];
    text_copy(folder, sizeof folder, path);
    struct file_reader reader = {
        .schemas = walk->schemas,
        .summary = walk->summary,
        .document = {.path = text_keep(path), .folder = text_keep(dirname(folder))}};
    document_begin(&reader);
    struct refusal why;
    const bool sound = documents_scan(descriptor, object_take, &reader, &why);
    collected_free(&reader.collected);
    papi_thread_free(reader.thread);
    return sound ? STATUS_YES : complain(STATUS_BAD_INPUT, "%s: %s", path, why.reason);
}

/* The files of PAPI 6 have no ending. */
static int entry_has_counts(const struct dirent *entry)
{
    return fnmatch("*.json", entry->d_name, FNM_PERIOD) == 0 ||
           fnmatch("rank_+([0-9])", entry->d_name, FNM_EXTMATCH) == 0;
}

static enum status entry_read(const char *path, bool may_be_folder, struct file_walk *walk);

static enum status folder_read(const char *folder, struct file_walk *walk)
{
    struct dirent **entries = NULL;
    const int count = scandir(folder, &entries, entry_has_counts, versionsort);
    enum status status = count > 0 ? STATUS_YES
                                   : complain(STATUS_BAD_INPUT, "%s: %s", folder,
                                              count ? strerror(errno) : "it holds no .json file");
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX] = "";
        text_append(path, sizeof path, "%s/%s", folder, entries[i]->d_name);
        status = status_worse(status, entry_read(path, false, walk));
        free(entries[i]);
    }
    free((void *)entries);
    return status;
}

static bool is_new(struct file_walk *walk, const struct stat *status)
{
    const size_t count = json_object_size(walk->seen);
    return key_number(&walk->seen, formatted("%llx %llx", (unsigned long long)status->st_dev,
                                             (unsigned long long)status->st_ino)) == count;
}

static enum status entry_read(const char *path, bool may_be_folder, struct file_walk *walk)
{
    const int file = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat facts;
    enum status status = STATUS_YES;
    if (file < 0 || fstat(file, &facts) != 0)
        status = complain(STATUS_BAD_INPUT, "%s: %s", path, strerror(errno));
    else if (!is_new(walk, &facts))
        complain(STATUS_YES, "%s: it was given before, and counts once", path);
    else if (may_be_folder && S_ISDIR(facts.st_mode))
        status = folder_read(path, walk);
    else
        status = file_read(file, path, walk);
    if (file >= 0)
        close(file);
    return status;
}

enum status paths_read(const char *const *paths, struct schemas *schemas, struct summary *summary)
{
    struct file_walk walk = {schemas, summary, NULL};
    enum status status = STATUS_YES;
    for (; *paths; paths++)
        status = status_worse(status, entry_read(*paths, true, &walk));
    json_decref(walk.seen);
    return status;
}
