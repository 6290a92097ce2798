#include "utils/results/output.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum status complain(enum status status, const char *format, ...)
{
    char message[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    for (char *letter = message; *letter; letter++)
        if (iscntrl((unsigned char)*letter))
            *letter = '?';
    fflush(stdout);
    fprintf(stderr, "pmumap: %s\n", message);
    return status;
}

void out_of_memory(void)
{
    exit(complain(STATUS_BAD_INPUT, "out of memory"));
}

void *allocate(size_t size)
{
    void *memory = calloc(1, size ? size : 1);
    if (!memory)
        out_of_memory();
    return memory;
}

char *duplicate(const char *text)
{
    const size_t size = strlen(text) + 1;
    return memcpy(allocate(size), text, size);
}

void *array_grow(void *array, size_t count, size_t element_size)
{
    if (count & (count - 1)) /* it is full only at a power of two */
        return array;
    void *grown = reallocarray(array, count ? 2 * count : 1, element_size);
    if (!grown)
        out_of_memory();
    return grown;
}
