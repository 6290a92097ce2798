#include "utils/commands/stat/regions.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/host_files.h"
#include "lib/base/launcher.h"
#include "lib/base/text.h"
#include "utils/output/stored.h"

struct process {
    long rank, job_size, pid;
    unsigned age; /* ids go up from the command's, and wrap round */
    char *host;
    size_t count;
    struct record {
        unsigned age; /* of the thread, by its id */
        size_t order;
        char *text; /* from the calls on */
    } * records;
};

struct collection {
    const struct regions *regions;
    pid_t command;
    size_t count;
    struct process *processes;
    struct refusal *why;
};

static bool folder_make(struct regions *regions, const char *parent)
{
    char *whole = realpath(parent, NULL); /* the command may change its directory */
    const bool made = whole &&
                      text_append(regions->folder, PATH_MAX, "%s/.pmumap-regions-XXXXXX", whole) &&
                      mkdtemp(regions->folder);
    if (!made)
        regions->folder[0] = '\0';
    free(whole);
    return made;
}

static FILE *file_open(const struct regions *regions, const char *name, const char *mode)
{
    char path[PATH_MAX] = "";
    text_append(path, sizeof path, "%s/%s", regions->folder, name);
    return fopen(path, mode);
}

bool regions_prepare(struct regions *regions, const struct pass_items *items, struct refusal *why)
{
    *regions = (struct regions){.items = items};
    if (!measurement_gather(&regions->measurement, items->items, items->count, true, why))
        return false;
    /* Ranks on other hosts are likelier to see the current folder than our /tmp. */
    const char *temporary = getenv("TMPDIR");
    if (!folder_make(regions, ".") && !folder_make(regions, temporary ? temporary : "/tmp"))
        return refuse_errno(why, "--regions: cannot make a folder for the records");
    FILE *out = file_open(regions, REGIONS_EVENTS_FILE, "we");
    for (size_t i = 0; out && i < regions->measurement.event_count; i++)
        fprintf(out, "%s\n", regions->measurement.events[i]->name);
    return (out && fclose(out) == 0 && setenv(REGIONS_VARIABLE, regions->folder, true) == 0) ||
           refuse_errno(why, "--regions: cannot write in %s", regions->folder);
}

static bool process_refuse(const struct collection *all, const struct process *process,
                           const char *cause)
{
    char rank[32] = "";
    if (process->rank >= 0)
        text_append(rank, sizeof rank, " (rank %ld)", process->rank);
    return refuse(all->why, REFUSAL_LOST, "--regions: process %ld%s has no counts: %s",
                  process->pid, rank, cause);
}

/* Returns whether the records are whole, and tell of no failure. */
static bool process_read(const struct collection *all, FILE *in, struct process *process)
{
    char *text = NULL;
    size_t size = 0;
    int kind = 0;
    while (kind != RECORD_END && kind != RECORD_FAILURE && getdelim(&text, &size, '\0', in) > 2) {
        char *rest = text + 2;
        kind = (unsigned char)*text;
        if (kind == RECORD_PROCESS && !process->host) {
            process->rank = strtol(rest, &rest, 10);
            process->job_size = strtol(rest, &rest, 10);
            process->pid = strtol(rest, &rest, 10);
            process->age = (unsigned)(process->pid - all->command);
            process->host = duplicate(text_trim(rest));
        } else if (kind == RECORD_REGION) {
            const unsigned age = (unsigned)(strtol(rest, &rest, 10) - process->pid);
            process->records = array_grow(process->records, process->count, sizeof(struct record));
            process->records[process->count] =
                (struct record){age, process->count, duplicate(rest)};
            process->count++;
        }
    }
    const bool whole =
        (kind == RECORD_END && process->host) ||
        process_refuse(all, process,
                       kind == RECORD_FAILURE
                           ? text + 2
                           : "it was killed, called _exit or exec, or is still running, or the "
                             "disk is full; regions are written when the process calls exit");
    free(text);
    return whole;
}

/* Returns true to stop at a failure. */
static bool process_add(const char *entry, void *context)
{
    struct collection *all = context;
    if (strncmp(entry, REGIONS_RECORDS_PREFIX, strlen(REGIONS_RECORDS_PREFIX)) != 0)
        return false;
    FILE *in = file_open(all->regions, entry, "re");
    if (!in)
        return !refuse_errno(all->why, "--regions: cannot read %s", entry);
    all->processes = array_grow(all->processes, all->count, sizeof *all->processes);
    struct process *process = &all->processes[all->count++];
    *process = (struct process){.rank = -1};
    const bool whole = process_read(all, in, process);
    fclose(in);
    return !whole;
}

#define COMPARE(one, other) (((one) > (other)) - ((one) < (other)))

static int ranks_compare(const struct process *one, const struct process *other)
{
    return one->rank != other->rank ? COMPARE(one->rank, other->rank)
                                    : strcmp(one->host, other->host);
}

static int processes_compare(const void *first, const void *second)
{
    const struct process *one = first, *other = second;
    const int order = ranks_compare(one, other);
    return order ? order : COMPARE(one->age, other->age);
}

static int records_compare(const void *first, const void *second)
{
    const struct record *one = first, *other = second;
    return one->age != other->age ? COMPARE(one->age, other->age)
                                  : COMPARE(one->order, other->order);
}

static void record_file(const struct regions *regions, char *text, json_t *labels, size_t pass,
                        struct tally *tally)
{
    const uint64_t calls = strtoull(text, &text, 10), nanoseconds = strtoull(text, &text, 10);
    long long slots[SET_MAX_EVENTS];
    for (size_t i = 0; i < regions->measurement.event_count; i++)
        slots[i] = strtoll(text, &text, 10);
    struct item_counts *counts = allocate(regions->items->count * sizeof *counts);
    measurement_spread(&regions->measurement, slots, NULL, counts);
    json_object_set_new(labels, "region", value_of_text(text + (*text == ' ')));
    run_add(tally_run(tally, labels, pass, (double)nanoseconds / 1e9, calls), regions->items,
            counts);
    free(counts);
}

/* Ids differ between passes, so processes and threads are numbered in the order of their birth. */
static void processes_file(const struct collection *all, size_t pass, struct tally *tally)
{
    if (all->count > 1)
        qsort(all->processes, all->count, sizeof *all->processes, processes_compare);
    int number = 0;
    for (size_t i = 0; i < all->count; i++) {
        const struct process *process = &all->processes[i];
        number = i > 0 && ranks_compare(process - 1, process) == 0 ? number + 1 : 0;
        if (process->count > 0)
            qsort(process->records, process->count, sizeof *process->records, records_compare);
        int thread = 0;
        for (size_t n = 0; n < process->count; n++) {
            thread += n > 0 && process->records[n].age != process->records[n - 1].age;
            json_t *labels = json_pack(
                "{sn so so si si}", "region", "host", value_of_text(process->host), "rank",
                value_of_rank(process->rank), "process", number, "thread", thread);
            record_file(all->regions, process->records[n].text, labels, pass, tally);
        }
    }
}

/* If all have stat's own rank, stat is inside the job, and the other ranks have their own. */
static void ranks_account(const struct collection *all, struct ranks *ranks)
{
    const struct launcher own = launcher_read();
    bool is_inside = true;
    for (size_t i = 0; i < all->count; i++)
        is_inside &= all->processes[i].rank == own.rank && all->processes[i].job_size == own.size;
    for (size_t i = 0; !is_inside && i < all->count; i++)
        ranks_note(ranks, all->processes[i].rank, all->processes[i].job_size);
    ranks_find_gaps(ranks);
}

bool regions_collect(const struct regions *regions, size_t pass, pid_t command, struct tally *tally,
                     struct ranks *ranks, struct refusal *why)
{
    struct collection all = {.regions = regions, .command = command, .why = why};
    const bool whole =
        !host_directory_visit(process_add, &all, "%s", regions->folder) &&
        (all.count > 0 ||
         refuse(why, REFUSAL_LOST,
                "--regions: the command marked no region with PAPI_hl_region_begin, or did so in "
                "another libpapi; see with ldd that it loads pmumap's. " REGIONS_REMOTE_NEEDS));
    if (whole) {
        processes_file(&all, pass, tally);
        ranks_account(&all, ranks);
    }
    for (size_t i = 0; i < all.count; i++) {
        for (size_t n = 0; n < all.processes[i].count; n++)
            free(all.processes[i].records[n].text);
        free(all.processes[i].records);
        free(all.processes[i].host);
    }
    free(all.processes);
    return whole;
}

static bool entry_remove(const char *entry, void *folder)
{
    char path[PATH_MAX] = "";
    text_append(path, sizeof path, "%s/%s", (const char *)folder, entry);
    unlink(path);
    return false;
}

void regions_remove(struct regions *regions)
{
    if (!*regions->folder)
        return;
    host_directory_visit(entry_remove, regions->folder, "%s", regions->folder);
    rmdir(regions->folder);
}
