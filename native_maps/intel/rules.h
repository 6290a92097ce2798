/* Intel's models, and the counters that Linux's driver allows each code on them. */
#ifndef PMUMAP_INTEL_RULES_H
#define PMUMAP_INTEL_RULES_H

#include "lib/model/family.h"

enum intel_model {
    MODEL_SKX,
    MODEL_COUNT
};

/* Counters 0 to 7 are the general ones. */
enum {
    FIXED_INSTRUCTIONS = 1 << 8,
    FIXED_CYCLES = 1 << 9,
    FIXED_REFERENCE = 1 << 10,
};

extern const struct family intel_family;

void intel_constrain(const struct target *target, unsigned model, struct event *event);
uint32_t intel_watchdog_counters(const struct target *target, unsigned model);

#endif
