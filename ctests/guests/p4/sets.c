/* Seeded random sets get from PAPI the verdict that the kernel gives when asked directly. */
#include <papi.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "ctests/guests/p4/netburst.h"
#include "ctests/guests/support/guest.h"
#include "ctests/support/random.h"
#include "ctests/support/suite.h"
#include "lib/base/text.h"
#include "lib/model/catalog.h"
#include "lib/schedule/conflict.h"
#include "native_maps/registry.h"

enum {
    POOL_SIZE = 64,
    LARGEST_SET = 8,
};

static struct event pool[POOL_SIZE];
static size_t pool_count;

static void pool_add(const struct target *target, const char *name)
{
    struct refusal why;
    if (catalog_resolve(target, name, &pool[pool_count], &why) && !pool[pool_count].unavailable)
        pool_count++;
}

/* The cycles that the driver may move come last, which is where they must be opened. */
static void pool_fill(void)
{
    struct target target;
    struct refusal why;
    target_read(&target, &registry, NULL, &why);
    pool_count = 0;
    for (size_t i = 0; i < target.map->event_count; i++)
        pool_add(&target, target.map->events[i].key.name);
    pool_add(&target, "GLOBAL_POWER_EVENTS:alias");
}

/* A pinned group that opens but finds its counters taken reads as the end of a file. */
static bool kernel_runs(uint64_t members)
{
    int descriptors[LARGEST_SET];
    size_t count = 0;
    bool runs = true;
    for (; members && runs; members &= members - 1) {
        const struct perf_event_attr attr = {.type = PERF_TYPE_RAW,
                                             .config = pool[__builtin_ctzll(members)].config,
                                             .sample_period = UINT64_C(1) << 62,
                                             .disabled = count == 0,
                                             .pinned = count == 0,
                                             .exclude_kernel = 1};
        descriptors[count] = guest_attr_open(attr, 0, -1, count ? descriptors[0] : -1);
        runs = descriptors[count] >= 0;
        count += runs;
    }
    uint64_t value;
    runs = runs && count > 0 && ioctl(descriptors[0], PERF_EVENT_IOC_ENABLE, 0) == 0 &&
           read(descriptors[0], &value, sizeof value) == sizeof value;
    while (count > 0)
        close(descriptors[--count]);
    return runs;
}

/* Writes the members' names in the order drawn, and returns their places in the pool. */
static uint64_t set_draw(uint64_t *seed, char *names, size_t size)
{
    uint64_t members = 0;
    names[0] = '\0';
    for (size_t left = 2 + random_below(seed, 1 + random_below(seed, LARGEST_SET - 1)); left > 0;) {
        const size_t place = random_below(seed, pool_count);
        if (members >> place & 1)
            continue;
        members |= UINT64_C(1) << place;
        text_append(names, size, "%s ", pool[place].name);
        left--;
    }
    return members;
}

static bool companions_present(uint64_t members)
{
    const struct event *events[LARGEST_SET];
    struct event_list list = {.events = events};
    for (; members; members &= members - 1)
        events[list.count++] = &pool[__builtin_ctzll(members)];
    struct refusal why;
    return companions_check(&list, &why);
}

/* On every CPU, each member has a counter of its own. */
static void expect_runs(int set, const char *names)
{
    EXPECT(PAPI_start(set) == PAPI_OK, "%s do not start", names);
    for (int cpu = 0; cpu < netburst_cpu_count(); cpu++) {
        netburst_move(cpu);
        EXPECT(__builtin_popcount(netburst_running()) == PAPI_num_events(set), "%s on CPU %d",
               names, cpu);
    }
}

static void sets_compare(bool watchdog, uint64_t seed, int count)
{
    netburst_begin(watchdog);
    pool_fill();
    int accepted = 0;
    for (int i = 0; i < count; i++) {
        netburst_move(i % netburst_cpu_count());
        char names[512];
        const uint64_t members = set_draw(&seed, names, sizeof names);
        const bool runs = kernel_runs(members);
        int set;
        const int status = netburst_set_make(&set, names);
        EXPECT(status == (runs ? PAPI_OK : PAPI_ECNFLCT), "%s: %s", names, PAPI_strerror(status));
        if (status == PAPI_OK && i % 2 == 0 && companions_present(members))
            expect_runs(set, names);
        netburst_set_free(&set);
        accepted += runs;
    }
    printf("%d of %d sets fit ", accepted, count);
    EXPECT(accepted > count / 10 && accepted < count - count / 10, "the sample is one-sided");
}

static void without_the_watchdog(void)
{
    sets_compare(false, 1, 2000);
}

static void with_the_watchdog(void)
{
    sets_compare(true, 2, 1000);
}

SUITE(TEST(without_the_watchdog), TEST(with_the_watchdog))
