/* A site's own metrics. doc/metrics.md gives the format, which later releases must keep reading. */
#ifndef PMUMAP_MODEL_METRIC_FILE_H
#define PMUMAP_MODEL_METRIC_FILE_H

#include "lib/model/metric_table.h"

/* Adds the rows that apply to the table's processor. Skips a bad line, and warns of it.
 * Reads the file unless the table has its text already. */
bool metric_file_load(struct metric_table *table, const char *path,
                      void (*warn)(const struct refusal *why), struct refusal *why);

#endif
