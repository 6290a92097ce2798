/* An event as Linux's perf spells it. */
#ifndef PMUMAP_UTILS_COMMANDS_PERF_SPELLING_H
#define PMUMAP_UTILS_COMMANDS_PERF_SPELLING_H

#include "lib/model/event.h"

/* The argument of `perf stat -e` that counts the same as PAPI does in its default domain. */
void perf_spelling_write(const struct event *event, char *text, size_t size);

#endif
