#include "lib/base/arena.h"

#include <stdlib.h>
#include <string.h>

struct arena_block {
    struct arena_block *next;
    max_align_t bytes[];
};

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
    struct arena_block *block = malloc(sizeof *block + size);
    arena->out_of_memory |= !block;
    if (!block)
        return NULL;
    block->next = arena->blocks;
    arena->blocks = block;
    return memcpy(block->bytes, bytes, size);
}

char *arena_text(struct arena *arena, const char *text)
{
    static char empty[1];
    char *copy = arena_copy(arena, text, strlen(text) + 1);
    return copy ? copy : empty;
}

void arena_free(struct arena *arena)
{
    for (struct arena_block *block; (block = arena->blocks); free(block))
        arena->blocks = block->next;
    arena->out_of_memory = false;
}
