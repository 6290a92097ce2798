#include "lib/count/counter.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/host_files.h"
#include "lib/base/text.h"
#include "lib/count/kernel.h"
#include "lib/count/switch_log.h"
#include "lib/count/user_counter.h"
#include "lib/model/event.h"

enum counter_kind counter_kind_of(const struct counter_request *request)
{
    /* An estimate needs the group's times, which a read in user space does not bring. */
    if (request->hardware)
        return request->user_reads && !request->shared ? COUNTER_HARDWARE : COUNTER_OPAQUE;
    if (request->attr.type != PERF_TYPE_SOFTWARE)
        return COUNTER_OPAQUE;
    if (software_is_clock(request->attr.config))
        return COUNTER_CLOCK;
    if (software_is_scheduling(request->attr.config))
        return COUNTER_SCHEDULING;
    return software_is_page_fault(request->attr.config) ? COUNTER_FAULTS : COUNTER_OPAQUE;
}

static bool permission_refuse(const struct counter_request *request, struct refusal *why)
{
    const int cause = errno;
    const long level = host_file_number(2, PARANOID_FILE);
    const char *what = "counting";
    long needed = 2;
    if (request->pid < 0) {
        what = "counting a whole CPU";
        needed = 0;
    } else if (!request->attr.exclude_kernel) {
        what = "counting in the kernel";
        needed = 1;
    }
    errno = cause;
    if (level > needed)
        return refuse(why, REFUSAL_PERMISSION,
                      "%s: %s is not permitted while kernel.perf_event_paranoid is %ld; set it to "
                      "%ld with sysctl, or give the program %s",
                      request->name, what, level, needed,
                      level > 2 ? "CAP_SYS_ADMIN" : "CAP_PERFMON");
    if (request->pid > 0)
        return refuse(why, REFUSAL_PERMISSION,
                      "%s: not permitted to count task %d; run as its user, or with CAP_PERFMON",
                      request->name, request->pid);
    return refuse(why, REFUSAL_PERMISSION,
                  "%s: the kernel denies it; give the program CAP_PERFMON, and in a container "
                  "allow perf_event_open",
                  request->name);
}

static bool open_refuse(const struct counter_request *request, struct refusal *why)
{
    const char *name = request->name;
    switch (errno) {
    case EACCES:
    case EPERM:
        return permission_refuse(request, why);
    case EMFILE:
    case ENFILE:
        return refuse(why, REFUSAL_TOO_MANY,
                      "%s: out of file descriptors, of which each event takes one; raise ulimit -n",
                      name);
    case ENOMEM:
        return refuse(why, REFUSAL_NO_MEMORY, "%s: the kernel is out of memory", name);
    case ESRCH:
        return refuse(why, REFUSAL_INVALID, "%s: task %d does not exist, or has ended", name,
                      request->pid);
    case EBUSY:
        return refuse(why, REFUSAL_CONFLICT,
                      "%s: another user has the PMU to itself; try again when it is done", name);
    case ENOSYS:
        return refuse(why, REFUSAL_UNSUPPORTED, "%s: this kernel was built without perf_event",
                      name);
    case EINVAL:
    case ENODEV:
    case ENOENT:
    case ENXIO:
    case EOPNOTSUPP:
        if (request->cpu >= 0 && (errno == ENODEV || request->cpu >= sysconf(_SC_NPROCESSORS_CONF)))
            return refuse(why, REFUSAL_INVALID, "%s: CPU %d is not online", name, request->cpu);
        return refuse(why, REFUSAL_UNSUPPORTED,
                      "%s: this host's driver cannot count it%s (%s); choose another event", name,
                      request->signal ? " with overflow" : "", strerror(errno));
    default:
        return refuse_errno(why, "%s: perf_event_open failed", name);
    }
}

static bool conflict_refuse(const struct counter *counter, const struct group *group,
                            struct refusal *why)
{
    char others[640] = "";
    for (size_t i = 0; i < group->count; i++)
        if (group->counters[i].request.attr.type != PERF_TYPE_SOFTWARE ||
            !counter->request.hardware)
            text_append(others, sizeof others, "%s%s", *others ? ", " : "",
                        group->counters[i].request.name);
    return refuse(why, REFUSAL_CONFLICT,
                  "%s: the kernel has no counter left for it beside %s; count it in another run, "
                  "or multiplex the set",
                  counter->request.name, others);
}

static bool descriptor_open(struct counter *counter, int leader, struct refusal *why)
{
    const struct counter_request *request = &counter->request;
    struct perf_event_attr attr = request->attr;
    attr.size = sizeof attr;
    if (leader < 0)
        attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
                           (attr.inherit ? 0 : PERF_FORMAT_GROUP);
    /* The kernel would leave a disabled sibling out when it checks that the group fits. */
    attr.disabled = leader < 0;
    if (counter->kind == COUNTER_HARDWARE && request->pid == 0)
        user_counter_ask(&attr);

    counter->descriptor = kernel_open(&attr, request->pid, request->cpu, leader);
    if (counter->descriptor >= 0)
        return true;
    if (errno != EACCES || !switch_log_replaces(&attr, request->pid, request->signal))
        return open_refuse(request, why);

    counter->descriptor = kernel_open(&attr, request->pid, request->cpu, leader);
    if (counter->descriptor < 0) {
        struct counter_request log_request = *request;
        log_request.attr = attr;
        return open_refuse(&log_request, why);
    }
    counter->switch_log = switch_log_map(counter->descriptor);
    return counter->switch_log ||
           refuse(why, REFUSAL_NO_MEMORY,
                  "%s: out of locked memory for the log of switches; raise ulimit -l",
                  request->name);
}

/* Arm's driver leaves a disabled leader out when it checks that a group fits. */
#if defined(__aarch64__) || defined(__arm__)
#define DRIVER_OVERLOOKS_LEADER true
#else
#define DRIVER_OVERLOOKS_LEADER false
#endif

/* Where the driver would overlook the leader, a twin of it holds its place during the check. */
static bool member_open(struct counter *counter, const struct group *group, struct refusal *why)
{
    if (group->count == 0)
        return descriptor_open(counter, -1, why);
    const struct counter *leader = group->counters;
    if (!DRIVER_OVERLOOKS_LEADER || !leader->request.hardware || !counter->request.hardware)
        return descriptor_open(counter, leader->descriptor, why);

    struct counter twin = {.request = leader->request, .kind = leader->kind};
    twin.request.attr.pinned = 0;
    twin.request.attr.exclusive = 0;
    const bool opened = descriptor_open(&twin, leader->descriptor, why) &&
                        descriptor_open(counter, leader->descriptor, why);
    counter_close(&twin, true);
    return opened;
}

bool counter_open(struct counter *counter, const struct group *group, struct refusal *why)
{
    if (!member_open(counter, group, why)) {
        /* These stand for a bad event, a dead task and a full group alike. Alone, it can be told.
         */
        const bool ambiguous =
            group->count > 0 && (errno == EINVAL || errno == ENOSPC || errno == ENODEV);
        counter_close(counter, true);
        return ambiguous && counter_probe(&counter->request, why) &&
               conflict_refuse(counter, group, why);
    }
    if (counter->request.signal &&
        kernel_signal(counter->descriptor, counter->request.signal) < 0) {
        counter_close(counter, true);
        return refuse_errno(why, "%s: cannot have its overflows signalled", counter->request.name);
    }
    return true;
}

void counter_close(struct counter *counter, bool same_process)
{
    switch_log_free(counter->switch_log, same_process);
    counter->switch_log = NULL;
    if (counter->descriptor >= 0)
        kernel_close(counter->descriptor);
    counter->descriptor = -1;
}

bool counter_probe(const struct counter_request *request, struct refusal *why)
{
    struct counter counter = {.request = *request, .kind = counter_kind_of(request)};
    const bool opened = descriptor_open(&counter, -1, why);
    counter_close(&counter, true);
    return opened;
}
