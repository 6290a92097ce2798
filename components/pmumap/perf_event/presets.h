/* What only PAPI knows of presets. The command uses it too, and PAPI need not be initialised. */
#ifndef PMUMAP_PERF_EVENT_PRESETS_H
#define PMUMAP_PERF_EVENT_PRESETS_H

#include "lib/model/definitions.h"

/* With the files that the environment names. The caller adds `probe` and `warn`. */
struct definition_sources presets_sources(void);

/* PAPI's sentence on the preset at that place. */
const char *presets_description(size_t place);

#endif
