/* What a POWER8 event code asks of the counters. The code is perf_event's raw config as it is. */
#ifndef PMUMAP_POWER8_CODE_H
#define PMUMAP_POWER8_CODE_H

#include "native_maps/power8/isa207.h"

extern const char *const power8_counter_names[ISA207_COUNTERS];
extern const struct shared_register power8_registers[];

/* The descriptor's `constrain` and `fields`. */
void power8_constrain(const struct target *target, struct event *event);
size_t power8_fields(const struct target *target, const struct event *event, struct field *fields);

#endif
