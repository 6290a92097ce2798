/* Definitions in PAPI's CSV format: its own table, PAPI_CSV_EVENT_FILE and PAPI_USER_EVENTS_FILE.
 */
#ifndef PMUMAP_EVENT_FILES_H
#define PMUMAP_EVENT_FILES_H

#include "native_maps/libpfm/library.h"
#include "native_maps/refusal.h"

bool event_files_load_papi_table(const pfm_pmu_info_t *core, struct refusal *why);

/* Whether the user gives a file of presets, which then stands in for every other source. */
bool event_files_replace_presets(void);
bool event_files_load_presets(struct refusal *why);

/* Does nothing if the user gives no such file. */
bool event_files_load_user_events(struct refusal *why);

#endif
