#include "lib/count/counter.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/host_files.h"
#include "lib/base/text.h"
#include "lib/count/clock.h"
#include "lib/count/kernel.h"
#include "lib/count/user_counter.h"

static enum counter_kind kind_of(const struct counter_request *request)
{
    if (request->hardware)
        return COUNTER_HARDWARE;
    if (request->attr.type != PERF_TYPE_SOFTWARE)
        return COUNTER_OTHER;
    if (software_is_clock(request->attr.config))
        return COUNTER_CLOCK;
    if (software_is_scheduling(request->attr.config))
        return COUNTER_SCHEDULING;
    return software_is_page_fault(request->attr.config) ? COUNTER_FAULTS : COUNTER_OTHER;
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
        return refuse_about(why, REFUSAL_PERMISSION, request->name,
                            "%s is not permitted while kernel.perf_event_paranoid is %d", what,
                            privileges.paranoid) ||
               advise(why, "set it to %d with sysctl, or give the program %s", needed,
                      privileges.paranoid > PARANOID_USER ? "CAP_SYS_ADMIN" : "CAP_PERFMON");
    if (request->pid > 0)
        return refuse_about(why, REFUSAL_PERMISSION, request->name,
                            "not permitted to count task %d", request->pid) ||
               advise(why, "run as its user, or with CAP_PERFMON");
    return refuse_about(why, REFUSAL_PERMISSION, request->name, "the kernel denies it") ||
           advise(why, "give the program CAP_PERFMON, and in a container allow perf_event_open");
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
        return refuse_about(why, REFUSAL_INVALID, request->name, "CPU %d is not online",
                            request->cpu);
    if (request->no_forks && cause == EINVAL && host_kernel_is_before(5, 13))
        return refuse_about(why, REFUSAL_UNSUPPORTED, request->name,
                            "before Linux 5.13, a process cannot be counted without the children "
                            "that it forks") ||
               advise(why, "set PAPI_INHERIT first, to count them too");
    if (pmu_lacks_levels(request))
        return refuse_about(why, REFUSAL_UNSUPPORTED, request->name,
                            "this PMU cannot tell user mode from the kernel") ||
               advise(why, "count both, with PAPI_DOM_ALL or :u:k:h");
    return refuse_about(why, REFUSAL_UNSUPPORTED, request->name,
                        "this host's driver cannot count it%s (%s)",
                        request->signal ? " with overflow" : "", strerror(cause)) ||
           advise(why, "choose another event");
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
        return refuse_about(
                   why, REFUSAL_TOO_MANY, name,
                   "out of file descriptors, of which each event takes one for each thread") ||
               advise(why, "raise ulimit -n");
    case ENOMEM:
        return refuse_about(why, REFUSAL_NO_MEMORY, name, "the kernel is out of memory");
    case ESRCH:
        return refuse_about(why, REFUSAL_INVALID, name, "task %d does not exist, or has ended",
                            request->pid);
    case EBUSY:
        return refuse_about(why, REFUSAL_CONFLICT, name, "another user has the PMU to itself") ||
               advise(why, "try again when it is done");
    case ENOSYS:
        return refuse_about(why, REFUSAL_UNSUPPORTED, name,
                            "this kernel was built without perf_event");
    case EINVAL:
    case ENODEV:
    case ENOENT:
    case ENXIO:
    case EOPNOTSUPP:
        return support_refuse(request, why);
    default:
        return refuse_errno(why, "perf_event_open failed") || refusal_prefix(why, "%s", name);
    }
}

static bool conflict_refuse(const struct counter *counter, const struct counter *members,
                            size_t count, struct refusal *why)
{
    char others[640] = "";
    for (size_t i = 0; i < count; i++)
        if (members[i].request.attr.type != PERF_TYPE_SOFTWARE || !counter->request.hardware)
            text_join(others, sizeof others, ", ", members[i].request.name);
    return refuse_about(why, REFUSAL_CONFLICT, counter->request.name,
                        "the kernel has no counter left for it beside %s", others) ||
           advise(why, "count it in another run, or multiplex the set");
}

/* Headers before Linux 5.13 have no name for this flag. The flags follow read_format. */
static void inherit_thread_set(struct perf_event_attr *attr)
{
    const unsigned place = 35;
    unsigned char *flags = (unsigned char *)attr + offsetof(struct perf_event_attr, read_format) +
                           sizeof attr->read_format;
    flags[place / 8] |=
        __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? 1 << place % 8 : 128 >> place % 8;
}

static int descriptor_open(const struct counter_request *request, int leader)
{
    struct perf_event_attr attr = request->attr;
    attr.size = sizeof attr;
    /* A record's time must compare with ours, and all events of a group must have one clock. */
    attr.use_clockid = 1;
    attr.clockid = PERF_CLOCK;
    /* The kernel would leave a disabled sibling out when it checks that the group fits. */
    attr.disabled = leader < 0;
    attr.read_format = request->read_alone ? PERF_FORMAT_ID : 0;
    if (leader < 0)
        attr.read_format |= PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
                            (request->read_alone ? 0 : PERF_FORMAT_GROUP);
    else
        attr.pinned = attr.exclusive = 0;
    if (request->no_forks && attr.inherit)
        inherit_thread_set(&attr);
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

static bool signal_request(const struct counter *counter, struct refusal *why)
{
    const struct counter_request *request = &counter->request;
    return !request->signal || kernel_signal(counter->handle.descriptor, request->signal) == 0 ||
           refuse_errno(why, "cannot have its overflows signalled") ||
           refusal_prefix(why, "%s", request->name);
}

static bool ring_provide(struct counter *counter, struct refusal *why)
{
    const struct counter_request *request = &counter->request;
    struct handle *handle = &counter->handle;
    /* An overflow can do without its ring, and take the address at which its signal came. */
    return !(handle->logs_switches || request->signal) ||
           ring_map(&handle->ring, handle->descriptor, !handle->logs_switches) ||
           !(handle->logs_switches || request->attr.precise_ip) ||
           refuse_about(why, REFUSAL_NO_MEMORY, request->name,
                        "out of locked memory for the kernel's records") ||
           advise(why, "raise ulimit -l");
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
    const uint64_t id = descriptor_claim(descriptor);
    if (!id) {
        kernel_close(descriptor);
        return refuse_errno(why, "the kernel gives it no id") ||
               refusal_prefix(why, "%s", tried.name);
    }
    counter->handle = (struct handle){
        .descriptor = descriptor, .id = id, .logs_switches = tried.attr.context_switch};
    if (ring_provide(counter, why) && signal_request(counter, why))
        return true;
    counter_close(counter, true);
    return false;
}

void counter_close(struct counter *counter, bool same_process)
{
    struct handle *handle = &counter->handle;
    mapping_destroy(handle->ring.mapping, same_process);
    mapping_destroy(handle->mapping, same_process);
    if (handle->descriptor >= 0)
        descriptor_close(handle->descriptor, handle->id);
    *handle = (struct handle){.descriptor = -1};
}

/* Other threads look only at a log of switches. */
static bool ring_replace(struct handle *handle, const struct ring *replacement, bool same_process)
{
    struct ring *ring = &handle->ring;
    ring->tail = ring->searched = 0;
    if (handle->logs_switches && same_process)
        return mapping_replace(ring->mapping, replacement->mapping);
    mapping_destroy(ring->mapping, same_process);
    ring->mapping = replacement->mapping;
    return true;
}

bool counter_replace(struct counter *counter, const struct counter *replacement, bool same_process,
                     struct refusal *why)
{
    struct handle *handle = &counter->handle;
    const int descriptor = replacement->handle.descriptor;
    mapping_destroy(handle->mapping, same_process);
    handle->mapping = NULL;
    handle->records_faults = false;
    bool replaced = ring_replace(handle, &replacement->handle.ring, same_process);
    if (descriptor_has_id(handle->descriptor, handle->id))
        replaced &= kernel_replace(handle->descriptor, descriptor) >= 0;
    else /* the program has closed it */
        WRITE_ONCE(handle->descriptor, descriptor);
    WRITE_ONCE(handle->id, replacement->handle.id);
    descriptor_claim(handle->descriptor);
    return replaced ? signal_request(counter, why)
                    : refuse_errno(why, "cannot open it for this thread") ||
                          refusal_prefix(why, "%s", counter->request.name);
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

bool counter_probe_beside(const struct counter *leader, const struct counter_request *request)
{
    const int descriptor = member_open(request, leader);
    if (descriptor >= 0)
        kernel_close(descriptor);
    return descriptor >= 0;
}
