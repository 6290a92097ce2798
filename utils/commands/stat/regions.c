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
    const char *host;
    struct region_records *records;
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

bool regions_prepare(struct regions *regions, const struct pass_items *items, struct refusal *why)
{
    *regions = (struct regions){.items = items};
    if (!measurement_gather(&regions->measurement, items->items, items->count, true, why))
        return false;
    /* Ranks on other hosts are likelier to see the current folder than our /tmp. */
    const char *temporary = getenv("TMPDIR");
    if (!folder_make(regions, ".") && !folder_make(regions, temporary ? temporary : "/tmp"))
        return refuse_errno(why, "--regions: cannot make a folder for the records");
    const char *names[SET_MAX_EVENTS];
    for (size_t i = 0; i < regions->measurement.event_count; i++)
        names[i] = regions->measurement.events[i]->name;
    return region_records_request(regions->folder, names, regions->measurement.event_count, false,
                                  why) &&
           (setenv(REGIONS_VARIABLE, regions->folder, true) == 0 || refuse_no_memory(why));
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

static bool process_is_whole(const struct collection *all, const struct process *process)
{
    const struct region_records *records = process->records;
    if (records->fault)
        return process_refuse(all, process, records->fault);
    for (size_t i = 0; i < records->row_count; i++)
        if (records->rows[i].is_open && records->end == PROCESS_EXITED)
            return process_refuse(all, process, "a region was begun and never ended");
    return records->end == PROCESS_EXITED ||
           process_refuse(all, process, "it was killed, called _exit or exec, or is still running");
}

/* Returns true to stop at a failure. */
static bool process_add(const char *entry, void *context)
{
    struct collection *all = context;
    if (strncmp(entry, REGIONS_RECORDS_PREFIX, strlen(REGIONS_RECORDS_PREFIX)) != 0)
        return false;
    char path[PATH_MAX] = "";
    text_append(path, sizeof path, "%s/%s", all->regions->folder, entry);
    struct region_records *records =
        region_records_read(path, all->regions->measurement.event_count, all->why);
    if (!records)
        return true;
    all->processes = array_grow(all->processes, all->count, sizeof *all->processes);
    struct process *process = &all->processes[all->count++];
    *process = (struct process){records->rank, records->job_size,
                                records->pid,  (unsigned)(records->pid - all->command),
                                records->host, records};
    return !process_is_whole(all, process);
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

static void record_file(const struct regions *regions, const struct region_row *row, json_t *labels,
                        size_t pass, struct tally *tally)
{
    long long slots[SET_MAX_EVENTS];
    for (size_t i = 0; i < regions->measurement.event_count; i++)
        slots[i] = row->counts[i];
    struct item_counts *counts = allocate(regions->items->count * sizeof *counts);
    measurement_spread(&regions->measurement, slots, NULL, counts);
    json_object_set_new(labels, "region", value_of_text(row->name));
    run_add(tally_run(tally, labels, pass, (double)row->nanoseconds / 1e9, row->calls),
            regions->items, counts);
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
        for (size_t n = 0; n < process->records->row_count; n++) {
            const struct region_row *row = &process->records->rows[n];
            json_t *labels = json_pack(
                "{sn so so si si}", "region", "host", value_of_text(process->host), "rank",
                value_of_rank(process->rank), "process", number, "thread", (int)row->thread);
            record_file(all->regions, row, labels, pass, tally);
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
    for (size_t i = 0; i < all.count; i++)
        region_records_free(all.processes[i].records);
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
