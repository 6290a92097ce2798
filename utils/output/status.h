/* The program's exit statuses, and its messages. */
#ifndef PMUMAP_UTILS_OUTPUT_STATUS_H
#define PMUMAP_UTILS_OUTPUT_STATUS_H

#include <stddef.h>

enum status {
    STATUS_YES,
    STATUS_NO,
    STATUS_BAD_INPUT,
};

static inline enum status status_worse(enum status one, enum status other)
{
    return one > other ? one : other;
}

/* Prints one line on standard error, and returns `status`. */
__attribute__((format(printf, 2, 3))) enum status complain(enum status status, const char *format,
                                                           ...);

/* These end the program when memory runs out. allocate() zeroes. */
_Noreturn void out_of_memory(void);
void *allocate(size_t size);
char *duplicate(const char *text);

/* Makes room for one more element in an array of `count`, which begins as NULL. */
void *array_grow(void *array, size_t count, size_t element_size);

#endif
