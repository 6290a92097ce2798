/* pmumap check: whether events fit on the counters together. */
#include <stdlib.h>

#include "utils/input/lists.h"
#include "utils/runs.h"

static const char *verdict_word(bool fits)
{
    return fits ? "ok" : "conflict";
}

static json_t *placement_row(const struct selection *selection, const struct event *event,
                             struct placement placement)
{
    json_t *presets = json_array();
    for (size_t i = 0; i < selection->count; i++)
        if (selection->items[i]->is_preset && item_uses(selection->items[i], event))
            json_array_append_new(presets, json_string(selection->items[i]->name));
    const bool placed = placement.counter != NO_COUNTER;
    const char *unplaced = event->unit == UNIT_SOFTWARE ? "none needed" : "the kernel's choice";
    return json_pack(
        "{ss ss so so}", "event", event->name, "counter",
        placed ? map_counter_name(event->map, (unsigned)placement.counter) : unplaced, "code",
        value_of_code(placed ? event->alternatives[placement.alternative].code : event->config),
        "presets", presets);
}

static void fit_print(enum format format, const struct selection *selection,
                      const struct verdict *verdict)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < verdict->event_count; i++)
        json_array_append_new(rows,
                              placement_row(selection, verdict->events[i], verdict->placements[i]));
    if (format == FORMAT_TEXT)
        puts(verdict_word(true));
    rows_print(stdout, format,
               format == FORMAT_JSON
                   ? json_pack("{ss so}", "verdict", verdict_word(true), "events", rows)
                   : rows);
}

static json_t *verdict_row(bool fits, const struct verdict *verdict)
{
    json_t *conflicting = json_array();
    for (size_t i = 0; !fits && i < verdict->conflicting_count; i++)
        json_array_append_new(conflicting, json_string(verdict->conflicting[i]->name));
    return json_pack("{ss so ss? so}", "verdict", verdict_word(fits), "clash", conflicting,
                     "resource", !fits && *verdict->resource ? verdict->resource : NULL, "reason",
                     value_of_text(fits ? NULL : verdict->why.reason));
}

static void conflict_print(enum format format, const struct verdict *verdict)
{
    if (format == FORMAT_TEXT) {
        paragraph_print(stdout, "%s: %s", verdict_word(false), verdict->why.reason);
        return;
    }
    json_t *row = verdict_row(false, verdict);
    rows_print(stdout, format, format == FORMAT_JSON ? row : json_pack("[o]", row));
}

static enum status one_check(const struct invocation *invocation, struct runs *runs)
{
    struct selection *selection = &runs->selection;
    enum status status = STATUS_YES;
    if (invocation->events.count > 0 || !invocation->metrics)
        status = event_lists_visit(invocation, invocation->events, selection_add, selection);
    if (status == STATUS_YES && invocation->metrics)
        status = runs_add_metrics(runs, invocation->metrics, false);
    if (status != STATUS_YES)
        return status;
    struct verdict verdict;
    if (!verdict_on_set(&invocation->scope, selection, &verdict)) {
        conflict_print(invocation->format, &verdict);
        return STATUS_NO;
    }
    fit_print(invocation->format, selection, &verdict);
    return STATUS_YES;
}

/* The state of --each. Answers go out as they are made, so that none is kept. */
struct stream {
    const struct invocation *invocation;
    struct tokens words;
    struct selection *selection;
    struct verdict verdict;
    bool has_words;
    bool bad_line; /* the verdict holds why */
    size_t answers;
    enum status status;
};

static void answer_print(struct stream *stream, bool fits)
{
    const enum format format = stream->invocation->format;
    if (format == FORMAT_TEXT) {
        printf("%s%s%s\n", verdict_word(fits), fits ? "" : "\t",
               fits ? "" : stream->verdict.why.reason);
        return;
    }
    json_t *row = json_pack("{sI}", "line", (json_int_t)stream->words.line);
    json_object_update_new(row, verdict_row(fits, &stream->verdict));
    if (format == FORMAT_JSON) {
        fputs(stream->answers ? ",\n" : "\n", stdout);
        json_dumpf(row, stdout, 0);
    } else {
        if (stream->answers == 0)
            csv_print_header(stdout, row);
        csv_print_row(stdout, row);
    }
    json_decref(row);
}

/* A set with a bad name gets its answer too, so that the others stay on their lines. */
static void line_answer(struct stream *stream)
{
    if (!stream->has_words)
        return;
    const bool fits = !stream->bad_line && verdict_on_set(&stream->invocation->scope,
                                                          stream->selection, &stream->verdict);
    answer_print(stream, fits);
    stream->answers++;
    stream->status = status_worse(stream->status, fits ? STATUS_YES : STATUS_NO);
    stream->selection->count = 0;
    stream->has_words = stream->bad_line = false;
    items_trim();
}

/* Returns whether to go on. */
static bool word_add(struct stream *stream)
{
    if (stream->bad_line)
        return true;
    struct verdict *verdict = &stream->verdict;
    struct item *item = NULL;
    stream->has_words = true;
    if (dialect_find(&stream->invocation->scope.target, stream->words.word, &item, &verdict->why))
        return !item || selection_add(item, &stream->words, stream->selection) == STATUS_YES;
    stream->status = tokens_complain(&stream->words, STATUS_BAD_INPUT, "%s", verdict->why.reason);
    stream->bad_line = true;
    verdict->conflicting_count = 0;
    verdict->resource[0] = '\0';
    return true;
}

static enum status each_check(const struct invocation *invocation, struct selection *selection)
{
    if (invocation->events.count > 0 || invocation->metrics)
        return complain(STATUS_BAD_INPUT, "give events or --each, not both");
    struct stream stream = {.invocation = invocation, .selection = selection};
    if (!tokens_open(&stream.words, &invocation->scope.target, invocation->options[OPTION_EACH]))
        return STATUS_BAD_INPUT;
    if (invocation->format == FORMAT_JSON)
        putchar('[');
    enum token token;
    do {
        token = tokens_next(&stream.words);
        if (token == TOKEN_LINE_END)
            line_answer(&stream);
    } while (token == TOKEN_LINE_END || (token == TOKEN_WORD && word_add(&stream)));
    if (invocation->format == FORMAT_JSON)
        puts("\n]");
    tokens_close(&stream.words);
    if (token == TOKEN_END && stream.answers == 0)
        return complain(STATUS_BAD_INPUT, "%s: names no event", stream.words.origin);
    return token == TOKEN_END ? stream.status : STATUS_BAD_INPUT;
}

int check_main(struct invocation *invocation)
{
    if (invocation->options[OPTION_EACH])
        return each_check(invocation, &(struct selection){0});
    struct runs *runs = allocate(sizeof *runs);
    runs->scope = &invocation->scope;
    const enum status status = one_check(invocation, runs);
    metrics_free(runs->metrics);
    free(runs);
    return status;
}
