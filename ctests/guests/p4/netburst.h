/* The emulated Pentium 4's registers, reached through the msr driver and not through PAPI. */
#ifndef PMUMAP_TEST_NETBURST_H
#define PMUMAP_TEST_NETBURST_H

#include <stdbool.h>
#include <stdint.h>

enum {
    MSR_COUNTER = 0x300, /* plus the counter's number, as for the next */
    MSR_CCCR = 0x360,
    MSR_PEBS_ENABLE = 0x3f1,
    MSR_PEBS_MATRIX_VERT = 0x3f2,
    NETBURST_COUNTERS = 18,
};

/* Starts a test as root on the first CPU, with PAPI started anew and the watchdog as asked. */
void netburst_begin(bool watchdog);

int netburst_cpu_count(void);
void netburst_move(int cpu);

/* These work on the calling thread's CPU. */
uint64_t netburst_msr(unsigned address);
/* Bit n: counter n is enabled, and not for the watchdog. */
uint32_t netburst_running(void);
/* Stands for that many events, since the emulator counts none. */
void netburst_add(int counter, uint64_t amount);

/* An event set with these events and presets, parted by spaces. Returns PAPI's first error. */
int netburst_set_make(int *set, const char *names);
void netburst_set_free(int *set);

#endif
