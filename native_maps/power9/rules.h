/* What a POWER9 or POWER10 event code asks of the counters. The code is the raw config as it is. */
#ifndef PMUMAP_POWER9_RULES_H
#define PMUMAP_POWER9_RULES_H

#include "lib/model/family.h"

enum {
    MODEL_POWER9,
    MODEL_POWER10,
    MODEL_COUNT,
};

/* Places in target->facts. */
enum {
    FACT_PVR,        /* the processor version register */
    FACT_OLDER_MODE, /* it runs as a POWER9 or a POWER8 would */
};

extern const struct shared_register power9_registers[];

/* The family's `constrain` and `fields`. */
void power9_constrain(const struct target *target, unsigned model, struct event *event);
size_t power9_fields(const struct target *target, const struct event *event, struct field *fields);

#endif
