/* A user's text file, however it was saved. */
#ifndef PMUMAP_BASE_TEXT_FILE_H
#define PMUMAP_BASE_TEXT_FILE_H

#include <stddef.h>

#include "lib/base/refusal.h"

/*
 * Returns the text of a UTF-8 or UTF-16 file of less than 16 MiB, for the caller to free. Its lines
 * end in '\n', and its invisible characters have become spaces.
 */
char *text_file_read(const char *path, struct refusal *why);

/* Whether these bytes begin with UTF-16's byte order mark. */
bool text_is_utf16(const char *bytes, size_t size);

/* The length of a byte order mark, no-break space or zero-width space that ends here, or 0. */
size_t text_invisible_ending(const char *text, size_t length);

#endif
