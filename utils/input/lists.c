#include "utils/input/lists.h"

#include <fnmatch.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/model/catalog.h"

#define WILDCARDS "*?"

/* A file with so many bad names is no event list. */
enum {
    MAX_BAD_NAMES = 20
};

struct walk {
    const struct invocation *invocation;
    const struct target *target;
    event_list_callback *visit;
    void *context;
    struct tokens words;
    size_t names, bad_names;
    enum status status;
    bool ended; /* the rest is not read */

    /* Of a word with wildcards, which stands for all the listed events and presets that match. */
    char pattern[EVENT_NAME_SIZE];
    const char *qualifiers;
    size_t matches;
};

static void status_note(struct walk *walk, enum status status)
{
    walk->status = status_worse(walk->status, status);
    walk->ended |= status == STATUS_BAD_INPUT;
}

/* A name matches with its prefix or without, and the processor's own also with its map's. */
static bool name_matches(const struct walk *walk, const char *name)
{
    const char *other = name_after_prefix(name);
    if (other == name && walk->target->map && strstr(walk->pattern, "::"))
        other = formatted("%s::%s", walk->target->map->name, name);
    return fnmatch(walk->pattern, name, FNM_CASEFOLD) == 0 ||
           (other != name && fnmatch(walk->pattern, other, FNM_CASEFOLD) == 0);
}

static void name_try(struct walk *walk, const char *listed)
{
    if (walk->ended || !name_matches(walk, listed))
        return;
    walk->matches++;
    struct refusal why;
    struct item *item = item_find(walk->target, formatted("%s%s", listed, walk->qualifiers), &why);
    status_note(walk, item ? walk->visit(item, &walk->words, walk->context)
                           : tokens_complain(&walk->words, STATUS_BAD_INPUT, "%s", why.reason));
}

/* A pattern with a colon in it stands for events with one mask each. */
static void match_visit(struct item *listed, void *context)
{
    struct walk *walk = context;
    if (!*name_parts_start(walk->pattern)) {
        name_try(walk, listed->name);
        return;
    }
    struct modifier mask;
    for (size_t n = 0; !listed->is_preset && catalog_modifier(listed->events[0], n, &mask); n++) {
        char name[EVENT_NAME_SIZE] = "";
        if (mask.max == 0 && text_append(name, sizeof name, "%s:%s", listed->name, mask.name))
            name_try(walk, name);
    }
}

/* Each match gets the qualifiers, which start at the first single colon past the last wildcard. */
static void pattern_take(struct walk *walk)
{
    const char *word = walk->words.word, *rest = word;
    while (strpbrk(rest, WILDCARDS))
        rest = strpbrk(rest, WILDCARDS) + 1;
    walk->qualifiers = name_parts_start(rest);
    text_copy(walk->pattern, (size_t)(walk->qualifiers - word) + 1, word);
    walk->names++;
    walk->matches = 0;
    items_visit_presets(walk->target, match_visit, walk);
    items_visit_events(walk->target, match_visit, walk);
    if (walk->matches == 0)
        status_note(walk, tokens_complain(
                              &walk->words, STATUS_BAD_INPUT,
                              "%s matches no event or preset; pmumap list shows those there are",
                              walk->pattern));
}

static void name_take(struct walk *walk)
{
    const struct tokens *words = &walk->words;
    struct refusal why;
    struct item *item = NULL;
    if (dialect_find(walk->target, words->word, &item, &why) && !item) {
        tokens_complain(words, STATUS_YES, "%s needs no counter, and is left out", words->word);
        return;
    }
    walk->names++;
    if (!item && walk->invocation->find_elsewhere)
        item = walk->invocation->find_elsewhere(&walk->invocation->scope, words->word);
    if (item) {
        status_note(walk, walk->visit(item, words, walk->context));
        return;
    }
    nearest_suggest(walk->target, words->word, &why);
    walk->status = tokens_complain(words, STATUS_BAD_INPUT, "%s", why.reason);
    if (++walk->bad_names == MAX_BAD_NAMES)
        status_note(walk, tokens_complain(words, STATUS_BAD_INPUT,
                                          "too many bad names; the rest was not read"));
}

static bool list_read(struct walk *walk, const struct list *list)
{
    if (!list->is_file)
        tokens_of_text(&walk->words, list->text);
    else if (!tokens_open(&walk->words, walk->target, list->text))
        return false;
    enum token token = TOKEN_LINE_END;
    while (!walk->ended && (token = tokens_next(&walk->words)) != TOKEN_END && token != TOKEN_ERROR)
        if (token == TOKEN_WORD)
            (strpbrk(walk->words.word, WILDCARDS) ? pattern_take : name_take)(walk);
    tokens_close(&walk->words);
    return token == TOKEN_END;
}

enum status event_lists_visit(const struct invocation *invocation, struct lists lists,
                              event_list_callback *visit, void *context)
{
    struct walk walk = {invocation, &invocation->scope.target, visit, context,
                        .status = STATUS_YES};
    for (size_t i = 0; i < lists.count; i++) {
        const size_t before = walk.names;
        if (!list_read(&walk, &lists.all[i]))
            return STATUS_BAD_INPUT;
        if (lists.all[i].is_file && walk.names == before)
            return complain(STATUS_BAD_INPUT, "%s: names no event", lists.all[i].text);
    }
    return walk.names > 0 ? walk.status
                          : complain(STATUS_BAD_INPUT, "no event is named; see --help");
}

bool stray_report(const struct target *target, const struct item *item, const struct tokens *words)
{
    struct refusal why;
    if (strstr(words->word, "::") || verdict_on_processor(target, item, &why))
        return false;
    tokens_complain(words, STATUS_NO, "%s", why.reason);
    return true;
}

enum status selection_add(struct item *item, const struct tokens *words, void *selection)
{
    return selection_place(selection, item) < PLAN_MAX_ITEMS
               ? STATUS_YES
               : tokens_complain(words, STATUS_BAD_INPUT, "a list holds at most %d events",
                                 PLAN_MAX_ITEMS);
}
