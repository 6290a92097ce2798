/*
 * Counts every system call of the calling thread, however it is made. A tracer would not do: each
 * of its stops is a context switch, which sends the next read to the kernel. So a seccomp filter
 * turns each call into a signal, whose handler counts it and makes it from the one place that the
 * filter lets through.
 */
#include "ctests/bench/system_calls.h"

#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

volatile long system_calls;
bool hardware_probe_passes;

long softened_syscall(long number, ...) __asm__("syscall");
long softened_syscall(long number, ...)
{
    static long (*real)(long, ...);
    if (!real)
        real = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    long words[6]; /* as many as any system call takes */
    va_list list;
    va_start(list, number);
    for (size_t i = 0; i < 6; i++)
        words[i] = va_arg(list, long);
    va_end(list);
    struct perf_event_attr *attr = (void *)words[0]; /* NOLINT(performance-no-int-to-ptr) */
    if (hardware_probe_passes && number == SYS_perf_event_open && attr->type == PERF_TYPE_HARDWARE)
        attr->type = PERF_TYPE_SOFTWARE;
    /* In a tail call, the last word would be written back over the caller's stack. */
    const volatile long result =
        real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
    return result;
}

#ifdef __x86_64__

extern const char after_allowed_call[];

__attribute__((noinline)) static void call_repeat(int signal, siginfo_t *info, void *context)
{
    (void)signal;
    greg_t *saved = ((ucontext_t *)context)->uc_mcontext.gregs;
    register long fourth __asm__("r10") = saved[REG_R10];
    register long fifth __asm__("r8") = saved[REG_R8];
    register long sixth __asm__("r9") = saved[REG_R9];
    long result = info->si_syscall;
    __asm__ volatile("syscall\nafter_allowed_call:"
                     : "+a"(result)
                     : "D"(saved[REG_RDI]), "S"(saved[REG_RSI]), "d"(saved[REG_RDX]), "r"(fourth),
                       "r"(fifth), "r"(sixth)
                     : "rcx", "r11", "memory");
    saved[REG_RAX] = result;
    system_calls++;
}

bool system_calls_watch(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_rt_sigreturn, 3, 0),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, instruction_pointer)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)(uintptr_t)after_allowed_call, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    const struct sigaction action = {.sa_sigaction = call_repeat, .sa_flags = SA_SIGINFO};
    return sigaction(SIGSYS, &action, NULL) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

#else

bool system_calls_watch(void)
{
    return false;
}

#endif
