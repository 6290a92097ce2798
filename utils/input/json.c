/* Reads JSON as a stream, and keeps only the objects that its caller has not taken. */
#include <errno.h>
#include <obstack.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "utils/input/files.h"

#define obstack_chunk_alloc allocate
#define obstack_chunk_free free

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define PAPI_START "{\n  \"papi_version\":\""
#define PAPI_NAME_END "\",\n          \"parent_region_id\":\""

enum {
    DEEPEST = 64,
    BUFFER_SIZE = 1 << 16,
    MOST_HELD = 1 << 30,
};

struct scanner {
    int descriptor, error;
    char *next, *end; /* a NUL follows the end */
    size_t consumed;  /* before the buffer's start */
    bool is_papi, has_raw_names, refused;
    struct obstack held;
    size_t held_size;
    object_taker *take;
    void *context;
    struct refusal *why;
    char buffer[BUFFER_SIZE + 1];
};

/* Returns whether so many bytes are at hand. */
static bool scanner_fill(struct scanner *scanner, size_t wanted)
{
    size_t size = (size_t)(scanner->end - scanner->next);
    if (size >= wanted)
        return true;
    scanner->consumed += (size_t)(scanner->next - scanner->buffer);
    scanner->next = memmove(scanner->buffer, scanner->next, size);
    ssize_t got = 0;
    while (size < wanted &&
           (got = read(scanner->descriptor, scanner->buffer + size, BUFFER_SIZE - size)) > 0)
        size += (size_t)got;
    if (got < 0)
        scanner->error = errno;
    scanner->end = scanner->buffer + size;
    *scanner->end = '\0';
    return size >= wanted;
}

static bool scanner_sees(struct scanner *scanner, const char *text)
{
    return scanner_fill(scanner, strlen(text)) && memcmp(scanner->next, text, strlen(text)) == 0;
}

/* The next character that is no white space, or a NUL at the end. */
static inline char scanner_peek(struct scanner *scanner)
{
    char *next = scanner->next;
    for (;;) {
        while (*next == ' ' || *next == '\n' || *next == '\r' || *next == '\t')
            next++;
        scanner->next = next;
        if (next < scanner->end || !scanner_fill(scanner, 1))
            return *scanner->next;
        next = scanner->next;
    }
}

static inline bool scanner_take(struct scanner *scanner, char wanted)
{
    const bool found = scanner_peek(scanner) == wanted;
    scanner->next += found;
    return found;
}

/* Moves so many bytes to the text that is growing. */
static inline bool scanner_hold(struct scanner *scanner, size_t size)
{
    obstack_blank(&scanner->held, (int)size);
    memcpy((char *)obstack_next_free(&scanner->held) - size, scanner->next, size);
    scanner->next += size;
    return (scanner->held_size += size) < MOST_HELD;
}

static char *text_finish(struct scanner *scanner)
{
    obstack_1grow(&scanner->held, '\0');
    return obstack_finish(&scanner->held);
}

/* Takes the string with its quotes. Decoding never lengthens it. */
static const char *escapes_decode(char *quoted)
{
    json_t *decoded = json_loads(quoted, JSON_DECODE_ANY, NULL);
    if (!decoded)
        return NULL;
    memcpy(quoted, json_string_value(decoded), json_string_length(decoded) + 1);
    json_decref(decoded);
    return quoted;
}

static const char *string_scan(struct scanner *scanner)
{
    bool escaped = false;
    for (size_t size = 1;;) { /* the first is the quote */
        const char *end = scanner->next + size;
        while (*end != '"' && *end != '\\' && (unsigned char)*end >= ' ')
            end++;
        const bool closed = *end == '"';
        if (!scanner_hold(scanner, (size_t)(end - scanner->next) + closed))
            return NULL;
        if (closed)
            break;
        size = *end == '\\' ? 2 : 0;
        escaped |= size > 0;
        if (size == 0 && end < scanner->end)
            return NULL; /* a control character */
        if (!scanner_fill(scanner, size ? size : 1)) {
            scanner->next = scanner->end;
            return NULL;
        }
    }
    const size_t length = (size_t)obstack_object_size(&scanner->held);
    char *quoted = text_finish(scanner);
    if (escaped)
        return escapes_decode(quoted);
    quoted[length - 1] = '\0';
    return quoted + 1;
}

/* Only what follows it shows where a name ends. */
static const char *raw_name_scan(struct scanner *scanner)
{
    scanner_fill(scanner, BUFFER_SIZE / 2);
    const char *end = memmem(scanner->next + 1, (size_t)(scanner->end - scanner->next - 1),
                             PAPI_NAME_END, strlen(PAPI_NAME_END));
    if (!end) {
        scanner->has_raw_names = false;
        return string_scan(scanner);
    }
    scanner_hold(scanner, (size_t)(end - scanner->next));
    scanner->next++;
    return text_finish(scanner) + 1;
}

static bool word_scan(struct scanner *scanner, struct node *node)
{
    enum {
        LONGEST_NUMBER = 512
    };
    static const char *const words[] = {
        [NODE_NULL] = "null", [NODE_FALSE] = "false", [NODE_TRUE] = "true"};
    scanner_fill(scanner, LONGEST_NUMBER);
    const char first = *scanner->next;
    if (first == '-' || (first >= '0' && first <= '9')) {
        scanner_hold(scanner, strspn(scanner->next, "0123456789.eE+-"));
        node->type = NODE_NUMBER;
        node->text = text_finish(scanner);
        return true;
    }
    node->type = first == 'f' ? NODE_FALSE : first == 't' ? NODE_TRUE : NODE_NULL;
    const char *word = words[node->type];
    for (; *word && *word == *scanner->next; word++)
        scanner->next++;
    return !*word;
}

static bool child_scan(struct scanner *scanner, struct node *parent, struct node ***link,
                       unsigned depth);

static bool children_scan(struct scanner *scanner, struct node *node, unsigned depth)
{
    const char closer = node->type == NODE_OBJECT ? '}' : ']';
    struct node **link = &node->first;
    scanner->next++;
    if (scanner_take(scanner, closer))
        return true;
    do {
        if (scanner->is_papi && scanner_peek(scanner) == closer)
            break;
        if (!child_scan(scanner, node, &link, depth + 1))
            return false;
    } while (scanner_take(scanner, ','));
    return scanner_take(scanner, closer);
}

static bool value_scan(struct scanner *scanner, struct node *node, unsigned depth)
{
    const char first = scanner_peek(scanner);
    if (first == '"') {
        node->type = NODE_STRING;
        node->text = scanner->has_raw_names && strcmp(node->key, "name") == 0
                         ? raw_name_scan(scanner)
                         : string_scan(scanner);
        return node->text != NULL;
    }
    if (first != '{' && first != '[')
        return word_scan(scanner, node);
    node->type = first == '{' ? NODE_OBJECT : NODE_ARRAY;
    if (depth == 1 && strcmp(node->key, "pmumap") == 0)
        scanner->has_raw_names = false; /* our high-level API escapes them */
    return depth < DEEPEST && children_scan(scanner, node, depth);
}

/* Puts a node where the link points, and moves that on unless the node is taken. */
static bool child_scan(struct scanner *scanner, struct node *parent, struct node ***link,
                       unsigned depth)
{
    const size_t held_before = scanner->held_size;
    struct node *node = **link = obstack_alloc(&scanner->held, sizeof *node);
    *node = (struct node){.key = "", .parent = parent};
    if ((scanner->held_size += sizeof *node) >= MOST_HELD)
        return false;
    if (node_is(parent, NODE_OBJECT) &&
        (scanner_peek(scanner) != '"' || !(node->key = string_scan(scanner)) ||
         !scanner_take(scanner, ':')))
        return false;
    if (!value_scan(scanner, node, depth))
        return false;
    const enum taken taken =
        node->type == NODE_OBJECT ? scanner->take(node, scanner->context, scanner->why) : TAKEN_NOT;
    if (taken == TAKEN_NOT) {
        *link = &node->next;
        return true;
    }
    **link = NULL;
    obstack_free(&scanner->held, node);
    scanner->held_size = held_before;
    scanner->refused = taken == TAKEN_REFUSED;
    return !scanner->refused;
}

static bool document_scan(struct scanner *scanner)
{
    const bool is_object = scanner_peek(scanner) == '{';
    scanner->is_papi = scanner->has_raw_names = scanner_sees(scanner, PAPI_START);
    struct node *document = NULL, **link = &document;
    if (is_object && child_scan(scanner, NULL, &link, 0))
        return true;
    struct refusal *why = scanner->why;
    if (scanner->refused)
        return false;
    if (scanner->error)
        return refuse(why, REFUSAL_SYSTEM, "%s", strerror(scanner->error));
    if (scanner->held_size >= MOST_HELD)
        return refuse(why, REFUSAL_TOO_MANY, "it would take 1 GiB of memory") ||
               advise(why, "give the file as it was written, with its members in their order");
    if (!scanner_fill(scanner, 1))
        return refuse(why, REFUSAL_MALFORMED, "it is %s", is_object ? "truncated" : "empty");
    return refuse(why, REFUSAL_MALFORMED,
                  "at byte %zu, it is not the JSON of stat or of PAPI's high-level API",
                  scanner->consumed + (size_t)(scanner->next - scanner->buffer) + 1) ||
           advise(why, "write it with stat --json -o FILE");
}

bool documents_scan(int descriptor, object_taker *take, void *context, struct refusal *why)
{
    static struct scanner scanner;
    memset(&scanner, 0, offsetof(struct scanner, buffer) + 1);
    scanner.descriptor = descriptor;
    scanner.take = take;
    scanner.context = context;
    scanner.why = why;
    scanner.next = scanner.end = scanner.buffer;
    obstack_begin(&scanner.held, BUFFER_SIZE / 4);
    if (scanner_sees(&scanner, BYTE_ORDER_MARK))
        scanner.next += strlen(BYTE_ORDER_MARK);
    bool sound = true;
    do
        sound = document_scan(&scanner);
    while (sound && (scanner_peek(&scanner) || scanner.next < scanner.end || scanner.error));
    obstack_free(&scanner.held, NULL);
    return sound;
}

/* Nodes */

bool node_is(const struct node *node, enum node_type type)
{
    return node && node->type == type;
}

const struct node *node_first(const struct node *node)
{
    return node ? node->first : NULL;
}

const struct node *node_get(const struct node *object, const char *key)
{
    FOR_EACH_CHILD (child, object)
        if (child->key[0] == key[0] && child->key[1] == key[1] && strcmp(child->key, key) == 0)
            return child;
    return NULL;
}

long double node_number(const struct node *node)
{
    if (!node || !node->text)
        return NAN;
    char *end = NULL;
    long double number = (long double)strtoll(node->text, &end, 10);
    if (*end == '.' || *end == 'e' || *end == 'E' || end - node->text > 18)
        number = end - node->text > 15 ? strtold(node->text, &end) : strtod(node->text, &end);
    return end > node->text && !*end && isfinite((double)number) ? number : NAN;
}

const char *text_at(const struct node *object, const char *key)
{
    const struct node *node = node_get(object, key);
    return node_is(node, NODE_STRING) ? node->text : NULL;
}

double number_at(const struct node *object, const char *key, double if_missing)
{
    const double number = (double)node_number(node_get(object, key));
    return isnan(number) ? if_missing : number;
}

long index_of(const struct node *node, long if_missing)
{
    const long double number = node_number(node);
    return number >= 0 && number < INT_MAX ? (long)number : if_missing;
}
