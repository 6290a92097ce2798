/* The system calls that no library can do without, for the same four events: floors
 * life|inherited|attached. */
#include <linux/perf_event.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "ctests/bench/measure.h"
#include "ctests/support/workload.h"

static int descriptors[4];
static bool inherit;
static pid_t target;

static void group_open(void)
{
    static const int configs[4] = {PERF_COUNT_SW_PAGE_FAULTS, PERF_COUNT_SW_PAGE_FAULTS_MIN,
                                   PERF_COUNT_SW_PAGE_FAULTS_MAJ, PERF_COUNT_SW_TASK_CLOCK};
    for (int i = 0; i < 4; i++) {
        struct perf_event_attr attr = {
            .size = sizeof attr,
            .type = PERF_TYPE_SOFTWARE,
            .config = configs[i],
            .read_format = inherit ? 0 : PERF_FORMAT_GROUP,
            .disabled = i == 0,
            .inherit = inherit,
            .exclude_kernel = 1,
        };
        descriptors[i] =
            (int)syscall(SYS_perf_event_open, &attr, target, -1, i ? descriptors[0] : -1, 0);
        must(descriptors[i] >= 0, "perf_event_open");
    }
}

static void read_step(void)
{
    unsigned long long words[5];
    /* The sum for a whole inherited group is not reliable. */
    for (int i = 0; i < (inherit ? 4 : 1); i++)
        must(read(descriptors[i], words, sizeof words) > 0, "read");
}

static void life_step(void)
{
    group_open();
    MUST(ioctl(descriptors[0], PERF_EVENT_IOC_ENABLE, 0));
    read_step();
    MUST(ioctl(descriptors[0], PERF_EVENT_IOC_DISABLE, 0));
    for (int i = 4; i-- > 0;)
        close(descriptors[i]);
}

int main(int argc, char **argv)
{
    must(argc > 1, "naming a case");
    run_on_cpu(cpu_allowed(1));
    if (strcmp(argv[1], "life") == 0) {
        step_report(life_step);
        return 0;
    }
    inherit = strcmp(argv[1], "inherited") == 0;
    target = inherit ? 0 : idle_child();
    group_open();
    MUST(ioctl(descriptors[0], PERF_EVENT_IOC_ENABLE, 0));
    step_report(read_step);
    return 0;
}
