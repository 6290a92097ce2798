#include "lib/base/text_file.h"

#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LARGEST_FILE = 16 << 20,
    TEXT_SIZE = LARGEST_FILE / 2 * 3, /* two bytes of UTF-16 take up to three */
};

bool text_is_utf16(const char *bytes, size_t size)
{
    return size >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0);
}

size_t text_invisible_ending(const char *text, size_t length)
{
    static const char *const marks[] = {"\xef\xbb\xbf", "\xc2\xa0", "\xe2\x80\x8b", NULL};
    for (const char *const *mark = marks; *mark; mark++) {
        const size_t size = strlen(*mark);
        if (length >= size && memcmp(text + length - size, *mark, size) == 0)
            return size;
    }
    return 0;
}

/* Replaces the text and its size. */
static bool utf16_decode(char **text, size_t *size)
{
    char *from = *text;
    char *decoded = malloc(TEXT_SIZE + 1);
    char *to = decoded;
    size_t room = TEXT_SIZE;
    iconv_t decoder = iconv_open("UTF-8", "UTF-16");
    const bool opened = decoder != (iconv_t)-1; /* NOLINT(performance-no-int-to-ptr) */
    const bool done = opened && decoded && iconv(decoder, &from, size, &to, &room) != (size_t)-1;
    if (opened)
        iconv_close(decoder);
    free(*text);
    *text = decoded;
    *size = TEXT_SIZE - room;
    return done;
}

static void text_tidy(char *text, size_t size)
{
    size_t length = 0;
    for (size_t i = 0; i < size; i++) {
        const bool is_return = text[i] == '\r';
        i += is_return && i + 1 < size && text[i + 1] == '\n';
        text[length++] = (char)(is_return ? '\n' : text[i]);
        const size_t invisible = text[i] & 0x80 ? text_invisible_ending(text, length) : 0;
        length -= invisible;
        if (invisible)
            text[length++] = ' ';
    }
    text[length] = '\0';
}

char *text_file_read(const char *path, struct refusal *why)
{
    FILE *file = fopen(path, "re");
    char *text = file ? malloc(LARGEST_FILE + 1) : NULL;
    size_t size = text ? fread(text, 1, LARGEST_FILE, file) : 0;
    bool read = text && !ferror(file);
    if (!read)
        refuse_errno(why, "cannot %s %s", file ? "read" : "open", path);
    else if (size == LARGEST_FILE || (text_is_utf16(text, size) && !utf16_decode(&text, &size)) ||
             memchr(text, '\0', size))
        read = refuse(why, REFUSAL_INVALID, "%s is not text of less than %d MiB", path,
                      LARGEST_FILE >> 20) ||
               advise(why, "save it as UTF-8");
    if (file)
        fclose(file);
    if (read)
        text_tidy(text, size);
    else
        free(text);
    return read ? text : NULL;
}
