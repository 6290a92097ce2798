/* What POWER8, POWER9 and POWER10 share, as Linux's drivers do: the PMU of Power ISA 2.07. */
#ifndef PMUMAP_POWER8_ISA207_H
#define PMUMAP_POWER8_ISA207_H

#include "lib/model/map.h"

enum {
    ISA207_PROGRAMMABLE_COUNTERS = 4,
    ISA207_COUNTERS = 6,
};

/* Codes that mean the same on all three. */
enum {
    ANY_PMC_CYCLES = 0x1e,
    ANY_PMC_INSTRUCTIONS = 0x2,
    PMC5_RUN_INSTRUCTIONS = 0x500fa,
    PMC6_RUN_CYCLES = 0x600f4,
};

extern const char isa207_counter_names[ISA207_COUNTERS][COUNTER_NAME_SIZE];

#define ISA207_SAMPLING_REGISTER "MMCRA's sampling mode (which instructions are marked)"

struct bits {
    unsigned low, width;
};

static const struct bits SELECTOR = {0, 8};
static const struct bits MARKED = {8, 1};
static const struct bits UNIT = {12, 4};
static const struct bits PMC = {16, 4};
static const struct bits RELOAD_KINDS = {20, 2};
static const struct bits SAMPLING = {24, 5};
static const struct bits THRESHOLD = {29, 21}; /* up to POWER9 */
static const struct bits THRESHOLD_SELECT = {29, 3};
static const struct bits THRESHOLD_STOP = {32, 4};
static const struct bits THRESHOLD_START = {36, 4};

static inline uint64_t bits_of(uint64_t code, struct bits bits)
{
    return code >> bits.low & ((UINT64_C(1) << bits.width) - 1);
}

static inline bool isa207_in_l2_or_l3(uint64_t code)
{
    const uint64_t unit = bits_of(code, UNIT);
    return unit >= 6 && unit <= 9;
}

/* Why Linux refuses the code even on its own, or why read() would not give its count. Or NULL. */
const char *isa207_code_fault(uint64_t code);

/* The same for the threshold in bits 40 to 49, where POWER8 and POWER9 have it. */
const char *isa207_threshold_fault(uint64_t code);

/* Codes that Linux exchanges to make a group fit. */
struct twin_codes {
    uint32_t codes[2];
};

/* Gives the event the counters of its code and of each twin, but sets no shared register. */
void isa207_alternatives_add(struct event *event, const struct twin_codes *twins, size_t count);

/* Decodes the fields that lie alike on all three, and returns the place after them. */
struct field *isa207_fields(uint64_t code, struct field *fields);

#endif
