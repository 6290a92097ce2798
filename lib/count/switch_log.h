/*
 * Context switches happen in the kernel, so counting them takes a privilege. A log of them does
 * not: it gets one record as the thread leaves its CPU, and one as it returns.
 */
#ifndef PMUMAP_COUNT_SWITCH_LOG_H
#define PMUMAP_COUNT_SWITCH_LOG_H

#include "lib/count/counters.h"

struct switch_log;

/* Turns the attributes into a log's, if they count context switches in a way that a log can. */
bool switch_log_replaces(struct perf_event_attr *attr, pid_t pid, int signal);

struct switch_log *switch_log_map(int descriptor);

/* A forked child has the log but not its mapping. */
void switch_log_free(struct switch_log *log, bool mapped);

/* Switches so far. With `advance`, later calls go on from here. */
uint64_t switch_log_total(struct switch_log *log, bool advance);

#endif
