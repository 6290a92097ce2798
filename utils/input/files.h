/* The files that report reads: those of `stat --json`, and those of PAPI's high-level API. */
#ifndef PMUMAP_UTILS_INPUT_FILES_H
#define PMUMAP_UTILS_INPUT_FILES_H

#include "utils/results/results.h"

/* files.c */

/* Adds the samples of files, of folders' files, and for "-" of standard input. The list ends with
 * NULL. Reports what cannot be read. */
enum status paths_read(const char *const *paths, struct schemas *schemas, struct summary *summary);

/*
 * json.c. Jansson would hold a whole file in memory, at ten times its size. It also refuses the
 * files of stock PAPI, which has region names unescaped, and a stray comma after a thread without
 * regions.
 */

enum node_type {
    NODE_NULL,
    NODE_FALSE,
    NODE_TRUE,
    NODE_NUMBER,
    NODE_STRING,
    NODE_ARRAY,
    NODE_OBJECT,
};

struct node {
    enum node_type type;
    const char *key;  /* in an object; or else empty */
    const char *text; /* of a string or a number */
    struct node *parent, *first, *next;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `child` is declared */
#define FOR_EACH_CHILD(child, parent)                                                              \
    for (const struct node *child = node_first(parent); child; (child) = (child)->next)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Each takes any node, or NULL. What is missing or of another type gives NULL, NAN or false. */
const struct node *node_first(const struct node *node);
const struct node *node_get(const struct node *object, const char *key);
bool node_is(const struct node *node, enum node_type type);
long double node_number(const struct node *node); /* also from a string, as PAPI writes them */
const char *text_at(const struct node *object, const char *key);
double number_at(const struct node *object, const char *key, double if_missing);
long index_of(const struct node *node, long if_missing); /* from 0 to INT_MAX */

enum taken {
    TAKEN_NOT, /* it stays in the document */
    TAKEN,
    TAKEN_REFUSED,
};

/* Is offered each object as soon as it is whole, while its parents are not. A document comes last.
 */
typedef enum taken object_taker(const struct node *object, void *context, struct refusal *why);

/* Several documents may follow each other, as when ranks have appended to one file. */
bool documents_scan(int descriptor, object_taker *take, void *context, struct refusal *why);

enum {
    MOST_QUANTITIES = 1 << 15 /* in a sample */
};

/* What the two readers share, for one document. */
struct file_reader {
    struct schemas *schemas;
    struct summary *summary;
    struct document document;
    struct stored_metrics metrics;
    struct collected collected; /* of the sample that is being read */
    struct place place;         /* its place */
    size_t row_count;
    /* What a document of stat says for the rows that do not say it themselves. */
    struct defaults {
        bool is_first_version;
        double seconds, pass_seconds, interval;
        long rank;
    } defaults;
    struct papi_thread *thread; /* of PAPI's files: the one whose calls are being read; or NULL */
};

/* Reads the members that stat's files and our high-level API's have in common. */
void reader_head_read(struct file_reader *reader, const struct node *facts);

/* Completes the collected sample, and adds it to the summary. */
void reader_sample_add(struct file_reader *reader);

/* stat_file.c and papi_file.c. Each takes a row or a call at once if the document is in the order
 * in which it was written, and what is left with the document. */
enum taken stat_file_take(struct file_reader *reader, const struct node *document,
                          const struct node *object, struct refusal *why);
enum taken papi_file_take(struct file_reader *reader, const struct node *document,
                          const struct node *object, struct refusal *why);
void papi_thread_free(struct papi_thread *thread);

#endif
