#include "components/pmumap/perf_event/natives.h"

#include <pthread.h>
#include <search.h>

#include "components/pmumap/perf_event/host.h"
#include "components/pmumap/perf_event/papi_core.h"
#include "native_maps/catalog.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *by_name; /* a tsearch tree of the natives' names */
static struct native **by_code;
static size_t count;
static size_t capacity;

void natives_lock(void)
{
    pthread_mutex_lock(&lock);
}

void natives_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

void natives_reopen_lock(void)
{
    pthread_mutex_init(&lock, NULL);
}

static int names_compare(const void *a, const void *b)
{
    return strcmp(a, b);
}

static struct native *native_find(const char *name)
{
    char **found = tfind(name, &by_name, names_compare);
    return found ? (void *)(*found - offsetof(struct native, name)) : NULL;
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

static struct native *native_create(const char *name)
{
    const size_t size = strlen(name) + 1;
    struct native *native = room_make() ? calloc(1, sizeof *native + size) : NULL;
    if (!native)
        return NULL;
    memcpy(native->name, name, size);
    native->code = (unsigned)count;
    /* Given no name, the core skips its search through every code so far. */
    _papi_hwi_set_papi_event_code((unsigned)PAPI_NULL, -1);
    native->papi_code = _papi_hwi_native_to_eventcode(OUR_COMPONENT, (int)count, -1, NULL);
    if (native->papi_code < 0 || !tsearch(native->name, &by_name, names_compare)) {
        free(native);
        return NULL;
    }
    by_code[count++] = native;
    return native;
}

struct native *native_register(const char *name, struct refusal *why)
{
    natives_lock();
    struct native *native = native_find(name);
    if (!native)
        native = native_create(name);
    natives_unlock();
    if (!native)
        refuse(why, REFUSAL_NO_MEMORY, "%s: out of memory", name);
    return native;
}

struct native *native_named(const char *text, struct refusal *why)
{
    natives_lock();
    struct native *native = native_find(text);
    natives_unlock();
    if (native)
        return native;
    struct event event;
    return catalog_resolve(&host.machine, text, &event, why) ? native_register(event.name, why)
                                                             : NULL;
}

struct native *native_coded(unsigned code)
{
    natives_lock();
    struct native *native = code < count ? by_code[code] : NULL;
    natives_unlock();
    return native;
}

const struct event *native_event(struct native *native, struct refusal *why)
{
    natives_lock();
    if (!native->event) {
        struct event *event = malloc(sizeof *event);
        if (event ? catalog_resolve(&host.machine, native->name, event, why)
                  : refuse(why, REFUSAL_NO_MEMORY, "%s: out of memory", native->name))
            native->event = event;
        else
            free(event);
    }
    const struct event *event = native->event;
    natives_unlock();
    return event;
}

void native_answer(const struct native *native, unsigned *code)
{
    *code = native->code;
    _papi_hwi_set_papi_event_code((unsigned)native->papi_code, 1);
}

static void name_keep(void *name)
{
    (void)name; /* it is freed with its native */
}

void natives_forget(void)
{
    tdestroy(by_name, name_keep);
    for (size_t i = 0; i < count; i++) {
        free(by_code[i]->event);
        free(by_code[i]);
    }
    free(by_code);
    by_name = NULL;
    by_code = NULL;
    count = capacity = 0;
}
