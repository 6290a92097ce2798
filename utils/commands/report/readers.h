/* The files that `report` reads: those of `stat --json`, and those of PAPI's high-level API. */
#ifndef PMUMAP_UTILS_COMMANDS_REPORT_READERS_H
#define PMUMAP_UTILS_COMMANDS_REPORT_READERS_H

#include <string.h>

#include "utils/commands/report/scanner.h"
#include "utils/commands/report/summary.h"
#include "utils/results/output.h"

/* After a refusal, the summary may hold part of the document. */
bool stat_file_read(const struct node *document, struct summary *summary, struct refusal *why);
bool papi_file_read(const struct node *document, const char *path, struct summary *summary,
                    struct refusal *why);

static inline bool has_type(const struct node *node, enum node_type type)
{
    return node && node->type == type;
}

static inline const char *text_at(const struct node *object, const char *key)
{
    return node_text(node_get(object, key));
}

static inline struct entry *entry_add(struct sample *sample, struct entry entry)
{
    sample->entries = array_grow(sample->entries, sample->count, sizeof *sample->entries);
    sample->entries[sample->count] = entry;
    return &sample->entries[sample->count++];
}

static inline bool texts_match(const char *one, const char *other)
{
    return one && other ? strcmp(one, other) == 0 : one == other;
}

#endif
