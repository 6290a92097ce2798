/* The Pentium 4's events, masks and registers as data. */
#include "lib/base/text.h"
#include "native_maps/p4/p4.h"

/* clang-format off */
#define MASK(name, bit, text) {#name, NULL, text, bit, false, false}
#define MASK_2(name, alias, bit, text) {#name, #alias, text, bit, false, false}
#define DEFAULT(name, bit, text) {#name, NULL, text " (default)", bit, true, false}
#define DEFAULT_2(name, alias, bit, text) {#name, #alias, text " (default)", bit, true, false}
#define REJECTED(name, bit, text) {#name, NULL, text " (Linux rejects this mask)", bit, false, true}
/* clang-format on */

#define P4_SPECIAL(...)
#define P4_EVENT(name, index, opcode, escr, traits, description, ...)                              \
    static const struct p4_mask masks_##name[] = {__VA_ARGS__};                                    \
    static const struct p4_event event_##name = {                                                  \
        #name, index, opcode, P4_##escr, traits, masks_##name, LENGTH_OF(masks_##name)};
#include "native_maps/p4/p4-events.def"
#undef P4_EVENT

static const struct p4_event *const by_index[P4_INDEX_MAX + 1] = {
#define P4_EVENT(name, index, ...) [index] = &event_##name,
#include "native_maps/p4/p4-events.def"
#undef P4_EVENT
#undef P4_SPECIAL
};

const struct p4_listed p4_rows[P4_ROW_COUNT] = {
#define P4_EVENT(name, ...) {&event_##name, false},
#define P4_SPECIAL(name, base, mask, description) {&event_##base, true},
#include "native_maps/p4/p4-events.def"
#undef P4_EVENT
#undef P4_SPECIAL
};

#define ESCR(escr, msr, counters) {.name = #escr, .exclusive = true},
const struct shared_register p4_registers[P4_REGISTER_COUNT] = {
    P4_ESCRS(ESCR){.name = "PEBS_MATRIX_VERT"}};
#undef ESCR

#define ESCR(name, msr, counters) {msr, counters},
const struct p4_escr p4_escrs[P4_REPLAY_METRIC] = {P4_ESCRS(ESCR)};
#undef ESCR

/* libpfm4's name, then Linux's. */
const struct modifier p4_replay_metrics[P4_METRIC_COUNT] = {
    [P4_NO_METRIC] = {"none", "The metric of another event in the set", 0, NULL},
    [P4_L1_LD_MISS] = {"L1_LD_MISS", "Metric: loads that missed L1", 0,
                       "1stl_cache_load_miss_retired"},
    [P4_L2_LD_MISS] = {"L2_LD_MISS", "Metric: loads that missed L2", 0,
                       "2ndl_cache_load_miss_retired"},
    [P4_DTLB_LD_MISS] = {"DTLB_LD_MISS", "Metric: loads that missed the data TLB", 0,
                         "dtlb_load_miss_retired"},
    [P4_DTLB_ST_MISS] = {"DTLB_ST_MISS", "Metric: stores that missed the data TLB", 0,
                         "dtlb_store_miss_retired"},
    [P4_DTLB_ALL_MISS] = {"DTLB_ALL_MISS", "Metric: loads and stores that missed the data TLB", 0,
                          "dtlb_all_miss_retired"},
    [P4_BR_MSP] = {"BR_MSP", "Metric: mispredicted branches", 0, "tagged_mispred_branch"},
    [P4_MOB_LD_REPLAY] = {"MOB_LD_REPLAY",
                          "Metric: loads that MOB_LOAD_REPLAY, in the same set, selects", 0,
                          "mob_load_replay_retired"},
    [P4_SP_LD_RET] = {"SP_LD_RET", "Metric: split loads, with LOAD_PORT_REPLAY in the same set", 0,
                      "split_load_retired"},
    [P4_SP_ST_RET] = {"SP_ST_RET", "Metric: split stores, with STORE_PORT_REPLAY in the same set",
                      0, "split_store_retired"},
};

const struct p4_event *p4_event_of_code(uint64_t code)
{
    return by_index[P4_FIELD(code, INDEX)];
}
