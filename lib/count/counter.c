#include "lib/count/counter.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/host_files.h"
#include "lib/base/text.h"
#include "lib/count/kernel.h"
#include "lib/count/process.h"
#include "lib/count/user_counter.h"

static enum counter_kind kind_of(const struct counter_request *request)
{
    if (request->hardware)
        return request->user_reads ? COUNTER_REGISTER : COUNTER_OPAQUE;
    if (request->attr.type != PERF_TYPE_SOFTWARE)
        return COUNTER_OPAQUE;
    if (software_is_clock(request->attr.config))
        return COUNTER_CLOCK;
    if (software_is_scheduling(request->attr.config))
        return COUNTER_SCHEDULING;
    return software_is_page_fault(request->attr.config) ? COUNTER_FAULTS : COUNTER_OPAQUE;
}

struct counter counter_from_request(const struct counter_request *request)
{
    return (struct counter){.slot = request->slot,
                            .kind = kind_of(request),
                            .handle = {.descriptor = -1},
                            .request = *request};
}

static bool permission_refuse(const struct counter_request *request, struct refusal *why)
{
    const int cause = errno;
    const struct privileges privileges = privileges_read();
    const char *what = "counting";
    int needed = PARANOID_USER;
    if (request->pid < 0) {
        what = "counting a whole CPU";
        needed = PARANOID_CPU;
    } else if (!request->attr.exclude_kernel) {
        what = "counting in the kernel";
        needed = PARANOID_KERNEL;
    }
    errno = cause;
    if (privileges.paranoid != PARANOID_MISSING && !privileges_allow(&privileges, needed))
        return refuse(why, REFUSAL_PERMISSION,
                      "%s: %s is not permitted while kernel.perf_event_paranoid is %d; set it to "
                      "%d with sysctl, or give the program %s",
                      request->name, what, privileges.paranoid, needed,
                      privileges.paranoid > PARANOID_USER ? "CAP_SYS_ADMIN" : "CAP_PERFMON");
    if (request->pid > 0)
        return refuse(why, REFUSAL_PERMISSION,
                      "%s: not permitted to count task %d; run as its user, or with CAP_PERFMON",
                      request->name, request->pid);
    return refuse(why, REFUSAL_PERMISSION,
                  "%s: the kernel denies it; give the program CAP_PERFMON, and in a container "
                  "allow perf_event_open",
                  request->name);
}

/* RISC-V's older PMUs, s390's and 32-bit Arm's count every level, or refuse the event. */
static bool pmu_lacks_levels(const struct counter_request *request)
{
    const int cause = errno;
    struct perf_event_attr attr = request->attr;
    const bool excludes = attr.exclude_user || attr.exclude_kernel || attr.exclude_hv;
    attr.size = sizeof attr;
    attr.disabled = 1;
    attr.exclude_user = attr.exclude_kernel = attr.exclude_hv = attr.exclude_guest = 0;
    const int descriptor =
        request->hardware && excludes ? kernel_open(&attr, request->pid, request->cpu, -1) : -1;
    if (descriptor >= 0)
        kernel_close(descriptor);
    errno = cause;
    return descriptor >= 0;
}

/* A CPU that cannot be taken offline has no file to say so. */
static bool cpu_is_online(int cpu)
{
    const bool is_present = host_file_exists("/sys/devices/system/cpu/cpu%d", cpu);
    return host_file_number(is_present, "/sys/devices/system/cpu/cpu%d/online", cpu);
}

static bool support_refuse(const struct counter_request *request, struct refusal *why)
{
    const int cause = errno;
    if (request->cpu >= sysconf(_SC_NPROCESSORS_CONF) ||
        (request->cpu >= 0 && cause == ENODEV && !cpu_is_online(request->cpu)))
        return refuse(why, REFUSAL_INVALID, "%s: CPU %d is not online", request->name,
                      request->cpu);
    if (pmu_lacks_levels(request))
        return refuse(why, REFUSAL_UNSUPPORTED,
                      "%s: this PMU cannot tell user mode from the kernel; count both, with "
                      "PAPI_DOM_ALL or :u:k:h",
                      request->name);
    return refuse(why, REFUSAL_UNSUPPORTED,
                  "%s: this host's driver cannot count it%s (%s); choose another event",
                  request->name, request->signal ? " with overflow" : "", strerror(cause));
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
        return support_refuse(request, why);
    default:
        return refuse_errno(why, "%s: perf_event_open failed", name);
    }
}

static bool conflict_refuse(const struct counter *counter, const struct counter *members,
                            size_t count, struct refusal *why)
{
    char others[640] = "";
    for (size_t i = 0; i < count; i++)
        if (members[i].request.attr.type != PERF_TYPE_SOFTWARE || !counter->request.hardware)
            text_append(others, sizeof others, "%s%s", *others ? ", " : "",
                        members[i].request.name);
    return refuse(why, REFUSAL_CONFLICT,
                  "%s: the kernel has no counter left for it beside %s; count it in another run, "
                  "or multiplex the set",
                  counter->request.name, others);
}

static int descriptor_open(const struct counter_request *request, int leader)
{
    struct perf_event_attr attr = request->attr;
    attr.size = sizeof attr;
    /* The kernel would leave a disabled sibling out when it checks that the group fits. */
    attr.disabled = leader < 0;
    if (leader < 0)
        attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
                           (request->read_alone ? 0 : PERF_FORMAT_GROUP);
    else
        attr.pinned = attr.exclusive = 0;
    if (request->hardware && request->user_reads && request->pid == 0)
        user_counter_ask(&attr);

    const int descriptor = kernel_open(&attr, request->pid, request->cpu, leader);
    /* A PMU that knows no levels refuses even our default of leaving guests out. */
    if (descriptor >= 0 || (errno != EINVAL && errno != EOPNOTSUPP) || !attr.exclude_guest ||
        request->names_guest)
        return descriptor;
    attr.exclude_guest = 0;
    return kernel_open(&attr, request->pid, request->cpu, leader);
}

/* Arm's driver leaves a disabled leader out when it checks that a group fits. */
#if defined(__aarch64__) || defined(__arm__)
#define DRIVER_OVERLOOKS_LEADER true
#else
#define DRIVER_OVERLOOKS_LEADER false
#endif

/* Where the driver would overlook the leader, a twin of it holds its place during the check. */
static int member_open(const struct counter_request *request, const struct counter *leader)
{
    if (!leader)
        return descriptor_open(request, -1);
    if (!DRIVER_OVERLOOKS_LEADER || !leader->request.hardware || !request->hardware)
        return descriptor_open(request, leader->handle.descriptor);
    const int twin = descriptor_open(&leader->request, leader->handle.descriptor);
    if (twin < 0)
        return twin;
    const int descriptor = descriptor_open(request, leader->handle.descriptor);
    kernel_close(twin);
    return descriptor;
}

/* On failure, `tried` is the request that the kernel turned down. */
static int member_or_log_open(struct counter_request *tried, const struct counter *leader)
{
    const int descriptor = member_open(tried, leader);
    if (descriptor < 0 && errno == EACCES &&
        switch_log_replaces(&tried->attr, tried->pid, tried->signal))
        return member_open(tried, leader);
    return descriptor;
}

static bool records_arrange(struct counter *counter, bool logs_switches, struct refusal *why)
{
    const struct counter_request *request = &counter->request;
    struct handle *handle = &counter->handle;
    if (!logs_switches && !request->signal)
        return true;
    /* An overflow can do without its ring, and take the address at which its signal came. */
    if (!ring_map(&handle->ring, handle->descriptor, !logs_switches) &&
        (logs_switches || request->attr.precise_ip))
        return refuse(why, REFUSAL_NO_MEMORY,
                      "%s: out of locked memory for the kernel's records; raise ulimit -l",
                      request->name);
    return logs_switches || kernel_signal(handle->descriptor, request->signal) == 0 ||
           refuse_errno(why, "%s: cannot have its overflows signalled", request->name);
}

bool counter_open(struct counter *counter, const struct counter *members, size_t count,
                  struct refusal *why)
{
    struct counter_request tried = counter->request;
    const int descriptor = member_or_log_open(&tried, count > 0 ? members : NULL);
    if (descriptor < 0) {
        /* These mean a bad event, a dead task or a full group. Opening it alone tells which. */
        if (count == 0 || (errno != EINVAL && errno != ENOSPC && errno != ENODEV))
            return open_refuse(&tried, why);
        const bool follows = tried.event && tried.event->leader;
        return (follows || counter_probe(&counter->request, why)) &&
               conflict_refuse(counter, members, count, why);
    }
    counter->handle = (struct handle){.descriptor = descriptor, .id = descriptor_claim(descriptor)};
    if (records_arrange(counter, tried.attr.context_switch, why))
        return true;
    counter_close(counter, true);
    return false;
}

bool counter_map(struct counter *counter)
{
    const unsigned locked_memory_parts = 2;
    struct handle *handle = &counter->handle;
    if (!handle->ring.page && !handle->page)
        handle->page = optional_pages_map(handle->descriptor, 1, locked_memory_parts);
    counter->page = handle->ring.page ? handle->ring.page : handle->page;
    return counter->page != NULL;
}

/* A forked child has no such mappings, and may have put others at their addresses. */
static void counter_unmap(struct counter *counter, bool same_process)
{
    struct handle *handle = &counter->handle;
    ring_unmap(&handle->ring, same_process);
    if (handle->page && same_process)
        optional_pages_unmap(handle->page, 1);
    counter->page = handle->page = NULL;
}

void counter_close(struct counter *counter, bool same_process)
{
    struct handle *handle = &counter->handle;
    counter_unmap(counter, same_process);
    if (handle->descriptor >= 0)
        descriptor_close(handle->descriptor, handle->id, same_process);
    handle->descriptor = -1;
}

bool counter_renew(struct counter *counter)
{
    struct handle *handle = &counter->handle;
    const int replacement = descriptor_open(&counter->request, -1);
    if (replacement < 0)
        return false;
    kernel_control(handle->descriptor, PERF_EVENT_IOC_DISABLE, 0); /* a child may hold it */
    counter_unmap(counter, true);
    /* Another thread may be about to read, so the number must not be free for a moment. */
    kernel_replace(handle->descriptor, replacement);
    handle->id = descriptor_claim(handle->descriptor);
    return true;
}

bool counter_probe(const struct counter_request *request, struct refusal *why)
{
    struct counter_request tried = *request;
    const int descriptor = member_or_log_open(&tried, NULL);
    if (descriptor < 0)
        return open_refuse(&tried, why);
    kernel_close(descriptor);
    return true;
}

unsigned counters_room(const struct counter *leader, const struct counter_request *extra,
                       unsigned most)
{
    int descriptors[MOST_ROOM];
    unsigned room = 0;
    while (room < most && (descriptors[room] = member_open(extra, leader)) >= 0)
        room++;
    for (unsigned i = 0; i < room; i++)
        kernel_close(descriptors[i]);
    return room;
}
