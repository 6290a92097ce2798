/* pmumap report: sums stored counts by region, over ranks and threads, and compares two runs. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/base/text.h"
#include "utils/command.h"
#include "utils/input/files.h"
#include "utils/results/print.h"

/* A limit of --fail-above. One below 0 is for a figure that must not fall. */
struct limit {
    const char *name, *region; /* which is NULL for all */
    double percent;
};

struct report {
    const char *page;
    struct peak peak;
    size_t limit_count;
    struct limit *limits;
    struct schemas schemas;
    struct summary summary, baseline;
};

/* Options */

/* An event's name may hold '=' too, and a region's anything. */
static enum status limit_parse(const char *argument, struct limit *limit)
{
    char text[CELL_SIZE], *end = text;
    text_copy(text, sizeof text, argument);
    char *region = strchr(text, '@');
    if (region)
        *region++ = '\0';
    char *sign = strrchr(text, '=');
    if (sign) {
        *sign = '\0';
        *limit =
            (struct limit){text_keep(text_trim(text)), text_keep(region), strtod(sign + 1, &end)};
    }
    if (!sign || !*limit->name || end == sign + 1 || !isfinite(limit->percent) ||
        end[strspn(end, " %")])
        return complain(STATUS_BAD_INPUT,
                        "--fail-above: write '%s' as seconds=5%%, as ipc=-5%% for a fall, or as "
                        "seconds=5%%@REGION",
                        argument);
    return STATUS_YES;
}

static enum status peak_parse(const char *text, struct peak *peak)
{
    char *comma = NULL, *end = NULL;
    peak->flop_rate = strtod(text, &comma);
    peak->bandwidth = *comma == ',' ? strtod(comma + 1, &end) : 0;
    if (end && !*end && peak->flop_rate > 0 && peak->bandwidth > 0 &&
        isnormal(peak->flop_rate / peak->bandwidth))
        return STATUS_YES;
    return complain(STATUS_BAD_INPUT, "--peak: write '%s' as GFLOP/s and GB/s, as in 1500,200",
                    text);
}

/* With the page's name forgotten, the first file of counts would be taken for it. */
static bool holds_counts(const char *path)
{
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
    char first = '\0';
    if (file) {
        if (fscanf(file, " %c", &first) != 1)
            first = '\0';
        fclose(file);
    }
    return first == '{';
}

static enum status options_read(struct report *report, const struct invocation *invocation)
{
    const char *const *given = invocation->options;
    if (!invocation->operands[0])
        return complain(STATUS_BAD_INPUT, "give files of stat --json or of PAPI's high-level API");
    if (report->page && holds_counts(report->page))
        return complain(STATUS_BAD_INPUT,
                        "--html: %s holds JSON, and the page would replace it; give the page's "
                        "name first, as in --html report.html",
                        report->page);
    report->summary.parts = report->baseline.parts = parts_parse(given[OPTION_PER]);
    if (given[OPTION_PER] && report->summary.parts == PARTS_NONE)
        return complain(STATUS_BAD_INPUT, "--per: '%s' is none of rank, thread and host",
                        given[OPTION_PER]);
    if (given[OPTION_PEAK] && !report->page)
        return complain(STATUS_BAD_INPUT, "--peak is for the roofline of a page; give --html FILE");
    if (given[OPTION_FAIL_ABOVE] && !given[OPTION_BASELINE])
        return complain(STATUS_BAD_INPUT,
                        "--fail-above needs a run to compare with; give --baseline");
    enum status status =
        given[OPTION_PEAK] ? peak_parse(given[OPTION_PEAK], &report->peak) : STATUS_YES;
    for (const char *const *text = invocation->limits; status == STATUS_YES && *text; text++)
        status = limit_parse(*text, ARRAY_ADD(report->limits, report->limit_count));
    return status;
}

/* The gate */

static bool limit_names(const struct report *report, const struct limit *limit,
                        const struct row *row)
{
    const struct metric_set *metrics = row->schema->metrics;
    return metric_names_match(row->quantity->name, limit->name) ||
           (row->quantity->kind == KIND_EVENT && metrics &&
            row->quantity->key ==
                event_key(report->schemas.target, metrics->processor, limit->name));
}

/* A figure that has become undefined, or is no longer counted, cannot pass. */
static enum status row_judge(const struct limit *limit, const struct section *section,
                             const struct row *row)
{
    char title[CELL_SIZE];
    section_title(section, title);
    const char *name = row->quantity->name;
    if (isnan(row->total.number))
        return complain(STATUS_NO, "%s: %s is %s, so it cannot be compared", title, name,
                        row->range.present ? "undefined" : "missing");
    if (signbit(limit->percent) ? row->change >= limit->percent : row->change <= limit->percent)
        return STATUS_YES;
    if (isinf(row->change))
        return complain(STATUS_NO, "%s: %s was 0, and is now %Lg", title, name, row->total.number);
    return complain(STATUS_NO, "%s: %s %s by %.1f%%, and the limit is %g%%%s", title, name,
                    row->change > 0 ? "rose" : "fell", fabs(row->change), fabs(limit->percent),
                    fabs(row->change) <= row->spread ? "; this is within the spread of the runs"
                                                     : "");
}

static enum status limit_judge(const struct report *report, const struct limit *limit)
{
    enum status status = STATUS_YES;
    bool found = false;
    for (struct section *const *at = report->summary.tree; *at; at++) {
        if ((*at)->part ||
            (limit->region ? (*at)->region != limit->region : (*at)->sample_count == 0))
            continue;
        struct row *rows = section_rows(*at);
        for (const struct row *row = rows; row->quantity; row++) {
            if (isnan(row->before) || !limit_names(report, limit, row))
                continue;
            found = true;
            status = status_worse(status, row_judge(limit, *at, row));
        }
        free(rows);
    }
    return found ? status
                 : complain(STATUS_BAD_INPUT, "--fail-above: the two runs have no %s in common%s%s",
                            limit->name, limit->region ? ", in a region " : "",
                            limit->region ? limit->region : "");
}

/* The command */

/* Reports the metrics of -M whose events the files lack. STATUS_NO if that is all of them. */
static enum status metrics_account(const struct schemas *schemas)
{
    bool any = !schemas->metric_names;
    for (size_t i = 0; schemas->metric_names && i < schemas->count; i++) {
        metrics_report_left_out(schemas->all[i]->metrics);
        any |= schemas->all[i]->metrics->count > 0;
    }
    bool lacks_revision = false;
    for (size_t i = 0; i < schemas->count; i++)
        lacks_revision |= schemas->all[i]->metrics &&
                          strcmp(schemas->all[i]->metrics->processor, "neoverse-n2") == 0;
    if (lacks_revision)
        complain(STATUS_YES, "the Neoverse N2 is taken to be of revision r0p3 or later; for an "
                             "earlier one, give --cpu neoverse-n2+r0p0");
    return any ? STATUS_YES : STATUS_NO;
}

static enum status job_read(const char *const *paths, bool must_be_one, struct schemas *schemas,
                            struct summary *summary)
{
    const enum status status = paths_read(paths, schemas, summary);
    return status == STATUS_YES ? job_complete(&summary->job, must_be_one) : status;
}

static enum status page_write(const struct report *report)
{
    struct output_file file;
    struct refusal why;
    if (output_file_open(&file, report->page, &why)) {
        summary_print_page(output_file_begin(&file), &report->summary, report->peak);
        if (output_file_close(&file, &why))
            return STATUS_YES;
    }
    return complain(STATUS_BAD_INPUT, "%s", why.reason);
}

static enum status report_print(struct report *report, const struct invocation *invocation)
{
    struct summary *summary = &report->summary;
    enum status status = metrics_account(&report->schemas);
    if (invocation->options[OPTION_BASELINE])
        summary_compare(summary, &report->baseline);
    summary_arrange(summary);
    if (report->page)
        status = status_worse(status, page_write(report));
    if (invocation->format != FORMAT_TEXT)
        summary_write(&(struct writer){.out = stdout, .format = invocation->format}, summary);
    else if (!report->page)
        summary_print(stdout, summary, invocation->options[OPTION_DETAILS] != NULL);
    status = status_worse(
        status, job_complain(&report->baseline.job, "the baseline is of the other ranks"));
    status = status_worse(status,
                          job_complain(&summary->job, "the figures are those of the other ranks"));
    for (size_t i = 0; i < report->limit_count; i++)
        status = status_worse(status, limit_judge(report, &report->limits[i]));
    return status;
}

int report_main(struct invocation *invocation)
{
    const bool must_be_one = !invocation->options[OPTION_SUM];
    struct report report = {
        .page = invocation->options[OPTION_HTML],
        .schemas = {.target = &invocation->scope.target, .metric_names = invocation->metrics},
        .summary = {.keeps_points = invocation->options[OPTION_HTML] != NULL}};
    enum status status = options_read(&report, invocation);
    if (status == STATUS_YES)
        status = job_read(invocation->baselines, must_be_one, &report.schemas, &report.baseline);
    if (status == STATUS_YES)
        status = job_read((const char *const *)invocation->operands, must_be_one, &report.schemas,
                          &report.summary);
    if (status == STATUS_YES)
        status = report_print(&report, invocation);
    summary_free(&report.summary);
    summary_free(&report.baseline);
    schemas_free(&report.schemas);
    free(report.limits);
    return status;
}
