/* Which metrics are asked for, and the events and terms that they come down to. */
#ifndef PMUMAP_MODEL_METRIC_REQUEST_H
#define PMUMAP_MODEL_METRIC_REQUEST_H

#include "lib/model/target.h"

enum {
    METRICS_MAX = 2048,
    METRIC_MAX_EVENTS = 4096, /* in a set */
    METRIC_NO_PARENT = -1,
};

/* Whether one run can count these presets and events, or whether a record has them all. */
typedef bool metric_judge(const char *const *names, size_t count, void *context,
                          struct refusal *why);

struct metric_request {
    const struct target *target;
    /* Groups and metrics, divided by commas or spaces, in any letter case. NULL: every group. */
    const char *names;
    bool lenient; /* a group or metric that cannot be had is left out, not refused */
    /*
     * NULL to count on the target. For stored counts, the `processor` of the set that they were
     * counted for, a map's name, or "" if that is unknown. The host is then not looked at, and
     * each event of the set is a term.
     */
    const char *recorded_on;
    const char *site_text; /* stored with the counts, to read in place of PMUMAP_METRICS; or NULL */
    metric_judge *judge;
    void (*warn)(const struct refusal *why); /* told of bad lines in PMUMAP_METRICS; or NULL */
    void *context;
};

struct metric_event {
    const char *name; /* as PAPI_add_named_event takes it */
    size_t term;
    double scale;      /* what one count adds to the term */
    bool in_every_run; /* the cycles or instructions that the other counts are divided by */
};

struct metric_term {
    const char *name;
    const char *unit;  /* "bytes", "Joules" or the like where sysfs gives one; otherwise "" */
    bool machine_wide; /* uncore: every process of a host sees the same count, so add none up */
};

#endif
