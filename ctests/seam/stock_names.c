/*
 * Every name that libpfm4 encodes, and so stock PAPI takes, must reach the kernel from us with the
 * same type, configs and exclude bits. PMUS lists libpfm4's PMUs to try in place of a quick few.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <perfmon/pfmlib_perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ctests/seam/fake_kernel.h"
#include "ctests/support/papi_sets.h"
#include "ctests/support/recorded_host.h"
#include "lib/base/host_files.h"
#include "lib/base/text.h"
#include "native_maps/libpfm/library.h"
#include "native_maps/linux/linux.h"

enum {
    UNCORE_TYPE = 17,
    MOST_FAULTS = 8,
    NOT_IN_LIBPFM = 77,
};

static const struct libpfm *pfm;
static int set;
static unsigned compared, faults;

/* libpfm4 looks for uncore PMUs in the real sysfs, so these two make every such PMU exist. */

int access(const char *name, int type)
{
    return strstr(name, "/devices/uncore") ? 0 : faccessat(AT_FDCWD, name, type, 0);
}

FILE *fopen(const char *filename, const char *modes)
{
    static char type[] = "17\n";
    if (strstr(filename, PMU_DIRECTORY "/uncore") == filename)
        return fmemopen(type, strlen(type), modes);
    FILE *(*next)(const char *, const char *);
    void *address = dlsym(RTLD_NEXT, "fopen");
    memcpy(&next, &address, sizeof address);
    return next(filename, modes);
}

/* Stock takes user and kernel mode from the set's domain, unless the name gives them a value. */
static bool stock_encode(const char *name, struct perf_event_attr *attr)
{
    *attr = (struct perf_event_attr){.size = sizeof *attr};
    pfm_perf_encode_arg_t argument = {.attr = attr, .size = sizeof argument};
    if (pfm->get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT_EXT, &argument))
        return false;
    attr->exclude_user &= strstr(name, ":u=") != NULL;
    attr->exclude_kernel |= strstr(name, ":k=") == NULL;
    /* libpfm4 4.13 leaves this event's select out, where Intel's tables have 0xa4. */
    if (strstr(name, "::TOPDOWN:") && strstr(name, "_SLOTS") && !(attr->config & 0x80ff))
        attr->config |= 0xa4;
    return true;
}

/* The kernel sets a raw code's own bits for the levels, and no other PMU than a core's has any. */
static bool attrs_agree(const struct perf_event_attr *ours, const struct perf_event_attr *stock)
{
    const bool has_levels = stock->type != UNCORE_TYPE && stock->type != PERF_TYPE_SOFTWARE;
    return ours->type == stock->type && ours->config == stock->config &&
           ours->config1 == stock->config1 && ours->config2 == stock->config2 &&
           (!has_levels || (ours->exclude_user == stock->exclude_user &&
                            ours->exclude_kernel == stock->exclude_kernel &&
                            ours->exclude_guest == stock->exclude_guest &&
                            ours->exclude_host == stock->exclude_host));
}

static void name_compare(const char *name)
{
    struct perf_event_attr stock;
    if (faults == MOST_FAULTS || !stock_encode(name, &stock))
        return;
    fake_kernel.opened = 0;
    const int status = PAPI_add_named_event(set, name);
    bool agrees = false;
    for (size_t i = 0; status == PAPI_OK && i < fake_kernel.opened; i++)
        agrees |= attrs_agree(&fake_kernel.events[i].attr, &stock);
    if (!agrees)
        printf("%s gives %d and %#" PRIx64 ", where stock opens %#" PRIx64 "\n", name, status,
               (uint64_t)fake_kernel.events[0].attr.config, (uint64_t)stock.config);
    PAPI_cleanup_eventset(set);
    faults += !agrees;
    compared++;
}

static void suffix_compare(const char *stem, const char *part, const char *value)
{
    char name[EVENT_NAME_SIZE] = "";
    text_append(name, sizeof name, "%s:%s%s", stem, part, value);
    name_compare(name);
}

/* Each mask alone, then each setting beside the last mask that serves. */
static void event_compare(const char *pmu, int index, const pfm_event_info_t *event, bool whole)
{
    char name[EVENT_NAME_SIZE] = "", stem[EVENT_NAME_SIZE];
    text_append(name, sizeof name, "%s::%s", pmu, event->name);
    text_copy(stem, sizeof stem, name);
    name_compare(name);
    size_t namesake = 0; /* a bare name such as BRANCHES is the kernel's event of that meaning */
    if (!map_find_event(generic_map(), event->name, &namesake) || strcmp(pmu, "perf") == 0)
        name_compare(event->name);
    for (int n = 0; n < event->nattrs; n++) {
        pfm_event_attr_info_t part = {.size = sizeof part};
        pfm->get_event_attr_info(index, n, PFM_OS_PERF_EVENT_EXT, &part);
        if (part.type == PFM_ATTR_UMASK) {
            suffix_compare(name, part.name, "");
            stem[0] = '\0';
            text_append(stem, sizeof stem, "%s:%s", name, part.name);
        } else if (whole || part.ctrl == PFM_ATTR_CTRL_PMU) {
            suffix_compare(stem, part.name, part.type == PFM_ATTR_MOD_BOOL ? "=y" : "=3");
        }
    }
    if (whole) {
        suffix_compare(stem, "u=0:k=1", "");
        suffix_compare(stem, "mg=1:mh=1", "");
        suffix_compare(name, "0x1", "");
    }
}

/* A Zen is given its map, which then answers for the names that it holds. */
static void cpuinfo_record(const char *pmu)
{
    static const char *const zens[][2] = {{"zen2", "23\nmodel: 49"},
                                          {"zen3", "25\nmodel: 1"},
                                          {"zen4", "25\nmodel: 17"},
                                          {"zen5", "26\nmodel: 2"}};
    for (size_t i = 0; i < LENGTH_OF(zens); i++) {
        char text[128];
        snprintf(text, sizeof text, "vendor_id: AuthenticAMD\ncpu family: %s\n", zens[i][1]);
        if (strstr(pmu, zens[i][0]))
            recorded_host_file("/proc/cpuinfo", text);
    }
}

/* libpfm4 reads LIBPFM_FORCE_PMU once, so this runs in a child. Returns its exit status. */
static int pmu_compare(const char *name, bool whole)
{
    setenv("LIBPFM_FORCE_PMU", name, true);
    recorded_host_begin();
    cpuinfo_record(name);
    recorded_host_file(PARANOID_FILE, "-1\n");
    recorded_host_file(PMU_DIRECTORY "/cpu/type", "4\n");
    recorded_host_file(PMU_DIRECTORY "/uncore/type", "17\n");
    recorded_host_file(PMU_DIRECTORY "/uncore/cpumask", "0\n");
    fake_kernel_reset(4);
    papi_restart();
    set = set_of((const char *const[]){NULL});
    pfm = libpfm_load();
    pfm_pmu_info_t pmu = {.size = sizeof pmu};
    int outcome = PFM_SUCCESS;
    for (int id = 0; pfm && outcome != PFM_ERR_INVAL && !pmu.is_present; id++)
        outcome = pfm->get_pmu_info((pfm_pmu_t)id, &pmu);
    for (int index = pmu.first_event; pfm && pmu.is_present && index >= 0;
         index = pfm->get_event_next(index)) {
        pfm_event_info_t event = {.size = sizeof event};
        pfm->get_event_info(index, PFM_OS_PERF_EVENT_EXT, &event);
        event_compare(pmu.name, index, &event, whole || index == pmu.first_event);
    }
    recorded_host_end();
    printf("%s: %u names\n", name, compared);
    fflush(stdout);
    return compared == 0 ? NOT_IN_LIBPFM : faults > 0;
}

static void names_mean_what_they_do_on_stock(void)
{
    const char *chosen = getenv("PMUS");
    char *names = strdup(chosen ? chosen : "perf snb bdx_unc_ha0 amd64_fam17h_zen2");
    int tried = 0;
    for (const char *name = strtok(names, " \n"); name; name = strtok(NULL, " \n")) {
        fflush(stdout);
        const pid_t child = fork();
        if (child == 0)
            _exit(pmu_compare(name, chosen != NULL));
        int status = -1;
        waitpid(child, &status, 0);
        const bool is_missing = WIFEXITED(status) && WEXITSTATUS(status) == NOT_IN_LIBPFM;
        EXPECT(status == 0 || is_missing, "the names of %s differ", name);
        tried += !is_missing;
    }
    free(names);
    /* libpfm4 is built with the tables of its own architecture only. */
#if defined(__x86_64__) || defined(__i386__)
    CU_ASSERT(chosen || tried == 4);
#endif
    CU_ASSERT(tried > 0);
}

static void a_programs_own_libpfm_is_initialized(void)
{
    void *library = dlopen("libpfm.so.4", RTLD_LAZY);
    CU_ASSERT_PTR_NOT_NULL_FATAL(library);
    __typeof__(pfm_find_event) *find_event;
    void *address = dlsym(library, "pfm_find_event");
    memcpy(&find_event, &address, sizeof address);
    recorded_host_begin();
    fake_kernel_reset(4);
    papi_restart();
    CU_ASSERT(find_event("perf::TASK-CLOCK") != PFM_ERR_NOINIT);
    recorded_host_end();
    PAPI_shutdown();
}

/* The first forks, and needs libpfm4 untouched. */
SUITE(TEST(names_mean_what_they_do_on_stock), TEST(a_programs_own_libpfm_is_initialized))
