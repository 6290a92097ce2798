#include <ctype.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/model/catalog.h"
#include "native_maps/registry.h"
#include "utils/input/lists.h"

enum {
    SUGGESTIONS = 5
};

struct ranking {
    const char *wanted;
    const char *prefix; /* for the names that are offered next, or NULL */
    size_t count;
    struct suggestion {
        size_t distance;
        char name[EVENT_NAME_SIZE];
    } best[SUGGESTIONS + 1];
};

static bool letters_match(char one, char other)
{
    return toupper((unsigned char)one) == toupper((unsigned char)other) ||
           (ispunct((unsigned char)one) && ispunct((unsigned char)other));
}

/* Letters inserted, dropped, changed, or swapped with the next. */
static size_t edit_distance(const char *one, const char *other)
{
    size_t rows[3][EVENT_NAME_SIZE];
    const size_t length = strnlen(other, EVENT_NAME_SIZE - 1);
    for (size_t j = 0; j <= length; j++)
        rows[0][j] = j;
    size_t i = 1;
    for (; one[i - 1]; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= length; j++) {
            row[j] = MIN(MIN(above[j], row[j - 1]) + 1,
                         above[j - 1] + !letters_match(one[i - 1], other[j - 1]));
            if (i > 1 && j > 1 && letters_match(one[i - 1], other[j - 2]) &&
                letters_match(one[i - 2], other[j - 1]))
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[(i - 1) % 3][length];
}

static bool name_offer(const char *name, void *context)
{
    struct ranking *ranking = context;
    const char *bare = name_after_prefix(name);
    const size_t length = strlen(ranking->wanted);
    struct suggestion offer = {.distance = edit_distance(ranking->wanted, bare)};
    if (offer.distance > 1 + length / 4 && !(length > 2 && strcasestr(bare, ranking->wanted)))
        return true;
    text_append(offer.name, sizeof offer.name, "%s%s%s", ranking->prefix ? ranking->prefix : "",
                ranking->prefix ? "::" : "", name);
    size_t place = ranking->count;
    for (; place > 0 && ranking->best[place - 1].distance > offer.distance; place--)
        ranking->best[place] = ranking->best[place - 1];
    ranking->best[place] = offer;
    ranking->count = MIN(ranking->count + 1, SUGGESTIONS);
    return true;
}

static void names_rank(const struct target *target, struct ranking *ranking)
{
    catalog_list(target, name_offer, ranking);
    const struct definitions *definitions = definitions_of(target);
    for (size_t i = 0; i < definitions->count; i++)
        if (definitions->names[i])
            name_offer(definitions->names[i], ranking);
    if (ranking->count > 0)
        return;
    const struct map *map = NULL;
    for (size_t n = 0; (map = registry_map(&registry, n)); n++) {
        ranking->prefix = map->name;
        table_list(map, name_offer, ranking);
    }
}

/* Ranks the event's masks and qualifiers against the first part that it does not take. */
static void modifiers_rank(const struct target *target, const struct name *name,
                           struct ranking *ranking)
{
    char bare[EVENT_NAME_SIZE] = "";
    text_append(bare, sizeof bare, "%s%s%s", name->pmu ? name->pmu : "", name->pmu ? "::" : "",
                name->event);
    struct event event;
    struct refusal why;
    if (!catalog_resolve(target, bare, &event, &why))
        return;
    for (size_t i = 0; i < name->part_count && ranking->count == 0; i++) {
        ranking->wanted = name->parts[i].key;
        struct modifier modifier;
        for (size_t n = 0; catalog_modifier(&event, n, &modifier); n++)
            name_offer(modifier.name, ranking);
        if (ranking->count > 0 && ranking->best[0].distance == 0)
            ranking->count = 0;
    }
}

bool nearest_suggest(const struct target *target, const char *text, struct refusal *why)
{
    struct name name;
    struct refusal first = *why;
    if (!name_parse(text, &name, &first))
        return false;
    struct ranking ranking = {.wanted = name.perf_style ? text : name.event};
    if (why->kind == REFUSAL_UNKNOWN) {
        names_rank(target, &ranking);
        refuse_about(why, why->kind, text, "no such event or preset%s%s",
                     catalog_is_partial(target) ? " is known here, but " PARTIAL_CATALOG : "",
                     ranking.count ? "" : "; pmumap list shows those there are");
    } else {
        modifiers_rank(target, &name, &ranking);
    }
    char names[sizeof why->reason] = "";
    for (size_t i = 0; i < ranking.count; i++)
        text_join(names, sizeof names, ", ", ranking.best[i].name);
    if (*names)
        advise(why, "nearest: %s", names);
    return *names;
}
