/* pmumap encode: each event's config for perf_event_open. */
#include <inttypes.h>

#include "utils/input/lists.h"

struct encoded_rows {
    const struct invocation *invocation;
    json_t *rows;
};

static enum status event_encode(struct item *item, const struct tokens *words, void *context)
{
    struct encoded_rows *encoding = context;
    if (item->is_preset)
        return tokens_complain(words, STATUS_BAD_INPUT,
                               "%s is a preset; pmumap explain shows its native events",
                               item->name);
    if (stray_report(&encoding->invocation->scope.target, item, words))
        return STATUS_NO;

    const struct event *event = item->events[0];
    if (encoding->invocation->format == FORMAT_TEXT)
        printf("%s\t0x%" PRIx64 "\n", words->word, event->config);
    else
        json_array_append_new(
            encoding->rows,
            json_pack("{so so so so sI}", "name", value_of_text(words->word), "config",
                      value_of_code(event->config), "config1", value_of_code(event->config1),
                      "config2", value_of_code(event->config2), "type", (json_int_t)event->type));
    items_trim();
    return STATUS_YES;
}

int encode_main(struct invocation *invocation)
{
    struct encoded_rows encoding = {invocation, json_array()};
    const enum status status =
        event_lists_visit(invocation, invocation->events, event_encode, &encoding);
    rows_print(stdout, invocation->format, encoding.rows);
    return status;
}
