#include "native_maps/registry.h"

#include "lib/count/probe.h"
#include "lib/model/family.h"
#include "native_maps/libpfm/library.h"
#include "native_maps/linux/encodings.h"
#include "native_maps/linux/generic.h"
#include "native_maps/linux/sysfs.h"
#include "native_maps/thin/source.h"

extern const struct map p4_map;
extern const struct map itanium_map;
extern const struct map power8_map;

static const struct map *const maps[] = {
    &p4_map,
    &itanium_map,
    &power8_map,
    NULL,
};

extern const struct family amd_family;
extern const struct family intel_family;
extern const struct family arm_family;
extern const struct family power9_family;

static const struct family *const families[] = {
    &amd_family, &intel_family, &arm_family, &power9_family, NULL,
};

/* Other processors' maps come last, so that their events are refused by name. */
static const struct source *const sources[] = {
    &processor_source, &thin_source,    &generic_source,      &raw_source, &sysfs_source,
    &libpfm_source,    &foreign_source, &thin_foreign_source, NULL,
};

const struct registry registry = {.maps = maps,
                                  .families = families,
                                  .sources = sources,
                                  .complete = encodings_complete,
                                  .probe_core_pmu = probe_core_pmu,
                                  .metrics = registry_metrics};
