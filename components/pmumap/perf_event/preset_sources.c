/* What only PAPI knows of presets. */
#include <papi_events_table.h>

#include "components/pmumap/compat/papi_internals.h"
#include "lib/model/definitions.h"
#include "native_maps/libpfm/library.h"

_Static_assert(PAPI_MAX_PRESET_EVENTS + PAPI_MAX_USER_EVENTS <= DEFINITIONS_MAX &&
                   PAPI_EVENTS_IN_DERIVED_EVENT <= DEFINITION_MAX_TERMS,
               "our table must hold what PAPI's can");

static const char *preset_name(size_t place)
{
    return _papi_hwi_presets[place].symbol;
}

static const char *preset_description(size_t place)
{
    return _papi_hwi_presets[place].long_descr;
}

static const char *table_name(void)
{
    const struct libpfm *libpfm = libpfm_load();
    return libpfm && libpfm->core ? libpfm->core->name : NULL;
}

static const char *file_named_by(const char *variable)
{
    const char *path = getenv(variable);
    return path && *path ? path : NULL;
}

struct definition_sources presets_sources(void)
{
    return (struct definition_sources){
        .preset_count = PAPI_MAX_PRESET_EVENTS,
        .preset_name = preset_name,
        .preset_description = preset_description,
        .max_terms = PAPI_EVENTS_IN_DERIVED_EVENT,
        .max_user_events = PAPI_MAX_USER_EVENTS,
        .table = papi_events_table,
        .table_name = table_name,
        .presets_file = file_named_by("PAPI_CSV_EVENT_FILE"),
        .events_file = file_named_by("PAPI_USER_EVENTS_FILE"),
    };
}
