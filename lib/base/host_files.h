/* Every read of /proc and /sys, so that tests can replay a recorded machine. */
#ifndef PMUMAP_BASE_HOST_FILES_H
#define PMUMAP_BASE_HOST_FILES_H

#include <dirent.h>
#include <stdbool.h>
#include <stddef.h>

#define PMU_DIRECTORY "/sys/bus/event_source/devices"
#define PARANOID_FILE "/proc/sys/kernel/perf_event_paranoid"

/* Put before every path. Empty but in tests. */
extern const char *host_root;

/* Reads the start of a file as text, without its last line end. */
__attribute__((format(printf, 3, 4))) bool host_file_text(char *text, size_t size,
                                                          const char *path_format, ...);
__attribute__((format(printf, 2, 3))) long host_file_number(long if_missing,
                                                            const char *path_format, ...);
__attribute__((format(printf, 1, 2))) bool host_file_exists(const char *path_format, ...);

/* The number after a key such as "\nCapEff:" in /proc/self/status, or 0. */
unsigned long long host_status_number(const char *key, int base);

/* Whether the kernel's release is below this one. False if the host does not say. */
bool host_kernel_is_before(long major, long minor);

/* The entries that are not hidden, in name order. It is empty if it cannot be read. */
struct directory {
    int count;
    struct dirent **entries;
};
__attribute__((format(printf, 1, 2))) struct directory host_directory_read(const char *path_format,
                                                                           ...);
void directory_free(struct directory directory);

#endif
