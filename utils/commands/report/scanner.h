/*
 * Reads JSON in place, into one flat array. Jansson would take several times as long for a large
 * job's files, and refuses those of PAPI, which writes region names unescaped and leaves a stray
 * comma after a thread without regions.
 */
#ifndef PMUMAP_UTILS_COMMANDS_REPORT_SCANNER_H
#define PMUMAP_UTILS_COMMANDS_REPORT_SCANNER_H

#include <stdint.h>

#include "lib/base/refusal.h"

enum node_type {
    NODE_NULL,
    NODE_FALSE,
    NODE_TRUE,
    NODE_NUMBER,
    NODE_STRING,
    NODE_ARRAY,
    NODE_OBJECT,
};

/* Its children follow it. */
struct node {
    const char *key;  /* in an object; or else empty */
    const char *text; /* a string's; or a number's, which no NUL ends */
    uint32_t size;    /* in nodes, with itself */
    enum node_type type;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `child` is declared */
#define FOR_EACH_CHILD(child, parent)                                                              \
    for (const struct node *child = (parent) + 1; (child) < (parent) + (parent)->size;             \
         (child) += (child)->size)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Zeroed at first, and used for one text after another. */
struct scanner {
    char *next;
    const char *start, *end;
    bool is_papi;
    size_t count, capacity;
    struct node *nodes;
};

/* The text is changed, and must have a NUL after its end. */
void scanner_begin(struct scanner *scanner, char *text, size_t length);
bool scanner_has_more(struct scanner *scanner);

/* The next document, which lasts until the one after is read. NULL if it is malformed. */
const struct node *scanner_read(struct scanner *scanner, struct refusal *why);

/* Each takes any node, or NULL. What is missing or of another type gives NULL, or NAN. */
const struct node *node_get(const struct node *object, const char *key);
const char *node_text(const struct node *node);
long double node_number(const struct node *node); /* also from a string, as PAPI writes them */

#endif
