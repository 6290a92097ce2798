/* What `pmumap doctor` finds out. Each examination appends its rows to an array. */
#ifndef PMUMAP_UTILS_COMMANDS_DOCTOR_FINDINGS_H
#define PMUMAP_UTILS_COMMANDS_DOCTOR_FINDINGS_H

#include <jansson.h>

#include "lib/model/map.h"

#define PARANOID_REMEDY "as root, run: sysctl -w kernel.perf_event_paranoid="

enum severity {
    SEVERITY_OK,
    SEVERITY_NOTE,    /* counting works, with a limit */
    SEVERITY_PROBLEM, /* ordinary counting fails */
};

/* `remedy` may be NULL. */
__attribute__((format(printf, 5, 6))) void finding_add(json_t *findings, const char *subject,
                                                       enum severity severity, const char *remedy,
                                                       const char *format, ...);
enum severity finding_severity(const json_t *finding);

void hardware_examine(const struct target *target, json_t *findings);
void settings_examine(const struct target *target, json_t *findings);
void trials_run(const struct target *target, json_t *findings);

#endif
