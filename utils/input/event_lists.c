#include "utils/input/event_lists.h"

#include <string.h>

#include "lib/base/text.h"
#include "utils/input/dialects.h"
#include "utils/input/nearest.h"
#include "utils/input/patterns.h"

/* A file with so many bad names is no event list. */
enum {
    MAX_BAD_NAMES = 20
};

struct reading {
    const struct target *target;
    struct item *(*find_elsewhere)(const char *name);
    event_list_callback *visit;
    void *context;
    size_t names, bad_names;
    enum status status;
};

/* Returns whether to go on. */
static bool word_take(struct reading *reading, const struct tokens *words)
{
    if (is_pattern(words->word)) {
        reading->names++;
        const enum status status =
            pattern_visit(reading->target, words, reading->visit, reading->context);
        reading->status = status_worse(reading->status, status);
        return status != STATUS_BAD_INPUT;
    }
    struct refusal why;
    struct item *item = NULL;
    if (dialect_find(reading->target, words->word, &item, &why) && !item) {
        refuse(&why, REFUSAL_UNKNOWN, "%s needs no counter, and is left out", words->word);
        tokens_complain(words, STATUS_YES, why.reason);
        return true;
    }
    reading->names++;
    if (!item && reading->find_elsewhere)
        item = reading->find_elsewhere(words->word);
    if (item) {
        const enum status status = reading->visit(item, words, reading->context);
        reading->status = status_worse(reading->status, status);
        return status != STATUS_BAD_INPUT;
    }
    nearest_suggest(reading->target, words->word, &why);
    reading->status = tokens_complain(words, STATUS_BAD_INPUT, why.reason);
    if (++reading->bad_names == MAX_BAD_NAMES)
        tokens_complain(words, STATUS_BAD_INPUT, "too many bad names; the rest was not read");
    return reading->bad_names < MAX_BAD_NAMES;
}

static bool list_read(struct reading *reading, const struct list *list)
{
    struct tokens words;
    if (!list->is_file)
        tokens_of_text(&words, list->text);
    else if (!tokens_open(&words, reading->target, list->text))
        return false;
    enum token token;
    do
        token = tokens_next(&words);
    while (token == TOKEN_LINE_END || (token == TOKEN_WORD && word_take(reading, &words)));
    tokens_close(&words);
    return token == TOKEN_END;
}

enum status event_lists_visit(const struct invocation *invocation, event_list_callback *visit,
                              void *context)
{
    struct reading reading = {
        &invocation->scope.target, invocation->find_elsewhere, visit, context, 0, 0, STATUS_YES};
    for (const struct list *list = invocation->lists;
         list < invocation->lists + invocation->list_count; list++) {
        const size_t before = reading.names;
        if (!list_read(&reading, list))
            return STATUS_BAD_INPUT;
        if (list->is_file && reading.names == before)
            return complain(STATUS_BAD_INPUT, "%s: names no event", list->text);
    }
    return reading.names > 0 ? reading.status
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
    struct selection *chosen = selection;
    for (size_t i = 0; i < chosen->count; i++)
        if (chosen->items[i] == item)
            return STATUS_YES;
    if (chosen->count == PLAN_MAX_ITEMS) {
        char message[64] = "";
        text_append(message, sizeof message, "a list holds at most %d events", PLAN_MAX_ITEMS);
        return tokens_complain(words, STATUS_BAD_INPUT, message);
    }
    chosen->items[chosen->count++] = item;
    return STATUS_YES;
}
