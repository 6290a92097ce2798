/* The printers of samples and summaries, which stat and report share. */
#ifndef PMUMAP_UTILS_RESULTS_PRINT_H
#define PMUMAP_UTILS_RESULTS_PRINT_H

#include "utils/results/results.h"

/* rows.c: CSV and JSON. doc/report.md describes stat's, which every later release must read */

#define STORED_FORMAT "pmumap-stat"

/* Release 0.1 wrote version 1, which bears no number. A new member needs no new version. */
enum {
    STORED_VERSION = 2
};

/* Prints a document as it comes, so that no more than a row is in memory. */
struct writer {
    FILE *out;
    enum format format;
    bool begun, in_array;
    size_t row_count; /* in the current array, or in the whole of a table */
};

/* In JSON, these print members, which they take over; begin an array of rows; and end it all. */
void writer_members(struct writer *writer, json_t *members);
void writer_array(struct writer *writer, const char *name);
void writer_end(struct writer *writer);

json_t *object_values(json_t *object);
json_t *value_of_rank(long rank);
json_t *value_of_seconds(double seconds);

/* A row for each event and metric. With -r, `repeats` has the sum that it is the mean of. */
void sample_write(struct writer *writer, const struct result_sample *sample,
                  const struct sum *repeats);
void summary_write(struct writer *writer, const struct summary *summary);

/* text.c */

/* The regions as a tree. With `details`, or if there is only one, also a table for each. */
void summary_print(FILE *out, const struct summary *summary, bool details);

/* What stat shows: the figures that were asked for. */
void summary_print_asked(FILE *out, const struct summary *summary);

/* One interval of a timeline, as it ends. */
void sample_print(struct writer *writer, const struct result_sample *sample);

/* The page shows these too. Each gives a table's row: an object of strings, by heading. */
json_t *cells_of_time(const struct summary *summary, const struct section *section,
                      const struct row *rows);
json_t *cells_of_row(const struct summary *summary, const struct row *row);

/* Adds a cell for each figure that was asked for, and notes its unit under the same heading. */
void cells_add_asked(const struct summary *summary, const struct row *rows, json_t *cells,
                     json_t *units);

/* Sentences on what ran, on why figures are undefined, and on how to read the tree. */
json_t *summary_describe(const struct summary *summary);
json_t *summary_reasons(const struct summary *summary);
const char *summary_legend(const struct summary *summary);

/* The unit of a row of the timeline, in which an event is a rate. It writes into CELL_SIZE. */
void row_rate_unit(const struct row *row, char *unit);

/* The section's name in the tree, and its name with its region's. Both write into CELL_SIZE. */
void section_name(const struct section *section, char *name);
void section_title(const struct section *section, char *title);

/* html.c: one page that needs no other file, and has no script */

/* The ceilings of a roofline, or 0. */
struct peak {
    double flop_rate, bandwidth; /* in GFLOP/s and GB/s */
};

void summary_print_page(FILE *out, const struct summary *summary, struct peak peak);

/* Every text of the user's goes through here, between two pieces of markup. */
void html_text(FILE *out, const char *before, const char *text, const char *after);

/* charts.c: each prints a part of the page, or nothing if the summary has no such figures */

void breakdowns_draw(FILE *out, const struct summary *summary);
void timeline_draw(FILE *out, const struct summary *summary);
void roofline_draw(FILE *out, const struct summary *summary, struct peak peak);

/* A column for each rank, or for each bin of them. */
void profile_draw(FILE *out, const struct section *section, const struct row *row);

/* Begins a table's row with the section's name, as a link to its figures. */
void section_link(FILE *out, const struct section *section, bool in_tree);

/* From 0 to 1. */
double fraction_of(long double part, long double whole);

#endif
