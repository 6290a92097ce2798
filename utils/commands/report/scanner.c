#include "utils/commands/report/scanner.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "utils/results/output.h"

#define PAPI_START "{\n  \"papi_version\":\""
#define PAPI_NAME_END "\",\n          \"parent_region_id\":\""

enum {
    DEEPEST = 64,
    LONGEST_PAPI_NAME = 1 << 20,
};

static inline char scanner_peek(struct scanner *scanner)
{
    char *next = scanner->next;
    while (*next == ' ' || *next == '\n' || *next == '\r' || *next == '\t')
        next++;
    scanner->next = next;
    return *next;
}

static inline bool scanner_take(struct scanner *scanner, char wanted)
{
    const bool found = scanner_peek(scanner) == wanted;
    scanner->next += found;
    return found;
}

/* Decoding never lengthens a string. */
static bool escapes_decode(char *quote, const char *end)
{
    json_t *decoded = json_loadb(quote, (size_t)(end + 1 - quote), JSON_DECODE_ANY, NULL);
    const bool valid = decoded != NULL;
    if (valid)
        memcpy(quote + 1, json_string_value(decoded), json_string_length(decoded) + 1);
    json_decref(decoded);
    return valid;
}

static const char *string_scan(struct scanner *scanner)
{
    char *quote = scanner->next, *end = quote + 1;
    bool escaped = false;
    for (; *end != '"' && (unsigned char)*end >= ' '; end++) {
        if (*end == '\\' && end[1]) {
            escaped = true;
            end++;
        }
    }
    scanner->next = end;
    if (*end != '"' || (escaped && !escapes_decode(quote, end)))
        return NULL;
    *scanner->next++ = '\0';
    return quote + 1;
}

static const char *papi_name_scan(struct scanner *scanner)
{
    char *name = scanner->next + 1;
    const size_t left = (size_t)(scanner->end - name);
    char *end = memmem(name, left < LONGEST_PAPI_NAME ? left : LONGEST_PAPI_NAME, PAPI_NAME_END,
                       strlen(PAPI_NAME_END));
    scanner->is_papi = end != NULL;
    if (!end)
        return string_scan(scanner);
    *end = '\0';
    scanner->next = end + 1;
    return name;
}

static bool word_scan(struct scanner *scanner, struct node *node)
{
    static const char *const words[] = {
        [NODE_NULL] = "null", [NODE_FALSE] = "false", [NODE_TRUE] = "true"};
    const char first = *scanner->next;
    if (first == '-' || (first >= '0' && first <= '9')) {
        node->type = NODE_NUMBER;
        node->text = scanner->next;
        scanner->next += strspn(scanner->next, "0123456789.eE+-");
        return true;
    }
    node->type = first == 'f' ? NODE_FALSE : first == 't' ? NODE_TRUE : NODE_NULL;
    const char *word = words[node->type];
    for (; *word && *word == *scanner->next; word++)
        scanner->next++;
    return !*word;
}

static bool value_scan(struct scanner *scanner, const char *key, unsigned depth);

static bool children_scan(struct scanner *scanner, bool has_keys, unsigned depth)
{
    const char closer = has_keys ? '}' : ']';
    scanner->next++;
    if (scanner_take(scanner, closer))
        return true;
    do {
        const char *key = "";
        if (scanner->is_papi && scanner_peek(scanner) == closer)
            break;
        if (has_keys && (scanner_peek(scanner) != '"' || !(key = string_scan(scanner)) ||
                         !scanner_take(scanner, ':')))
            return false;
        if (!value_scan(scanner, key, depth + 1))
            return false;
    } while (scanner_take(scanner, ','));
    return scanner_take(scanner, closer);
}

static bool value_scan(struct scanner *scanner, const char *key, unsigned depth)
{
    if (scanner->count == scanner->capacity) {
        scanner->nodes = array_grow(scanner->nodes, scanner->capacity, sizeof *scanner->nodes);
        scanner->capacity = scanner->capacity ? 2 * scanner->capacity : 1;
    }
    const size_t place = scanner->count++;
    struct node *node = &scanner->nodes[place];
    *node = (struct node){.key = key, .size = 1};
    const char first = scanner_peek(scanner);
    if (first == '"') {
        node->type = NODE_STRING;
        node->text = scanner->is_papi && strcmp(key, "name") == 0 ? papi_name_scan(scanner)
                                                                  : string_scan(scanner);
        return node->text != NULL;
    }
    if (first != '{' && first != '[')
        return word_scan(scanner, node);
    node->type = first == '{' ? NODE_OBJECT : NODE_ARRAY;
    const bool whole = depth < DEEPEST && children_scan(scanner, first == '{', depth);
    scanner->nodes[place].size = (uint32_t)(scanner->count - place);
    return whole;
}

void scanner_begin(struct scanner *scanner, char *text, size_t length)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    const size_t mark = strlen(byte_order_mark);
    scanner->start = text;
    scanner->end = text + length;
    scanner->next = text + (strncmp(text, byte_order_mark, mark) == 0 ? mark : 0);
}

bool scanner_has_more(struct scanner *scanner)
{
    scanner_peek(scanner);
    return scanner->next < scanner->end;
}

const struct node *scanner_read(struct scanner *scanner, struct refusal *why)
{
    scanner->count = 0;
    const bool is_object = scanner_peek(scanner) == '{';
    scanner->is_papi = strncmp(scanner->next, PAPI_START, strlen(PAPI_START)) == 0;
    if (is_object && value_scan(scanner, "", 0))
        return scanner->nodes;
    if (scanner->next >= scanner->end)
        refuse(why, REFUSAL_MALFORMED, "it is %s", is_object ? "truncated" : "empty");
    else
        refuse(why, REFUSAL_MALFORMED,
               "at byte %td, it is not the JSON of stat or of PAPI's high-level API; write it with "
               "stat --json -o FILE",
               scanner->next - scanner->start + 1);
    return NULL;
}

const struct node *node_get(const struct node *object, const char *key)
{
    if (!object || object->type != NODE_OBJECT)
        return NULL;
    FOR_EACH_CHILD (child, object)
        if (child->key[0] == key[0] && strcmp(child->key, key) == 0)
            return child;
    return NULL;
}

const char *node_text(const struct node *node)
{
    return node && node->type == NODE_STRING ? node->text : NULL;
}

long double node_number(const struct node *node)
{
    if (!node || !node->text)
        return NAN;
    char *end = NULL;
    long double number = (long double)strtoll(node->text, &end, 10);
    if (*end == '.' || *end == 'e' || *end == 'E' || end - node->text > 18)
        number = end - node->text > 15 ? strtold(node->text, &end) : strtod(node->text, &end);
    const bool whole = node->type == NODE_STRING ? !*end : strchr(",]} \t\r\n", *end) != NULL;
    return end > node->text && whole && isfinite((double)number) ? number : NAN;
}
