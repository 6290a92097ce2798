/* Our side of a PAPI event set: its natives and options, kept in step with the open counters. */
#ifndef PMUMAP_PERF_EVENT_EVENT_SET_H
#define PMUMAP_PERF_EVENT_EVENT_SET_H

#include "components/pmumap/compat/papi_internals.h"
#include "lib/count/read.h"

struct definition;

/* A column is an event as the user added it, and a slot is one native event's count. */
struct column_term {
    uint64_t weight;
    uint32_t slot;
    bool last; /* of its column */
};

/* A column that takes more than a weighted sum. */
struct column_formula {
    const struct definition *definition;
    const EventInfo_t *event;
    size_t column;
    bool never_negative; /* a preset whose terms are estimates */
};

enum {
    FEW_SLOTS = 32
};

struct columns {
    bool summed; /* every column is a sum, and there are at most FEW_SLOTS slots */
    bool plain;  /* each column is the slot of its own number, and there are no other slots */
    bool has_conditions; /* some definition has, which each start must check */
    size_t slot_count;
    long long *counts;                    /* by slot, for the framework's own reads */
    long long *last_counts, *last_values; /* room for a stop or an accum */
    struct column_term *terms;
    const struct column_term *terms_end;
    struct column_formula *formulas;
    size_t formula_count;
};

struct set_options {
    int domain;
    pid_t task;     /* 0 unless attached */
    int cpu;        /* ANY_CPU unless attached to one */
    bool whole_cpu; /* PAPI_GRN_SYS: every task, on `cpu` or else on `home_cpu` */
    int home_cpu;
    bool all_threads; /* PAPI_GRN_PROC */
    bool inherit;
    bool multiplex;
};

/* The framework allocates it, zeroed. */
struct event_set {
    struct counter_set *counters;
    /* The quickest reads, while it is running. The first serves a set whose columns are its slots,
     * and always fails for another. The second serves one whose columns are sums, or is NULL. */
    const struct registers *registers, *term_registers;
    bool prepared; /* nothing has changed since the last start */
    bool unopened; /* reopening failed after a removal; the next start tries again */
    struct columns columns;
    EventSetInfo_t *info; /* known from the first add */
    struct set_options options;
    /* In the order they were added. A slot is the framework's ni_position, which stays the same for
     * as long as its native is in the set. */
    struct set_member *members;
    size_t member_count;
};

enum {
    QUICK_SETS = 4096
};

/* By handle, the sets that are running and need no timer. It spares their calls the framework's
 * table, and the checks of what that holds. */
extern __attribute__((visibility("hidden"))) struct event_set *quick_sets[QUICK_SETS];

/* For a shutdown, which leaves other threads' sets running. */
void quick_sets_clear(void);

static inline void event_set_unsettle(struct event_set *set)
{
    set->prepared = false;
}

/* The framework's hooks. */
int event_set_init(hwd_control_state_t *state);
int event_set_note_add(EventSetInfo_t *info);
int event_set_update(hwd_control_state_t *state, NativeInfo_t *natives, int count,
                     hwd_context_t *context);
int event_set_domain(hwd_control_state_t *state, int domain);
int event_set_control(hwd_context_t *context, int option, _papi_int_option_t *value);

struct count_options count_options_of(const struct set_options *options);
void columns_free(struct columns *columns);

int event_set_remove(EventSetInfo_t *info, int code);

/* If the set is multiplexed, has a column's terms take their turns together, as far as they fit. */
void event_set_group_terms(struct event_set *set, int column);

/* A copy of the members with room for more, to change and give to event_set_replace(). */
struct set_member *event_set_copy_members(const struct event_set *set, size_t more,
                                          struct refusal *why);

/* Opens the set with these members and options, and takes the members over. On failure it frees
 * them, and the set is as it was. */
bool event_set_replace(struct event_set *set, struct set_member *members, size_t count,
                       const struct set_options *options, struct refusal *why);

/* For taking something away, which PAPI does not let fail: at worst, the next start opens it. */
void event_set_shrink(struct event_set *set);

/* columns.c: the hooks of a set that counts, and what they share with our entry points */

int counting_start(hwd_context_t *context, hwd_control_state_t *state);
int counting_stop(hwd_context_t *context, hwd_control_state_t *state);
int counting_read(hwd_context_t *context, hwd_control_state_t *state, long long **counts,
                  int flags);
int counting_reset(hwd_context_t *context, hwd_control_state_t *state);
int counting_write(hwd_context_t *context, hwd_control_state_t *state, long long *values);

/* The same for PAPI_overflow and PAPI_profil, with their signal handler; in overflow.c. */
int overflow_set(EventSetInfo_t *info, int column, int threshold);
int overflow_set_profile(EventSetInfo_t *info, int column, int threshold);
int overflow_stop_profiling(ThreadInfo_t *thread, EventSetInfo_t *info);
void overflow_dispatch(int signal, hwd_siginfo_t *cause, void *machine_context);

/* Fills the columns that are sums. Whole numbers, so that no count is rounded. */
static inline void columns_sum(const struct columns *columns, const long long *counts,
                               long long *values)
{
    const struct column_term *term = columns->terms;
    const struct column_term *end = columns->terms_end;
    uint64_t sum = 0;
    do {
        sum += term->weight * (uint64_t)counts[term->slot];
        if (term->last) {
            *values++ = (long long)sum;
            sum = 0;
        }
    } while (++term < end);
}

/* Fills them all. One that has no value in 63 bits gets -1, and is refused. */
bool columns_evaluate(const struct columns *columns, const long long *counts, long long *values,
                      struct refusal *why);

/* The definition of an event that a set has, whether or not its conditions hold. NULL for a native.
 */
const struct definition *definition_of_column(int code);

/* Before a start: builds the columns if the set has changed, and checks their conditions. */
bool counting_prepare_anew(struct event_set *set, struct refusal *why);

static inline bool counting_prepare(struct event_set *set, struct refusal *why)
{
    return (set->prepared && !set->columns.has_conditions) || counting_prepare_anew(set, why);
}

bool counting_read_columns(struct event_set *set, long long *values, struct refusal *why);

/* Fills `values` in the order that the events were added. */
HOT bool counting_read_values(struct event_set *set, long long *values, struct refusal *why)
{
    return likely(set->columns.plain) ? counter_set_read(set->counters, values, why)
                                      : counting_read_columns(set, values, why);
}

/* The framework's timer looks at the counts, where no counter raises the signal. */
HOT bool overflows_by_timer(const EventSetInfo_t *info)
{
    return unlikely(info->state & PAPI_OVERFLOWING) &&
           !(info->overflow.flags & PAPI_OVERFLOW_HARDWARE);
}

/* Once such a set has stopped. */
void counting_stop_timer(EventSetInfo_t *info);

#endif
