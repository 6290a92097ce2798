/*
 * Metrics for PAPI's event sets, and the reasons behind PAPI's errors. Link with -lpapi.
 *
 *     pmumap_metrics *metrics;
 *     pmumap_metrics_add(set, "topdown", &metrics);
 *     pmumap_metrics_start(metrics);
 *     ...
 *     pmumap_metrics_stop(metrics);
 *     pmumap_metrics_print(metrics, stdout);
 *
 * A function that returns a status returns PAPI_OK or one of PAPI's errors. Like its event set, a
 * pmumap_metrics serves one thread at a time. The manual's page functions.md says more.
 */
#ifndef PMUMAP_PMUMAP_H
#define PMUMAP_PMUMAP_H

#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct pmumap_metrics pmumap_metrics;

/*
 * Adds to a stopped event set the events that it lacks for these groups and metrics, such as
 * "basic,topdown". If they do not fit on the counters, the set becomes multiplexed. On failure the
 * set is as it was, and *metrics is NULL.
 */
int pmumap_metrics_add(int event_set, const char *names, pmumap_metrics **metrics);

/* PAPI_start and PAPI_stop of the set. They time the interval, and the stop computes the values. */
int pmumap_metrics_start(pmumap_metrics *metrics);
int pmumap_metrics_stop(pmumap_metrics *metrics);

/*
 * Computes the values from counts as PAPI_stop, PAPI_read or PAPI_accum gives them for the set, or
 * from sums of those. With 0 seconds, the metrics that need the elapsed time are undefined.
 */
int pmumap_metrics_compute(pmumap_metrics *metrics, const long long *counts, double seconds);

/* How many metrics there are, and each one's name and unit. NULL for an index out of range. */
int pmumap_metrics_count(const pmumap_metrics *metrics);
const char *pmumap_metrics_name(const pmumap_metrics *metrics, int index);
const char *pmumap_metrics_unit(const pmumap_metrics *metrics, int index);

/* The latest value. NAN if it is undefined (0/0) or not yet computed, or if the name is unknown. */
double pmumap_metrics_value(const pmumap_metrics *metrics, const char *name);

/* Whether the set is multiplexed, so that the values are estimates. */
int pmumap_metrics_estimated(const pmumap_metrics *metrics);

/* A line for each metric, with a breakdown as a tree. A NULL stream is the standard output. */
int pmumap_metrics_print(const pmumap_metrics *metrics, FILE *stream);

/* The events stay in the set. */
void pmumap_metrics_free(pmumap_metrics *metrics);

/*
 * Why the calling thread's last refused call was refused, whether it was one of these or one of
 * PAPI's; "" if none was. Like errno, it is not cleared by a success. The next refusal rewrites it.
 */
const char *pmumap_last_refusal(void);

#ifdef __cplusplus
}
#endif

#endif
