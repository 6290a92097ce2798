/* What the files of the Pentium 4 share: its events and registers, and Linux's raw code. */
#ifndef PMUMAP_P4_H
#define PMUMAP_P4_H

#include "lib/model/map.h"

/*
 * The code is ESCR << 32 | CCCR. The driver swaps its index for the event select, takes its own
 * bits out of the CCCR, and adds the ESCR select and the privilege levels.
 *
 *         62-57   56-41  40-37   36
 * ESCR: | index | mask  | tag | tag on |
 *          24      23-20         19          18        9      7      5-0
 * CCCR: | edge | threshold | complement | compare | alias | PEBS | metric |
 */
enum {
    P4_INDEX_SHIFT = 57,
    P4_INDEX_MAX = 0x3f,
    P4_MASK_SHIFT = 41,
    P4_MASK_MAX = 0xffff,
    P4_TAG_SHIFT = 37,
    P4_TAG_MAX = 0xf,
    P4_TAG_ON_SHIFT = 36,
    P4_ESCR_SHIFT = 32,
    P4_EDGE_SHIFT = 24,
    P4_THRESHOLD_SHIFT = 20,
    P4_THRESHOLD_MAX = 0xf,
    P4_COMPLEMENT_SHIFT = 19,
    P4_COMPARE_SHIFT = 18,
    P4_ALIAS_SHIFT = 9,
    P4_PEBS_SHIFT = 7,
    P4_METRIC_MAX = 0x3f,
};

#define P4_BITS(value, field) ((uint64_t)(value) << P4_##field##_SHIFT)
#define P4_FIELD(code, field) ((code) >> P4_##field##_SHIFT & P4_##field##_MAX)
#define P4_FLAG(code, field) ((code) >> P4_##field##_SHIFT & 1)

/* The bits that decide what is counted, beside the index and the metric. */
#define P4_COUNTING_BITS                                                                           \
    (P4_BITS(P4_MASK_MAX, MASK) | P4_BITS(P4_TAG_MAX, TAG) | P4_BITS(1, TAG_ON) |                  \
     P4_BITS(1, EDGE) | P4_BITS(P4_THRESHOLD_MAX, THRESHOLD) | P4_BITS(1, COMPLEMENT) |            \
     P4_BITS(1, COMPARE))

/* ESCR(name, MSR, the counters that Linux feeds from it on a core's first logical CPU) */
#define P4_ESCRS(ESCR)                                                                             \
    ESCR(BPU_ESCR0, 0x3b2, 0x00001)                                                                \
    ESCR(BSU_ESCR0, 0x3a0, 0x00001)                                                                \
    ESCR(FSB_ESCR0, 0x3a2, 0x00001)                                                                \
    ESCR(ITLB_ESCR0, 0x3b6, 0x00001)                                                               \
    ESCR(MOB_ESCR0, 0x3aa, 0x00001)                                                                \
    ESCR(PMH_ESCR0, 0x3ac, 0x00001)                                                                \
    ESCR(BSU_ESCR1, 0x3a1, 0x00004)                                                                \
    ESCR(FSB_ESCR1, 0x3a3, 0x00004)                                                                \
    ESCR(MS_ESCR0, 0x3c0, 0x00030)                                                                 \
    ESCR(TBPU_ESCR0, 0x3c2, 0x00030)                                                               \
    ESCR(TC_ESCR0, 0x3c4, 0x00030)                                                                 \
    ESCR(DAC_ESCR0, 0x3a8, 0x00300)                                                                \
    ESCR(FIRM_ESCR0, 0x3a4, 0x00300)                                                               \
    ESCR(SAAT_ESCR0, 0x3ae, 0x00300)                                                               \
    ESCR(ALF_ESCR0, 0x3ca, 0x13000)                                                                \
    ESCR(CRU_ESCR0, 0x3b8, 0x13000)                                                                \
    ESCR(CRU_ESCR2, 0x3cc, 0x13000)                                                                \
    ESCR(RAT_ESCR0, 0x3bc, 0x13000)

enum p4_register {
#define ESCR(name, msr, counters) P4_##name,
    P4_ESCRS(ESCR)
#undef ESCR
    P4_REPLAY_METRIC,
    P4_REGISTER_COUNT
};

struct p4_escr {
    unsigned msr;
    uint32_t counters;
};

enum p4_trait {
    PLAIN = 0,
    PER_CORE = 1 << 0,      /* cannot tell a core's logical CPUs apart */
    ONE_ESCR = 1 << 1,      /* Linux gives both logical CPUs the same ESCR */
    LATE_MODELS = 1 << 2,   /* models 3, 4 and 6 only */
    NO_MASK_TAKEN = 1 << 3, /* Linux rejects all of its masks */
    TAGS = 1 << 4,          /* can mark uops for EXECUTION_EVENT */
    ONLY_TAGS = 1 << 5,     /* marks uops and counts nothing */
    NEEDS_TAGGER = 1 << 6,  /* counts what another event marks */
    METRICS = 1 << 7,       /* counts what a replay metric marks */
    HAS_STAND_IN = 1 << 8,  /* the driver can swap it for an event on other counters */
};

struct p4_mask {
    const char *name;
    const char *alias;
    const char *description;
    unsigned bit;
    bool by_default;
    bool rejected;
};

enum {
    NO_INDEX = P4_INDEX_MAX /* the driver does not know the event */
};

struct p4_event {
    const char *name;
    unsigned index;
    unsigned opcode; /* event select << 8 | ESCR select */
    enum p4_register escr;
    unsigned traits;
    const struct p4_mask *masks;
    size_t mask_count;
};

/* Places in the list. */
enum p4_row {
#define P4_EVENT(name, ...) P4_ROW_##name,
#define P4_SPECIAL(name, ...) P4_ROW_##name,
#include "native_maps/p4/p4-events.def"
#undef P4_EVENT
#undef P4_SPECIAL
    P4_ROW_COUNT
};

enum {
#define P4_EVENT(name, index, ...) P4_INDEX_##name = (index),
#define P4_SPECIAL(...)
#include "native_maps/p4/p4-events.def"
#undef P4_EVENT
#undef P4_SPECIAL
};

#define P4_CODE(name, mask) (P4_BITS(P4_INDEX_##name, INDEX) | P4_BITS(mask, MASK))

/* Places in target->facts. */
enum p4_fact {
    P4_EARLY_MODEL,     /* not 3, 4 or 6 */
    P4_HYPER_THREADING, /* as the driver sees it, even with the second CPU offline */
};

/* The driver's numbers for the causes of a replay. */
enum p4_metric {
    P4_NO_METRIC,
    P4_L1_LD_MISS,
    P4_L2_LD_MISS,
    P4_DTLB_LD_MISS,
    P4_DTLB_ST_MISS,
    P4_DTLB_ALL_MISS,
    P4_BR_MSP,
    P4_MOB_LD_REPLAY,
    P4_SP_LD_RET,
    P4_SP_ST_RET,
    P4_METRIC_COUNT
};

/* A special event is another with a fixed mask. */
extern const struct p4_listed {
    const struct p4_event *event;
    bool is_special;
} p4_rows[P4_ROW_COUNT];
extern const struct shared_register p4_registers[P4_REGISTER_COUNT];
extern const struct p4_escr p4_escrs[P4_REPLAY_METRIC];
extern const struct modifier p4_replay_metrics[P4_METRIC_COUNT];

/* NULL if the code's index is no event's. */
const struct p4_event *p4_event_of_code(uint64_t code);

/* Sets the roles and the companion of a raw code whose event is known. */
void p4_companions_set(struct event *event);

/* The family's hooks. */
bool p4_modifier(size_t row, size_t n, struct modifier *modifier);
bool p4_encode(const struct target *target, const struct choices *choices, struct event *event,
               struct refusal *why);
size_t p4_fields(const struct target *target, const struct event *event, struct field *fields);
void p4_constrain(const struct target *target, const struct model *kind, struct event *event);

#endif
