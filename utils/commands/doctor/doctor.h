/* What `pmumap doctor` finds out. A finding is a row: a subject, a status, a text and a remedy. */
#ifndef PMUMAP_UTILS_COMMANDS_DOCTOR_DOCTOR_H
#define PMUMAP_UTILS_COMMANDS_DOCTOR_DOCTOR_H

#include <jansson.h>

#include "lib/model/map.h"

#define PARANOID_REMEDY "as root, run: sysctl -w kernel.perf_event_paranoid="

enum severity {
    SEVERITY_OK,
    SEVERITY_NOTE,    /* counting works, with a limit */
    SEVERITY_PROBLEM, /* ordinary counting fails */
};

/* Appends to the array of findings. `remedy` may be NULL. */
__attribute__((format(printf, 5, 6))) void finding_add(json_t *findings, const char *subject,
                                                       enum severity severity, const char *remedy,
                                                       const char *format, ...);
#define finding_ok(findings, subject, ...)                                                         \
    finding_add(findings, subject, SEVERITY_OK, NULL, __VA_ARGS__)

/* The processor, its topology and its PMU; the kernel's settings, and our rights and limits. */
void hardware_examine(const struct target *target, json_t *findings);
void settings_examine(const struct target *target, json_t *findings);

/* What to do about such a fault on this host, which may or may not be a virtual machine. */
const char *wrong_count_remedy(void);
const char *dead_counter_remedy(void);

#endif
