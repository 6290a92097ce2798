/* From a refusal to PAPI's error path. */
#ifndef PMUMAP_PERF_EVENT_REPORT_H
#define PMUMAP_PERF_EVENT_REPORT_H

#include "lib/base/refusal.h"

/* The standard code for the refusal. */
int report_code(const struct refusal *why);

/* Returns that code, and prints the reason if the user has asked for reasons. */
__attribute__((cold)) int report(const struct refusal *why);

/* The same where the framework has chosen the code. */
__attribute__((cold)) int report_as(int code, const struct refusal *why);

/* The same for a reason that is made here, as "SUBJECT: cause; remedy". */
REFUSING(2) int report_reason(int code, const char *format, ...);

/* Whether the user has asked for reasons. */
bool reasons_are_wanted(void);

/* A preset that the thread has last been refused in a query, or 0. Its reason is written only if
 * it is read. */
extern __attribute__((visibility("hidden"))) _Thread_local int absent_preset;

/* Prints the calling thread's last reason, if it can have led to `code` and was not printed then.
 */
void report_recall(int code);

/* The reason that the calling thread has last reported, or "". */
const char *report_last(void);

/* Changes with each of the calling thread's reports. */
unsigned report_count(void);

#endif
