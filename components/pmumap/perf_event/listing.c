/* PAPI's hooks for going through the native events and their masks, and for describing them. */
#include "components/pmumap/compat/papi_internals.h"
#include "components/pmumap/perf_event/component.h"
#include "components/pmumap/perf_event/inventory.h"
#include "components/pmumap/perf_event/natives.h"
#include "components/pmumap/perf_event/report.h"
#include "lib/base/text.h"
#include "lib/model/catalog.h"

static struct native *first_listed[UNCORE_COMPONENT + 1];

struct chain {
    struct native *first;
    struct native *last;
};

static bool chain_extend(const char *name, void *context)
{
    struct chain *chain = context;
    struct refusal why;
    struct native *native = native_register(name, &why);
    if (!native)
        return false;
    tables_lock();
    if (chain->last)
        chain->last->successor = native;
    tables_unlock();
    chain->first = chain->first ? chain->first : native;
    chain->last = native;
    return true;
}

static bool core_chain_extend(const char *name, void *chain)
{
    return libpfm_names_uncore(name) || chain_extend(name, chain);
}

static bool chain_build(int component, struct chain *chain)
{
    if (component == UNCORE_COMPONENT)
        return uncore_component_complete() && libpfm_uncore_list(chain_extend, chain);
    inventory_complete();
    return catalog_list(&host.target, core_chain_extend, chain);
}

static struct native *listing_first(int component)
{
    tables_lock();
    struct chain chain = {.first = first_listed[component]};
    tables_unlock();
    if (chain.first)
        return chain.first;
    if (!chain_build(component, &chain))
        return NULL;
    tables_lock();
    first_listed[component] = chain.first;
    tables_unlock();
    return chain.first;
}

void listing_forget(void)
{
    memset(first_listed, 0, sizeof first_listed);
}

static struct native *listing_next(const struct native *native)
{
    if (!listing_first(native->component))
        return NULL;
    tables_lock();
    struct native *next = (native->parent ? native->parent : native)->successor;
    tables_unlock();
    return next;
}

/* A setting is listed with a value, so that the listed name can be added as it stands. */
static struct native *listing_next_modifier(struct native *native)
{
    tables_lock();
    struct native *parent = native->parent ? native->parent : native;
    const size_t place = native->parent ? native->place + 1 : 0;
    tables_unlock();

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
    tables_lock();
    if (child) {
        child->parent = parent;
        child->place = place;
        child->modifier = modifier;
    }
    tables_unlock();
    return child;
}

static int component_step(int component, unsigned *code, int step)
{
    if (!_papi_hwd[component]->cmp_info.initialized)
        return PAPI_ENOINIT;
    if (step != PAPI_ENUM_FIRST && step != PAPI_ENUM_EVENTS && step != PAPI_NTV_ENUM_UMASKS)
        return PAPI_ENOIMPL;
    struct native *native =
        step == PAPI_ENUM_FIRST ? listing_first(component) : native_coded(*code);
    if (native && step != PAPI_ENUM_FIRST)
        native = step == PAPI_ENUM_EVENTS ? listing_next(native) : listing_next_modifier(native);
    if (!native)
        return PAPI_ENOEVNT;
    native_answer(native, code);
    return PAPI_OK;
}

int listing_step(unsigned *code, int step)
{
    return component_step(OUR_COMPONENT, code, step);
}

int uncore_listing_step(unsigned *code, int step)
{
    return component_step(UNCORE_COMPONENT, code, step);
}

/* PAPI's tools take what follows "masks:" as the parts' texts, with a colon between two. */
static void parts_describe(const char *name, const struct event *event, char *text, size_t size)
{
    struct name parsed;
    struct refusal why;
    if (!name_parse(name, &parsed, &why))
        return;
    for (size_t i = 0; i < parsed.part_count; i++) {
        struct modifier modifier = {0};
        bool found = false;
        for (size_t n = 0; !found && catalog_modifier(event, n, &modifier); n++)
            found = strcasecmp(modifier.name, parsed.parts[i].key) == 0;
        text_append(text, size, "%s%s",
                    i ? ":" : ", masks:", found ? modifier.description : parsed.parts[i].key);
    }
}

/* A map that was chosen for reading is listed as its own host would list it. */
static bool event_judge(const struct event *event, struct refusal *why)
{
    const struct map *processor = catalog_processor(event);
    return processor && processor != host.target.host_map ? event_available(event, why)
                                                          : host_probe(event, why);
}

/* A listed mask is described once, and its event is not kept. */
static int mask_describe(const struct native *native, struct native *parent,
                         const struct modifier *mask, char *text, size_t size)
{
    struct refusal why;
    struct event resolved;
    /* A setting is listed with just some value, so it is its event that is judged. */
    const bool is_setting = mask->max > 0;
    const bool resolves =
        !is_setting && catalog_resolve(&host.target, native->name, &resolved, &why);
    const struct event *event = resolves ? &resolved : native_event(parent, &why);
    if (!event)
        return report(&why);
    text_copy(text, size, event->description);
    if (*name_parts_start(parent->name))
        parts_describe(native->name, event, text, size);
    else
        text_append(text, size, ", masks:%s", mask->description);
    if (!is_setting && !(resolves && event_judge(event, &why)))
        text_append(text, size, ". Unavailable: %s", refusal_clause(&why, event->name));
    return PAPI_OK;
}

/* Tools ask again and again, and judging an event can take a system call. */
static int event_describe(struct native *native, char *text, size_t size)
{
    struct refusal why;
    const struct event *event = native_event(native, &why);
    if (!event)
        return report(&why);
    text_copy(text, size, event->description);
    if (event->caveat)
        text_append(text, size, ". Note: %s", event->caveat);
    parts_describe(native->name, event, text, size);
    if (!event_judge(event, &why)) {
        text_append(text, size, ". Unavailable: %s", refusal_clause(&why, event->name));
        return PAPI_OK;
    }
    tables_lock();
    if (!native->description)
        native->description = tables_keep(text, strlen(text) + 1);
    tables_unlock();
    return PAPI_OK;
}

int description_write(unsigned code, PAPI_event_info_t *info)
{
    struct native *native = native_coded(code);
    if (!native)
        return PAPI_ENOEVNT;
    text_copy(info->symbol, sizeof info->symbol, native->name);
    tables_lock();
    struct native *parent = native->parent;
    const struct modifier listed_as = native->modifier;
    const char *known = native->description;
    tables_unlock();

    char *text = info->long_descr;
    const size_t size = sizeof info->long_descr;
    if (parent)
        return mask_describe(native, parent, &listed_as, text, size);
    if (!known)
        return event_describe(native, text, size);
    text_copy(text, size, known);
    return PAPI_OK;
}
