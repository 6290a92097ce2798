#include "components/pmumap/perf_event/description.h"

#include "components/pmumap/perf_event/host.h"
#include "components/pmumap/perf_event/natives.h"
#include "components/pmumap/perf_event/report.h"
#include "components/pmumap/perf_event/request.h"
#include "lib/base/text.h"
#include "lib/model/catalog.h"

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

/* A map that was chosen for reading is listed as its own host would list it. */
static bool event_judge(const struct event *event, struct refusal *why)
{
    const struct map *processor = catalog_processor(event);
    return processor && processor != host.machine.host_map ? event_available(event, why)
                                                           : request_probe(event, why);
}

int description_write(unsigned code, PAPI_event_info_t *info)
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
    const bool resolves = catalog_resolve(&host.machine, native->name, &resolved, &why);
    const struct event *event = resolves ? &resolved : native_event(parent ? parent : native, &why);
    if (!event)
        return report(&why);

    char *text = info->long_descr;
    const size_t size = sizeof info->long_descr;
    text_copy(text, size, event->description);
    if (event->caveat && !parent)
        text_append(text, size, ". Note: %s", event->caveat);
    const bool has_setting = parts_describe(native->name, event, text, size);

    /* A setting is listed with just some value, so it is its event that is judged. */
    if (!(parent && has_setting) && !(resolves && event_judge(event, &why)))
        text_append(text, size, ". Unavailable: %s", refusal_without_name(&why, event->name));
    return PAPI_OK;
}
