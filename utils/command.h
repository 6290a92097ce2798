/* A subcommand, and what the command line asks of it. */
#ifndef PMUMAP_UTILS_COMMAND_H
#define PMUMAP_UTILS_COMMAND_H

#include "utils/item.h"
#include "utils/results/output.h"

/* Every subcommand takes those up to OPTION_CSV. */
enum option_name {
    OPTION_HELP,
    OPTION_VERSION,
    OPTION_CPU,
    OPTION_JSON,
    OPTION_CSV,
    OPTION_BIND,
    OPTION_COUNTERS,
    OPTION_CPU_WIDE,
    OPTION_EACH,
    OPTION_EVENTS,
    OPTION_EVERY,
    OPTION_FILE,
    OPTION_HTML,
    OPTION_INTERVAL,
    OPTION_METRICS,
    OPTION_MULTIPLEX,
    OPTION_NAMES,
    OPTION_OUTPUT,
    OPTION_PASSES,
    OPTION_PER,
    OPTION_PID,
    OPTION_PRESETS,
    OPTION_PROCESSORS,
    OPTION_REGIONS,
    OPTION_REPEAT,
    OPTION_SMT,
    OPTION_WATCHDOG,
    OPTION_BASELINE,
    OPTION_DETAILS,
    OPTION_FAIL_ABOVE,
    OPTION_MARKED_THREADS,
    OPTION_PEAK,
    OPTION_SUM,
    OPTION_COUNT,
};

#define OPTION(name) (UINT64_C(1) << OPTION_##name)

/* The options that describe the machine to a thin map's rules. */
#define MACHINE_OPTIONS (1U << OPTION_COUNTERS | 1U << OPTION_SMT | 1U << OPTION_WATCHDOG)

/* An event list: an argument, or the name of a file. */
struct list {
    const char *text;
    bool is_file;
    bool in_every_run;
};

struct invocation {
    struct scope scope;
    enum format format;
    const char *options[OPTION_COUNT]; /* the argument, "" for a flag, or NULL if not given */
    char *metrics;                     /* the arguments of every -M, joined by commas; or NULL */
    size_t list_count;
    struct list *lists;
    char **operands;                  /* those that are not event lists; ends with NULL */
    const char **baselines, **limits; /* of each --baseline and --fail-above; likewise */
    /* For the names that are no event of ours; or NULL. */
    struct item *(*find_elsewhere)(const char *name);
};

enum operands {
    OPERANDS_NONE,
    OPERANDS_EVENTS,
    OPERANDS_WORDS,
    OPERANDS_COMMAND, /* the first ends our options */
};

struct command {
    const char *name;
    const char *summary;
    const char *help;
    enum operands operands;
    uint64_t options; /* bit n: takes option n */
    bool counts;      /* on this host, whichever processor is chosen */
    int (*run)(const struct invocation *invocation);
};

extern const struct command list_command, explain_command, encode_command, check_command,
    plan_command, stat_command, report_command, doctor_command, validate_command;

#endif
