/* A subcommand, and what the command line asks of it. */
#ifndef PMUMAP_UTILS_COMMAND_H
#define PMUMAP_UTILS_COMMAND_H

#include "utils/lookup.h"

#define READING_EVENTS "explain,encode,check,plan,stat,validate"
#define ASSUMING_MACHINE "list,explain,check,plan"

/*
 * Each option's constant, long name, letter, whether it has an argument, and the subcommands that
 * take it ("" is all). help.txt describes them.
 */
#define OPTIONS(X)                                                                                 \
    X(HELP, "help", 'h', false, "")                                                                \
    X(VERSION, "version", 0, false, "")                                                            \
    X(CPU, "cpu", 0, true, "")                                                                     \
    X(JSON, "json", 0, false, "")                                                                  \
    X(CSV, "csv", 0, false, "")                                                                    \
    X(BIND, "bind", 0, true, "stat")                                                               \
    X(COUNTERS, "counters", 0, true, ASSUMING_MACHINE)                                             \
    X(CPU_WIDE, "cpu-wide", 0, false, "check,plan")                                                \
    X(EACH, "each", 0, true, "check")                                                              \
    X(EVENTS, "events", 'e', true, READING_EVENTS)                                                 \
    X(EVERY, "every", 0, true, "plan")                                                             \
    X(FILE, "file", 'f', true, READING_EVENTS)                                                     \
    X(HTML, "html", 0, true, "report")                                                             \
    X(INTERVAL, "interval", 'I', true, "stat")                                                     \
    X(METRICS, "metrics", 'M', true, "list,explain,check,plan,stat,report")                        \
    X(MULTIPLEX, "multiplex", 0, false, "stat")                                                    \
    X(NAMES, "names", 0, false, "list")                                                            \
    X(OUTPUT, "output", 'o', true, "stat")                                                         \
    X(PASSES, "passes", 0, false, "stat")                                                          \
    X(PER, "per", 0, true, "stat,report")                                                          \
    X(PID, "pid", 'p', true, "stat")                                                               \
    X(PRESETS, "presets", 0, false, "list")                                                        \
    X(PROCESSORS, "processors", 0, false, "list")                                                  \
    X(REGIONS, "regions", 0, false, "stat")                                                        \
    X(REPEAT, "repeat", 'r', true, "stat")                                                         \
    X(SMT, "smt", 0, true, ASSUMING_MACHINE)                                                       \
    X(WATCHDOG, "watchdog", 0, true, ASSUMING_MACHINE)                                             \
    X(BASELINE, "baseline", 0, true, "report")                                                     \
    X(DETAILS, "details", 0, false, "report")                                                      \
    X(FAIL_ABOVE, "fail-above", 0, true, "report")                                                 \
    X(MARKED_THREADS, "marked-threads", 0, false, "stat")                                          \
    X(PEAK, "peak", 0, true, "report")                                                             \
    X(SUM, "sum", 0, false, "report")

#define OPTION_CONSTANT(name, ...) OPTION_##name,
enum option_name {
    OPTIONS(OPTION_CONSTANT) OPTION_COUNT
};

/* Event lists. Each is an argument, or the name of a file. */
struct lists {
    size_t count;
    struct list {
        const char *text;
        bool is_file;
    } * all;
};

struct invocation {
    struct scope scope;
    enum format format;
    const char *options[OPTION_COUNT]; /* the argument, "" for a flag, or NULL if not given */
    char *metrics;                     /* the arguments of every -M, joined by commas; or NULL */
    struct lists events, every;        /* the second are those of --every */
    char **operands;                   /* those that are not event lists; ends with NULL */
    const char **baselines, **limits;  /* of each --baseline and --fail-above; likewise */
    /* For the names that are no event of ours; or NULL. */
    struct item *(*find_elsewhere)(const struct scope *scope, const char *name);
};

/* Returns the exit status. */
typedef int subcommand_function(struct invocation *invocation);
subcommand_function list_main, explain_main, encode_main, check_main, plan_main, stat_main,
    report_main, doctor_main, validate_main;

#endif
