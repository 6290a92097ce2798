#include "lib/count/kernel.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

int kernel_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int leader)
{
    struct perf_event_attr copy = *attr; /* the kernel may write to it */
    return (int)syscall(SYS_perf_event_open, &copy, pid, cpu, leader, PERF_FLAG_FD_CLOEXEC);
}

void kernel_close(int descriptor)
{
    const int cause = errno; /* closing is part of cleaning up after a failure */
    close(descriptor);
    errno = cause;
}

int kernel_replace(int descriptor, int replacement)
{
    const int outcome = dup3(replacement, descriptor, O_CLOEXEC);
    kernel_close(replacement);
    return outcome;
}

ssize_t kernel_read(int descriptor, void *buffer, size_t size)
{
    return read(descriptor, buffer, size);
}

int kernel_control(int descriptor, unsigned long request, uintptr_t argument)
{
    return ioctl(descriptor, request, argument);
}

int kernel_signal(int descriptor, int signal)
{
    const struct f_owner_ex owner = {.type = F_OWNER_TID, .pid = (pid_t)syscall(SYS_gettid)};
    /* The signal names the descriptor through which O_ASYNC was last turned on. */
    if (fcntl(descriptor, F_SETOWN_EX, &owner) < 0 || fcntl(descriptor, F_SETSIG, signal) < 0 ||
        fcntl(descriptor, F_SETFL, 0) < 0)
        return -1;
    return fcntl(descriptor, F_SETFL, O_ASYNC);
}

struct perf_event_mmap_page *kernel_map(int descriptor, size_t pages)
{
    /* Populated, or the first look at it would be a page fault in the middle of a count. */
    void *address = mmap(NULL, pages * (size_t)getpagesize(), PROT_READ, MAP_SHARED | MAP_POPULATE,
                         descriptor, 0);
    return address == MAP_FAILED ? NULL : address;
}

void kernel_unmap(struct perf_event_mmap_page *page, size_t pages)
{
    munmap(page, pages * (size_t)getpagesize());
}
