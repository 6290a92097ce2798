/* What each name should count on which kernels, and how far a right count may be off. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "utils/commands/validate/judge.h"

/* `least` and `most` are factors on the expected count. Where that is 0, a turn may have `slack`.
 */
struct tolerance {
    double least, most, slack;
    double most_if_noted; /* where a preset with a note may count speculatively; or 0 */
};

static const struct tolerance exact = {0.98, 1.02, 0.02, 1.25};
static const struct tolerance chance = {0.9, 1.1, 0.02, 0};
static const struct tolerance predictor = {0.7, 1.6, 0.02, 0};
static const struct tolerance accesses = {0.6, 1.5, 0.25, 0};  /* replays, and merged stores */
static const struct tolerance near = {0.6, 2.5, 0.15, 0};      /* the next line is prefetched */
static const struct tolerance far = {0.6, 5, 0.15, 0};         /* page walks and evictions too */
static const struct tolerance fetches = {0.5, 16, 0.15, 0};    /* the front end runs far ahead */
static const struct tolerance multiplier = {0.5, 6, 0, 0};     /* 1.5 to 18 cycles each */
static const struct tolerance memory_wait = {0.1, 20, 1, 0};   /* from 30 to 6000 cycles */
static const struct tolerance asleep = {1, 1, 200, 0};         /* waking costs more or less */
static const struct tolerance clock_time = {0.9, 1.25, 0, 0};  /* a hypervisor takes its share */
static const struct tolerance switches = {0.75, 1.5, 0.01, 0}; /* preemption adds some */
static const struct tolerance flops = {0.95, 1.25, 0.02, 0};   /* some events count speculatively */
static const struct tolerance stream = {0.6, 1.5, 0.15, 0}; /* a cache keeps some of its region */
static const struct tolerance written = {0.6, 2.5, 0.15,
                                         0}; /* each line may be written out again */
static const struct tolerance quotient = {0.63, 1.9, 0.1, 0}; /* of flops and stream */
static const struct tolerance share = {0.1, 2, 0.2, 0};       /* from 5 to 100%, or up to 10% */
static const struct tolerance ahead = {0.01, 2.5, 0, 0};      /* by any margin */

struct rule {
    const char *names;               /* each is followed by a space */
    uint32_t quantities;             /* it counts their sum */
    unsigned moved_by, not_moved_by; /* the kinds of kernel that test it, in those two ways */
    const struct tolerance *tolerance;
    bool unless_noted; /* processors differ here, so a preset that has a note is spared */
    enum measure measure;
    double unit;         /* what 1 of the quantities is worth; without any, the value itself */
    const char *leaders; /* as in struct expectation */
};

#define Q(quantity) (1U << (quantity))
_Static_assert(QUANTITY_COUNT <= 32, "a rule has a bit for each quantity");

#define CONDITIONAL (Q(TAKEN) | Q(NOT_TAKEN))
#define ACCESSES (Q(LOADS) | Q(STORES))
#define VECTORS (Q(SINGLE_VECTORS) | Q(DOUBLE_VECTORS))
#define PAST_L2 (Q(LOADS_FROM_L3) | Q(LOADS_FROM_MEMORY))
#define PAST_L1 (Q(LOADS_FROM_L2) | PAST_L2)
#define STORES_PAST_L1 (Q(STORES_TO_L2) | Q(STORES_TO_MEMORY))
#define CODE_PAST_L1 (Q(CODE_FROM_L2) | Q(CODE_FROM_MEMORY))
#define K_BRANCHES (K_TAKEN | K_NOT_TAKEN | K_JUMPS)
#define K_FMA (K_FMA_SINGLE | K_FMA_DOUBLE)
#define K_FP (K_FP_PLAIN | K_FMA)

/* clang-format off */
#define RULE(names, quantities, moved_by, not_moved_by, tolerance) \
    {names " ", quantities, moved_by, not_moved_by, &(tolerance), false, MEASURE_COUNT, 1, NULL}
#define UNLESS_NOTED(names, quantities, moved_by, not_moved_by, tolerance) \
    {names " ", quantities, moved_by, not_moved_by, &(tolerance), true, MEASURE_COUNT, 1, NULL}
#define RATE(names, unit, quantities, moved_by, not_moved_by, tolerance) \
    {names " ", quantities, moved_by, not_moved_by, &(tolerance), false, MEASURE_RATE, unit, NULL}
#define VALUE(names, value, moved_by, not_moved_by, tolerance) \
    {names " ", 0, moved_by, not_moved_by, &(tolerance), false, MEASURE_VALUE, value, NULL}
#define LEADS(kernel, leaders) \
    {"topdown ", 0, kernel, 0, &ahead, false, MEASURE_VALUE, 50, leaders " "}

#define L1_MISSES "PAPI_L1_DCM PAPI_L1_LDM PAPI_L1_TCM"
#define L2_ACCESSES "PAPI_L2_DCA PAPI_L2_DCR PAPI_L2_TCA PAPI_L2_TCR"
#define L2_MISSES "PAPI_L2_DCM PAPI_L2_LDM PAPI_L2_TCM"
#define L3_ACCESSES "PAPI_L3_DCA PAPI_L3_DCR PAPI_L3_TCA PAPI_L3_TCR"
#define CLOCKS "perf::TASK-CLOCK perf::CPU-CLOCK"

/* No name has two rules for one kernel. */
static const struct rule rules[] = {
    RULE("PAPI_TOT_INS", Q(INSTRUCTIONS), K_ADDS | K_MULTIPLIES | K_BRANCHES | K_LOADS | K_STORES | K_FP | K_FP_SLOW, 0, exact),
    UNLESS_NOTED("PAPI_TOT_INS", Q(INSTRUCTIONS), K_COIN, 0, exact),
    RULE("PAPI_TOT_CYC", Q(CYCLES), K_MULTIPLIES, 0, multiplier),
    RULE("PAPI_TOT_CYC", Q(CYCLES), K_CHASE_MEMORY, 0, memory_wait),
    RULE("PAPI_MEM_RCY PAPI_MEM_SCY", Q(CYCLES), K_CHASE_MEMORY, K_ADDS, memory_wait),
    RULE("PAPI_TOT_INS PAPI_TOT_CYC " CLOCKS, 0, 0, K_SLEEP, asleep),

    RULE("PAPI_BR_INS", CONDITIONAL | Q(JUMPS), K_BRANCHES, K_ADDS, exact),
    RULE("PAPI_BR_CN", CONDITIONAL, K_TAKEN | K_NOT_TAKEN, K_JUMPS, exact),
    RULE("PAPI_BR_UCN", Q(JUMPS), K_JUMPS, K_TAKEN | K_NOT_TAKEN, exact),
    RULE("PAPI_BR_TKN", Q(TAKEN), K_TAKEN, K_NOT_TAKEN, exact),
    UNLESS_NOTED("PAPI_BR_TKN", Q(TAKEN), 0, K_JUMPS, exact),
    RULE("PAPI_BR_NTK", Q(NOT_TAKEN), K_NOT_TAKEN, K_TAKEN | K_JUMPS, exact),
    RULE("PAPI_BR_MSP", Q(MISPREDICTED), K_COIN, K_ADDS | K_NOT_TAKEN, predictor),
    RULE("PAPI_BR_PRC", Q(PREDICTED), K_TAKEN | K_NOT_TAKEN, K_ADDS, exact),
    UNLESS_NOTED("PAPI_BR_PRC", Q(PREDICTED), K_COIN, K_JUMPS, chance),

    RULE("PAPI_LD_INS", Q(LOADS), K_LOADS, K_STORES, exact),
    RULE("PAPI_SR_INS", Q(STORES), K_STORES, K_LOADS, exact),
    RULE("PAPI_LST_INS", ACCESSES, K_LOADS | K_STORES, K_ADDS, exact),

    RULE("PAPI_FP_OPS", Q(SINGLE_OPERATIONS) | Q(DOUBLE_OPERATIONS), K_FP, K_ADDS, exact),
    RULE("PAPI_SP_OPS", Q(SINGLE_OPERATIONS), K_FP, K_ADDS, exact),
    RULE("PAPI_DP_OPS", Q(DOUBLE_OPERATIONS), K_FP, K_ADDS, exact),
    RULE("PAPI_FP_INS", Q(FP_SCALARS) | VECTORS, K_FP, K_ADDS, exact),
    RULE("PAPI_VEC_INS", VECTORS, K_FP, K_ADDS, exact),
    RULE("PAPI_VEC_SP", Q(SINGLE_VECTORS), K_FP, K_ADDS, exact),
    RULE("PAPI_VEC_DP", Q(DOUBLE_VECTORS), K_FP, K_ADDS, exact),
    RULE("PAPI_FMA_INS", Q(FP_FUSED), K_FMA_DOUBLE, K_FP_PLAIN, exact),
    UNLESS_NOTED("PAPI_FMA_INS", Q(FP_FUSED), K_FMA_SINGLE, 0, exact),
    RULE("PAPI_FAD_INS", Q(FP_ADDS), K_FP_PLAIN, K_ADDS, exact),
    RULE("PAPI_FML_INS", Q(FP_MULTIPLIES), K_FP_PLAIN, K_ADDS, exact),
    RULE("PAPI_FDV_INS", Q(FP_DIVIDES), K_FP_SLOW, K_ADDS, exact),
    RULE("PAPI_FSQ_INS", Q(FP_ROOTS), K_FP_SLOW, K_ADDS, exact),

    RULE("PAPI_L1_DCA", ACCESSES, K_LOADS | K_STORES, K_ADDS, accesses),
    RULE("PAPI_L1_DCR PAPI_L1_DCH", Q(LOADS), K_LOADS, K_ADDS, accesses),
    UNLESS_NOTED("PAPI_L1_DCR", Q(LOADS), 0, K_STORES, accesses),
    RULE("PAPI_L1_DCW", Q(STORES), K_STORES, K_LOADS, accesses),
    RULE(L1_MISSES, PAST_L1, K_CHASE_L2, K_CHASE_L1, near),
    RULE(L1_MISSES, PAST_L1, K_CHASE_MEMORY, 0, far),
    UNLESS_NOTED("PAPI_L1_DCM PAPI_L1_TCM", STORES_PAST_L1, K_SCATTER_L2, 0, near),
    RULE("PAPI_L1_STM", STORES_PAST_L1, K_SCATTER_L2 | K_SCATTER_MEMORY, K_CHASE_L1 | K_CHASE_L2, far),
    RULE("PAPI_L1_ICM PAPI_L2_ICA PAPI_L2_ICR", CODE_PAST_L1, K_CALL_L2 | K_CALL_MEMORY, K_CHASE_L1 | K_CHASE_L2, fetches),

    RULE(L2_ACCESSES, PAST_L1, K_CHASE_L2 | K_CHASE_MEMORY, K_CHASE_L1, far),
    RULE("PAPI_L2_DCH PAPI_L2_TCH", Q(LOADS_FROM_L2), K_CHASE_L2, K_CHASE_L1, far),
    RULE("PAPI_L2_DCW PAPI_L2_TCW", STORES_PAST_L1, K_SCATTER_L2, K_CHASE_L1, far),
    RULE(L2_MISSES " " L3_ACCESSES, PAST_L2, K_CHASE_L3 | K_CHASE_MEMORY, K_CHASE_L1 | K_CHASE_L2, far),
    RULE("PAPI_L2_STM PAPI_L3_DCW PAPI_L3_TCW PAPI_L3_STM", Q(STORES_TO_MEMORY), K_SCATTER_MEMORY, K_CHASE_L1 | K_SCATTER_L2, far),
    RULE("PAPI_L2_ICH", Q(CODE_FROM_L2), K_CALL_L2, K_CHASE_L2, fetches),
    RULE("PAPI_L2_ICM PAPI_L3_ICA PAPI_L3_ICR PAPI_L3_ICM", Q(CODE_FROM_MEMORY), K_CALL_MEMORY, K_CHASE_L1 | K_CHASE_MEMORY, fetches),

    RULE("PAPI_L3_DCH PAPI_L3_TCH", Q(LOADS_FROM_L3), K_CHASE_L3, K_CHASE_L1 | K_CHASE_L2, far),
    RULE("PAPI_L3_DCM PAPI_L3_LDM PAPI_L3_TCM", Q(LOADS_FROM_MEMORY), K_CHASE_MEMORY, K_CHASE_L1 | K_CHASE_L2 | K_CHASE_L3, far),
    RULE("PAPI_TLB_DM PAPI_TLB_TL", Q(PAGE_WALKS), K_CHASE_PAGES, K_CHASE_L1, near),

    RULE("perf::PAGE-FAULTS perf::MINOR-FAULTS", Q(PAGE_FAULTS), K_FAULTS, K_SPIN, exact),
    RULE(CLOCKS, Q(CPU_NANOSECONDS), K_SPIN, 0, clock_time),
    RULE("perf::CONTEXT-SWITCHES", Q(SWITCHES), K_NAPS, K_SPIN, switches),

    /* Metrics. A row for one that this processor or this release lacks is never used. */
    RATE("flop_rate", 1, Q(SINGLE_OPERATIONS) | Q(DOUBLE_OPERATIONS), K_FP | K_STREAM_L1, K_ADDS, flops),
    RATE("sp_flop_rate", 1, Q(SINGLE_OPERATIONS), K_FP, K_ADDS | K_STREAM_L1, flops),
    RATE("dp_flop_rate", 1, Q(DOUBLE_OPERATIONS), K_FP | K_STREAM_L1, K_ADDS, flops),
    RATE("l2_bandwidth", LINE, PAST_L1, K_STREAM_L2, K_STREAM_L1, stream),
    RATE("l3_bandwidth", LINE, PAST_L2, K_STREAM_L3, K_STREAM_L1 | K_STREAM_L2, written),
    RATE("miss_bandwidth", LINE, Q(LOADS_FROM_MEMORY), K_STREAM_MEMORY, K_STREAM_L1 | K_STREAM_L2 | K_STREAM_L3, stream),
    RATE("memory_read_bandwidth", LINE, Q(LOADS_FROM_MEMORY), K_STREAM_MEMORY, K_STREAM_L1, stream),
    RATE("memory_bandwidth", LINE, Q(LOADS_FROM_MEMORY), K_STREAM_MEMORY, K_STREAM_L1, written),
    VALUE("intensity", (double)STREAM_OPERATIONS / LINE, K_STREAM_MEMORY, K_CHASE_MEMORY, quotient),

    /* A misprediction also starves the front end, and some processors give it no part of its own. */
    LEADS(K_CHASE_MEMORY, "backend_bound backend_stalled memory_stalled stalled other_slots"),
    LEADS(K_COIN, "bad_speculation frontend_bound frontend_stalled flushed issuing other_slots"),
    LEADS(K_NOPS, "retiring completing issuing unstalled"),
    VALUE("bad_speculation", 50, K_COIN, K_CHASE_MEMORY, share),
};
/* clang-format on */

static bool names_have(const char *names, const char *name)
{
    const size_t length = strlen(name);
    for (const char *word = names; *word; word = strchr(word, ' ') + 1)
        if (strncmp(word, name, length) == 0 && word[length] == ' ')
            return true;
    return false;
}

static struct expectation expectation_of(const struct rule *rule, const char *note,
                                         struct kernel *kernel)
{
    double count = !rule->quantities && (kernel->kind & rule->moved_by) ? rule->unit : 0;
    for (enum quantity quantity = 0; quantity < QUANTITY_COUNT; quantity++)
        if (rule->quantities & Q(quantity))
            count += rule->unit * kernel->per_turn[quantity];
    if ((kernel->kind & K_FMA) && strstr(note, "multiply-add twice"))
        count *= 2;
    const struct tolerance *tolerance = rule->tolerance;
    const double most =
        *note && tolerance->most_if_noted > 0 ? tolerance->most_if_noted : tolerance->most;
    return (struct expectation){
        .kernel = kernel,
        .moves = (kernel->kind & rule->moved_by) && count > 0,
        .measure = rule->measure,
        .leaders = rule->leaders,
        .count = count,
        .least = count > 0 ? count * tolerance->least : -rule->unit * tolerance->slack,
        .most = count > 0 ? count * most : rule->unit * tolerance->slack,
    };
}

const char *expectations_find(const char *name, const char *note, struct kernels *kernels,
                              struct expectations *expectations)
{
    note = note ? note : "";
    expectations->count = 0;
    bool known = false, needs_unmoved = false;
    size_t moving = 0;
    for (const struct rule *rule = rules; rule < rules + LENGTH_OF(rules); rule++) {
        if (!names_have(rule->names, name) || (rule->unless_noted && *note))
            continue;
        known = true;
        needs_unmoved |= rule->not_moved_by != 0;
        for (struct kernel *kernel = kernels->all; kernel < kernels->all + kernels->count; kernel++)
            if (kernel->kind & (rule->moved_by | rule->not_moved_by)) {
                expectations->all[expectations->count] = expectation_of(rule, note, kernel);
                moving += expectations->all[expectations->count++].moves;
            }
    }
    if (!known)
        return "no kernel has a known count of it";
    if (strstr(note, "x87 uops only"))
        return "it counts only x87 arithmetic, which no kernel does";
    if (strstr(note, "Rough:") == note)
        return "its note says that the count is rough";
    if (moving == 0 || (needs_unmoved && moving == expectations->count))
        return "its kernels need instructions, or caches of known sizes, that this host lacks";
    return NULL;
}

double topdown_margin(const struct metric_set *set, const double *values, const char *leaders,
                      const char **largest)
{
    double own = 0, rival = 0, most = -INFINITY;
    for (size_t i = 0; i < set->count; i++) {
        const struct metric *part = &set->metrics[i];
        /* What a core's other threads take is not the kernel's doing. */
        if (!metric_is_top_part(part) || names_have("smt_contention thread_blocked ", part->name))
            continue;
        if (isnan(values[i]))
            return NAN;
        if (names_have(leaders, part->name))
            own += values[i];
        else if (values[i] > rival)
            rival = values[i];
        if (values[i] > most) {
            most = values[i];
            *largest = part->name;
        }
    }
    return own - rival;
}

static int value_compare(const void *one, const void *other)
{
    const double left = *(const double *)one, right = *(const double *)other;
    return (left > right) - (left < right);
}

enum outcome outcome_of_repeats(double values[REPEATS], double least, double most)
{
    int below = 0, above = 0;
    for (int i = 0; i < REPEATS; i++) {
        values[i] = isnan(values[i]) ? -INFINITY : values[i];
        below += values[i] < least;
        above += values[i] > most;
    }
    qsort(values, REPEATS, sizeof *values, value_compare);
    if (below + above <= 1)
        return OUTCOME_RIGHT;
    if (below < REPEATS && above < REPEATS)
        return OUTCOME_NOISY;
    /* Values that scatter by more than they miss the range prove nothing. */
    const double median = values[REPEATS / 2], distance = above ? median - most : least - median;
    return isinf(median) || distance > values[REPEATS - 2] - values[1] ? OUTCOME_WRONG
                                                                       : OUTCOME_NOISY;
}
