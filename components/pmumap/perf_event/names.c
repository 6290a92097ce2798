#include "components/pmumap/perf_event/names.h"

#include "components/pmumap/perf_event/definitions.h"
#include "components/pmumap/perf_event/host.h"
#include "components/pmumap/perf_event/natives.h"
#include "components/pmumap/perf_event/report.h"
#include "components/pmumap/perf_event/request.h"
#include "native_maps/catalog.h"
#include "native_maps/text.h"

static struct native *first_listed;

/* The core offers a bare name to each component in turn. */
static bool other_component_may_know(const char *text)
{
    for (int i = OUR_COMPONENT + 1; i < papi_num_components && !strstr(text, "::"); i++) {
        const PAPI_component_info_t *other = &_papi_hwd[i]->cmp_info;
        if (other->disabled == PAPI_EDELAY_INIT || (!other->disabled && other->num_cntrs > 0))
            return true;
    }
    return false;
}

static int new_spelling_to_code(const char *text, unsigned *code)
{
    /* The core knows a preset only in capitals, and with no white space around it. */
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

int names_from_code(unsigned code, char *name, int size)
{
    const struct native *native = native_coded(code);
    if (!native)
        return PAPI_ENOEVNT;
    return text_copy(name, (size_t)size, native->name) ? PAPI_OK : PAPI_EBUF;
}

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

void names_forget_listing(void)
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

int names_enumerate(unsigned *code, int step)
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

/* PAPI's tools take what follows "masks:" as the parts' texts, with a colon between two. */
static bool parts_describe(const char *name, const struct event *event, char *text, size_t size)
{
    struct name parsed;
    struct refusal why;
    bool has_setting = false;
    if (!name_parse(name, &parsed, &why))
        return false;
    for (size_t i = 0; i < parsed.part_count; i++) {
        struct modifier modifier = {0};
        bool found = false;
        for (size_t n = 0; !found && catalog_modifier(event, n, &modifier); n++)
            found = strcasecmp(modifier.name, parsed.parts[i].key) == 0;
        text_append(text, size, "%s%s",
                    i ? ":" : ", masks:", found ? modifier.description : parsed.parts[i].key);
        has_setting |= modifier.max > 0;
    }
    return has_setting;
}

int names_describe(unsigned code, PAPI_event_info_t *info)
{
    struct native *native = native_coded(code);
    if (!native)
        return PAPI_ENOEVNT;
    text_copy(info->symbol, sizeof info->symbol, native->name);
    natives_lock();
    struct native *parent = native->parent;
    natives_unlock();

    struct refusal why;
    struct event resolved;
    bool countable = catalog_resolve(&host.machine, native->name, &resolved, &why);
    const struct event *event =
        countable ? &resolved : native_event(parent ? parent : native, &why);
    if (!event)
        return report(&why);

    char *text = info->long_descr;
    const size_t size = sizeof info->long_descr;
    text_copy(text, size, event->description);
    if (event->caveat && !parent)
        text_append(text, size, ". Note: %s", event->caveat);
    const bool has_setting = parts_describe(native->name, event, text, size);

    /* A map that was chosen for reading is listed as its own host would list it. */
    const struct map *processor = catalog_processor(event);
    if (countable && processor && processor != host.machine.host_map)
        countable = event_available(event, &why);
    else if (countable && !(parent && has_setting))
        countable = request_probe(event, &why);
    if (!countable && !(parent && has_setting)) {
        const size_t named = strlen(event->name);
        const bool repeats_name = strncmp(why.reason, event->name, named) == 0 &&
                                  strncmp(why.reason + named, ": ", 2) == 0;
        text_append(text, size, ". Unavailable: %s", why.reason + (repeats_name ? named + 2 : 0));
    }
    return PAPI_OK;
}
