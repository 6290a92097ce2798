/* What the tests in all guests share. Nothing here goes through PAPI or pmumap. */
#ifndef PMUMAP_TEST_GUEST_H
#define PMUMAP_TEST_GUEST_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#include "ctests/hardware/loop.h"

/* Counts the calling thread's user mode. Returns a descriptor, or minus errno. With a leader of
 * -1 the event starts disabled; any other joins that group. */
int guest_event_open(uint32_t type, uint64_t config, int leader);
/* The same for any attributes and target. */
int guest_attr_open(struct perf_event_attr attr, int pid, int cpu, int leader);

/* The functions below end the program if they fail. */

/* Takes an ordinary user's identity and rights, until guest_root_restore(). */
void guest_user_become(void);
void guest_root_restore(void);

/* Sets, say, "kernel/perf_event_paranoid". Only root can, and only in a guest: a real machine's
 * settings are never touched. */
void guest_sysctl_set(const char *name, long value);

#endif
