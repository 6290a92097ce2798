#include "ctests/hardware/fixture.h"

#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>

bool fixture_begin(const char *hold)
{
    if (PAPI_is_initialized())
        PAPI_shutdown();
    if (!pmu_find())
        return false;
    if (hold)
        setenv("PMUMAP_HOLD", hold, true);
    else
        unsetenv("PMUMAP_HOLD");
    papi_restart();
    return true;
}

bool counts_are(const char *how)
{
    const char *setting = getenv("counts");
    return setting && strcmp(setting, how) == 0;
}

bool counts_are_real(void)
{
    return !counts_are("exact") && !counts_are("steady") && !counts_are("polluted");
}

/* Real processors count an instruction or so for each interrupt. */
long long surplus_allowed(long long length)
{
    if (counts_are("polluted"))
        return 24LL * OWN_INSTRUCTIONS + length / 10;
    return OWN_INSTRUCTIONS + (counts_are_real() ? length / 1000 : 0);
}

/* An estimate assumes a steady pace, which a real core's clock and its other thread do not keep. */
static int estimate_error_percent(void)
{
    return counts_are_real() ? 25 : 10;
}

long long least_estimate(long long count)
{
    return count / 100 * (100 - estimate_error_percent());
}

long long most_estimate(long long count)
{
    return count / 100 * (100 + estimate_error_percent());
}

bool fixture_expect_between(long long low, long long count, long long high, const char *what,
                            const char *file, int line)
{
    return suite_expect(low <= count && count <= high, file, line, "%s is %lld, not %lld to %lld",
                        what, count, low, high);
}

/* The period only makes the names differ. Stock uses it, so it is too long ever to pass. */
const char *instructions_name(int n)
{
    static _Thread_local char name[64];
    snprintf(name, sizeof name, "perf::INSTRUCTIONS:period=%lld", (1LL << 40) + n);
    return name;
}

int instructions_add(int set, int count)
{
    for (int n = 0; n < count; n++)
        EXPECT_OK(PAPI_add_named_event(set, instructions_name(n)));
    return set;
}

int instructions_set(int count)
{
    return instructions_add(SET_OF(NULL), count);
}

int multiplexed_set(void)
{
    EXPECT_OK(PAPI_multiplex_init());
    const int set = SET_OF(NULL);
    EXPECT_OK(PAPI_set_multiplex(set));
    return set;
}

int inherited_set(void)
{
    const int set = SET_OF(NULL);
    EXPECT_OK(set_inherit(set, PAPI_INHERIT_ALL));
    return set;
}

int attached_set(void)
{
    const int set = SET_OF(NULL);
    EXPECT_OK(PAPI_attach(set, getpid()));
    return set;
}

int too_many_events(void)
{
    return pmu.home->counters * 3 / 2 + 1;
}

bool loop_expect(int set, long long length)
{
    long long counts[MOST_EVENTS] = {0};
    const int started = PAPI_start(set);
    loop_run(length);
    const int stopped = PAPI_stop(set, counts);
    bool right = EXPECT_OK(started) && EXPECT_OK(stopped);
    for (int i = 0; right && i < PAPI_num_events(set); i++)
        right = EXPECT_COUNT(counts[i], length);
    return right;
}

void stay_in_kernel(long long microseconds)
{
    static char buffer[1 << 18];
    const size_t size = microseconds < 1000 ? sizeof buffer / 16 : sizeof buffer;
    const long long end = PAPI_get_virt_usec() + microseconds;
    const int zeros = open("/dev/zero", O_RDONLY);
    while (PAPI_get_virt_usec() < end && read(zeros, buffer, size) >= 0)
        continue;
    close(zeros);
}

void child_loop_run(long long length)
{
    if (fork() == 0) {
        loop_run(length);
        _exit(0);
    }
    wait(NULL);
}

volatile int overflows;

static void overflow_note(int set, void *address, long long vector, void *context)
{
    (void)set, (void)address, (void)vector, (void)context;
    overflows++;
}

int overflows_request(int set, int code, long long period)
{
    overflows = 0;
    return PAPI_overflow(set, code, (int)period, 0, overflow_note);
}
