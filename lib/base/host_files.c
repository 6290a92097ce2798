#include "lib/base/host_files.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/text.h"

const char *host_root = "";

__attribute__((format(printf, 2, 0))) static void path_build(char *path, const char *format,
                                                             va_list arguments)
{
    text_copy(path, PATH_MAX, host_root);
    size_t used = strlen(path);
    vsnprintf(path + used, PATH_MAX - used, format, arguments);
}

static bool path_read(const char *path, char *text, size_t size)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t length = read(file, text, size - 1);
    close(file);
    if (length < 0)
        return false;
    if (length > 0 && text[length - 1] == '\n')
        length--;
    text[length] = '\0';
    return true;
}

bool host_file_text(char *text, size_t size, const char *path_format, ...)
{
    char path[PATH_MAX];
    WITH_ARGUMENTS(path_format, path_build(path, path_format, arguments));
    return path_read(path, text, size);
}

long host_file_number(long if_missing, const char *path_format, ...)
{
    char path[PATH_MAX];
    char text[32];
    WITH_ARGUMENTS(path_format, path_build(path, path_format, arguments));
    return path_read(path, text, sizeof text) ? strtol(text, NULL, 0) : if_missing;
}

bool host_file_exists(const char *path_format, ...)
{
    char path[PATH_MAX];
    WITH_ARGUMENTS(path_format, path_build(path, path_format, arguments));
    return access(path, F_OK) == 0;
}

unsigned long long host_status_number(const char *key, int base)
{
    char status[8192];
    const char *line =
        host_file_text(status, sizeof status, "/proc/self/status") ? strstr(status, key) : NULL;
    return line ? strtoull(line + strlen(key), NULL, base) : 0;
}

bool host_kernel_is_before(long major, long minor)
{
    char release[32], *rest = NULL;
    if (!host_file_text(release, sizeof release, "/proc/sys/kernel/osrelease"))
        return false;
    const long own = strtol(release, &rest, 10);
    return own < major || (own == major && *rest == '.' && strtol(rest + 1, NULL, 10) < minor);
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

struct directory host_directory_read(const char *path_format, ...)
{
    char path[PATH_MAX];
    WITH_ARGUMENTS(path_format, path_build(path, path_format, arguments));
    struct directory directory = {0};
    directory.count = scandir(path, &directory.entries, is_visible, versionsort);
    return directory.count < 0 ? (struct directory){0} : directory;
}

void directory_free(struct directory directory)
{
    for (int i = 0; i < directory.count; i++)
        free(directory.entries[i]);
    free((void *)directory.entries);
}
