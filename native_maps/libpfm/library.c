#include "native_maps/libpfm/library.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/host_files.h"
#include "lib/model/family.h"

static struct libpfm library;
static bool loaded;

/* Names that libpfm4 keeps beside a better one for the same processor. */
static bool is_superseded(const pfm_pmu_info_t *pmu)
{
    return strcmp(pmu->name, "ix86arch") == 0 || strcmp(pmu->name, "amd64_fam17h") == 0;
}

static bool pmus_find(void)
{
    /* The installed library may know more PMUs than our header's PFM_PMU_MAX. */
    for (int id = 0;; id++) {
        pfm_pmu_info_t pmu = {.size = sizeof pmu};
        const int outcome = library.get_pmu_info((pfm_pmu_t)id, &pmu);
        if (outcome == PFM_ERR_INVAL)
            break;
        if (outcome != PFM_SUCCESS || !pmu.is_present || pmu.type == PFM_PMU_TYPE_OS_GENERIC)
            continue;
        pfm_pmu_info_t *more = reallocarray(library.pmus, library.pmu_count + 1, sizeof pmu);
        if (!more)
            return false;
        library.pmus = more;
        library.pmus[library.pmu_count++] = pmu;
    }
    for (size_t i = 0; i < library.pmu_count && !library.core; i++)
        if (library.pmus[i].type == PFM_PMU_TYPE_CORE && !is_superseded(&library.pmus[i]))
            library.core = &library.pmus[i];
    return true;
}

static bool function_find(void *handle, const char *name, void *function)
{
    void *address = dlsym(handle, name);
    memcpy(function, &address, sizeof address);
    return address != NULL;
}

#define FIND(function) function_find(handle, "pfm_" #function, &library.function)

/* libpfm4 asks CPUID, which on a hybrid answers for the kind of core that the caller is on. */
static bool initialize_on_first_kind(void)
{
    struct pmu pmus[MAX_CORE_PMUS];
    cpu_set_t own;
    const bool moved = host_file_exists(PMU_DIRECTORY "/cpu_atom") && pmus_read(pmus) > 1 &&
                       sched_getaffinity(0, sizeof own, &own) == 0 &&
                       sched_setaffinity(0, sizeof pmus[0].cpus, &pmus[0].cpus) == 0;
    const bool initialized = library.initialize() == PFM_SUCCESS;
    if (moved)
        sched_setaffinity(0, sizeof own, &own);
    return initialized;
}

static void load(void)
{
    void *handle = dlopen("libpfm.so.4", RTLD_LAZY | RTLD_LOCAL);
    loaded = handle && FIND(find_event) && FIND(get_event_attr_info) && FIND(get_event_info) &&
             FIND(get_event_next) && FIND(get_os_event_encoding) && FIND(get_pmu_info) &&
             FIND(initialize) && FIND(strerror) && initialize_on_first_kind() && pmus_find();
}

const struct libpfm *libpfm_load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return loaded ? &library : NULL;
}

void libpfm_pretend(const struct map *map)
{
    setenv("LIBPFM_FORCE_PMU", map->thin->family->models[map->thin->kinds[0]].prefixes[0], 1);
}

static int is_libpfm(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size, (void)context;
    return strstr(object->dlpi_name, "libpfm.so") != NULL;
}

/* dlopen() with RTLD_NOLOAD would search the file system. The second call is for a program that
 * has terminated the library since our first. */
void libpfm_initialize_if_loaded(void)
{
    if (dl_iterate_phdr(is_libpfm, NULL) && libpfm_load())
        initialize_on_first_kind();
}
