#include "lib/regions/records.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/launcher.h"
#include "lib/base/text.h"
#include "lib/base/text_file.h"

/* The request is text: one of these two lines, and then a native event on each line. */
#define REQUEST_FILE "%s/request"
#define ALL_THREADS "1 all threads"
#define MARKED_THREADS "1 marked threads"

/* A file is this header and then records. None of them lies across two mappings. */
struct header {
    uint32_t magic, event_count;
    int32_t rank, job_size, pid;
    uint32_t has_exited;
    char host[72];
    char notes[2][1024]; /* a warning and a fault */
};

enum {
    MAGIC = 0x31524d50,
    MAPPING_STEP = 1 << 16,
};

/* A process that cannot write in the folder tells stat through a socket that it has inherited. This
 * variable has its descriptor and its inode, as the program may have put another file there. */
#define LOSS_VARIABLE "PMUMAP_REGIONS_LOSS"

static int loss_sockets[2] = {-1, -1}; /* stat's end, and the programs' */

static bool loss_socket_offer(void)
{
    struct stat facts;
    char value[48];
    if ((loss_sockets[0] < 0 &&
         socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, loss_sockets) != 0) ||
        fcntl(loss_sockets[1], F_SETFD, 0) != 0 || fstat(loss_sockets[1], &facts) != 0)
        return false;
    snprintf(value, sizeof value, "%d:%llu", loss_sockets[1], (unsigned long long)facts.st_ino);
    return setenv(LOSS_VARIABLE, value, true) == 0;
}

static void loss_send(const char *reason)
{
    const char *value = secure_getenv(LOSS_VARIABLE);
    char *rest = NULL;
    const int descriptor = value ? (int)strtol(value, &rest, 10) : -1;
    struct stat facts;
    if (value && *rest && fstat(descriptor, &facts) == 0 && S_ISSOCK(facts.st_mode) &&
        facts.st_ino == strtoull(rest + 1, NULL, 10))
        send(descriptor, reason, strlen(reason), MSG_DONTWAIT | MSG_NOSIGNAL);
}

bool region_records_next_loss(char *reason, size_t size)
{
    const ssize_t length = recv(loss_sockets[0], reason, size - 1, MSG_DONTWAIT);
    reason[length > 0 ? length : 0] = '\0';
    return length > 0;
}

bool region_records_request(const char *folder, const char *const *events, size_t count,
                            bool marked_threads_only, struct refusal *why)
{
    char path[PATH_MAX] = "";
    FILE *out = text_append(path, sizeof path, REQUEST_FILE, folder) ? fopen(path, "we") : NULL;
    for (size_t i = 0; out && i <= count; i++)
        fprintf(out, "%s\n",
                i                     ? events[i - 1]
                : marked_threads_only ? MARKED_THREADS
                                      : ALL_THREADS);
    return (out && fclose(out) == 0 && loss_socket_offer()) ||
           refuse_errno(why, "--regions: cannot write in %s", folder);
}

bool region_request_read(const char *folder, struct region_request *request, struct refusal *why)
{
    char path[PATH_MAX] = "";
    text_append(path, sizeof path, REQUEST_FILE, folder);
    char *text = text_file_read(path, why), *rest = NULL;
    if (!text)
        return false;
    *request =
        (struct region_request){.events = calloc(strlen(text) + 1, sizeof(char *)), .text = text};
    const char *threads = strtok_r(text, "\n", &rest);
    request->marked_threads_only = threads && strcmp(threads, MARKED_THREADS) == 0;
    const bool is_known =
        request->marked_threads_only || (threads && !strcmp(threads, ALL_THREADS));
    for (const char *name; is_known && request->events && (name = strtok_r(NULL, "\n", &rest));)
        request->events[request->event_count++] = name;
    if (request->event_count > 0)
        return true;
    region_request_free(request);
    return refuse(why, REFUSAL_MALFORMED, "%s is not from the pmumap of this libpapi", path);
}

void region_request_free(struct region_request *request)
{
    free((void *)request->events);
    free(request->text);
}

/* Writing */

struct records {
    pthread_mutex_t lock;
    struct header *header;
    bool is_mapped; /* or else it is written at exit: some file systems cannot map a file */
    uint32_t count;
    size_t size, used;
    struct part {
        struct part *earlier;
        char *memory;
        size_t offset, size;
    } * _Atomic last;
    char path[PATH_MAX];
};

/*
 * The descriptor stays open, though the program may close it. Its lock shows that the process runs,
 * and its closing makes a network file system send the pages.
 */
static void *file_extend(struct records *records, size_t offset, size_t size)
{
    const int descriptor = open(records->path, O_RDWR | O_CLOEXEC);
    /* Without its blocks, a full disk would kill the program. */
    const int cause =
        descriptor < 0 ? errno : posix_fallocate(descriptor, (off_t)offset, (off_t)size);
    void *memory =
        cause ? MAP_FAILED
              : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, (off_t)offset);
    if (descriptor >= 0)
        fcntl(descriptor, F_SETLK, &(struct flock){.l_type = F_WRLCK});
    errno = cause ? cause : errno;
    return memory;
}

static void note_write(struct header *header, bool is_fault, const char *text)
{
    if (!*header->notes[is_fault])
        text_copy(header->notes[is_fault], sizeof header->notes[is_fault], text);
}

/* Each part is as large as all before it, so there are few. */
static bool part_add(struct records *records, size_t least_size)
{
    const size_t wanted = least_size > records->size ? least_size : records->size;
    const size_t size = (wanted + MAPPING_STEP - 1) / MAPPING_STEP * MAPPING_STEP;
    struct part *part = malloc(sizeof *part);
    if (!part)
        return false;
    void *memory = records->is_mapped ? file_extend(records, records->size, size) : MAP_FAILED;
    if (memory == MAP_FAILED) {
        struct refusal why;
        refuse_errno(&why, "its later regions are lost, as their file cannot grow");
        if (records->header && records->is_mapped)
            note_write(records->header, true, why.reason);
        records->is_mapped &= records->header != NULL;
        memory = calloc(1, size);
    }
    if (!memory) {
        free(part);
        return false;
    }
    *part = (struct part){records->last, memory, records->size, size};
    records->last = part;
    records->size += size;
    records->used = 0;
    return true;
}

/* A rank on another host has no socket. If it only lacks descriptors, it can leave an empty file.
 */
static void loss_tell(struct records *records, const char *folder)
{
    struct refusal why;
    refuse_errno(&why, "the regions of process %ld are lost, as it cannot write in %s",
                 (long)getpid(), folder);
    fprintf(stderr, "pmumap: %s\n", why.reason);
    loss_send(why.reason);
    char path[PATH_MAX] = "";
    text_append(path, sizeof path, "%s/" REGIONS_RECORDS_PREFIX "%ld-lost", folder, (long)getpid());
    mknod(path, S_IFREG | S_IRUSR, 0);
    records->path[0] = '\0';
}

struct records *records_create(const char *folder, size_t event_count)
{
    struct records *records = calloc(1, sizeof *records);
    if (!records)
        return NULL;
    pthread_mutex_init(&records->lock, NULL);
    text_append(records->path, PATH_MAX, "%s/" REGIONS_RECORDS_PREFIX "XXXXXX", folder);
    const int descriptor = mkostemp(records->path, O_CLOEXEC);
    records->is_mapped = descriptor >= 0 && close(descriptor) == 0;
    if (!records->is_mapped)
        loss_tell(records, folder);
    if (!part_add(records, sizeof(struct header))) {
        free(records);
        return NULL;
    }
    const struct launcher launcher = launcher_read();
    struct header *header = records->header = (void *)records->last->memory;
    *header = (struct header){.event_count = (uint32_t)event_count,
                              .rank = (int32_t)launcher.rank,
                              .job_size = (int32_t)launcher.size,
                              .pid = getpid()};
    gethostname(header->host, sizeof header->host - 1);
    __atomic_store_n(&header->magic, MAGIC, __ATOMIC_RELEASE);
    records->used = sizeof *header;
    return records;
}

static size_t sums_size(size_t event_count)
{
    return 2 * (SUM_COUNTS + event_count) * sizeof(int64_t);
}

struct record *records_append(struct records *records, const struct record *head, const char *name)
{
    const size_t name_at = sizeof *head + sums_size(records->header->event_count);
    const size_t size = name_at + (strlen(name) / sizeof(int64_t) + 1) * sizeof(int64_t);
    struct record *record = NULL;
    pthread_mutex_lock(&records->lock);
    if (size <= records->last->size - records->used || part_add(records, size)) {
        /* This touches its pages, which would otherwise fault in the middle of a count. */
        record = memset(records->last->memory + records->used, 0, size);
        *record = *head;
        record->number = ++records->count;
        memcpy((char *)record + name_at, name, strlen(name) + 1);
        __atomic_store_n(&record->size, (uint32_t)size, __ATOMIC_RELEASE);
        records->used += size;
    }
    pthread_mutex_unlock(&records->lock);
    return record;
}

void records_note(struct records *records, bool is_fault, const char *text)
{
    pthread_mutex_lock(&records->lock);
    note_write(records->header, is_fault, text);
    pthread_mutex_unlock(&records->lock);
}

/* The header goes last, so that a file with one is whole. */
void records_finish(struct records *records)
{
    records->header->has_exited = true;
    const int descriptor = records->is_mapped ? -1 : open(records->path, O_WRONLY | O_CLOEXEC);
    if (descriptor < 0)
        return;
    for (const struct part *part = records->last; part; part = part->earlier)
        if (pwrite(descriptor, part->memory, part->size, (off_t)part->offset) !=
            (ssize_t)part->size)
            break;
    close(descriptor);
}

/* Reading */

static char *file_read(const char *path, size_t *size, bool *is_locked)
{
    FILE *in = fopen(path, "re");
    if (!in)
        return NULL;
    struct flock lock = {.l_type = F_RDLCK};
    *is_locked = fcntl(fileno(in), F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    struct stat facts;
    char *bytes = fstat(fileno(in), &facts) == 0
                      ? calloc(1, (size_t)facts.st_size + sizeof(struct header))
                      : NULL;
    *size = bytes ? fread(bytes, 1, (size_t)facts.st_size, in) : 0;
    fclose(in);
    return bytes;
}

/* By number. It ends at one that a running process had not yet written, or that is damaged. */
static size_t records_index(char *bytes, size_t size, size_t name_at, struct record **index)
{
    size_t count = 0;
    for (size_t at = sizeof(struct header); at + name_at < size;) {
        struct record *record = (void *)(bytes + at);
        if (record->size == 0) {
            at = (at / MAPPING_STEP + 1) * MAPPING_STEP;
            continue;
        }
        if (record->size <= name_at || record->size > size - at || record->size % sizeof(int64_t) ||
            bytes[at + record->size - 1] || record->number != count + 1 || record->thread > count ||
            record->marked > count || record->parent > count ||
            !record->thread == !record->thread_id)
            break;
        index[++count] = record;
        at += record->size;
    }
    return count;
}

/* Ids go up from the process's own, and wrap round. A thread comes before its records. */
static int births_compare(const void *first, const void *second, void *context)
{
    struct record *const *index = context;
    const struct record *one = *(struct record *const *)first;
    const struct record *other = *(struct record *const *)second;
    const uint32_t threads[] = {one->thread ? one->thread : one->number,
                                other->thread ? other->thread : other->number};
    const uint32_t ages[] = {index[threads[0]]->thread_id - index[0]->thread_id,
                             index[threads[1]]->thread_id - index[0]->thread_id};
    if (threads[0] == threads[1])
        return one->number < other->number ? -1 : 1;
    return (ages[0] != ages[1] ? ages[0] < ages[1] : threads[0] < threads[1]) ? -1 : 1;
}

static struct region_row row_of(const struct record *record, struct record *const *index,
                                size_t event_count)
{
    const size_t width = SUM_COUNTS + event_count;
    const struct record *marked = record->marked ? index[record->marked] : record;
    const int64_t *sums = marked->sums + (marked->current ? width : 0);
    return (struct region_row){
        .name = (const char *)(marked->sums + 2 * width),
        .parent = marked->parent ? (const char *)(index[marked->parent]->sums + 2 * width) : NULL,
        .is_team = marked != record,
        .is_open = record->is_open,
        .calls = (uint64_t)sums[SUM_CALLS],
        .nanoseconds = (uint64_t)sums[SUM_NANOSECONDS],
        .self_nanoseconds = (uint64_t)sums[SUM_SELF_NANOSECONDS],
        .counts = record->sums + (record->current ? width : 0) + SUM_COUNTS,
    };
}

static bool rows_make(struct region_records *all, size_t size, size_t event_count)
{
    const size_t name_at = sizeof(struct record) + sums_size(event_count);
    struct record **index = calloc(2 * (size / name_at + 1), sizeof(struct record *));
    const size_t count = index ? records_index(all->file, size, name_at, index) : 0;
    all->rows = index ? calloc(count + 1, sizeof *all->rows) : NULL;
    if (all->rows) {
        struct record initial = {.thread_id = (uint32_t)all->pid};
        struct record **sorted = index + count + 1;
        index[0] = &initial;
        memcpy((void *)sorted, (void *)(index + 1), count * sizeof(struct record *));
        qsort_r((void *)sorted, count, sizeof(struct record *), births_compare, (void *)index);
        for (unsigned i = 0, threads = 0; i < count; i++) {
            const struct record *record = sorted[i];
            threads += !record->thread;
            if (!record->thread || (record->marked && index[record->marked]->is_marked_by_others))
                continue;
            all->rows[all->row_count] = row_of(record, index, event_count);
            all->rows[all->row_count++].thread = (int)threads - 1;
        }
    }
    free((void *)index);
    return all->rows != NULL;
}

struct region_records *region_records_read(const char *path, size_t event_count,
                                           struct refusal *why)
{
    size_t size = 0;
    bool is_locked = false;
    struct header *header = (void *)file_read(path, &size, &is_locked);
    struct region_records *all = header ? malloc(sizeof *all) : NULL;
    if (!all) {
        refuse_errno(why, "cannot read the records of a process in %s", path);
        free(header);
        return NULL;
    }
    header->host[sizeof header->host - 1] = '\0';
    header->notes[0][sizeof *header->notes - 1] = header->notes[1][sizeof *header->notes - 1] =
        '\0';
    *all = (struct region_records){.rank = header->rank,
                                   .job_size = header->job_size,
                                   .pid = header->pid,
                                   .host = header->host,
                                   .warning = *header->notes[0] ? header->notes[0] : NULL,
                                   .fault = *header->notes[1] ? header->notes[1] : NULL,
                                   .end = is_locked ? PROCESS_RUNNING : PROCESS_CUT_SHORT,
                                   .file = header};
    all->end = header->has_exited ? PROCESS_EXITED : all->end;
    if (header->magic != MAGIC || header->event_count != event_count)
        refuse(why, REFUSAL_LOST,
               "a process has no counts (%s): it ran out of descriptors or disk space, has "
               "another release of libpapi, or was killed on a file system that cannot map files",
               basename(path));
    else if (rows_make(all, size, event_count) || refuse_no_memory(why))
        return all;
    region_records_free(all);
    return NULL;
}

void region_records_free(struct region_records *records)
{
    if (records) {
        free(records->rows);
        free(records->file);
    }
    free(records);
}
