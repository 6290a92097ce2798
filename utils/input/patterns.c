#include "utils/input/patterns.h"

#include <fnmatch.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/model/catalog.h"
#include "utils/item.h"

static const char wildcards[] = "*?";

struct expansion {
    const struct target *target;
    const struct tokens *words;
    event_list_callback *visit;
    void *context;
    char pattern[EVENT_NAME_SIZE];
    const char *qualifiers;
    size_t matches;
    enum status status;
};

bool is_pattern(const char *word)
{
    return strpbrk(word, wildcards) != NULL;
}

/* A name matches with its prefix or without, and the processor's own also with its map's. */
static bool name_matches(const struct expansion *expansion, const char *name)
{
    const char *bare = name_after_prefix(name);
    char other[EVENT_NAME_SIZE] = "";
    if (bare != name)
        text_copy(other, sizeof other, bare);
    else if (expansion->target->map && strstr(expansion->pattern, "::"))
        text_append(other, sizeof other, "%s::%s", expansion->target->map->name, name);
    return fnmatch(expansion->pattern, name, FNM_CASEFOLD) == 0 ||
           (*other && fnmatch(expansion->pattern, other, FNM_CASEFOLD) == 0);
}

static void name_try(struct expansion *expansion, const char *listed)
{
    if (expansion->status == STATUS_BAD_INPUT || !name_matches(expansion, listed))
        return;
    expansion->matches++;
    char name[2 * EVENT_NAME_SIZE] = "";
    text_append(name, sizeof name, "%s%s", listed, expansion->qualifiers);
    struct refusal why;
    struct item *item = item_find(expansion->target, name, &why);
    expansion->status = status_worse(
        expansion->status, item ? expansion->visit(item, expansion->words, expansion->context)
                                : tokens_complain(expansion->words, STATUS_BAD_INPUT, why.reason));
}

/* A pattern with a colon in it stands for events with one mask each. */
static void match_visit(struct item *listed, void *context)
{
    struct expansion *expansion = context;
    if (!*name_parts_start(expansion->pattern)) {
        name_try(expansion, listed->name);
        return;
    }
    struct modifier mask;
    for (size_t n = 0; !listed->is_preset && catalog_modifier(listed->events[0], n, &mask); n++) {
        char name[EVENT_NAME_SIZE] = "";
        if (mask.max == 0 && text_append(name, sizeof name, "%s:%s", listed->name, mask.name))
            name_try(expansion, name);
    }
}

/* They start at the first single colon past the last wildcard. */
static const char *qualifiers_of(const char *word)
{
    while (is_pattern(word))
        word = strpbrk(word, wildcards) + 1;
    return name_parts_start(word);
}

enum status pattern_visit(const struct target *target, const struct tokens *words,
                          event_list_callback *visit, void *context)
{
    struct expansion expansion = {.target = target,
                                  .words = words,
                                  .visit = visit,
                                  .context = context,
                                  .qualifiers = qualifiers_of(words->word),
                                  .status = STATUS_YES};
    text_copy(expansion.pattern, (size_t)(expansion.qualifiers - words->word) + 1, words->word);
    items_visit_presets(target, match_visit, &expansion);
    items_visit_events(target, match_visit, &expansion);
    if (expansion.matches > 0)
        return expansion.status;
    char message[2 * EVENT_NAME_SIZE] = "";
    text_append(message, sizeof message,
                "%s matches no event or preset; pmumap list shows those there are",
                expansion.pattern);
    return tokens_complain(words, STATUS_BAD_INPUT, message);
}
