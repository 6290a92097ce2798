/* A made-up /proc and /sys, which the library then reads in place of this machine's. */
#ifndef PMUMAP_TEST_RECORDED_HOST_H
#define PMUMAP_TEST_RECORDED_HOST_H

/* Starts an empty one, and discards the last. */
void recorded_host_begin(void);

/* Writes a file, such as "/proc/cpuinfo", with the folders above it. */
void recorded_host_file(const char *path, const char *text);

/* Deletes it, and goes back to the real machine. */
void recorded_host_end(void);

#endif
