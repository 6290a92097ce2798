/* The two components' tables of contents, their start and their end. */
#include <stdio.h>

#include "components/pmumap/compat/repairs.h"
#include "components/pmumap/perf_event/component.h"
#include "components/pmumap/perf_event/event_set.h"
#include "components/pmumap/perf_event/inventory.h"
#include "components/pmumap/perf_event/natives.h"
#include "components/pmumap/perf_event/presets.h"
#include "components/pmumap/perf_event/report.h"
#include "components/pmumap/pmumap.h"
#include "lib/base/text.h"
#include "lib/count/probe.h"
#include "native_maps/registry.h"

/* PAPI needs a number above 0, and allows that many events to overflow at once. */
enum {
    COUNTERS_IF_UNKNOWN = 4
};

struct host host;

/* Refuses a wrong setting, and with REFUSAL_PERMISSION or REFUSAL_UNSUPPORTED a host that lets us
 * count nothing. */
static bool host_read(struct refusal *why)
{
    if (!target_read(&host.target, &registry, getenv("PMUMAP_CPU"), why))
        return refusal_prefix(why, "PMUMAP_CPU");
    /* Another processor's events are there to be read about, not counted. */
    const bool describes_another = !target_is_host(&host.target);
    if (!engine_open(&host.engine, &host.target, why) ||
        (!describes_another && !probe_permission(why)))
        return false;
    host.libpfm = target_has_pmu(&host.target) && !host.target.map ? libpfm_load() : NULL;
    return true;
}

bool host_probe(const struct event *event, struct refusal *why)
{
    return probe_event(&host.engine, event, why);
}

static int counters_at_once(void)
{
    const struct map *map = target_listed_map(&host.target);
    if (map)
        return (int)target_counters_at_once(&host.target, map);
    const pfm_pmu_info_t *core = host.libpfm ? host.libpfm->core : NULL;
    const int counters = core ? core->num_cntrs + core->num_fixed_cntrs - host.target.watchdog : 0;
    return counters > 0 ? counters : COUNTERS_IF_UNKNOWN;
}

/* Tells PAPI's users what the component can do here. */
static void host_describe(void)
{
    PAPI_component_info_t *info = &_perf_event_vector.cmp_info;
    info->num_cntrs = counters_at_once();
    info->fast_counter_read = host.engine.user_reads;
    const int vendor = _papi_hwi_system_info.hw_info.vendor;
    info->fast_real_timer = vendor == PAPI_VENDOR_INTEL || vendor == PAPI_VENDOR_AMD;
    info->hardware_intr_sig = host.engine.signal;
    info->default_domain = PAPI_DOM_USER;
    info->default_granularity = PAPI_GRN_THR;
    /* PAPI_DOM_ALL stands for these, and so works for an ordinary user too. */
    const bool may_count_kernel = privileges_allow(&host.target.privileges, PARANOID_KERNEL);
    info->available_domains =
        PAPI_DOM_USER | PAPI_DOM_SUPERVISOR | (may_count_kernel ? PAPI_DOM_KERNEL : 0);
    /* A map for many cores cannot name this one. */
    const struct libpfm *pfm = host.target.in_papis_table ? libpfm_load() : host.libpfm;
    const struct map *map = host.target.host_map;
    repair_hardware_info(pfm && pfm->core ? pfm->core->desc : map ? map->title : NULL);
}

static void natives_drop(void)
{
    quick_sets_clear();
    counter_sets_destroy_all();
    listing_forget();
    natives_forget();
}

/* PAPI_library_init succeeds all the same, so a wrong setting is also said aloud. */
static int component_disable(const struct refusal *why)
{
    PAPI_component_info_t *info = &_perf_event_vector.cmp_info;
    if (why->kind == REFUSAL_PERMISSION || why->kind == REFUSAL_UNSUPPORTED)
        report(why);
    else
        fprintf(stderr, "PAPI Error: pmumap is disabled: %s\n", why->reason);
    info->num_native_events = 0;
    repair_hardware_info(NULL);
    /* The framework does not shut down a disabled component. */
    definitions_clear(false);
    natives_drop();
    text_copy(info->disabled_reason, sizeof info->disabled_reason, why->reason);
    info->disabled = report_code(why);
    return info->disabled;
}

static bool engine_start(struct refusal *why)
{
    repair_unknown_names();
    /* In a forked child init runs again, with no shutdown to clear what the parent left. */
    tables_guard_forks();
    quick_sets_clear();
    counter_sets_destroy_all();
    definitions_clear(false);
    return host_read(why);
}

static int component_init(int index)
{
    _perf_event_vector.cmp_info.CmpIdx = index;
    _perf_event_vector.cmp_info.disabled_reason[0] = '\0';
    struct refusal why;
    if (!engine_start(&why))
        return component_disable(&why);
    host_describe();
    inventory_describe();
    if (!presets_load(&why))
        return component_disable(&why);
    _perf_event_vector.cmp_info.initialized = true;
    return PAPI_OK;
}

static int component_shutdown(void)
{
    natives_drop();
    repair_free_old_tables();
    definitions_clear(true);
    _perf_event_vector.cmp_info.initialized = false;
    return PAPI_OK;
}

/* A program may have disabled the first component, and want this one. */
static int uncore_init(int index)
{
    _perf_event_uncore_vector.cmp_info.CmpIdx = index;
    struct refusal why;
    if ((_perf_event_vector.cmp_info.disabled && !engine_start(&why)) ||
        !uncore_component_open(&why))
        return uncore_component_disable(&why);
    _perf_event_uncore_vector.cmp_info.initialized = true;
    return PAPI_OK;
}

static int uncore_shutdown(void)
{
    natives_drop();
    _perf_event_uncore_vector.cmp_info.initialized = false;
    return PAPI_OK;
}

/* A thread has no state of ours: its sets hold it all. */
static int thread_shutdown(hwd_context_t *context)
{
    (void)context;
    return PAPI_OK;
}

/* A set is the same thing in both components. */
#define SHARED_INFO                                                                                \
    .version = PMUMAP_VERSION, .num_mpx_cntrs = SET_MAX_EVENTS, .kernel_multiplex = 1,             \
    .attach = 1, .attach_must_ptrace = 1, .cntr_umasks = 1, .cpu = 1, .inherit = 1
#define SHARED_HOOKS                                                                               \
    .size = {.context = 1,                                                                         \
             .control_state = sizeof(struct event_set),                                            \
             .reg_value = 1,                                                                       \
             .reg_alloc = 1},                                                                      \
    .shutdown_thread = thread_shutdown, .ntv_code_to_name = names_from_code,                       \
    .ntv_code_to_info = description_write, .init_control_state = event_set_init,                   \
    .allocate_registers = event_set_note_add, .update_control_state = event_set_update,            \
    .set_domain = event_set_domain, .ctl = event_set_control, .start = counting_start,             \
    .stop = counting_stop, .read = counting_read, .reset = counting_reset,                         \
    .write = counting_write, .set_overflow = overflow_set, .set_profile = overflow_set_profile,    \
    .stop_profiling = overflow_stop_profiling, .dispatch_timer = overflow_dispatch

/* PAPI gives presets and bare event names only to a component of this name. */
papi_vector_t _perf_event_vector = {
    .cmp_info =
        {
            .name = "perf_event",
            .short_name = "perf",
            .description = "pmumap: CPU counters through Linux perf_event",
            .num_cntrs = 1,
            .available_granularities = PAPI_GRN_THR | PAPI_GRN_PROC | PAPI_GRN_SYS,
            .hardware_intr = 1,
            .kernel_profile = 1,
            SHARED_INFO,
        },
    .init_component = component_init,
    .shutdown_component = component_shutdown,
    .ntv_name_to_code = names_to_code,
    .ntv_enum_events = listing_step,
    SHARED_HOOKS,
};

papi_vector_t _perf_event_uncore_vector = {
    .cmp_info =
        {
            .name = "perf_event_uncore",
            .short_name = "peu",
            .description = "pmumap: uncore counters through Linux perf_event",
            .default_domain = PAPI_DOM_ALL,
            .available_domains = PAPI_DOM_USER | PAPI_DOM_KERNEL | PAPI_DOM_SUPERVISOR,
            .default_granularity = PAPI_GRN_SYS,
            .available_granularities = PAPI_GRN_SYS,
            SHARED_INFO,
        },
    .init_component = uncore_init,
    .shutdown_component = uncore_shutdown,
    .ntv_name_to_code = uncore_names_to_code,
    .ntv_enum_events = uncore_listing_step,
    SHARED_HOOKS,
};
