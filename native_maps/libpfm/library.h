/* libpfm4, loaded on first use: relocating its tables takes longer than all the rest of init. */
#ifndef PMUMAP_LIBPFM_LIBRARY_H
#define PMUMAP_LIBPFM_LIBRARY_H

#include <perfmon/pfmlib.h>
#include <stddef.h>

#include "lib/model/catalog.h"

extern const struct source libpfm_source;

struct libpfm {
    __typeof__(pfm_find_event) *find_event;
    __typeof__(pfm_get_event_attr_info) *get_event_attr_info;
    __typeof__(pfm_get_event_info) *get_event_info;
    __typeof__(pfm_get_event_next) *get_event_next;
    __typeof__(pfm_get_os_event_encoding) *get_os_event_encoding;
    __typeof__(pfm_get_pmu_info) *get_pmu_info;
    __typeof__(pfm_initialize) *initialize;
    __typeof__(pfm_strerror) *strerror;

    const char *path; /* the file that was loaded */
    /* The core and uncore PMUs that it finds on this host. */
    pfm_pmu_info_t *pmus;
    size_t pmu_count;
    const pfm_pmu_info_t *core; /* the one that PAPI's preset table goes by, or NULL */
};

/* NULL if it is not installed. */
const struct libpfm *libpfm_load(void);

/*
 * Has libpfm4 answer for a thin map's processor in place of the host's. It changes the environment,
 * so it is for a program of ours that counts nothing, before the first use.
 */
void libpfm_pretend(const struct map *map);

/* How many events libpfm_source lists, less those of the uncore. */
size_t libpfm_core_event_count(const struct target *target);

/* Visits the events of the uncore. Returns false if the callback did. */
bool libpfm_uncore_list(name_callback *visit, void *context);

/* Whether a name, as the catalog spells it, is one of those. It does not load libpfm4. */
bool libpfm_names_uncore(const char *name);

/* The masks and settings that libpfm4 has for an event of a thin map, less the qualifiers that
 * every event takes. Returns how many. */
size_t libpfm_namesake_modifiers(const struct event *event, const struct modifier **modifiers);

/* Programs that call libpfm4 themselves count on PAPI to have initialized it. */
void libpfm_initialize_if_loaded(void);

#endif
