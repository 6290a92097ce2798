/* Each event and metric by region, over all the samples. Only the sums and extremes are kept. */
#ifndef PMUMAP_UTILS_COMMANDS_REPORT_SUMMARY_H
#define PMUMAP_UTILS_COMMANDS_REPORT_SUMMARY_H

#include "utils/commands/report/recipe.h"
#include "utils/ranks.h"

/* It begins zeroed, but for the recipes' target and names, and for `profiles`. */
struct summary {
    struct recipes recipes;
    bool profiles; /* keep each sample's value too, for a row's "profile" */
    size_t count;
    struct section *sections;
    json_t *index, *texts, *runs;
    struct ranks ranks, papi_ranks; /* of stat's files, and in the names of PAPI's */
};

/* A copy that lasts as long as the summary. Equal texts give the same pointer, and NULL gives NULL.
 */
const char *summary_keep(struct summary *summary, const char *text);

/* Counts the documents that have these facts, which it takes over. */
void summary_note_run(struct summary *summary, json_t *facts, double seconds);

void summary_add(struct summary *summary, const struct sample *sample);

/* The document of `report --json`. A profile is the least and greatest value in each of some bins.
 */
json_t *summary_document(struct summary *summary);

void summary_free(struct summary *summary);

#endif
