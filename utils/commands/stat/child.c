/* Starts the measured command, passes signals on to it, and waits for it. */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/text.h"
#include "lib/count/clock.h"
#include "utils/commands/stat/stat.h"

/* As the shell has them. */
enum {
    CHILD_NOT_EXECUTABLE = 126,
    CHILD_NOT_FOUND = 127,
    CHILD_SIGNALLED = 128,
};

static sigset_t interruptions, held, mask_before;
static bool interrupted;

void signals_hold(void)
{
    /* With these, batch systems warn a job of its time limit, or have it save its state. */
    static const int warnings[] = {SIGUSR1, SIGUSR2, SIGXCPU, SIGALRM, SIGURG};
    struct sigaction hangup;
    sigaction(SIGHUP, NULL, &hangup);
    signal(SIGCHLD, SIG_DFL); /* were it ignored, there would be no status to wait for */
    sigemptyset(&interruptions);
    sigaddset(&interruptions, SIGINT);
    sigaddset(&interruptions, SIGQUIT);
    sigaddset(&interruptions, SIGTERM);
    if (hangup.sa_handler != SIG_IGN)
        sigaddset(&interruptions, SIGHUP);
    held = interruptions;
    sigaddset(&held, SIGCHLD);
    sigaddset(&held, SIGIO);
    for (size_t i = 0; i < LENGTH_OF(warnings); i++)
        sigaddset(&held, warnings[i]);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        sigaddset(&held, number);
    sigprocmask(SIG_BLOCK, &held, &mask_before);
}

bool is_interrupted(void)
{
    return interrupted |= sigtimedwait(&interruptions, NULL, &(struct timespec){0}) > 0;
}

/* What comes from the kernel is either ours alone or, like Ctrl-C, has reached the child already.
 */
void signal_await(const struct child *child, uint64_t deadline)
{
    const uint64_t second = 1000 * MILLISECONDS, now = clock_now();
    const uint64_t left = now < deadline ? deadline - now : 0;
    const struct timespec timeout = {(time_t)(left / second), (long)(left % second)};
    siginfo_t info;
    const int number = sigtimedwait(&held, &info, deadline == NO_DEADLINE ? NULL : &timeout);
    if (number <= 0 || number == SIGCHLD || number == SIGIO)
        return;
    interrupted |= sigismember(&interruptions, number) == 1;
    if (child->pid && info.si_code != SI_KERNEL)
        kill(child->pid, number);
}

static _Noreturn void child_main(int socket, char *const *argv)
{
    char byte = 0;
    sigprocmask(SIG_SETMASK, &mask_before, NULL);
    if (write(socket, &byte, 1) != 1 || read(socket, &byte, 1) != 1)
        _exit(CHILD_NOT_EXECUTABLE);
    execvp(argv[0], argv);
    const int error = errno;
    send(socket, &error, sizeof error, MSG_NOSIGNAL);
    _exit(error == ENOENT ? CHILD_NOT_FOUND : CHILD_NOT_EXECUTABLE);
}

bool child_prepare(struct child *child, char *const *argv, struct refusal *why)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        return refuse_errno(why, "cannot start %s", argv[0]);
    *child = (struct child){.pid = fork(), .socket = sockets[0]};
    if (child->pid == 0) {
        close(sockets[0]);
        child_main(sockets[1], argv);
    }
    close(sockets[1]);
    char ready;
    if (child->pid > 0 && read(child->socket, &ready, 1) >= 0)
        return true;
    refuse_errno(why, "cannot start %s", argv[0]);
    close(child->socket);
    child->pid = 0;
    return false;
}

static long task_control(enum __ptrace_request request, pid_t task, long argument)
{
    return ptrace(request, task, NULL, argument);
}

/* The kernel then stops each new thread and child before it runs, also in a static program. */
bool child_trace(struct child *child, struct refusal *why)
{
    child->is_traced = task_control(PTRACE_SEIZE, child->pid,
                                    PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                                        PTRACE_O_TRACEEXIT) == 0;
    return child->is_traced ||
           refuse(why, REFUSAL_PERMISSION,
                  "--per thread needs ptrace to see new threads, which fails here (%s)",
                  strerror(errno)) ||
           advise(why,
                  "start the command yourself and give -p, or mark regions and give --regions");
}

void child_release(struct child *child)
{
    send(child->socket, "", 1, MSG_NOSIGNAL);
}

/* The task goes on as it would have untraced: it gets its signal, or stays stopped by one. */
static void task_resume(pid_t task, int status, const struct tracer *tracer)
{
    const int event = status >> 16;
    unsigned long created = 0;
    if (tracer && event == PTRACE_EVENT_STOP)
        tracer->begin(task, tracer->context);
    else if (tracer && event == PTRACE_EVENT_EXIT)
        tracer->end(task, tracer->context);
    else if (tracer && event && ptrace(PTRACE_GETEVENTMSG, task, NULL, &created) == 0)
        tracer->begin((pid_t)created,
                      tracer->context); /* so that they come in the order of birth */
    if (event == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP)
        task_control(PTRACE_LISTEN, task, 0);
    else
        task_control(PTRACE_CONT, task, event ? 0 : WSTOPSIG(status));
}

bool child_poll(struct child *child, const struct tracer *tracer)
{
    while (!child->ended) {
        int status = 0;
        const pid_t task =
            wait4(child->is_traced ? -1 : child->pid, &status, WNOHANG | __WALL, &child->usage);
        if (task == 0)
            return false;
        if (task > 0 && WIFSTOPPED(status)) {
            task_resume(task, status, tracer);
        } else if (task < 0 || task == child->pid) {
            child->signalled = WIFSIGNALED(status);
            child->status =
                child->signalled ? CHILD_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
            child->ended = true;
            recv(child->socket, &child->error, sizeof child->error, MSG_DONTWAIT);
        }
    }
    return true;
}

void child_finish(struct child *child)
{
    if (!child->pid)
        return;
    shutdown(child->socket, SHUT_WR);
    while (!child_poll(child, NULL))
        signal_await(child, NO_DEADLINE);
    close(child->socket);
}
