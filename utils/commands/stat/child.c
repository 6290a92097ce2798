#include "utils/commands/stat/child.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/text.h"

static volatile sig_atomic_t running;

static _Noreturn void child_main(int socket, char *const *argv)
{
    char signal = 0;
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
    signal(SIGCHLD, SIG_DFL); /* were it ignored, there would be no status to wait for */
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
    return false;
}

static void child_reap(struct child *child)
{
    close(child->socket);
    int status = 0;
    struct rusage usage = {0};
    wait4(child->pid, &status, 0, &usage);
    child->user_nanoseconds =
        (uint64_t)usage.ru_utime.tv_sec * 1000000000 + (uint64_t)usage.ru_utime.tv_usec * 1000;
    child->signalled = WIFSIGNALED(status);
    child->status = child->signalled ? CHILD_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}

/* A key such as Ctrl-C has reached the child already, straight from the terminal. */
static void signal_forward(int number, siginfo_t *info, void *unused)
{
    (void)unused;
    if (info->si_code != SI_KERNEL)
        kill(running, number);
}

int child_run(struct child *child)
{
    /* The command ends on these, and we go on to print its counts. */
    static const int signals[] = {SIGINT, SIGQUIT, SIGTERM};
    const struct sigaction forward = {.sa_sigaction = signal_forward,
                                      .sa_flags = SA_SIGINFO | SA_RESTART};
    struct sigaction before[LENGTH_OF(signals)];
    running = child->pid;
    for (size_t i = 0; i < LENGTH_OF(signals); i++)
        sigaction(signals[i], &forward, &before[i]);

    int error = 0;
    send(child->socket, "", 1, MSG_NOSIGNAL);
    recv(child->socket, &error, sizeof error, MSG_WAITALL);
    child_reap(child);
    for (size_t i = 0; i < LENGTH_OF(signals); i++)
        sigaction(signals[i], &before[i], NULL);
    return error;
}

void child_abandon(struct child *child)
{
    child_reap(child);
}
