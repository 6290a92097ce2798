#include "utils/commands/stat/child.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/count/clock.h"
#include "lib/count/kernel.h"

static sigset_t held, mask_before;
static int last_interruption;

void interruptions_hold(void)
{
    struct sigaction hangup;
    sigaction(SIGHUP, NULL, &hangup);
    signal(SIGCHLD, SIG_DFL); /* were it ignored, there would be no status to wait for */
    sigemptyset(&held);
    sigaddset(&held, SIGCHLD);
    sigaddset(&held, SIGINT);
    sigaddset(&held, SIGQUIT);
    sigaddset(&held, SIGTERM);
    if (hangup.sa_handler != SIG_IGN)
        sigaddset(&held, SIGHUP);
    sigprocmask(SIG_BLOCK, &held, &mask_before);
}

/* Returns whether a signal came. A key such as Ctrl-C has reached the child already. */
static bool signal_take(pid_t child, uint64_t nanoseconds)
{
    const uint64_t second = 1000 * MILLISECONDS;
    const struct timespec timeout = {(time_t)(nanoseconds / second), (long)(nanoseconds % second)};
    siginfo_t info;
    const int number = sigtimedwait(&held, &info, &timeout);
    if (number > 0 && number != SIGCHLD) {
        last_interruption = number;
        if (child && info.si_code != SI_KERNEL)
            kill(child, number);
    }
    return number > 0;
}

int interruption(void)
{
    while (signal_take(0, 0))
        continue;
    return last_interruption;
}

static _Noreturn void child_main(int socket, char *const *argv)
{
    char signal = 0;
    sigprocmask(SIG_SETMASK, &mask_before, NULL);
    if (write(socket, &signal, 1) != 1 || read(socket, &signal, 1) != 1)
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

int child_release(struct child *child)
{
    int error = 0;
    send(child->socket, "", 1, MSG_NOSIGNAL);
    recv(child->socket, &error, sizeof error, MSG_WAITALL);
    return error;
}

static bool child_reap(struct child *child)
{
    int status = 0;
    struct rusage usage = {0};
    if (child->ended || wait4(child->pid, &status, WNOHANG, &usage) == 0)
        return child->ended;
    child->user_nanoseconds =
        (uint64_t)usage.ru_utime.tv_sec * 1000000000 + (uint64_t)usage.ru_utime.tv_usec * 1000;
    child->signalled = WIFSIGNALED(status);
    child->status = child->signalled ? CHILD_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
    return child->ended = true;
}

bool child_wait(struct child *child, uint64_t deadline)
{
    const uint64_t longest = 3600000 * MILLISECONDS;
    for (;;) {
        const uint64_t now = clock_now(), left = now < deadline ? deadline - now : 0;
        if (child->pid && child_reap(child))
            return true;
        const bool signalled = signal_take(child->pid, left < longest ? left : longest);
        if (!child->pid && last_interruption)
            return true;
        if (left == 0 && !signalled)
            return false;
    }
}

void child_finish(struct child *child)
{
    if (!child->pid)
        return;
    close(child->socket);
    child_wait(child, NO_DEADLINE);
}
