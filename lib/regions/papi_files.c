/* The folder and the JSON files of PAPI's high-level API, which its own script and users' read. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/launcher.h"
#include "lib/base/text.h"
#include "lib/count/kernel.h"
#include "lib/regions/regions.h"

enum {
    /* PAPI's script takes all digits of rank_000003_1000001.json as one number, which is no rank's.
     */
    FIRST_EXTRA_FILE = 1000001,
    LONGEST_COUNT = 24,
    HEAD_SIZE = 1024, /* the job is named within so many bytes of a file */
};

static struct timespec loaded_at;

__attribute__((constructor)) static void load_note(void)
{
    clock_gettime(CLOCK_REALTIME, &loaded_at);
}

/* JSON */

/* 0 if the bytes are no UTF-8 character. */
static size_t character_length(const unsigned char *text)
{
    const size_t length = *text < 0x80   ? 1
                          : *text < 0xc2 ? 0
                          : *text < 0xe0 ? 2
                          : *text < 0xf0 ? 3
                                         : 4;
    unsigned long code = *text & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    const bool is_wrong = (length == 3 && (code < 0x800 || code >> 11 == 0xd800 >> 11)) ||
                          (length == 4 && (*text > 0xf4 || code < 0x10000 || code > 0x10ffff));
    return is_wrong ? 0 : length;
}

static void string_write(FILE *out, const char *text)
{
    putc('"', out);
    for (const unsigned char *at = (const void *)text; *at;) {
        const size_t length = character_length(at);
        if (*at == '"' || *at == '\\')
            putc('\\', out);
        if (length == 0 || *at < ' ' || *at == 0x7f)
            fprintf(out, length ? "\\u%04x" : "\\\\x%02x", *at);
        else
            fwrite(at, 1, length, out);
        at += length ? length : 1;
    }
    putc('"', out);
}

/* A string with what stands around it, for the text that every call repeats. NULL if memory is
 * short. */
static char *phrase_make(const char *before, const char *text, const char *after)
{
    char *phrase = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&phrase, &size);
    if (!out)
        return NULL;
    fputs(before, out);
    string_write(out, text);
    fputs(after, out);
    return fclose(out) == 0 ? phrase : NULL;
}

/* In quotes, as PAPI has all values. printf would take most of the time. */
static char *count_append(char *end, long long count)
{
    char digits[2 * LONGEST_COUNT], *first = digits + LONGEST_COUNT;
    unsigned long long rest = count < 0 ? -(unsigned long long)count : (unsigned long long)count;
    *--first = '"';
    do
        *--first = (char)('0' + rest % 10);
    while (rest /= 10);
    if (count < 0)
        *--first = '-';
    *--first = '"';
    memcpy(end, first, LONGEST_COUNT); /* a fixed length is quicker */
    return end + (digits + LONGEST_COUNT - first);
}

/* Writes nothing for NULL or "". */
static void member_write(FILE *out, const char *before, const char *key, const char *text)
{
    if (!text || !*text)
        return;
    fprintf(out, "%s\"%s\":", before, key);
    string_write(out, text);
}

/* The folder */

/* The same in all files of one job, as far as its launcher tells. */
static void job_write(FILE *out, const struct file_facts *facts, const struct launcher *launcher)
{
    fprintf(out, "  \"pmumap\":{\n    \"version\":\"%s\"", facts->version);
    member_write(out, ",\n    ", "job", launcher->job);
    if (launcher->size > 0)
        fprintf(out, ",\n    \"ranks\":%ld", launcher->size);
    fputs(",\n    \"rank\":", out);
}

static int is_rank_file(const struct dirent *entry)
{
    return strncmp(entry->d_name, "rank_", strlen("rank_")) == 0;
}

/* Whether the folder has files of this job, and lacks this rank's. */
static bool folder_awaits_rank(const struct file_facts *facts)
{
    const char *folder = facts->folder;
    const struct launcher launcher = launcher_read();
    char path[PATH_MAX] = "", job[HEAD_SIZE] = "", head[HEAD_SIZE] = "";
    text_append(path, sizeof path, "%s/rank_%06ld.json", folder, launcher.rank);
    DIR *entries = launcher.rank != NO_RANK && access(path, F_OK) != 0 ? opendir(folder) : NULL;
    if (!entries)
        return false;
    const struct dirent *entry = readdir(entries);
    while (entry && !is_rank_file(entry))
        entry = readdir(entries);
    const int file = entry ? openat(dirfd(entries), entry->d_name, O_RDONLY | O_CLOEXEC) : -1;
    FILE *expected = file >= 0 && read(file, head, sizeof head - 1) > 0
                         ? fmemopen(job, sizeof job - 1, "w")
                         : NULL;
    if (expected) {
        job_write(expected, facts, &launcher);
        fclose(expected);
    }
    if (file >= 0)
        close(file);
    closedir(entries);
    const char *rank = *job ? strstr(head, job) : NULL;
    return rank && rank[strlen(job)] != 'n'; /* null */
}

static bool folders_make(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    return mkdir(path, S_IRWXU) == 0 || errno == EEXIST;
}

void papi_folder_prepare(struct regions *regions, struct file_facts *facts)
{
    const char *parent = secure_getenv("PAPI_OUTPUT_DIRECTORY");
    char *current = parent && *parent == '/' ? NULL : getcwd(NULL, 0); /* it may change */
    char *folder = facts->folder;
    text_append(folder, PATH_MAX, "%s%s%s", current ? current : "", current && parent ? "/" : "",
                parent    ? parent
                : current ? ""
                          : ".");
    free(current);
    /* This should not be learnt only when the job is over. */
    if (!*folder || !folders_make(folder) || access(folder, W_OK | X_OK) != 0)
        regions_complain(regions, "cannot write the regions in %s: %s; set PAPI_OUTPUT_DIRECTORY",
                         folder, strerror(errno));
    text_append(folder, PATH_MAX, "/papi_hl_output");

    struct stat old;
    if (stat(folder, &old) != 0 || !S_ISDIR(old.st_mode))
        return;
    const struct timespec written = old.st_mtim;
    const bool is_older = written.tv_sec != loaded_at.tv_sec ? written.tv_sec < loaded_at.tv_sec
                                                             : written.tv_nsec < loaded_at.tv_nsec;
    if (!is_older || folder_awaits_rank(facts))
        return;
    /* All ranks find the same name, so only one of them can move a folder there. */
    char date[32] = "", aside[PATH_MAX] = "";
    strftime(date, sizeof date, "%Y%m%d-%H%M%S", localtime_r(&written.tv_sec, &(struct tm){0}));
    text_append(aside, sizeof aside, "%s-%s-%llu", folder, date, (unsigned long long)old.st_ino);
    if (rename(folder, aside) != 0 && errno != ENOENT && errno != ENOTEMPTY && errno != EEXIST)
        regions_complain(regions, "%s will also hold an earlier run, as it cannot be renamed: %s",
                         folder, strerror(errno));
}

/* The file */

static void time_write(FILE *out, const char *key, struct timespec time)
{
    fprintf(out, ",\n    \"%s\":%lld.%06ld", key, (long long)time.tv_sec, time.tv_nsec / 1000);
}

static void head_write(FILE *out, const struct file_facts *facts, const struct launcher *launcher)
{
    char host[HOST_NAME_MAX + 1] = "";
    struct timespec now;
    gethostname(host, sizeof host - 1);
    clock_gettime(CLOCK_REALTIME, &now);
    fprintf(out, "{\n  \"papi_version\":\"%s\",\n  \"cpu_info\":", facts->papi_version);
    string_write(out, facts->cpu);
    fprintf(out, ",\n  \"max_cpu_rate_mhz\":\"%d\",\n  \"min_cpu_rate_mhz\":\"%d\",\n",
            facts->max_megahertz, facts->min_megahertz);
    job_write(out, facts, launcher);
    fprintf(out, launcher->rank == NO_RANK ? "null" : "%ld", launcher->rank);
    if (launcher->proxy)
        fprintf(out, ",\n    \"proxy\":%ld", launcher->proxy);
    member_write(out, ",\n    ", "host", host);
    fprintf(out, ",\n    \"pid\":%ld", (long)getpid());
    time_write(out, "started", loaded_at);
    time_write(out, "ended", now);
    member_write(out, ",\n    ", "map", facts->map);
    member_write(out, ",\n    ", "processor", facts->processor ? facts->processor : facts->map);
    member_write(out, ",\n    ", "metrics", facts->metrics);
    member_write(out, ",\n    ", "definitions", facts->metric_definitions);
    if (facts->rotation_nanoseconds)
        fprintf(out, ",\n    \"rotation_nsec\":%llu",
                (unsigned long long)facts->rotation_nanoseconds);
    fputs("\n  },\n", out);
}

static void definition_write(FILE *out, const struct file_event *event)
{
    fputs("\n    ", out);
    string_write(out, event->name);
    member_write(out, ":{\n      ", "component", event->component);
    member_write(out, ",\n      ", "type", event->is_instant ? "instant" : "delta");
    fputs(event->is_estimate ? ",\n      \"estimate\":true" : "", out);
    fputs(event->has_no_sum ? ",\n      \"sum\":false" : "", out);
    fputs(event->is_machine_wide ? ",\n      \"machine_wide\":true" : "", out);
    member_write(out, ",\n      ", "term", event->term);
    if (event->term) {
        char scale[40];
        snprintf(scale, sizeof scale, "%.17g", event->scale);
        const size_t point = strspn(scale, "-0123456789"); /* which is the program's locale's */
        const char *rest = scale + point + strcspn(scale + point, "e0123456789");
        fprintf(out, ",\n      \"scale\":%.*s%s%s", (int)point, scale,
                rest > scale + point ? "." : "", rest);
    }
    fputs("\n    }", out);
}

/* What each call has. */
struct form {
    size_t count;
    struct field {
        char *key; /* with the comma before it */
        size_t place;
    } * fields;
    char *line; /* with room for them all */
};

static bool form_make(struct form *form, const struct file_facts *facts)
{
    bool has_timer = true;
    for (size_t i = 0; i < facts->event_count; i++)
        has_timer &= strcmp(facts->events[i].name, "cycles") != 0; /* no key may come twice */
    *form =
        (struct form){.fields = calloc(VALUE_COUNTS + facts->event_count, sizeof *form->fields)};
    size_t size = 4 * (size_t)LONGEST_COUNT;
    for (size_t i = !has_timer; form->fields && i < VALUE_COUNTS + facts->event_count; i++) {
        const struct file_event *event = i < VALUE_COUNTS ? NULL : &facts->events[i - VALUE_COUNTS];
        const char *timer = i == VALUE_CYCLES ? "cycles" : "real_time_nsec";
        char *key = phrase_make(",\n          ", event ? event->name : timer, ":");
        if (!key)
            return false;
        form->fields[form->count++] = (struct field){key, event ? VALUE_COUNTS + event->column : i};
        size += strlen(key) + LONGEST_COUNT;
    }
    return form->fields && (form->line = malloc(size));
}

static void form_free(struct form *form)
{
    for (size_t i = 0; i < form->count; i++)
        free(form->fields[i].key);
    free(form->fields);
    free(form->line);
}

static void readings_write(FILE *out, const struct form *form, struct call *call)
{
    struct call *first = NULL;
    while (call->readings) {
        struct call *latest = call->readings;
        call->readings = latest->next;
        latest->next = first;
        first = latest;
    }
    for (const struct field *field = form->fields; field < form->fields + form->count; field++) {
        fprintf(out, "%s{\n            \"region_value\":\"%lld\"", field->key,
                call->values[field->place]);
        unsigned long number = 0;
        for (const struct call *reading = first; reading; reading = reading->next)
            fprintf(out, ",\n            \"read_%lu\":\"%lld\"", ++number,
                    reading->values[field->place]);
        fputs("\n          }", out);
    }
}

static bool call_is_finished(const struct call *call)
{
    return __atomic_load_n(&call->state, __ATOMIC_ACQUIRE) == CALL_FINISHED;
}

static bool call_write(FILE *out, const struct form *form, struct call *call, bool is_first)
{
    struct region *region = call->region;
    if (!region->phrase && !(region->phrase = phrase_make(":{\n          \"name\":", region->name,
                                                          ",\n          \"parent_region_id\":")))
        return false;
    const struct call *parent = call->outer;
    while (parent && !call_is_finished(parent))
        parent = READ_ONCE(parent->outer);
    char *end = count_append(stpcpy(form->line, is_first ? "\n        " : "\n        },\n        "),
                             call->number);
    fwrite_unlocked(form->line, 1, (size_t)(end - form->line), out);
    fputs_unlocked(region->phrase, out);
    end = count_append(form->line, parent ? (long long)parent->number : -1);
    for (size_t i = 0; !call->readings && i < form->count; i++)
        end = count_append(stpcpy(end, form->fields[i].key), call->values[form->fields[i].place]);
    fwrite_unlocked(form->line, 1, (size_t)(end - form->line), out);
    if (call->readings)
        readings_write(out, form, call);
    return true;
}

/* The thread may still be adding calls. */
static bool thread_write(FILE *out, const struct form *form, const struct region_thread *thread)
{
    const uint32_t count = __atomic_load_n(&thread->call_count, __ATOMIC_ACQUIRE);
    struct call *call = NULL;
    size_t written = 0;
    for (uint32_t i = 0; i < count; i++) {
        call = call ? call->next : thread->first;
        if (!call)
            break;
        const uint8_t state = __atomic_load_n(&call->state, __ATOMIC_ACQUIRE);
        if (state == CALL_OPEN)
            regions_complain(thread->process,
                             "the region '%s' was begun and never ended, so that call is left out",
                             call->region->name);
        if (state == CALL_FINISHED && !call_write(out, form, call, written++ == 0))
            return false;
    }
    fputs(written ? "\n        }\n      }\n    }" : "\n      }\n    }", out);
    return true;
}

/* Ids go up from the process's own, and wrap round. */
static int births_compare(const void *one, const void *other, void *process)
{
    const unsigned ages[] = {
        (unsigned)((*(const struct region_thread *const *)one)->id - *(pid_t *)process),
        (unsigned)((*(const struct region_thread *const *)other)->id - *(pid_t *)process)};
    return (ages[0] > ages[1]) - (ages[0] < ages[1]);
}

static bool threads_write(FILE *out, const struct regions *regions, const struct file_facts *facts)
{
    const struct region_thread *latest = regions->threads;
    size_t count = 0;
    for (const struct region_thread *thread = latest; thread; thread = thread->next)
        count++;
    const struct region_thread **threads = calloc(count + 1, sizeof(struct region_thread *));
    if (!threads)
        return false;
    for (size_t i = 0; i < count; latest = latest->next)
        threads[i++] = latest;
    qsort_r((void *)threads, count, sizeof(struct region_thread *), births_compare,
            &(pid_t){getpid()});
    struct form form;
    bool is_whole = form_make(&form, facts);
    for (size_t i = 0; is_whole && i < count; i++) {
        fprintf(out, "%s\n    \"%zu\":{\n      \"regions\":{", i ? "," : "", i);
        is_whole = thread_write(out, &form, threads[i]);
    }
    form_free(&form);
    free((void *)threads);
    return is_whole;
}

static bool document_write(FILE *out, const struct regions *regions, const struct file_facts *facts,
                           const struct launcher *launcher)
{
    static char buffer[1 << 16] SPARSE;
    setvbuf(out, buffer, _IOFBF, sizeof buffer);
    head_write(out, facts, launcher);
    fputs("  \"event_definitions\":{", out);
    for (size_t i = 0; i < facts->event_count; i++) {
        fputs(i ? "," : "", out);
        definition_write(out, &facts->events[i]);
    }
    fputs("\n  },\n  \"threads\":{", out);
    const bool is_whole = threads_write(out, regions, facts);
    fputs("\n  }\n}\n", out);
    return is_whole && fflush(out) == 0 && !ferror(out);
}

/* Without a rank, PAPI takes a random number. A rank may have several processes. */
static FILE *file_create(const struct file_facts *facts, long rank, char *path)
{
    text_copy(path, PATH_MAX, facts->folder);
    FILE *out = NULL;
    for (int extra = 0; !out && (extra == 0 ? folders_make(path) : errno == EEXIST); extra++) {
        text_copy(path, PATH_MAX, facts->folder);
        text_append(path, PATH_MAX, "/rank_%06ld", rank == NO_RANK ? getpid() % 1000000 : rank);
        text_append(path, PATH_MAX, extra ? "_%d.json" : ".json",
                    FIRST_EXTRA_FILE + getpid() + extra);
        out = fopen(path, "w+xe");
    }
    return out;
}

static void file_show(FILE *file)
{
    char block[4096];
    rewind(file);
    fputs("\n\nPAPI-HL Output:\n", stdout);
    for (size_t size; (size = fread(block, 1, sizeof block, file)) > 0;)
        fwrite(block, 1, size, stdout);
    putchar('\n');
}

void papi_file_write(struct regions *regions, const struct file_facts *facts)
{
    const struct launcher launcher = launcher_read();
    char path[PATH_MAX];
    FILE *out = file_create(facts, launcher.rank, path);
    bool is_written = out && document_write(out, regions, facts, &launcher);
    if (is_written && getenv("PAPI_REPORT"))
        file_show(out);
    if ((out && fclose(out) != 0) || !is_written) {
        regions_complain(regions, "the regions are lost, as %s cannot be written: %s", path,
                         strerror(errno));
        if (out)
            unlink(path);
        return;
    }
    /* The file system's own clock is too coarse to tell two short runs apart. */
    struct timespec times[2] = {{.tv_nsec = UTIME_OMIT}};
    clock_gettime(CLOCK_REALTIME, &times[1]);
    utimensat(AT_FDCWD, facts->folder, times, 0);
    if (getenv("PAPI_HL_VERBOSE"))
        printf("PAPI-HL Info: the regions are in %s\n", path);
}
