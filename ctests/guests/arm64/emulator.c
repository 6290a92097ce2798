/* What the other tests take for granted of QEMU and the kernel, asked without PAPI. */
#include "ctests/guests/support/guest.h"
#include "ctests/support/suite.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

static void instructions_are_counted_exactly(void)
{
    const int event = guest_event_open(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, -1);
    uint64_t count = 0;
    ioctl(event, PERF_EVENT_IOC_ENABLE, 0);
    loop_run(20000000);
    ioctl(event, PERF_EVENT_IOC_DISABLE, 0);
    EXPECT_EQUAL(read(event, &count, sizeof count), sizeof count);
    EXPECT_NEAR(count, 20000000, 50);
    close(event);
}

static void paranoia_shuts_an_ordinary_user_out(void)
{
    SKIP_UNLESS(getuid() == 0, "needs root");
    const long before = guest_sysctl_set("kernel/perf_event_paranoid", 3);
    guest_user_become();
    EXPECT_EQUAL(guest_event_open(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, -1), -EACCES);
    guest_root_restore();
    guest_sysctl_set("kernel/perf_event_paranoid", before);
}

SUITE(TEST(instructions_are_counted_exactly), TEST(paranoia_shuts_an_ordinary_user_out))
