#include "native_maps/libpfm/library.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/host_files.h"
#include "lib/base/text.h"

#define SONAME "libpfm.so.4"

static struct libpfm library;
static atomic_bool loaded;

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
static bool initialize_on_first_kind(__typeof__(pfm_initialize) *initialize)
{
    struct pmu pmus[MAX_CORE_PMUS];
    cpu_set_t own;
    const bool moved = host_file_exists(PMU_DIRECTORY "/cpu_atom") && pmus_read(pmus, NULL) > 1 &&
                       sched_getaffinity(0, sizeof own, &own) == 0 &&
                       sched_setaffinity(0, sizeof pmus[0].cpus, &pmus[0].cpus) == 0;
    const bool initialized = initialize() == PFM_SUCCESS;
    if (moved)
        sched_setaffinity(0, sizeof own, &own);
    return initialized;
}

/* The one that configure chose, or failing that the system's. */
static void *library_open(void)
{
    const char *const paths[] = {
#ifdef LIBPFM_PRIVATE_SONAME
        LIBPFM_PRIVATE_SONAME, /* found by the run path, wherever the installation has moved */
#endif
#ifdef LIBPFM_PATH
        LIBPFM_PATH,
#endif
        SONAME,
    };
    void *handle = NULL;
    for (size_t i = 0; i < LENGTH_OF(paths) && !handle; i++)
        handle = dlopen(paths[i], RTLD_LAZY | RTLD_LOCAL);
    return handle;
}

static void load(void)
{
    void *handle = library_open();
    loaded = handle && FIND(find_event) && FIND(get_event_attr_info) && FIND(get_event_info) &&
             FIND(get_event_next) && FIND(get_os_event_encoding) && FIND(get_pmu_info) &&
             FIND(initialize) && FIND(strerror) && initialize_on_first_kind(library.initialize) &&
             pmus_find();
    struct link_map *object = NULL;
    if (handle && loaded && dlinfo(handle, RTLD_DI_LINKMAP, &object) == 0)
        library.path = object->l_name;
}

const struct libpfm *libpfm_load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return loaded ? &library : NULL;
}

bool libpfm_names_uncore(const char *name)
{
    const char *end = loaded ? strstr(name, "::") : NULL;
    for (size_t i = 0; end && i < library.pmu_count; i++) {
        const pfm_pmu_info_t *pmu = &library.pmus[i];
        if (pmu->type == PFM_PMU_TYPE_UNCORE &&
            strncmp(pmu->name, name, (size_t)(end - name)) == 0 && !pmu->name[end - name])
            return true;
    }
    return false;
}

void libpfm_pretend(const struct map *map)
{
    char name[sizeof map->model->aliases];
    text_copy(name, sizeof name, map->kinds[0]->aliases);
    *strchrnul(name, ',') = '\0';
    setenv("LIBPFM_FORCE_PMU", name, 1);
}

static int is_libpfm(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size, (void)context;
    return strstr(object->dlpi_name, "libpfm.so") != NULL;
}

/* The program's may be another copy than ours. dlopen() alone would search the file system. */
void libpfm_initialize_if_loaded(void)
{
    void *handle =
        dl_iterate_phdr(is_libpfm, NULL) ? dlopen(SONAME, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    __typeof__(pfm_initialize) *initialize = NULL;
    if (!handle)
        return;
    if (function_find(handle, "pfm_initialize", &initialize))
        initialize_on_first_kind(initialize);
    dlclose(handle);
}
