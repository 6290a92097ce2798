/* pmumap report: sums stored counts by region, over ranks and threads. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/text.h"
#include "utils/command.h"
#include "utils/commands/report/document.h"
#include "utils/commands/report/html.h"
#include "utils/commands/report/readers.h"
#include "utils/metrics.h"
#include "utils/output/stored.h"
#include "utils/results/output.h"

enum {
    FIRST_READ = 1 << 16,
    LARGEST_FILE = 1 << 30,
};

struct reading {
    struct summary summary;
    struct scanner scanner;
    char *text;
    size_t capacity;
    json_t *seen; /* the files, by device and inode */
};

/* Stops early at a NUL, which no JSON has, so that a binary file or a device is soon refused. */
static bool text_read(struct reading *reading, int file, size_t *length, struct refusal *why)
{
    for (*length = 0;;) {
        if (*length >= LARGEST_FILE)
            return refuse(why, REFUSAL_TOO_MANY,
                          "it has 1 GiB or more; stat --regions sums the calls as they come");
        if (*length == reading->capacity) {
            reading->capacity = *length ? 2 * *length : FIRST_READ;
            char *larger = realloc(reading->text, reading->capacity + 1);
            if (!larger)
                out_of_memory();
            reading->text = larger;
        }
        char *end = reading->text + *length;
        const ssize_t got = read(file, end, reading->capacity - *length);
        if (got < 0)
            return refuse(why, REFUSAL_SYSTEM, "%s", strerror(errno));
        *length += (size_t)got;
        end[got] = '\0';
        if (got == 0 || memchr(end, '\0', (size_t)got))
            return true;
    }
}

static bool document_read(const struct node *document, const char *path, struct summary *summary,
                          struct refusal *why)
{
    const char *format = text_at(document, "format");
    if (format ? strcmp(format, STORED_FORMAT) == 0
               : node_get(document, "command") && node_get(document, "counts"))
        return stat_file_read(document, summary, why);
    if (node_get(document, "papi_version") || node_get(document, "event_definitions"))
        return papi_file_read(document, path, summary, why);
    return refuse(why, REFUSAL_MALFORMED,
                  "it is JSON, but neither that of pmumap stat nor of PAPI's high-level API");
}

/* Several documents may follow each other, as when ranks have appended to one file. */
static bool documents_read(struct reading *reading, int file, const char *path, struct refusal *why)
{
    size_t length = 0;
    if (!text_read(reading, file, &length, why))
        return false;
    scanner_begin(&reading->scanner, reading->text, length);
    do {
        const struct node *document = scanner_read(&reading->scanner, why);
        if (!document || !document_read(document, path, &reading->summary, why))
            return false;
    } while (scanner_has_more(&reading->scanner));
    return true;
}

static enum status path_read(struct reading *reading, const char *path, bool may_be_folder);

static int is_json_file(const struct dirent *entry)
{
    const char *ending = strrchr(entry->d_name, '.');
    return entry->d_name[0] != '.' && ending && strcmp(ending, ".json") == 0;
}

static enum status folder_read(struct reading *reading, const char *folder)
{
    struct dirent **entries = NULL;
    const int count = scandir(folder, &entries, is_json_file, versionsort);
    enum status status = count > 0 ? STATUS_YES
                                   : complain(STATUS_BAD_INPUT, "%s: %s", folder,
                                              count ? strerror(errno) : "it holds no .json file");
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX] = "";
        text_append(path, sizeof path, "%s/%s", folder, entries[i]->d_name);
        status = status_worse(status, path_read(reading, path, false));
        free(entries[i]);
    }
    free((void *)entries);
    return status;
}

static bool is_new(struct reading *reading, const struct stat *status)
{
    char key[64];
    snprintf(key, sizeof key, "%llx %llx", (unsigned long long)status->st_dev,
             (unsigned long long)status->st_ino);
    return !json_object_get(reading->seen, key) &&
           json_object_set_new(reading->seen, key, json_null()) == 0;
}

static enum status path_read(struct reading *reading, const char *path, bool may_be_folder)
{
    const int file = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat facts;
    struct refusal why;
    enum status status = STATUS_YES;
    if (file < 0 || fstat(file, &facts) != 0)
        status = complain(STATUS_BAD_INPUT, "%s: %s", path, strerror(errno));
    else if (!is_new(reading, &facts))
        complain(STATUS_YES, "%s: it was given before, and counts once", path);
    else if (may_be_folder && S_ISDIR(facts.st_mode))
        status = folder_read(reading, path);
    else if (!documents_read(reading, file, path, &why))
        status = complain(STATUS_BAD_INPUT, "%s: %s", path, why.reason);
    if (file >= 0)
        close(file);
    return status;
}

static json_t *text_row_make(const json_t *rows, size_t first, size_t end, size_t place)
{
    static const char *const figures[] = {"total", "min", "mean", "max"};
    json_t *row = json_array_get(rows, place);
    const bool spreads = row_number(row, "samples") > 1;
    json_t *shown = json_pack("{so}", "name",
                              value_indented(row_text(row, "name"), row_depth(rows, first, place)));
    char cell[CELL_SIZE];
    for (size_t i = 0; i < LENGTH_OF(figures); i++) {
        row_figure(row, figures[i], cell);
        json_object_set_new(shown, figures[i], json_string(i == 0 || spreads ? cell : ""));
    }
    const double imbalance = row_number(row, "imbalance");
    row_note(row, cell);
    json_object_update_new(
        shown,
        json_pack("{so sO so sO ss}", "imbalance",
                  spreads && imbalance >= 0 ? json_sprintf("%.1f%%", imbalance) : json_null(),
                  "unit", json_object_get(row, "unit"), "breakdown",
                  value_of_bar(row_share(rows, first, end, place)), "max_at",
                  json_object_get(row, "max_at"), "note", cell));
    json_object_set(shown, "processor", json_object_get(row, "processor"));
    return shown;
}

static void text_print(const json_t *document)
{
    const json_t *runs = json_object_get(document, "runs"),
                 *rows = json_object_get(document, "rows");
    char cell[CELL_SIZE];
    for (size_t i = 0; i < json_array_size(runs) && i < RUNS_SHOWN; i++) {
        run_describe(json_array_get(runs, i), cell);
        paragraph_print(stdout, "%s", cell);
    }
    if (json_array_size(runs) > RUNS_SHOWN)
        paragraph_print(stdout, "and %zu other commands", json_array_size(runs) - RUNS_SHOWN);
    missing_ranks_print(stdout, json_object_get(document, "missing_ranks"));
    for (size_t first = 0, end = 0; first < json_array_size(rows); first = end) {
        const json_t *head = json_array_get(rows, first);
        const double samples = row_number(head, "samples");
        end = section_end(rows, first);
        section_title(head, cell);
        putchar('\n');
        paragraph_print(stdout, "%s%s: %.0f sample%s",
                        json_is_string(json_object_get(head, "region")) ? "Region " : "", cell,
                        samples, samples > 1 ? "s" : "");
        json_t *table = json_array();
        for (size_t i = first; i < end; i++)
            json_array_append_new(table, text_row_make(rows, first, end, i));
        if (!rows_mix_processors(rows, first, end))
            json_object_del(json_array_get(table, 0), "processor");
        table_print(stdout, table, (struct table_style){.header = true, .figures = true});
        json_decref(table);
    }
}

static enum status page_write(const char *path, const json_t *document)
{
    struct output_file file;
    struct refusal why;
    if (output_file_open(&file, path, &why)) {
        html_print(file.stream, document);
        if (output_file_close(&file, true, &why))
            return STATUS_YES;
    }
    return complain(STATUS_BAD_INPUT, "%s", why.reason);
}

static enum status summary_print(const struct invocation *invocation, struct summary *summary)
{
    const char *page = invocation->options[OPTION_HTML];
    json_t *document = summary_document(summary), *rows = json_object_get(document, "rows");
    enum status status = page ? page_write(page, document) : STATUS_YES;
    for (size_t i = 0; i < json_array_size(rows); i++)
        json_object_del(json_array_get(rows, i), "profile");
    if (invocation->format == FORMAT_JSON)
        json_print(stdout, document);
    else if (invocation->format == FORMAT_CSV)
        rows_print(stdout, FORMAT_CSV, json_incref(rows));
    else if (!page)
        text_print(document);
    status =
        status_worse(status, missing_ranks_complain(json_object_get(document, "missing_ranks"),
                                                    "the figures are those of the other ranks"));
    json_decref(document);
    return status;
}

/* Reports the metrics of -M whose events the files lack. STATUS_NO if that is all of them. */
static enum status metrics_account(const struct recipes *recipes)
{
    bool any = !recipes->names;
    for (size_t i = 0; recipes->names && i < recipes->count; i++) {
        metrics_report_left_out(recipes->all[i]->set);
        any |= recipes->all[i]->set->count > 0;
    }
    return any ? STATUS_YES : STATUS_NO;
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

static int report_run(const struct invocation *invocation)
{
    if (!invocation->operands[0])
        return complain(STATUS_BAD_INPUT, "give files of stat --json or of PAPI's high-level API");
    const char *page = invocation->options[OPTION_HTML];
    if (page && holds_counts(page))
        return complain(STATUS_BAD_INPUT,
                        "--html: %s holds JSON, and the page would replace it; give the page's "
                        "name first, as in --html report.html",
                        page);
    struct reading reading = {
        .summary = {.recipes = {.target = &invocation->scope.target, .names = invocation->metrics},
                    .profiles = page != NULL},
        .seen = json_object()};
    enum status status = STATUS_YES;
    for (char *const *path = invocation->operands; *path; path++)
        status = status_worse(status, path_read(&reading, *path, true));
    free(reading.text);
    free(reading.scanner.nodes);
    json_decref(reading.seen);
    if (status == STATUS_YES) {
        status = metrics_account(&reading.summary.recipes);
        status = status_worse(status, summary_print(invocation, &reading.summary));
    }
    summary_free(&reading.summary);
    return status;
}

const struct command report_command = {
    .name = "report",
    .summary = "sum stored counts by region, over ranks and threads",
    .help = "Usage: pmumap report [OPTION...] FILE|FOLDER...\n"
            "Reads the JSON of pmumap stat and of PAPI's high-level API, from any machine.\n"
            "Gives each event and metric by region, with its spread over ranks and threads.\n"
            "\n"
            "  -M, --metrics GROUPS  compute these metrics, in place of the files' own\n"
            "  --html FILE           write one page, with charts\n"
            "\n"
            "Examples:\n"
            "  pmumap report rank*.json\n"
            "  pmumap report --html report.html rank*.json\n"
            "  pmumap report --cpu power8 -M topdown --csv papi_hl_output\n",
    .operands = OPERANDS_WORDS,
    .options = 1U << OPTION_METRICS | 1U << OPTION_HTML,
    .run = report_run,
};
