#include "lib/base/arena.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

struct arena_block {
    struct arena_block *next;
    _Alignas(max_align_t) char bytes[];
};

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
    const size_t taken = roundup(size, _Alignof(max_align_t)), usual_room = 4000;
    if (taken >= arena->room) {
        const size_t room = MAX(taken, usual_room);
        struct arena_block *block = malloc(sizeof *block + room);
        arena->out_of_memory |= !block;
        if (!block)
            return NULL;
        block->next = arena->blocks;
        arena->blocks = block;
        arena->room = room;
    }
    arena->room -= taken;
    return memcpy(arena->blocks->bytes + arena->room, bytes, size);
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
    *arena = (struct arena){0};
}
