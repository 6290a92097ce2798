/* Timing for the benchmark's programs. Each prints one line: a figure, and system calls per call.
 */
#ifndef PMUMAP_BENCH_MEASURE_H
#define PMUMAP_BENCH_MEASURE_H

#include <stdbool.h>
#include <sys/types.h>

double nanoseconds_now(void);
long resident_kilobytes(void);

/* Nanoseconds for one call of `step`, in the calling thread's CPU time, once it is warm. */
double step_time(void (*step)(void));

/* Times `step` and prints the line. */
void step_report(void (*step)(void));

/* The same for a step that comes between regions of work, which are off the clock. */
void regions_report(void (*step)(void), long microseconds);

/* The median time of `phase`, which `prepare` precedes off the clock, per unit of its work. */
void phase_report(void (*prepare)(void), void (*phase)(void), long units);

void figure_report(double figure);

/* A process to attach to, which sleeps until this one ends. */
pid_t idle_child(void);

/* Ends the program unless a call that returns 0 on success did. */
#define MUST(call) must((call) == 0, #call)
void must(bool succeeded, const char *what);

#endif
