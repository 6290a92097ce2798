/* Intel's models, and the counters and registers that Linux's driver gives each code on them. */
#ifndef PMUMAP_INTEL_RULES_H
#define PMUMAP_INTEL_RULES_H

#include "lib/model/family.h"

enum intel_model {
    MODEL_SKX,
    MODEL_ICX,
    MODEL_SPR,
    MODEL_GNR,
    MODEL_ADL,
    MODEL_GLC, /* Alder Lake's P-core, Golden Cove */
    MODEL_GRT, /* its E-core, Gracemont */
    MODEL_COUNT
};

/* Sets of them. */
enum {
    SKX = 1 << MODEL_SKX,
    ICX = 1 << MODEL_ICX,
    SPR = 1 << MODEL_SPR,
    GNR = 1 << MODEL_GNR,
    ADL = 1 << MODEL_ADL,
    GLC = 1 << MODEL_GLC,
    GRT = 1 << MODEL_GRT,
    COVES = SPR | GNR | GLC, /* Golden Cove and its successors */
    AVX512 = SKX | ICX | SPR | GNR,
    P_CORES = SKX | ICX | COVES,
    CORES = P_CORES | GRT,
    ALL = CORES | ADL,
};

enum {
    INTEL_COUNTERS = 20,
    INTEL_REGISTERS = 3,
};

/* Places in target->facts. */
enum {
    FACT_KERNEL_LACKS_MODEL, /* it is older than the processor, and knows none of its limits */
    FACT_KERNEL_LACKS_STALL_LIMITS,
};

extern const struct family intel_family;
extern const char intel_counter_names[INTEL_COUNTERS][COUNTER_NAME_SIZE];
extern const struct shared_register intel_registers[INTEL_REGISTERS];

void intel_constrain(const struct target *target, unsigned model, struct event *event);
bool intel_generic_code(unsigned model, const struct event *generic, uint64_t *code);
uint32_t intel_watchdog_counters(const struct target *target, unsigned model);
size_t intel_fields(const struct target *target, const struct event *event, struct field *fields);

#endif
