#include "utils/input/lists.h"

#include <fnmatch.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/model/catalog.h"

/* Names with * and ?, which stand for all the listed events and presets that match */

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

static bool is_pattern(const char *word)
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

/* Visits each match with what follows the pattern, such as ":u". Reports one that has none. */
static enum status pattern_visit(const struct target *target, const struct tokens *words,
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

/* Lists */

/* A file with so many bad names is no event list. */
enum {
    MAX_BAD_NAMES = 20
};

struct list_walk {
    const struct target *target;
    struct item *(*find_elsewhere)(const char *name);
    event_list_callback *visit;
    void *context;
    size_t names, bad_names;
    enum status status;
};

/* Returns whether to go on. */
static bool word_take(struct list_walk *walk, const struct tokens *words)
{
    if (is_pattern(words->word)) {
        walk->names++;
        const enum status status = pattern_visit(walk->target, words, walk->visit, walk->context);
        walk->status = status_worse(walk->status, status);
        return status != STATUS_BAD_INPUT;
    }
    struct refusal why;
    struct item *item = NULL;
    if (dialect_find(walk->target, words->word, &item, &why) && !item) {
        refuse(&why, REFUSAL_UNKNOWN, "%s needs no counter, and is left out", words->word);
        tokens_complain(words, STATUS_YES, why.reason);
        return true;
    }
    walk->names++;
    if (!item && walk->find_elsewhere)
        item = walk->find_elsewhere(words->word);
    if (item) {
        const enum status status = walk->visit(item, words, walk->context);
        walk->status = status_worse(walk->status, status);
        return status != STATUS_BAD_INPUT;
    }
    nearest_suggest(walk->target, words->word, &why);
    walk->status = tokens_complain(words, STATUS_BAD_INPUT, why.reason);
    if (++walk->bad_names == MAX_BAD_NAMES)
        tokens_complain(words, STATUS_BAD_INPUT, "too many bad names; the rest was not read");
    return walk->bad_names < MAX_BAD_NAMES;
}

static bool list_read(struct list_walk *walk, const struct list *list)
{
    struct tokens words;
    if (!list->is_file)
        tokens_of_text(&words, list->text);
    else if (!tokens_open(&words, walk->target, list->text))
        return false;
    enum token token;
    do
        token = tokens_next(&words);
    while (token == TOKEN_LINE_END || (token == TOKEN_WORD && word_take(walk, &words)));
    tokens_close(&words);
    return token == TOKEN_END;
}

enum status event_lists_visit(const struct invocation *invocation, event_list_callback *visit,
                              void *context)
{
    struct list_walk walk = {
        &invocation->scope.target, invocation->find_elsewhere, visit, context, 0, 0, STATUS_YES};
    for (const struct list *list = invocation->lists;
         list < invocation->lists + invocation->list_count; list++) {
        const size_t before = walk.names;
        if (!list_read(&walk, list))
            return STATUS_BAD_INPUT;
        if (list->is_file && walk.names == before)
            return complain(STATUS_BAD_INPUT, "%s: names no event", list->text);
    }
    return walk.names > 0 ? walk.status
                          : complain(STATUS_BAD_INPUT, "no event is named; see --help");
}

bool stray_report(const struct target *target, const struct item *item, const struct tokens *words)
{
    struct refusal why;
    if (strstr(words->word, "::") || verdict_on_processor(target, item, &why))
        return false;
    tokens_complain(words, STATUS_NO, why.reason);
    return true;
}

enum status selection_add(struct item *item, const struct tokens *words, void *selection)
{
    if (selection_place(selection, item) < PLAN_MAX_ITEMS)
        return STATUS_YES;
    char message[64] = "";
    text_append(message, sizeof message, "a list holds at most %d events", PLAN_MAX_ITEMS);
    return tokens_complain(words, STATUS_BAD_INPUT, message);
}
