/*
 * Prints what the loaded PAPI answers to a program, as lines of "question = answer". A figure that
 * was measured has ~ in place of =.
 *   answers --list   prints the native events' names instead
 *   answers FILE     also asks about the names in that file
 */
#include <dlfcn.h>
#include <papi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NUMBER(subject, record, field)                                                             \
    printf("%s %s = %lld\n", subject, #field, (long long)(record)->field)
#define TEXT(subject, record, field) printf("%s %s = %s\n", subject, #field, (record)->field)
/* The section's name tells apart the calls that read the same. */
#define ASK(call) printf("%s %s = %lld\n", section, #call, (long long)(call))

#define FAULTS "perf::PAGE-FAULTS"
#define CLOCK "perf::TASK-CLOCK"

enum {
    NO_SET = 99,
    NO_COMPONENT = 99,
    NO_NATIVE = PAPI_NATIVE_MASK | 0xfffff,
};

static const char *section;
static const char *names_path;
static long long values[4];
static int set = PAPI_NULL;
static int code;

static void papi_start(void)
{
    if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT)
        exit(EXIT_FAILURE);
}

static int code_of(const char *name)
{
    int found = PAPI_NULL;
    PAPI_event_name_to_code(name, &found);
    return found;
}

/* The program has libpfm4 loaded, and counts on PAPI to initialize it. */
static void library(void)
{
    void *libpfm = dlopen("libpfm.so.4", RTLD_LAZY);
    void *address = libpfm ? dlsym(libpfm, "pfm_find_event") : NULL;
    int (*find_event)(const char *);
    memcpy(&find_event, &address, sizeof address);
    ASK(PAPI_is_initialized());
    ASK(PAPI_create_eventset(&set));
    ASK(PAPI_event_name_to_code(FAULTS, &code));
    ASK(PAPI_thread_init(NULL));
    ASK(PAPI_library_init(PAPI_VER_CURRENT + 1));
    ASK(PAPI_library_init(PAPI_VER_CURRENT));
    ASK(find_event && find_event(CLOCK) >= 0);
    ASK(PAPI_disable_component(0));
    ASK(PAPI_multiplex_init());
    ASK(PAPI_get_opt(PAPI_LIB_VERSION, NULL));
    ASK(PAPI_get_component_index("perf_event"));
    ASK(PAPI_get_component_index("perf_event_uncore"));
    ASK(PAPI_get_component_index("zebra"));
    ASK(PAPI_get_component_info(NO_COMPONENT) == NULL);
    ASK(PAPI_get_executable_info()->address_info.text_start != NULL);
    ASK(PAPI_get_shared_lib_info()->count > 0);
    for (int error = 0; error > -PAPI_NUM_ERRORS; error--)
        printf("error %d = %s\n", error, PAPI_strerror(error));
}

static void hardware(void)
{
    papi_start();
    const PAPI_hw_info_t *info = PAPI_get_hardware_info();
#define HARDWARE(field) NUMBER("hardware", info, field)
    HARDWARE(ncpu), HARDWARE(threads), HARDWARE(cores), HARDWARE(sockets), HARDWARE(nnodes);
    HARDWARE(totalcpus), HARDWARE(vendor), HARDWARE(model), HARDWARE(revision);
    HARDWARE(cpuid_family), HARDWARE(cpuid_model), HARDWARE(cpuid_stepping), HARDWARE(virtualized);
    HARDWARE(mem_hierarchy.levels);
    printf("hardware cpu_max_mhz ~ %d\nhardware cpu_min_mhz ~ %d\n", info->cpu_max_mhz,
           info->cpu_min_mhz);
    TEXT("hardware", info, vendor_string), TEXT("hardware", info, model_string);
    TEXT("hardware", info, virtual_vendor_string);
    for (int level = 0; level < info->mem_hierarchy.levels; level++) {
        for (int i = 0; i < PAPI_MH_MAX_LEVELS; i++) {
            const PAPI_mh_cache_info_t *cache = &info->mem_hierarchy.level[level].cache[i];
            const PAPI_mh_tlb_info_t *tlb = &info->mem_hierarchy.level[level].tlb[i];
            printf("level %d part %d = %d %d %d %d, %d %d\n", level, i, cache->type, cache->size,
                   cache->line_size, cache->associativity, tlb->type, tlb->num_entries);
        }
    }
}

static double nanoseconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* Tries again if the thread was interrupted between a reading of the timer and one of the clock. */
static void timer_rate(const char *name, long long (*timer)(void), clockid_t clock)
{
    for (int tries = 0; tries < 100; tries++) {
        const double before = nanoseconds(clock);
        const long long first = timer();
        const double begin = nanoseconds(clock);
        double end = begin;
        while (end - begin < 5e6)
            end = nanoseconds(clock);
        const long long last = timer();
        if (nanoseconds(clock) - before < 1.02 * (end - begin)) {
            printf("timer %s per nanosecond ~ %g\n", name, (double)(last - first) / (end - begin));
            return;
        }
    }
}

static void timers(void)
{
    papi_start();
#define RATE(timer, clock) timer_rate(#timer, timer, clock)
    RATE(PAPI_get_real_usec, CLOCK_MONOTONIC), RATE(PAPI_get_virt_usec, CLOCK_THREAD_CPUTIME_ID);
    RATE(PAPI_get_real_nsec, CLOCK_MONOTONIC), RATE(PAPI_get_virt_nsec, CLOCK_THREAD_CPUTIME_ID);
    RATE(PAPI_get_real_cyc, CLOCK_MONOTONIC), RATE(PAPI_get_virt_cyc, CLOCK_THREAD_CPUTIME_ID);
}

static void component_describe(int index)
{
    const PAPI_component_info_t *info = PAPI_get_component_info(index);
    TEXT(info->name, info, short_name), TEXT(info->name, info, description);
    TEXT(info->name, info, version), TEXT(info->name, info, support_version);
    TEXT(info->name, info, kernel_version), TEXT(info->name, info, disabled_reason);
#define FIELD(field) NUMBER(info->name, info, field)
    FIELD(disabled), FIELD(initialized), FIELD(CmpIdx), FIELD(num_cntrs), FIELD(num_mpx_cntrs);
    FIELD(num_preset_events), FIELD(num_native_events), FIELD(default_domain);
    FIELD(available_domains), FIELD(default_granularity), FIELD(available_granularities);
    FIELD(hardware_intr_sig), FIELD(component_type), FIELD(hardware_intr), FIELD(precise_intr);
    FIELD(posix1b_timers), FIELD(kernel_profile), FIELD(kernel_multiplex), FIELD(fast_counter_read);
    FIELD(fast_real_timer), FIELD(fast_virtual_timer), FIELD(attach), FIELD(attach_must_ptrace);
    FIELD(cntr_umasks), FIELD(cpu), FIELD(inherit);
    /* Stock has freed the prefixes of a disabled component. */
    for (int i = 0; !info->disabled && i < PAPI_PMU_MAX && info->pmu_names[i]; i++)
        printf("%s has the prefix %s = 1\n", info->name, info->pmu_names[i]);
}

static void components(void)
{
    papi_start();
    component_describe(0);
    component_describe(1);
    ASK(PAPI_num_cmp_hwctrs(0) == PAPI_get_component_info(0)->num_cntrs);
    ASK(PAPI_num_cmp_hwctrs(1));
    ASK(PAPI_num_cmp_hwctrs(NO_COMPONENT));
    ASK(PAPI_get_opt(PAPI_MAX_MPX_CTRS, NULL));
    ASK(PAPI_get_opt(PAPI_DEFDOM, NULL));
    ASK(PAPI_get_opt(PAPI_DEFGRN, NULL));
    code = PAPI_NATIVE_MASK;
    ASK(PAPI_enum_cmp_event(&code, PAPI_ENUM_FIRST, 1));
    ASK(PAPI_enum_cmp_event(&code, PAPI_ENUM_FIRST, NO_COMPONENT));
}

static void presets(void)
{
    papi_start();
    static PAPI_event_info_t info;
    int available = 0;
    code = PAPI_PRESET_MASK;
    int more = PAPI_enum_event(&code, PAPI_ENUM_FIRST);
    for (; more == PAPI_OK; more = PAPI_enum_event(&code, PAPI_ENUM_EVENTS)) {
        const int outcome = PAPI_get_event_info(code, &info);
        printf("preset %#x = %d %s, %s, %s, %#x\n", code, outcome, info.symbol, info.short_descr,
               info.long_descr, info.event_type);
        printf("%s is available = %d\n", info.symbol, PAPI_query_event(code));
        available += info.count > 0;
    }
    ASK(more);
    ASK(available == PAPI_get_component_info(0)->num_preset_events);
}

static void native_describe(const char *name)
{
    static PAPI_event_info_t info;
    ASK(PAPI_get_event_info(code_of(name), &info));
    TEXT(name, &info, symbol), TEXT(name, &info, short_descr), TEXT(name, &info, units);
    TEXT(name, &info, derived), TEXT(name, &info, note);
    NUMBER(name, &info, component_index), NUMBER(name, &info, location);
    NUMBER(name, &info, data_type), NUMBER(name, &info, value_type), NUMBER(name, &info, timescope);
    NUMBER(name, &info, update_type), NUMBER(name, &info, count);
    ASK(strlen(info.long_descr) > 0);
}

static void natives(void)
{
    papi_start();
    char name[PAPI_HUGE_STR_LEN];
    char spelling[PAPI_HUGE_STR_LEN];
    FILE *names = fopen(names_path, "re");
    while (names && fscanf(names, "%1023s", name) == 1) {
        code = code_of(name);
        const bool leads_back =
            PAPI_event_code_to_name(code, spelling) == PAPI_OK && code_of(spelling) == code;
        printf("native %s = %d %d %d\n", name, PAPI_query_event(code),
               PAPI_get_event_component(code), leads_back);
    }
    if (names)
        fclose(names);
    native_describe(CLOCK);
    code = code_of(CLOCK);
    ASK(PAPI_enum_event(&code, PAPI_NTV_ENUM_UMASKS));
    ASK(PAPI_enum_event(&code, PAPI_NTV_ENUM_UMASK_COMBOS));
    ASK(PAPI_enum_event(&code, PAPI_NTV_ENUM_GROUPS));
}

static void wrong_names(void)
{
    papi_start();
    static PAPI_event_info_t info;
    char name[PAPI_MAX_STR_LEN];
    ASK(PAPI_event_name_to_code(NULL, &code));
    ASK(PAPI_event_name_to_code(FAULTS, NULL));
    ASK(PAPI_event_name_to_code("", &code));
    ASK(PAPI_event_name_to_code("ZEBRA", &code));
    ASK(PAPI_event_name_to_code("PAPI_ZEBRA", &code));
    ASK(PAPI_event_name_to_code("perf::ZEBRA", &code));
    ASK(PAPI_event_name_to_code("zebra::CYCLES", &code));
    ASK(PAPI_event_name_to_code("zebra:::CYCLES", &code));
    ASK(PAPI_event_name_to_code("perf_event:::" FAULTS, &code));
    ASK(PAPI_event_name_to_code("perf_event_uncore:::" FAULTS, &code));
    ASK(PAPI_event_name_to_code(FAULTS ":zebra", &code));
    ASK(PAPI_event_name_to_code(FAULTS ":u=7", &code));
    ASK(PAPI_event_code_to_name(NO_NATIVE, name));
    ASK(PAPI_event_code_to_name(PAPI_TOT_CYC, NULL));
    ASK(PAPI_get_event_info(NO_NATIVE, &info));
    ASK(PAPI_get_event_info(PAPI_TOT_CYC, NULL));
    ASK(PAPI_query_event(0));
    ASK(PAPI_query_event(NO_NATIVE));
    ASK(PAPI_query_event(PAPI_PRESET_MASK | 0xfff));
    ASK(PAPI_get_event_component(NO_NATIVE));
}

static void overflow_ignore(int handle, void *address, long long vector, void *context)
{
    (void)handle, (void)address, (void)vector, (void)context;
}

enum set_state {
    SET_MISSING,
    SET_NEW,
    SET_EMPTY,
    SET_STOPPED,
    SET_RUNNING,
};

static void set_renew(enum set_state state)
{
    PAPI_stop(set, NULL);
    if (PAPI_get_eventset_component(set) >= 0)
        PAPI_cleanup_eventset(set);
    PAPI_destroy_eventset(&set);
    set = state == SET_MISSING ? NO_SET : PAPI_NULL;
    if ((state >= SET_NEW && PAPI_create_eventset(&set)) ||
        (state >= SET_EMPTY && PAPI_assign_eventset_component(set, 0)) ||
        (state >= SET_STOPPED && PAPI_add_named_event(set, FAULTS)) ||
        (state >= SET_RUNNING && PAPI_start(set)))
        exit(EXIT_FAILURE);
}

static int option_set(int kind, int value)
{
    return PAPI_set_opt(kind, &(PAPI_option_t){.domain = {.eventset = set, .domain = value}});
}

static int domain_get(void)
{
    PAPI_option_t option = {.domain = {.eventset = set}};
    const int outcome = PAPI_get_opt(PAPI_DOMAIN, &option);
    return outcome == PAPI_OK ? option.domain.domain : outcome;
}

/* Returns the error for a set that is full. */
static int set_fill(void)
{
    int outcome = PAPI_OK;
    for (int period = 1; outcome == PAPI_OK && period < 40; period++) {
        char name[PAPI_MAX_STR_LEN];
        snprintf(name, sizeof name, "perf::CYCLES:period=%d", period);
        outcome = PAPI_add_named_event(set, name);
    }
    return outcome;
}

static void set_ask(enum set_state state)
{
    int number = 4;
    int codes[4];
#define QUESTION(call) (set_renew(state), printf("%s %s = %d\n", section, #call, call))
    QUESTION(PAPI_start(set));
    QUESTION(PAPI_stop(set, values));
    QUESTION(PAPI_stop(set, NULL));
    QUESTION(PAPI_read(set, values));
    QUESTION(PAPI_read(set, NULL));
    QUESTION(PAPI_read_ts(set, values, &values[3]));
    QUESTION(PAPI_accum(set, values));
    QUESTION(PAPI_accum(set, NULL));
    QUESTION(PAPI_reset(set));
    QUESTION(PAPI_write(set, values));
    QUESTION(PAPI_num_events(set));
    QUESTION(PAPI_state(set, &number) ? -1 : number);
    QUESTION(PAPI_list_events(set, codes, &number) ? -1 : number);
    QUESTION(PAPI_get_eventset_component(set));
    QUESTION(PAPI_get_multiplex(set));
    QUESTION(domain_get());
    QUESTION(PAPI_add_event(set, 0));
    QUESTION(PAPI_add_event(set, NO_NATIVE));
    QUESTION(PAPI_add_event(set, PAPI_TLB_SD));
    QUESTION(PAPI_add_event(set, PAPI_TOT_CYC));
    QUESTION(set_fill());
    QUESTION(PAPI_add_named_event(set, FAULTS));
    QUESTION(PAPI_add_named_event(set, CLOCK));
    if (state != SET_NEW) { /* which has a section of its own, as stock crashes */
        QUESTION(PAPI_remove_named_event(set, FAULTS));
        QUESTION(PAPI_remove_named_event(set, CLOCK));
    }
    QUESTION(PAPI_assign_eventset_component(set, 0));
    QUESTION(PAPI_assign_eventset_component(set, NO_COMPONENT));
    QUESTION(PAPI_set_multiplex(set));
    QUESTION(PAPI_attach(set, (unsigned long)getpid()));
    QUESTION(PAPI_attach(set, 0x7ffffff0));
    QUESTION(PAPI_detach(set));
    QUESTION(option_set(PAPI_DOMAIN, 0));
    QUESTION(option_set(PAPI_DOMAIN, PAPI_DOM_ALL));
    QUESTION(option_set(PAPI_GRANUL, PAPI_GRN_PROC));
    QUESTION(option_set(PAPI_INHERIT, PAPI_INHERIT_ALL));
    QUESTION(PAPI_overflow(set, code_of(FAULTS), 100, 0, overflow_ignore));
    QUESTION(PAPI_overflow(set, code_of(FAULTS), -1, 0, overflow_ignore));
    QUESTION(PAPI_overflow(set, code_of(FAULTS), 0, 0, overflow_ignore));
    QUESTION(PAPI_overflow(set, code_of(FAULTS), 100, 0, NULL));
    QUESTION(PAPI_overflow(set, code_of(CLOCK), 100, 0, overflow_ignore));
    QUESTION(PAPI_cleanup_eventset(set));
    QUESTION(PAPI_destroy_eventset(&set));
}

static void set_questions(void)
{
    static const char *const states[] = {
        "no set:", "new set:", "empty set:", "stopped set:", "running set:"};
    papi_start();
    for (enum set_state state = SET_MISSING; state <= SET_RUNNING; state++) {
        section = states[state];
        set_ask(state);
    }
}

static void early_removal(void)
{
    papi_start();
    set_renew(SET_NEW);
    ASK(PAPI_remove_named_event(set, FAULTS));
}

static void natives_list(void)
{
    papi_start();
    char name[PAPI_HUGE_STR_LEN];
    for (int component = 0; component < 2; component++) {
        code = PAPI_NATIVE_MASK;
        for (int more = PAPI_enum_cmp_event(&code, PAPI_ENUM_FIRST, component); more == PAPI_OK;
             more = PAPI_enum_cmp_event(&code, PAPI_ENUM_EVENTS, component))
            if (PAPI_event_code_to_name(code, name) == PAPI_OK)
                puts(name);
    }
}

/* A crash then costs only one section's answers. */
static void section_run(const char *name, void (*questions)(void))
{
    if (fork() == 0) {
        section = name;
        questions();
        exit(EXIT_SUCCESS);
    }
    int status = -1;
    wait(&status);
    printf("the section %s = %s\n", name, status == 0 ? "ends" : "crashes");
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return EXIT_FAILURE;
    if (strcmp(argv[1], "--list") == 0) {
        natives_list();
        return EXIT_SUCCESS;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    names_path = argv[1];
#define SECTION(questions) section_run(#questions, questions)
    SECTION(library), SECTION(hardware), SECTION(timers), SECTION(components);
    SECTION(presets), SECTION(natives), SECTION(wrong_names), SECTION(set_questions);
    SECTION(early_removal);
    return EXIT_SUCCESS;
}
