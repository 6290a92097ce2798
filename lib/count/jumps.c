#include "lib/count/jumps.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/count/group.h"
#include "lib/count/kernel.h"
#include "lib/count/layout.h"

/* A tour may have to wait for busy CPUs, so frequent starts share one. */
#define TOUR_LIFE (1000 * MILLISECONDS)

/* 16 a cycle at 4 GHz. */
enum {
    MOST_EVENTS_A_NANOSECOND = 64
};

/* A CPU that is offline, or outside our cpuset, is passed over. */
static void cpu_visit(size_t cpu)
{
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    sched_setaffinity(0, sizeof only, &only);
}

/* Ends on the CPU where it began, with the affinity it had. */
static bool cpus_tour(struct refusal *why)
{
    cpu_set_t allowed;
    const int home = sched_getcpu();
    if (home < 0 || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return refuse_errno(why, "cannot tell which CPUs this thread may use");
    const size_t count = (size_t)sysconf(_SC_NPROCESSORS_CONF);
    for (size_t step = 1; step <= count; step++)
        cpu_visit(((size_t)home + step) % count);
    return sched_setaffinity(0, sizeof allowed, &allowed) == 0 ||
           refuse_errno(why, "cannot give this thread its CPUs back");
}

/* The same hardware events, on the calling thread. A set of whole CPUs needs none. */
static size_t requests_copy(const struct layout *layout, struct counter_request *copies)
{
    size_t count = 0;
    for (size_t i = 0; i < layout->counter_count; i++) {
        const struct counter_request *request = &layout->counters[i].request;
        if (!request->hardware || request->pid < 0)
            continue;
        copies[count] = *request;
        copies[count].pid = 0;
        copies[count].attr.inherit = 0;
        copies[count++].attr.exclusive = 1;
    }
    return count;
}

bool jumps_forestall(struct layout *layout, struct refusal *why)
{
    if (layout->toured_at && clock_now() - layout->toured_at < TOUR_LIFE)
        return true;
    struct counter_request *copies = calloc(layout->counter_count, sizeof *copies);
    if (!copies)
        return refuse(why, REFUSAL_NO_MEMORY, "out of memory for an event set");
    struct layout *copy = layout_open(copies, requests_copy(layout, copies), NULL, why);
    const bool toured = copy && groups_enable(copy, why) && cpus_tour(why);
    layout_close(copy, true);
    free(copies);
    if (toured)
        layout->toured_at = clock_now();
    return toured;
}

bool jumps_absent(struct layout *layout, const uint64_t *totals, struct refusal *why)
{
    for (size_t i = 0; i < layout->counter_count; i++) {
        const struct counter *counter = &layout->counters[i];
        const struct counter_request *request = &counter->request;
        const uint64_t counted = totals[counter->word] - layout->base[counter->word];
        if (!request->least_jump || counted < request->least_jump)
            continue;
        const uint64_t cpus = request->attr.inherit ? (uint64_t)sysconf(_SC_NPROCESSORS_CONF) : 1;
        if (counted / (cpus * MOST_EVENTS_A_NANOSECOND) <= clock_now() - layout->based_at)
            continue;
        layout->toured_at = 0;
        return refuse(why, REFUSAL_LOST,
                      "%s jumped, as this kernel's driver makes it when another program has "
                      "used its counter; stop other profilers and count again",
                      request->name);
    }
    return true;
}
