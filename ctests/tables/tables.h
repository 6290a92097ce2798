/* Two public tables of event codes, which were written apart from each other and from our maps. */
#ifndef PMUMAP_TEST_TABLES_H
#define PMUMAP_TEST_TABLES_H

#include <stdbool.h>
#include <stdint.h>

enum architecture {
    AMD,
    INTEL,
    ARM,
    POWER,
};

/* The config and config1 of perf_event_attr. */
struct code {
    uint64_t config, extra;
};

enum verdict {
    SILENT,
    CONFIRMS,
    DIFFERS,
};

struct opinion {
    enum verdict verdict;
    struct code code; /* the table's own, if it differs */
};

/* What a table that gives `theirs` says of `ours`. */
struct opinion codes_compare(enum architecture architecture, struct code ours, struct code theirs);

/* Names are in libpfm4's spelling, with masks and settings, and without a prefix. */
void libpfm_table_open(const char *pmu);
struct opinion libpfm_table_ask(enum architecture architecture, const char *name, struct code ours);

/* `folder` is a processor's under `root`, and `unit` a kind of core on a hybrid, or else NULL. */
void perf_table_open(const char *root, const char *folder, const char *unit);
struct opinion perf_table_ask(enum architecture architecture, const char *name, struct code ours);

#endif
