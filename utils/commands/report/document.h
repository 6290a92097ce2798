/* What the text and the page both read from the summary's document. */
#ifndef PMUMAP_UTILS_COMMANDS_REPORT_DOCUMENT_H
#define PMUMAP_UTILS_COMMANDS_REPORT_DOCUMENT_H

#include <jansson.h>
#include <stdbool.h>

enum {
    RUNS_SHOWN = 8
};

/* Empty, or NAN, for null. */
const char *row_text(const json_t *row, const char *key);
double row_number(const json_t *row, const char *key);

/* The rows of one region or scope follow each other. Returns the place after the last. */
size_t section_end(const json_t *rows, size_t first);

/* Whether the section has metrics by the formulas of more than one processor. */
bool rows_mix_processors(const json_t *rows, size_t first, size_t end);

/* These write into a cell of CELL_SIZE. */
void section_title(const json_t *row, char *cell);
void run_describe(const json_t *run, char *cell);
void row_figure(const json_t *row, const char *key, char *cell);
void row_note(const json_t *row, char *cell);

/* How far a metric stands below the top of its breakdown. */
unsigned row_depth(const json_t *rows, size_t first, size_t place);

/* A part's share of its breakdown, from 0 to 1; or NAN. */
double row_share(const json_t *rows, size_t first, size_t end, size_t place);

#endif
