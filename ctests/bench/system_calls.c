/*
 * Counts the system calls that a library makes through these functions. A tracer would not do:
 * each of its stops is a context switch, which sends the next read to the kernel.
 */
#undef _FORTIFY_SOURCE
#include "ctests/bench/system_calls.h"

#include <dlfcn.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

_Thread_local long system_calls;
bool hardware_probe_passes;

/* Six words cover every system call's arguments. */
typedef long any_function(long, long, long, long, long, long);

static void probe_soften(long number, long argument)
{
    struct perf_event_attr *attr = (void *)argument; /* NOLINT(performance-no-int-to-ptr) */
    if (hardware_probe_passes && number == SYS_perf_event_open && attr->type == PERF_TYPE_HARDWARE)
        attr->type = PERF_TYPE_SOFTWARE;
}

#define COUNT(name, first)                                                                         \
    long counted_##name(long a, long b, long c, long d, long e, long f) __asm__(#name);            \
    long counted_##name(long a, long b, long c, long d, long e, long f)                            \
    {                                                                                              \
        static _Thread_local any_function *real;                                                   \
        if (!real)                                                                                 \
            real = (any_function *)dlsym(RTLD_NEXT, #name);                                        \
        system_calls++;                                                                            \
        first;                                                                                     \
        return real(a, b, c, d, e, f);                                                             \
    }

COUNT(close, )
COUNT(fcntl, )
COUNT(ioctl, )
COUNT(mmap, )
COUNT(munmap, )
COUNT(read, )
COUNT(__read_chk, )
COUNT(syscall, probe_soften(a, b))
