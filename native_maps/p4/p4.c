/* The descriptor of the Pentium 4 and the other Netburst processors. */
#include "lib/base/text.h"
#include "native_maps/p4/encode.h"
#include "native_maps/p4/host.h"
#include "native_maps/p4/rules.h"
#include "native_maps/p4/table.h"

static const struct map_alias aliases[] = {
    {"UOPS_TYPE", "UOP_TYPE"},           /* libpfm4 */
    {"BRANH_RETIRED", "BRANCH_RETIRED"}, /* PAPI's map-p4.h */
};

static bool has_l3(const struct target *target)
{
    return p4_has(target, P4_L3);
}

static const struct preset presets[] = {
#include "native_maps/p4/presets.def"
};

static const char *const counter_names[] = {
    "BPU_COUNTER0",   "BPU_COUNTER1",   "BPU_COUNTER2", "BPU_COUNTER3",   "MS_COUNTER0",
    "MS_COUNTER1",    "MS_COUNTER2",    "MS_COUNTER3",  "FLAME_COUNTER0", "FLAME_COUNTER1",
    "FLAME_COUNTER2", "FLAME_COUNTER3", "IQ_COUNTER0",  "IQ_COUNTER1",    "IQ_COUNTER2",
    "IQ_COUNTER3",    "IQ_COUNTER4",    "IQ_COUNTER5",
};

static struct map_index name_index SPARSE;

const struct map p4_map = {
    .name = "p4",
    .title = "Pentium 4",
    .prefixes = (const char *const[]){"p4", "netburst", "netburst_p", NULL},
    .no_driver = "the kernel does not drive this Pentium 4's counters; it needs "
                 "CONFIG_PERF_EVENTS, and a virtual machine does not pass them on",
    .events = p4_listing,
    .event_count = P4_ROW_COUNT,
    .aliases = aliases,
    .alias_count = LENGTH_OF(aliases),
    .index = &name_index,
    .presets = presets,
    .preset_count = LENGTH_OF(presets),
    .counters_at_once = 9, /* Linux keeps the other nine for a second logical CPU */
    .counter_names = counter_names,
    .registers = p4_registers,
    /* The driver loads a counter with the period left to its last user, so that must not vary. */
    .quirks =
        {
            .counting_period = UINT64_C(1) << 62,
            .base_after_enable = true,
            .no_multiplex = "Linux's Netburst driver puts groups that should take turns on one "
                            "counter at once; count them in separate runs (see pmumap plan)",
            .no_overflow =
                "Linux's Netburst driver miscounts an event that has an overflow period; "
                "use PAPI_OVERFLOW_FORCE_SW or PAPI_PROFIL_FORCE_SW",
            /* The longest period, less one as long as the watchdog's. */
            .least_jump = (UINT64_C(1) << 39) - (UINT64_C(1) << 36),
            .claim_counters = p4_visit_each_cpu,
            .exclusive = true,
        },
    .detect = p4_detect,
    .learn = p4_learn,
    .modifier = p4_modifier,
    .encode = p4_encode,
    .constrain = p4_constrain,
    .translate_generic = p4_translate_generic,
    .fields = p4_fields,
    .reserved = p4_reserved,
};
