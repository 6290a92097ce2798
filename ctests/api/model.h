/* What the model test knows of its sets, and how it judges their counts. */
#ifndef PMUMAP_TEST_MODEL_H
#define PMUMAP_TEST_MODEL_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    CHOICES = 10,
    SETS = 3,
    TRACE = 48
};

/* The test's own counters. Those from SWITCHES on need the right to count the kernel. */
enum raw {
    USER_FAULTS,
    USER_MINOR,
    CLOCK,
    SWITCHES,
    KERNEL_FAULTS,
    KERNEL_MINOR,
    RAWS
};

struct reading {
    long long of[RAWS];
};

/* The readings before and after a call. */
struct moment {
    struct reading before, after;
};

/* Each event as a weighted sum. A domain of 0 is the set's. */
struct choice {
    const char *name;
    int faults, minor, clock, switches;
    int domain;
    bool derived, privileged, refused;
};

extern const struct choice choices[CHOICES];
#define SAMPLED (&choices[0])

struct column {
    const struct choice *choice;
    long long written; /* the count at the set's origin */
    long long stopped; /* what a read of the stopped set gives, or -1 if that is left open */
    long long ceiling; /* the most that it can hold as a change begins */
};

struct set {
    int handle, domain, threshold;
    bool inherited, multiplexed;
    size_t count;
    struct column columns[CHOICES];
    struct moment started, origin;
    /* Since the last change of the set. */
    long long least_sampled, most_sampled, samples;
};

/* What a handler may expect of the set that it reads. */
enum phase {
    UNREADABLE,
    STEADY,
    CHANGING
};

struct model {
    uint64_t random;
    bool nested, may_fork;
    int descriptors[2][RAWS]; /* the second row is inherited */
    struct set sets[SETS];
    struct set *running;
    int forks; /* since the last start */
    struct set *_Atomic watched;
    _Atomic enum phase phase;
    struct reading change_began;
    int step;
    char trace[TRACE][64];
};

extern _Thread_local struct model *own;
extern unsigned long round_seed;
extern bool privileged;
extern atomic_long counts_checked, handler_reads, samples_taken;

/* Prints the model's last steps and the message, and ends the process. Each check does so too. */
__attribute__((format(printf, 2, 3), noreturn)) void fail(const struct model *model,
                                                          const char *format, ...);

void raws_open(int *descriptors, bool inherit);
void raws_close(const int *descriptors);
struct reading raws_read(const struct model *model, const struct set *set);
long long most_counted(const struct set *set, const struct choice *choice,
                       const struct reading *from, const struct reading *to);

void counts_check(const struct model *model, const struct set *set, const long long *counts,
                  const struct moment *now, const char *call);
void stopped_counts_check(const struct set *set, const long long *counts, const char *call);
void samples_check(struct set *set, const struct moment *stop);
/* Reads the set, and checks what it gives. */
void running_read(const struct model *model, const struct set *set, const char *call);

/* The handlers of the timer and of overflow. */
void handler_read(int signal);
void sample_take(int handle, void *address, long long vector, void *context);

#endif
