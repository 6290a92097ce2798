#include "components/pmumap/perf_event/listing.h"

#include "components/pmumap/compat/papi_internals.h"
#include "components/pmumap/perf_event/host.h"
#include "components/pmumap/perf_event/natives.h"
#include "lib/base/text.h"
#include "lib/model/catalog.h"

static struct native *first_listed;

struct chain {
    struct native *first;
    struct native *last;
    int length;
};

static bool chain_extend(const char *name, void *context)
{
    struct chain *chain = context;
    struct refusal why;
    struct native *native = native_register(name, &why);
    if (!native)
        return false;
    natives_lock();
    if (chain->last)
        chain->last->successor = native;
    natives_unlock();
    chain->first = chain->first ? chain->first : native;
    chain->last = native;
    chain->length++;
    return true;
}

static struct native *listing_first(void)
{
    natives_lock();
    struct chain chain = {.first = first_listed};
    natives_unlock();
    if (chain.first)
        return chain.first;
    if (!catalog_list(&host.machine, chain_extend, &chain))
        return NULL;
    natives_lock();
    first_listed = chain.first;
    _perf_event_vector.cmp_info.num_native_events = chain.length;
    natives_unlock();
    return chain.first;
}

void listing_forget(void)
{
    first_listed = NULL;
}

static struct native *listing_next(const struct native *native)
{
    if (!listing_first())
        return NULL;
    natives_lock();
    struct native *next = (native->parent ? native->parent : native)->successor;
    natives_unlock();
    return next;
}

/* A setting is listed with a value, so that the listed name can be added as it stands. */
static struct native *listing_next_modifier(struct native *native)
{
    natives_lock();
    struct native *parent = native->parent ? native->parent : native;
    const size_t place = native->parent ? native->modifier + 1 : 0;
    natives_unlock();

    struct refusal why;
    const struct event *event = native_event(parent, &why);
    struct modifier modifier;
    if (!event || !catalog_modifier(event, place, &modifier))
        return NULL;
    const char *value = modifier.max == 1 ? "=1" : "=0";
    char name[EVENT_NAME_SIZE] = "";
    text_append(name, sizeof name, "%s:%s%s", parent->name, modifier.name,
                modifier.max ? value : "");
    struct native *child = native_register(name, &why);
    natives_lock();
    if (child) {
        child->parent = parent;
        child->modifier = place;
    }
    natives_unlock();
    return child;
}

int listing_step(unsigned *code, int step)
{
    if (step != PAPI_ENUM_FIRST && step != PAPI_ENUM_EVENTS && step != PAPI_NTV_ENUM_UMASKS)
        return PAPI_ENOIMPL;
    struct native *native = step == PAPI_ENUM_FIRST ? listing_first() : native_coded(*code);
    if (native && step != PAPI_ENUM_FIRST)
        native = step == PAPI_ENUM_EVENTS ? listing_next(native) : listing_next_modifier(native);
    if (!native)
        return PAPI_ENOEVNT;
    native_answer(native, code);
    return PAPI_OK;
}
