/* The reader of JSON agrees with Jansson, wherever a read happens to end. */
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "ctests/support/random.h"
#include "ctests/support/suite.h"
#include "utils/input/files.h"

enum {
    DOCUMENTS = 300,
    LONGEST_READ = 40,
};

static uint64_t seed = 27;

static json_t *text_make(void)
{
    static const char *const pieces[] = {"a", "name", "\"", "\\", "\n", "\xc3\xa9", "}", ",", " "};
    char text[64] = "", *end = text;
    for (size_t left = random_below(&seed, 8); left > 0; left--)
        end = stpcpy(end, pieces[random_below(&seed, sizeof pieces / sizeof *pieces)]);
    return json_string(text);
}

static json_t *value_make(unsigned depth)
{
    const size_t kind = depth == 0 ? 5 : random_below(&seed, depth < 3 ? 6 : 4);
    if (kind == 0)
        return random_below(&seed, 2) ? json_null() : json_boolean(random_below(&seed, 2));
    if (kind == 1)
        return json_integer((json_int_t)random_below(&seed, 1 << 30) * -4099);
    if (kind == 2)
        return json_real((double)random_below(&seed, 1 << 20) / 64);
    if (kind == 3)
        return text_make();
    json_t *parent = kind == 4 ? json_array() : json_object();
    for (size_t left = random_below(&seed, 4); left > 0; left--) {
        json_t *key = text_make(), *child = value_make(depth + 1);
        if (kind == 4)
            json_array_append_new(parent, child);
        else
            json_object_set_new(parent, json_string_value(key), child);
        json_decref(key);
    }
    return parent;
}

static bool node_equals(const struct node *node, const json_t *value)
{
    if (json_is_string(value))
        return node->type == NODE_STRING && strcmp(node->text, json_string_value(value)) == 0;
    if (json_is_number(value))
        return node->type == NODE_NUMBER && (double)node_number(node) == json_number_value(value);
    if (!json_is_object(value) && !json_is_array(value))
        return value && node->type == (json_is_null(value)   ? NODE_NULL
                                       : json_is_true(value) ? NODE_TRUE
                                                             : NODE_FALSE);
    size_t count = 0;
    FOR_EACH_CHILD (child, node) {
        if (!node_equals(child, node->type == NODE_OBJECT ? json_object_get(value, child->key)
                                                          : json_array_get(value, count)))
            return false;
        count++;
    }
    return count == json_object_size(value) + json_array_size(value);
}

static enum taken document_compare(const struct node *object, void *expected, struct refusal *why)
{
    (void)why;
    if (object->parent)
        return TAKEN_NOT;
    CU_ASSERT(node_equals(object, expected));
    return TAKEN;
}

/* Each read of such a socket gives one message. */
static bool pieces_scan(const char *text, size_t length, json_t *expected, struct refusal *why)
{
    int ends[2];
    CU_ASSERT_FATAL(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends) == 0);
    for (size_t done = 0, size = 0; done < length; done += size) {
        size = 1 + random_below(&seed, LONGEST_READ);
        size = size < length - done ? size : length - done;
        CU_ASSERT_FATAL(write(ends[1], text + done, size) == (ssize_t)size);
    }
    close(ends[1]);
    const bool sound = documents_scan(ends[0], document_compare, expected, why);
    close(ends[0]);
    return sound;
}

static void whole_documents_are_read_and_cut_ones_refused(void)
{
    for (int i = 0; i < DOCUMENTS; i++) {
        json_t *document = value_make(0);
        char *text = json_dumps(document, JSON_INDENT(i % 3) | (i % 2 ? JSON_ENSURE_ASCII : 0));
        struct refusal why;
        CU_ASSERT(pieces_scan(text, strlen(text), document, &why));
        CU_ASSERT(!pieces_scan(text, 1 + random_below(&seed, strlen(text) - 1), document, &why) &&
                  strstr(why.reason, "truncated"));
        free(text);
        json_decref(document);
    }
}

SUITE(TEST(whole_documents_are_read_and_cut_ones_refused))
