/* The events of PAPI's other components, and its figure for the clock rate. */
#include <papi.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/text.h"
#include "utils/commands/stat/stat.h"

enum {
    MAX_COMPONENTS = 64
};

/* PAPI runs one event set of each component. An entry is meaningful once it has members. */
static struct {
    int handle;
    size_t member_count;
    size_t members[SET_MAX_EVENTS]; /* places among the items */
} sets[MAX_COMPONENTS];

/* PAPI is kept from repeating our messages on these. The measured command still inherits them. */
static bool papi_start(void)
{
    static const char *const variables[] = {"PAPI_CSV_EVENT_FILE", "PAPI_USER_EVENTS_FILE"};
    char *values[LENGTH_OF(variables)];
    if (PAPI_is_initialized() != PAPI_NOT_INITED)
        return true;
    for (size_t i = 0; i < LENGTH_OF(variables); i++) {
        const char *value = getenv(variables[i]);
        values[i] = value ? duplicate(value) : NULL;
        unsetenv(variables[i]);
    }
    const int version = PAPI_library_init(PAPI_VER_CURRENT);
    for (size_t i = 0; i < LENGTH_OF(variables); i++) {
        if (values[i])
            setenv(variables[i], values[i], true);
        free(values[i]);
    }
    return version == PAPI_VER_CURRENT;
}

double papi_clock_rate(void)
{
    const int megahertz = papi_start() ? PAPI_get_hardware_info()->cpu_max_mhz : 0;
    return megahertz > 0 ? megahertz * 1e6 : NAN;
}

/* These would count pmumap itself, and not the command. */
static bool counts_its_own_process(const char *component)
{
    static const char *const names[] = {"appio", "cuda",     "example", "intel_gpu", "io",
                                        "rocm",  "rocp_sdk", "sde",     "topdown"};
    for (size_t i = 0; i < LENGTH_OF(names); i++)
        if (strcmp(names[i], component) == 0)
            return true;
    return false;
}

struct item *component_item_find(const char *name)
{
    int code = PAPI_NULL;
    PAPI_event_info_t info;
    if (!papi_start() || PAPI_event_name_to_code(name, &code) != PAPI_OK || !IS_NATIVE(code) ||
        PAPI_get_event_info(code, &info) != PAPI_OK || info.component_index <= 0 ||
        info.component_index >= MAX_COMPONENTS)
        return NULL;
    struct item *item = item_alias(&(struct item){.name = info.symbol}, "", "");
    item->papi_code = code;
    item->is_real = info.data_type == PAPI_DATATYPE_FP64;
    const char *component = PAPI_get_component_info(info.component_index)->name;
    if (!item->unavailable && counts_its_own_process(component))
        item->unavailable =
            duplicate("its component sees only the process that calls it; count it in the program");
    return item;
}

const char *component_item_unit(const struct item *item)
{
    PAPI_event_info_t info;
    return text_keep(PAPI_get_event_info(item->papi_code, &info) == PAPI_OK ? info.units : "");
}

static bool succeeded(int outcome, const struct item *item, struct refusal *why)
{
    return outcome == PAPI_OK ||
           refuse_clause(why, REFUSAL_UNSUPPORTED, item->name, PAPI_strerror(outcome));
}

bool components_start(const struct item *const *items, size_t count, struct refusal *why)
{
    for (size_t i = 0; i < count; i++) {
        if (!items[i]->papi_code)
            continue;
        const int component = PAPI_get_event_component(items[i]->papi_code);
        int *handle = &sets[component].handle;
        if (sets[component].member_count == 0) {
            *handle = PAPI_NULL;
            PAPI_create_eventset(handle); /* else adding fails */
        }
        if (!succeeded(sets[component].member_count == SET_MAX_EVENTS
                           ? PAPI_ECOUNT
                           : PAPI_add_event(*handle, items[i]->papi_code),
                       items[i], why))
            return false;
        sets[component].members[sets[component].member_count++] = i;
    }
    for (size_t n = 0; n < MAX_COMPONENTS; n++)
        if (sets[n].member_count &&
            !succeeded(PAPI_start(sets[n].handle), items[sets[n].members[0]], why))
            return false;
    return true;
}

bool components_read(const struct item *const *items, bool stop, struct item_counts *counts,
                     struct refusal *why)
{
    for (size_t n = 0; n < MAX_COMPONENTS; n++) {
        long long values[SET_MAX_EVENTS];
        if (sets[n].member_count == 0)
            continue;
        if (!succeeded((stop ? PAPI_stop : PAPI_read)(sets[n].handle, values),
                       items[sets[n].members[0]], why))
            return false;
        for (size_t i = 0; i < sets[n].member_count; i++)
            counts[sets[n].members[i]].terms[0] = values[i];
        if (!stop)
            continue;
        PAPI_cleanup_eventset(sets[n].handle);
        PAPI_destroy_eventset(&sets[n].handle);
        sets[n].member_count = 0;
    }
    return true;
}
