#include "lib/model/event.h"

#include <assert.h>

struct way *event_add_way(struct event *event, uint64_t code, uint32_t counters)
{
    assert(event->way_count < EVENT_MAX_WAYS);
    struct way *way = &event->ways[event->way_count++];
    *way = (struct way){.code = code, .counters = counters};
    return way;
}

void way_need(struct way *way, unsigned shared_register, uint64_t value)
{
    assert(way->need_count < WAY_MAX_NEEDS);
    way->needs[way->need_count++] = (struct need){shared_register, value};
}

void event_bar(struct event *event, enum refusal_kind kind, const char *reason)
{
    if (event->unavailable)
        return;
    event->unavailable = reason;
    event->unavailable_kind = kind;
}

bool event_available(const struct event *event, struct refusal *why)
{
    return !event->unavailable ||
           refuse(why, event->unavailable_kind, "%s: %s", event->name, event->unavailable);
}
