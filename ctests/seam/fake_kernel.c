#include "ctests/seam/fake_kernel.h"

#include <errno.h>
#include <string.h>

#include "lib/count/kernel.h"

#define MILLISECOND 1000000ULL

#define FOR_EACH_OPEN(name)                                                                        \
    for (struct fake_event * (name) = open_from(fake_kernel.events); (name);                       \
         (name) = open_from((name) + 1))

struct fake_kernel fake_kernel;
static size_t first_in_turn;

static struct fake_event *open_from(struct fake_event *event)
{
    for (; event < fake_kernel.events + fake_kernel.opened; event++)
        if (event->open)
            return event;
    return NULL;
}

void fake_kernel_reset(unsigned counters)
{
    memset(&fake_kernel, 0, sizeof fake_kernel);
    fake_kernel.counters = counters;
}

unsigned long long fake_rate(const struct perf_event_attr *attr)
{
    return 1000 + (attr->config & 0xffffff);
}

static unsigned hardware_in(const struct fake_event *leader)
{
    unsigned count = 0;
    FOR_EACH_OPEN (event)
        count += event->leader == leader && event->attr.type != PERF_TYPE_SOFTWARE;
    return count;
}

static void group_run(struct fake_event *leader, unsigned *vacant, unsigned long long time)
{
    const unsigned wanted = hardware_in(leader);
    const bool here = !fake_kernel.elsewhere || wanted == 0;
    const bool runs = here && wanted <= *vacant;
    leader->failed = here && !runs && leader->attr.pinned;
    leader->time_enabled += time;
    if (!runs)
        return;
    *vacant -= wanted;
    leader->time_running += time;
    FOR_EACH_OPEN (event)
        if (event->leader == leader)
            event->count += time / MILLISECOND * fake_rate(&event->attr);
}

static bool wants_turn(const struct fake_event *event, bool pinned)
{
    return event->open && event->leader == event && event->enabled && !event->failed &&
           event->attr.pinned == pinned;
}

/* Pinned groups go first. The others take turns. */
static void time_pass(unsigned long long time)
{
    unsigned vacant = fake_kernel.counters - fake_kernel.held;
    FOR_EACH_OPEN (event)
        if (wants_turn(event, true))
            group_run(event, &vacant, time);
    bool rotated = time < MILLISECOND;
    const size_t first = first_in_turn;
    for (size_t i = 0; i < fake_kernel.opened; i++) {
        const size_t place = (first + i) % fake_kernel.opened;
        if (!wants_turn(&fake_kernel.events[place], false))
            continue;
        group_run(&fake_kernel.events[place], &vacant, time);
        if (!rotated)
            first_in_turn = place + 1;
        rotated = true;
    }
}

void fake_kernel_run(unsigned milliseconds)
{
    while (milliseconds-- > 0)
        time_pass(MILLISECOND);
}

const struct fake_event *last_opened(void)
{
    return &fake_kernel.events[fake_kernel.opened - 1];
}

size_t fake_kernel_open_events(void)
{
    size_t count = 0;
    FOR_EACH_OPEN (event)
        count++;
    return count;
}

size_t fake_kernel_open_groups(void)
{
    size_t count = 0;
    FOR_EACH_OPEN (event)
        count += event->leader == event;
    return count;
}

int kernel_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int leader)
{
    struct fake_event *event = &fake_kernel.events[fake_kernel.opened];
    struct fake_event *head = leader < 0 ? event : &fake_kernel.events[leader];
    errno = fake_kernel.judge ? fake_kernel.judge(attr) : 0;
    if (fake_kernel.opened == sizeof fake_kernel.events / sizeof *event)
        errno = EMFILE;
    if (leader >= 0 && (attr->pinned || (attr->type != PERF_TYPE_SOFTWARE &&
                                         hardware_in(head) == fake_kernel.counters)))
        errno = EINVAL;
    if (errno)
        return -1;
    *event =
        (struct fake_event){.attr = *attr, .pid = pid, .cpu = cpu, .leader = head, .open = true};
    static unsigned long long last_id;
    event->id = ++last_id;
    event->enabled = !attr->disabled;
    return (int)fake_kernel.opened++;
}

void kernel_close(int descriptor)
{
    fake_kernel.events[descriptor].open = false;
}

int kernel_replace(int descriptor, int replacement)
{
    struct fake_event *event = &fake_kernel.events[descriptor];
    *event = fake_kernel.events[replacement];
    event->leader = event;
    kernel_close(replacement);
    return descriptor;
}

ssize_t kernel_read(int descriptor, void *buffer, size_t size)
{
    time_pass(1);
    const struct fake_event *asked = &fake_kernel.events[descriptor];
    const struct fake_event *leader = asked->leader;
    if (leader->failed)
        return 0;
    uint64_t *words = buffer;
    if (asked != leader) {
        words[0] = asked->count;
        words[1] = asked->id;
        return 2 * sizeof *words;
    }
    const bool whole_group = asked->attr.read_format & PERF_FORMAT_GROUP;
    size_t used = 3;
    FOR_EACH_OPEN (event) {
        if (!whole_group || event->leader != leader)
            continue;
        if ((used + 1) * sizeof *words > size) {
            errno = ENOSPC;
            return -1;
        }
        words[used] =
            fake_kernel.dead_counter ? used - 3 != fake_kernel.dead_counter : event->count;
        used++;
    }
    words[0] = whole_group ? used - 3 : asked->count;
    words[1] = leader->time_enabled;
    words[2] = leader->time_running;
    if (asked->attr.read_format & PERF_FORMAT_ID)
        words[used++] = asked->id;
    return (ssize_t)(used * sizeof *words);
}

int kernel_control(int descriptor, unsigned long request, uintptr_t argument)
{
    struct fake_event *event = &fake_kernel.events[descriptor];
    if (!event->open) {
        errno = EBADF;
        return -1;
    }
    if (request == PERF_EVENT_IOC_ID)
        *(uint64_t *)argument = event->id; /* NOLINT(performance-no-int-to-ptr): as in ioctl() */
    if (request == PERF_EVENT_IOC_ENABLE)
        event->failed = false;
    if (request == PERF_EVENT_IOC_ENABLE || request == PERF_EVENT_IOC_DISABLE)
        event->enabled = request == PERF_EVENT_IOC_ENABLE;
    return 0;
}

int kernel_signal(int descriptor, int signal)
{
    (void)descriptor, (void)signal;
    return 0;
}

/* No instruction can read these counters. */
struct perf_event_mmap_page *kernel_map(int descriptor, size_t pages)
{
    (void)descriptor, (void)pages;
    errno = EPERM;
    return NULL;
}

void kernel_unmap(struct perf_event_mmap_page *page, size_t pages)
{
    (void)page, (void)pages;
}
