/* Small things that are freed all at once. */
#ifndef PMUMAP_BASE_ARENA_H
#define PMUMAP_BASE_ARENA_H

#include <stdbool.h>
#include <stddef.h>

/* All zero is an empty one. */
struct arena {
    struct arena_block *blocks;
    size_t room;        /* at the start of the latest */
    bool out_of_memory; /* a copy has failed, and returned NULL, or "" for a text */
};

void *arena_copy(struct arena *arena, const void *bytes, size_t size);
char *arena_text(struct arena *arena, const char *text);
void arena_free(struct arena *arena);

#endif
