/* Has the command's libpapi count its high-level regions, and collects what it has recorded. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/host_files.h"
#include "lib/base/launcher.h"
#include "lib/base/text.h"
#include "lib/regions/records.h"
#include "utils/commands/stat/stat.h"

struct collection {
    const struct records_folder *regions;
    struct session *session;
    pid_t command;
    size_t file_count, count;
    struct process {
        struct region_records *records;
        unsigned age; /* ids go up from the command's, and wrap round */
    } * processes;
};

static bool folder_make(struct records_folder *regions, const char *parent)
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

bool regions_prepare(struct records_folder *regions, const struct session *session,
                     const struct pass_items *items, struct refusal *why)
{
    *regions = (struct records_folder){.items = items};
    if (!measurement_gather(&regions->measurement, items->items, items->count, why))
        return false;
    /* Ranks on other hosts are likelier to see the current folder than our /tmp. */
    const char *temporary = getenv("TMPDIR");
    if (!folder_make(regions, ".") && !folder_make(regions, temporary ? temporary : "/tmp"))
        return refuse_errno(why, "--regions: cannot make a folder for the records");
    const char *names[SET_MAX_EVENTS];
    for (size_t i = 0; i < regions->measurement.event_count; i++)
        names[i] = regions->measurement.events[i]->name;
    if (setenv(REGIONS_VARIABLE, regions->folder, true) != 0)
        out_of_memory();
    return region_records_request(regions->folder, names, regions->measurement.event_count,
                                  session->marked_threads, why);
}

static void process_add(struct collection *all, const char *entry)
{
    struct refusal why;
    struct region_records *records =
        region_records_read(formatted("%s/%s", all->regions->folder, entry),
                            all->regions->measurement.event_count, &why);
    all->file_count++;
    if (records)
        *ARRAY_ADD(all->processes, all->count) =
            (struct process){records, (unsigned)(records->pid - all->command)};
    else
        job_note_fault(&all->session->job, why.reason);
}

static int ranks_compare(const struct region_records *one, const struct region_records *other)
{
    return one->rank != other->rank ? COMPARE(one->rank, other->rank)
                                    : strcmp(one->host, other->host);
}

static int processes_compare(const void *first, const void *second)
{
    const struct process *one = first, *other = second;
    const int order = ranks_compare(one->records, other->records);
    return order ? order : COMPARE(one->age, other->age);
}

/* The rows are right for the calls that they count. This says what they do not count. */
static void process_judge(const struct region_records *records, struct job *job)
{
    const char *open = NULL;
    for (size_t i = 0; !open && i < records->row_count; i++)
        if (records->rows[i].is_open && !records->rows[i].is_team)
            open = records->rows[i].name;
    char text[CELL_SIZE];
    snprintf(text, sizeof text, "process %ld", records->pid);
    if (records->rank >= 0)
        text_append(text, sizeof text, " (rank %ld)", records->rank);
    if (records->warning)
        complain(STATUS_YES, "%s: %s", text, records->warning);
    if (records->fault)
        text_append(text, sizeof text, ": %s", records->fault);
    else if (records->end == PROCESS_RUNNING)
        text_append(text, sizeof text,
                    " runs on, and only the calls that it has finished are counted");
    else if (open && records->end == PROCESS_EXITED)
        text_append(text, sizeof text, " began the region '%s' and never ended it", open);
    else if (open)
        text_append(text, sizeof text,
                    " was ended inside the region '%s', and only its finished calls are counted",
                    open);
    else
        return;
    job_note_fault(job, text);
}

static void process_tally(const struct collection *all, const struct region_records *records,
                          long number)
{
    const struct records_folder *regions = all->regions;
    struct item_counts *counts = allocate(regions->items->count * sizeof *counts);
    struct place place = NO_PLACE;
    place.host = text_keep(records->host);
    place.rank = records->rank;
    place.process = number;
    for (const struct region_row *row = records->rows; row < records->rows + records->row_count;
         row++) {
        if (row->calls == 0)
            continue;
        long long slots[SET_MAX_EVENTS];
        for (size_t i = 0; i < regions->measurement.event_count; i++)
            slots[i] = row->counts[i];
        measurement_spread(&regions->measurement, slots, NULL, counts);
        place.region = text_keep(row->name);
        place.parent_region = text_keep(row->parent);
        place.thread = row->thread;
        place.is_team = row->is_team;
        tally_add(all->session, &place,
                  &(struct pass_counts){regions->items, counts, (double)row->nanoseconds / 1e9,
                                        (double)row->self_nanoseconds / 1e9, (double)row->calls,
                                        NULL});
    }
    free(counts);
}

/* If all have stat's own rank, stat is inside the job, and the other ranks have their own. */
static void ranks_account(const struct collection *all, struct job *job)
{
    const struct launcher own = launcher_read();
    bool is_inside = true;
    for (size_t i = 0; i < all->count; i++)
        is_inside &= all->processes[i].records->rank == own.rank &&
                     all->processes[i].records->job_size == own.size;
    for (size_t i = 0; !is_inside && i < all->count; i++)
        job_note_rank(job, all->processes[i].records->rank, all->processes[i].records->job_size);
    job_find_gaps(job);
}

/* Ids differ between passes, so the processes of a rank are numbered in the order of their birth.
 */
bool regions_collect(const struct records_folder *regions, struct session *session, pid_t command,
                     struct refusal *why)
{
    struct collection all = {.regions = regions, .session = session, .command = command};
    for (; region_records_next_loss(why->reason, sizeof why->reason); all.file_count++)
        job_note_fault(&session->job, why->reason);
    const struct directory files = host_directory_read("%s", regions->folder);
    for (int i = 0; i < files.count; i++)
        if (strncmp(files.entries[i]->d_name, REGIONS_RECORDS_PREFIX,
                    strlen(REGIONS_RECORDS_PREFIX)) == 0)
            process_add(&all, files.entries[i]->d_name);
    directory_free(files);
    if (all.count > 1)
        qsort(all.processes, all.count, sizeof *all.processes, processes_compare);
    long number = 0;
    for (size_t i = 0; i < all.count; i++) {
        const struct region_records *records = all.processes[i].records;
        number =
            i > 0 && ranks_compare(all.processes[i - 1].records, records) == 0 ? number + 1 : 0;
        process_judge(records, &session->job);
        process_tally(&all, records, number);
    }
    ranks_account(&all, &session->job);
    for (size_t i = 0; i < all.count; i++)
        region_records_free(all.processes[i].records);
    free(all.processes);
    return all.file_count > 0 ||
           refuse(why, REFUSAL_LOST,
                  "--regions: the command marked no region with PAPI_hl_region_begin, or did so in "
                  "another libpapi") ||
           advise(why, "see with ldd that it loads pmumap's. " REGIONS_REMOTE_NEEDS);
}

void regions_remove(struct records_folder *regions)
{
    if (!*regions->folder)
        return;
    const struct directory files = host_directory_read("%s", regions->folder);
    for (int i = 0; i < files.count; i++)
        unlink(formatted("%s/%s", regions->folder, files.entries[i]->d_name));
    directory_free(files);
    rmdir(regions->folder);
}
