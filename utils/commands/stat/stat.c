/* pmumap stat: counts a command and its children, or a running process. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "lib/base/launcher.h"
#include "lib/base/text_file.h"
#include "utils/commands/stat/stat.h"

/* How the command has gone so far. */
struct progress {
    size_t runs;            /* of the command */
    size_t passes, repeats; /* whose counts are kept */
    double mean, squares;   /* of the seconds of a repeat, and of their distances from that */
    int status;
    bool failed;
    off_t input_start;
};

/* Printing */

static double time_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* With the site's own definitions, so that the file can be read anywhere. */
static json_t *metrics_describe(const struct session *session)
{
    const char *path = getenv("PMUMAP_METRICS");
    struct refusal ignored;
    char *site = path && *path ? text_file_read(path, &ignored) : NULL;
    json_t *facts =
        json_pack("{so ss so}", "names", value_of_text(session->metric_names), "processor",
                  session->schema->metrics->processor, "definitions", value_of_text(site));
    free(site);
    return facts;
}

static void head_write(const struct session *session, struct writer *writer)
{
    const struct launcher launcher = launcher_read();
    const struct target *target = &session->runs.scope->target;
    const struct map *map = target->host_map;
    json_t *command = json_array();
    for (char *const *word = session->argv; *word; word++)
        json_array_append_new(command, value_of_text(*word));
    writer_members(
        writer,
        json_pack(
            "{ss si so so so so* so* so* so* sf so* so* so*}", "format", STORED_FORMAT, "version",
            STORED_VERSION, "command", command, "host", value_of_text(session->own.host), "rank",
            value_of_rank(launcher.rank), "ranks",
            launcher.size > 0 ? json_integer(launcher.size) : NULL, "job",
            *launcher.job ? value_of_text(launcher.job) : NULL, "proxy",
            launcher.proxy ? json_integer(launcher.proxy) : NULL, "map",
            map ? json_sprintf("%s%s", map->name, target->map == map ? target->traits : "") : NULL,
            "started", session->started, "pid", session->pid ? json_integer(session->pid) : NULL,
            "interval", session->interval ? json_real((double)session->interval / 1e9) : NULL,
            "metrics", session->schema->metrics ? metrics_describe(session) : NULL));
}

void interval_print(struct session *session, const struct result_sample *sample)
{
    struct writer *writer = &session->writer;
    if (!writer->out) {
        writer->out = output_file_begin(&session->file);
        session->file.is_created = false; /* what a timeline has written stays */
        head_write(session, writer);
        writer_array(writer, "timeline");
    }
    if (writer->format == FORMAT_TEXT)
        sample_print(writer, sample);
    else
        sample_write(writer, sample, NULL);
    fflush(writer->out);
}

static void text_print(struct session *session, const struct progress *progress, FILE *out)
{
    struct summary summary = {.parts = session->parts, .job = session->job};
    for (size_t i = 0; i < session->tally_count; i++) {
        struct result_sample sample = session->tallies[i].sample;
        const struct place *place = &sample.place;
        if (!session->regions ||
            (session->parts == PARTS_THREAD && place->host == session->own.host))
            sample.place.host = NULL;
        if (!sample.values[AT_SECONDS].present)
            continue;
        summary_enclose(&summary, place->thread, place->region, place->parent_region);
        summary_add(&summary, &sample);
        sample.values[AT_SECONDS].present = true;
    }
    summary_arrange(&summary);
    summary_print_asked(out, &summary);
    summary.job = (struct job){0};
    summary_free(&summary);
    if (progress->repeats < 2)
        paragraph_print(out, "%.3f seconds elapsed", progress->mean);
    else
        paragraph_print(
            out, "%.3f seconds elapsed, with a spread of %.2f%%, in the mean of %zu runs",
            progress->mean,
            100 * sqrt(progress->squares / (double)(progress->repeats - 1)) / progress->mean,
            progress->repeats);
}

static void totals_print(struct session *session, const struct progress *progress,
                         struct writer *writer)
{
    const struct job *job = &session->job;
    if (writer->format == FORMAT_TEXT) {
        fputs(writer->row_count > 0 ? "\n" : "", writer->out);
        text_print(session, progress, writer->out);
        return;
    }
    if (writer->format == FORMAT_CSV && writer->row_count > 0)
        return; /* totals among a timeline's rows would be summed with them */
    if (!writer->begun)
        head_write(session, writer);
    writer_members(
        writer, json_pack("{si so sI sI sf so* so*}", "status", progress->status, "seconds",
                          value_of_seconds(progress->mean), "passes", (json_int_t)progress->passes,
                          "repeats", (json_int_t)progress->repeats, "ended", time_now(),
                          "missing_ranks", job->gap_count ? job_missing_ranks(job) : NULL, "faults",
                          job->faults ? object_values(job->faults) : NULL));
    writer_array(writer, "counts");
    for (const struct tally *tally = session->tallies;
         tally < session->tallies + session->tally_count; tally++)
        if (tally->sample.values[AT_SECONDS].present)
            sample_write(writer, &tally->sample, session->repeats ? &tally->repeats : NULL);
    writer_end(writer);
}

/* Counts that the file cannot take are not lost: they go to standard error. */
static bool results_print(struct session *session, const struct progress *progress)
{
    struct writer *writer = &session->writer;
    if (progress->passes > 0) {
        writer->out = output_file_begin(&session->file);
        totals_print(session, progress, writer);
    }
    struct refusal why;
    if (output_file_close(&session->file, &why))
        return true;
    complain(STATUS_BAD_INPUT, "%s%s", why.reason,
             progress->passes > 0 ? "; the counts follow" : "");
    if (progress->passes > 0)
        totals_print(session, progress, &(struct writer){.out = stderr, .format = writer->format});
    return false;
}

/* Reports the first event that had no turn, and the first metric whose counts cannot be right. */
static bool values_judge(const struct session *session)
{
    bool starved = false, impossible = false;
    for (size_t i = 0; i < session->tally_count; i++) {
        for (size_t n = 0; n < session->schema->count; n++) {
            const struct value *value = &session->tallies[i].sample.values[n];
            const char *name = session->schema->quantities[n].name;
            if (value->present && value->share == 0 && isnan(value->number) && !starved)
                starved = complain(STATUS_NO, "%s is undefined, as %s; give --passes", name,
                                   value->reason);
            if (value->impossible && !impossible)
                impossible = complain(STATUS_NO, "%s is undefined: %s", name, value->reason);
        }
    }
    return !starved && !impossible;
}

/* Running */

/* Slurm gives a batch script a rank too, but no step. */
static bool is_rank(void)
{
    const struct launcher launcher = launcher_read();
    return launcher.rank != NO_RANK &&
           (launcher.size > 0 || strcmp(launcher.rank_variable, "SLURM_PROCID") != 0);
}

/* Returns whether its counts are to be kept. */
static bool pass_take(struct session *session, struct progress *progress, size_t pass,
                      struct outcome *outcome)
{
    if (session->runs.plan.run_count > 1) {
        fprintf(stderr, "pmumap: pass %zu of %zu: ", pass + 1, session->runs.plan.run_count);
        run_print(stderr, &session->runs, pass);
    }
    if (progress->runs > 0)
        lseek(STDIN_FILENO, progress->input_start, SEEK_SET);
    struct refusal why;
    const bool counted = pass_run(session, pass, outcome, &why);
    const bool differs =
        progress->runs++ > 0 && outcome->status != progress->status && !is_interrupted();
    if (differs && is_rank()) {
        complain(STATUS_NO,
                 "this pass ended with status %d. Most launchers let a program call MPI_Init only "
                 "once; put stat before mpirun, with --regions",
                 outcome->status);
        progress->status = outcome->status;
        return false;
    }
    if (differs && counted)
        complain(STATUS_NO, "this pass ended with status %d, so it may have done other work",
                 outcome->status);
    if (progress->status == 0 || outcome->signalled)
        progress->status = outcome->status;
    if (!counted)
        complain(STATUS_NO, "%s", why.reason);
    return counted;
}

/* Returns whether another may follow. One that was cut short is kept only if it is the first. */
static bool repeat_take(struct session *session, struct progress *progress)
{
    const size_t wanted = session->runs.plan.run_count;
    struct outcome outcome;
    size_t passes = 0;
    double seconds = 0;
    bool goes_on = true;
    while (goes_on && passes < wanted && pass_take(session, progress, passes, &outcome)) {
        passes++;
        seconds += outcome.seconds;
        goes_on = !outcome.signalled && !is_interrupted();
    }
    const bool whole = goes_on && passes == wanted;
    const bool is_kept = whole || (passes > 0 && progress->repeats == 0);
    progress->failed |= passes < wanted;
    tallies_end_repeat(session, is_kept ? passes : 0, progress->repeats);
    if (is_kept) {
        const double step = seconds - progress->mean;
        progress->mean += step / (double)++progress->repeats;
        progress->squares += step * (seconds - progress->mean);
        progress->passes = passes;
    }
    return whole;
}

static void repeats_take(struct session *session, struct progress *progress)
{
    progress->input_start = lseek(STDIN_FILENO, 0, SEEK_CUR);
    struct stat input;
    if ((session->runs.plan.run_count > 1 || session->repeats > 1) &&
        fstat(STDIN_FILENO, &input) == 0 && S_ISFIFO(input.st_mode))
        complain(STATUS_YES, "standard input is a pipe; what one pass reads, the next will miss");
    while (repeat_take(session, progress) && progress->repeats < session->repeats)
        continue;
    progress->failed |= progress->repeats < session->repeats;
    tallies_finish(session);
}

static int session_run(struct session *session, const struct invocation *invocation)
{
    struct refusal why;
    if (!output_file_open(&session->file, invocation->options[OPTION_OUTPUT], &why))
        return complain(STATUS_BAD_INPUT, "%s", why.reason);
    signals_hold();
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    session->own = NO_PLACE;
    session->own.host = text_keep(host);
    session->own.rank = launcher_read().rank;
    session->writer.format = invocation->format;
    session->started = time_now();
    tallies_prepare(session);

    struct progress progress = {0};
    repeats_take(session, &progress);
    const bool printed = results_print(session, &progress);
    progress.failed |= !values_judge(session);
    progress.failed |=
        job_complain(&session->job,
                     "a rank reports only if it marks a region. " REGIONS_REMOTE_NEEDS) !=
        STATUS_YES;
    if (!printed)
        return STATUS_BAD_INPUT;
    return progress.status == 0 && progress.failed ? STATUS_NO : progress.status;
}

int stat_main(struct invocation *invocation)
{
    static struct session session;
    int status = options_read(&session, invocation);
    if (status == STATUS_YES)
        status = session_run(&session, invocation);
    for (size_t i = 0; i < session.event_count; i++) {
        free(session.events[i].places);
        free(session.events[i].scales);
    }
    free(session.events);
    hwloc_bitmap_free(session.binding);
    metrics_free(session.runs.metrics);
    tallies_free(&session);
    job_free(&session.job);
    return status;
}
