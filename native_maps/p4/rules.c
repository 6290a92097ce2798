/* Where Linux puts a Pentium 4 code, and which codes it rejects or would count wrongly. */
#include "native_maps/p4/p4.h"

/* With Hyper-Threading, the driver checks a per-core event against its first event's masks. */
enum {
    MASKS_LEFT_TO_PER_CORE_EVENTS = 0x7f
};

/* Each is followed by its mask for other agents. */
enum {
    FSB_OWN_MASKS = 1 << 1 | 1 << 4
};

static bool host_is(const struct target *target, const struct event *event, enum p4_fact fact)
{
    return event->map == target->host_map && target->facts[fact];
}

static uint64_t masks_accepted(const struct p4_event *known)
{
    uint64_t accepted = 0;
    for (size_t i = 0; i < known->mask_count; i++)
        if (!known->masks[i].rejected)
            accepted |= 1U << known->masks[i].bit;
    return accepted;
}

/* Why no Pentium 4 counts this code under Linux, or NULL. */
static const char *code_fault(const struct p4_event *known, uint64_t code)
{
    if (!known || known->index == NO_INDEX)
        return "Linux's Netburst driver has no such event, so it cannot be programmed";
    if (known->traits & NO_MASK_TAKEN)
        return "Linux's Netburst driver takes this event only with an empty mask, which counts "
               "nothing; FSB_DATA_ACTIVITY and IOQ_ALLOCATION measure the bus";
    if (P4_FIELD(code, MASK) & ~masks_accepted(known))
        return "Linux's Netburst driver cannot program this mask; choose among the event's others";
    if (!P4_FIELD(code, MASK) && !P4_FLAG(code, COMPLEMENT))
        return "the event mask (bits 41 to 56) is empty, so nothing would be counted";
    if (known == p4_rows[P4_ROW_FSB_DATA_ACTIVITY].event &&
        P4_FIELD(code, MASK) & P4_FIELD(code, MASK) >> 1 & FSB_OWN_MASKS)
        return "an _OWN mask and its _OTHER mask exclude each other; count them in separate runs";
    if (P4_FLAG(code, PEBS) || (code & P4_METRIC_MAX) >= P4_METRIC_COUNT)
        return "Linux's Netburst driver has no PEBS (bit 7), and replay metrics up to 9 only";
    return NULL;
}

static void hyper_threading_limit(const struct target *target, const struct p4_event *known,
                                  struct event *event)
{
    if (known->traits & ONE_ESCR)
        event_mark_unavailable(
            event, REFUSAL_UNSUPPORTED,
            "with Hyper-Threading, Linux gives this event the registers of the core's other "
            "logical CPU, which spoils the counts; turn Hyper-Threading off");
    else if (P4_FIELD(event->config, MASK) & ~(uint64_t)MASKS_LEFT_TO_PER_CORE_EVENTS)
        event_mark_unavailable(
            event, REFUSAL_UNSUPPORTED,
            "with Hyper-Threading, a fault in Linux's Netburst driver rejects the FP and "
            "SIMD events; turn Hyper-Threading off in the firmware");
    else if (!privileges_allow(&target->privileges, PARANOID_CPU))
        event_mark_unavailable(
            event, REFUSAL_PERMISSION,
            "with Hyper-Threading this event sees both logical CPUs of a core, which needs "
            "CAP_PERFMON or sysctl kernel.perf_event_paranoid=0");
}

static const char *caveat_of(const struct p4_event *known)
{
    if (known->traits & ONLY_TAGS)
        return "only marks uops, so its own count means nothing";
    if (known->traits & NEEDS_TAGGER)
        return "needs an event in its set that marks uops";
    if (known->traits & LATE_MODELS)
        return "models 3, 4 and 6 only";
    if ((known->traits & ONE_ESCR) || ((known->traits & PER_CORE) && known->escr == P4_FIRM_ESCR0))
        return "refused with Hyper-Threading";
    if (known->traits & PER_CORE)
        return "with Hyper-Threading it counts for both logical CPUs, and needs CAP_PERFMON or "
               "perf_event_paranoid 0";
    return NULL;
}

static void alternative_add(struct event *event, uint64_t code)
{
    const enum p4_register escr = p4_event_of_code(code)->escr;
    struct alternative *alternative = event_add_alternative(event, code, p4_escrs[escr].counters);
    alternative_set_register(alternative, escr, 0);
    if (code & P4_METRIC_MAX)
        alternative_set_register(alternative, P4_REPLAY_METRIC, code & P4_METRIC_MAX);
}

static uint64_t cycles_code(void)
{
    return P4_CODE(GLOBAL_POWER_EVENTS, 1) | P4_BITS(1, ALIAS);
}

/* The driver's stand-in for cycles is a test that every cycle passes: at most 15 uops retired. */
static void stand_in_add(struct event *event)
{
    const uint64_t compared = P4_BITS(P4_INDEX_MAX, INDEX) | P4_COUNTING_BITS | P4_BITS(1, ALIAS);
    if ((event->config & compared) != cycles_code())
        return;
    alternative_add(event, P4_CODE(EXECUTION_EVENT, 0xff) | P4_BITS(P4_THRESHOLD_MAX, THRESHOLD) |
                               P4_BITS(1, COMPLEMENT) | P4_BITS(1, COMPARE) | P4_BITS(1, ALIAS));
    /* The driver never moves an event to make room for a later one. */
    event->open_rank = 1;
}

void p4_constrain(const struct target *target, const struct model *kind, struct event *event)
{
    (void)kind;
    const struct p4_event *known = p4_event_of_code(event->config);
    const char *fault = code_fault(known, event->config);
    if (fault)
        event_mark_unavailable(event, REFUSAL_UNSUPPORTED, fault);
    if (!known)
        return;
    if ((known->traits & LATE_MODELS) && host_is(target, event, P4_EARLY_MODEL))
        event_mark_unavailable(event, REFUSAL_UNSUPPORTED,
                               "only models 3, 4 and 6 have this event; count INSTR_RETIRED");
    if ((known->traits & (PER_CORE | ONE_ESCR)) && host_is(target, event, P4_HYPER_THREADING))
        hyper_threading_limit(target, known, event);
    event->caveat = caveat_of(known);
    p4_companions_set(event);
    alternative_add(event, event->config);
    stand_in_add(event);
}
