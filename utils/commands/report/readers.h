/* The files that `report` reads: those of `stat --json`, and those of PAPI's high-level API. */
#ifndef PMUMAP_UTILS_COMMANDS_REPORT_READERS_H
#define PMUMAP_UTILS_COMMANDS_REPORT_READERS_H

#include "utils/commands/report/scanner.h"
#include "utils/commands/report/summary.h"

/* After a refusal, the summary may hold part of the document. */
bool document_read(const struct node *document, const char *path, struct summary *summary,
                   struct refusal *why);

#endif
