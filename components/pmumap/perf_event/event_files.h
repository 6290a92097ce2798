/*
 * Files of definitions in PAPI's CSV format. The core's own loader is not used: it trips on CRLF,
 * drops terms of nested definitions, and in 7.2 crashes on any event of the user's.
 */
#ifndef PMUMAP_PERF_EVENT_EVENT_FILES_H
#define PMUMAP_PERF_EVENT_EVENT_FILES_H

#include "lib/base/refusal.h"

/* Both take the blocks for this host, and skip the definitions that do not work here. */
void event_files_load_papi_table(void);
bool event_files_load(const char *path, struct refusal *why);

#endif
