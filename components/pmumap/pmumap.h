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
 * A function that returns a status returns PAPI_OK or an error that is listed beside it, whose
 * reason pmumap_last_refusal() gives. Each returns PAPI_EINVAL for a NULL pointer, unless it says
 * otherwise. Like its event set, a pmumap_metrics serves one thread at a time.
 */
#ifndef PMUMAP_PMUMAP_H
#define PMUMAP_PMUMAP_H

#include <stdio.h>

/* pmumap's release. PAPI_VERSION is that of the PAPI around it. */
#define PMUMAP_VERSION "0.3"
#define PMUMAP_VERSION_MAJOR 0
#define PMUMAP_VERSION_MINOR 3

#ifdef __cplusplus
extern "C" {
#endif

typedef struct pmumap_metrics pmumap_metrics;

/*
 * Adds to a stopped event set the events that it lacks for these groups and metrics, such as
 * "basic,topdown". If they do not fit on the counters, the set becomes multiplexed. On failure the
 * set is as it was, and *metrics is NULL. Otherwise pmumap_metrics_free() must follow.
 *
 *   PAPI_ENOINIT  PAPI is not initialised
 *   PAPI_ENOEVST  there is no such event set
 *   PAPI_EISRUN   the set is running
 *   PAPI_EINVAL   it belongs to another component, or a metric's definition is wrong
 *   PAPI_ENOEVNT  a name is unknown
 *   PAPI_ENOSUPP  this machine cannot count a group or metric, the CPU component is disabled,
 *                 or the set has PAPI_MULTIPLEX_FORCE_SW
 *   PAPI_EPERM    this user may not count it
 *   PAPI_ECNFLCT  the events do not fit, even multiplexed
 *   PAPI_ECOUNT   the set would have too many events, or descriptors ran out
 *   PAPI_ENOMEM   memory ran out
 *   PAPI_ESYS     a system call failed
 */
int pmumap_metrics_add(int event_set, const char *names, pmumap_metrics **metrics);

/*
 * PAPI_start of the set, which also notes the time.
 *
 *   PAPI_ENOEVST  the set has been destroyed
 *   PAPI_EISRUN   it is running, or the thread runs another set of the CPU component
 *   PAPI_EINVAL   it has no events, or its task has ended
 *   PAPI_ENOSUPP  a preset does not hold for this thread's CPUs or vector length
 *
 * A start that must open counters, for another thread or for a whole process, can also give
 * PAPI_EPERM, PAPI_ECNFLCT, PAPI_ECOUNT, PAPI_ENOMEM and PAPI_ESYS, as the add does.
 */
int pmumap_metrics_start(pmumap_metrics *metrics);

/*
 * PAPI_stop of the set, which then computes the values. After an error they are all NAN.
 *
 *   PAPI_ENOEVST  the set has been destroyed
 *   PAPI_ENOTRUN  it is not running
 *   PAPI_ECLOST   counts were lost; the set is stopped
 *   PAPI_EINVAL   a metric's event has been removed, or a defined event has no value; the same
 *   PAPI_ESYS     its counters cannot be read; the set is still running
 */
int pmumap_metrics_stop(pmumap_metrics *metrics);

/*
 * Computes the values from counts as PAPI_stop, PAPI_read or PAPI_accum gives them for the set, or
 * from sums of those. With 0 seconds, the metrics that need the elapsed time are undefined.
 *
 *   PAPI_EINVAL   a metric's event has been removed, or the set destroyed; the values are all NAN
 */
int pmumap_metrics_compute(pmumap_metrics *metrics, const long long *counts, double seconds);

/* How many metrics there are, and each one's name and unit, which last until the free. They give 0
 * and NULL for NULL, or for an index out of range. */
int pmumap_metrics_count(const pmumap_metrics *metrics);
const char *pmumap_metrics_name(const pmumap_metrics *metrics, int index);
const char *pmumap_metrics_unit(const pmumap_metrics *metrics, int index);

/* The latest value. NAN if it is undefined (0/0) or not yet computed, or if the name is unknown or
 * either pointer is NULL. An unknown name, or counts that cannot be right, also leave their reason
 * as the last refusal. */
double pmumap_metrics_value(const pmumap_metrics *metrics, const char *name);

/* Whether the set is multiplexed, so that the values are estimates. 0 for NULL. */
int pmumap_metrics_estimated(const pmumap_metrics *metrics);

/*
 * A line for each metric, with a breakdown as a tree. A NULL stream is the standard output.
 *
 *   PAPI_ESYS     the stream cannot be written; see errno
 */
int pmumap_metrics_print(const pmumap_metrics *metrics, FILE *stream);

/* The events stay in the set. It cannot fail, and takes NULL. */
void pmumap_metrics_free(pmumap_metrics *metrics);

/*
 * Why the calling thread's last refused call was refused, whether it was one of these or one of
 * PAPI's; "" if none was. Like errno, it is not cleared by a success. The next refusal rewrites it.
 * It never returns NULL.
 */
const char *pmumap_last_refusal(void);

#ifdef __cplusplus
}
#endif

#endif
