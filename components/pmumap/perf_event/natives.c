#include "components/pmumap/perf_event/natives.h"

#include <pthread.h>

#include "components/pmumap/perf_event/component.h"
#include "components/pmumap/perf_event/inventory.h"
#include "components/pmumap/perf_event/presets.h"
#include "components/pmumap/perf_event/report.h"
#include "lib/base/text.h"
#include "lib/model/catalog.h"
#include "lib/model/uncore.h"

/* One way that a native's name has been written. */
struct spelling {
    struct dictionary_key key;
    struct native *native;
};

static struct arena memory; /* of the natives, and all that they point to */
static struct dictionary spellings;
static struct native **by_code;
static size_t count;
static size_t capacity;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void tables_lock(void)
{
    pthread_mutex_lock(&lock);
}

void tables_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

static void fork_handlers_add(void)
{
    pthread_atfork(tables_lock, tables_unlock, tables_unlock);
}

void tables_guard_forks(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fork_handlers_add);
}

struct native *native_find(const char *text)
{
    const struct spelling *known = dictionary_find(&spellings, text, strcmp);
    return known ? known->native : NULL;
}

void *tables_keep(const void *bytes, size_t size)
{
    return arena_copy(&memory, bytes, size);
}

/* Under the lock. `text` is from tables_keep(). */
static bool spelling_add(const char *text, struct native *native)
{
    const struct spelling own = {{.name = text}, native};
    struct spelling *spelling = text ? tables_keep(&own, sizeof own) : NULL;
    if (spelling)
        dictionary_add(&spellings, &spelling->key);
    return spelling != NULL;
}

static bool room_make(void)
{
    if (count < capacity)
        return true;
    const size_t larger = capacity ? 2 * capacity : 32;
    struct native **moved = reallocarray(by_code, larger, sizeof(struct native *));
    if (moved) {
        by_code = moved;
        capacity = larger;
    }
    return moved != NULL;
}

static struct native *native_create(const char *name, int component)
{
    struct native own = {.code = (unsigned)count,
                         .component = component,
                         .name = tables_keep(name, strlen(name) + 1)};
    if (!own.name || !room_make())
        return NULL;
    /* Given no name, the framework skips its search through every code so far. */
    _papi_hwi_set_papi_event_code((unsigned)PAPI_NULL, -1);
    own.papi_code = _papi_hwi_native_to_eventcode(component, (int)count, -1, NULL);
    struct native *native = own.papi_code < 0 ? NULL : tables_keep(&own, sizeof own);
    return native && spelling_add(own.name, native) ? by_code[count++] = native : NULL;
}

struct native *native_register(const char *name, struct refusal *why)
{
    /* While the second component is disabled, the first says why such an event is refused. */
    const bool of_uncore = libpfm_names_uncore(name) && uncore_component_complete();
    tables_lock();
    struct native *native = native_find(name);
    if (!native)
        native = native_create(name, of_uncore ? UNCORE_COMPONENT : OUR_COMPONENT);
    tables_unlock();
    if (!native)
        refuse_about(why, REFUSAL_NO_MEMORY, name, "out of memory");
    return native;
}

struct native *native_resolve(const char *text, struct refusal *why)
{
    struct event event;
    struct native *native =
        catalog_resolve(&host.target, text, &event, why) ? native_register(event.name, why) : NULL;
    tables_lock();
    if (native && !native_find(text)) /* without it, the next look-up only takes longer */
        spelling_add(tables_keep(text, strlen(text) + 1), native);
    /* Only libpfm4 takes longer to encode an event again than we take to keep it. */
    if (native && !native->event && event.source == &libpfm_source &&
        strcmp(text, native->name) == 0)
        native->event = tables_keep(&event, sizeof event);
    tables_unlock();
    return native;
}

struct native *native_coded(unsigned code)
{
    tables_lock();
    struct native *native = code < count ? by_code[code] : NULL;
    tables_unlock();
    return native;
}

const struct event *native_event(struct native *native, struct refusal *why)
{
    tables_lock();
    struct event resolved;
    if (!native->event && catalog_resolve(&host.target, native->name, &resolved, why) &&
        !(native->event = tables_keep(&resolved, sizeof resolved)))
        refuse_about(why, REFUSAL_NO_MEMORY, native->name, "out of memory");
    const struct event *event = native->event;
    tables_unlock();
    return event;
}

const struct event *native_event_on_cpu(struct native *native, struct refusal *why)
{
    const struct event *event = native_event(native, why);
    if (!event || !uncore_lacks_only_cpu(event))
        return event;
    tables_lock();
    if (!native->placed && (native->placed = tables_keep(event, sizeof *event)))
        native->placed->unavailable = NULL;
    event = native->placed;
    tables_unlock();
    if (!event)
        refuse_no_memory(why);
    return event;
}

void native_answer(const struct native *native, unsigned *code)
{
    *code = native->code;
    _papi_hwi_set_papi_event_code((unsigned)native->papi_code, 1);
}

void natives_forget(void)
{
    if (count > 0)
        memset(&spellings, 0, sizeof spellings);
    arena_free(&memory);
    free(by_code);
    by_code = NULL;
    count = capacity = 0;
}

/* The framework offers a bare name to each component in turn. */
static bool other_component_may_know(const char *text)
{
    for (int i = UNCORE_COMPONENT + 1; i < papi_num_components && !strstr(text, "::"); i++) {
        const PAPI_component_info_t *other = &_papi_hwd[i]->cmp_info;
        if (other->disabled == PAPI_EDELAY_INIT || (!other->disabled && other->num_cntrs > 0))
            return true;
    }
    return false;
}

static int new_spelling_to_code(const char *text, unsigned *code)
{
    /* The framework knows a preset only in capitals, and with no white space around it. */
    char copy[PAPI_MAX_STR_LEN];
    const int defined =
        text_copy(copy, sizeof copy, text) ? definition_code(text_trim(copy)) : PAPI_NULL;
    if (defined != PAPI_NULL) {
        _papi_hwi_set_papi_event_code((unsigned)defined, 1);
        return PAPI_OK;
    }
    struct refusal why;
    const struct native *native = native_resolve(text, &why);
    if (!native)
        return why.kind == REFUSAL_UNKNOWN && other_component_may_know(text) ? PAPI_ENOEVNT
                                                                             : report(&why);
    native_answer(native, code);
    return PAPI_OK;
}

int names_to_code(const char *text, unsigned *code)
{
    const struct native *native = native_find(text);
    if (!native)
        return new_spelling_to_code(text, code);
    native_answer(native, code);
    return PAPI_OK;
}

int uncore_names_to_code(const char *text, unsigned *code)
{
    struct refusal why;
    const struct native *native = native_resolve(text, &why);
    /* A bare name has been offered to the first component, which has given the reason. */
    if (!native)
        return strstr(text, "::") ? report(&why) : PAPI_ENOEVNT;
    if (native->component != UNCORE_COMPONENT)
        return PAPI_ENOEVNT;
    native_answer(native, code);
    return PAPI_OK;
}

int names_from_code(unsigned code, char *name, int size)
{
    const struct native *native = native_coded(code);
    if (!native)
        return PAPI_ENOEVNT;
    return text_copy(name, (size_t)size, native->name) ? PAPI_OK : PAPI_EBUF;
}
