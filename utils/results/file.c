#include "utils/results/output.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

#include "lib/base/host_files.h"
#include "lib/base/launcher.h"
#include "lib/base/text.h"

#define RANK_ATTRIBUTE "user.pmumap.rank"
#define SHARING_REMEDY "give each its own file, with %%r for the rank or %%p for the process"

static bool name_expand(const char *name, char *path)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    const long rank = launcher_read().rank;
    bool fits = true;
    for (; *name; name++) {
        const int code = *name == '%' && name[1] && strchr("rhp%", name[1]) ? *++name : 0;
        if (code == 'h')
            fits &= text_append(path, PATH_MAX, "%s", host);
        else if (code == 'r' || code == 'p')
            fits &= text_append(path, PATH_MAX, "%ld",
                                code == 'p' ? getpid() : (rank == NO_RANK ? 0 : rank));
        else
            fits &= text_append(path, PATH_MAX, "%c", *name);
    }
    errno = ENAMETOOLONG;
    return fits;
}

static bool process_has_variable(long pid, const char *variable)
{
    char path[64], *entry = NULL;
    size_t size = 0;
    snprintf(path, sizeof path, "/proc/%ld/environ", pid);
    FILE *in = fopen(path, "re");
    bool found = false;
    while (in && !found && getdelim(&entry, &size, '\0', in) > 0)
        found = strcmp(strsep(&(char *){entry}, "="), variable) == 0;
    free(entry);
    if (in)
        fclose(in);
    return found;
}

static double seconds_of(struct timespec time)
{
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* When the launcher started on this host. It is our nearest ancestor that has no rank. */
static double job_start(const char *rank_variable)
{
    enum {
        FIELD_PARENT = 4,
        FIELD_START = 22
    };
    double ticks = 0;
    for (long pid = getppid(); pid > 0;) {
        const bool has_rank = process_has_variable(pid, rank_variable);
        char line[1024];
        if (!host_file_text(line, sizeof line, "/proc/%ld/stat", pid))
            break;
        const char *field = strrchr(line, ')');
        pid = 0;
        for (int number = 3; field && (field = strchr(field + 1, ' ')); number++) {
            if (number == FIELD_PARENT && has_rank)
                pid = strtol(field, NULL, 10);
            if (number == FIELD_START)
                ticks = strtod(field, NULL);
        }
    }
    struct timespec now, since_boot;
    clock_gettime(CLOCK_REALTIME_COARSE, &now); /* the clock of files' times */
    clock_gettime(CLOCK_BOOTTIME, &since_boot);
    return seconds_of(now) - seconds_of(since_boot) + ticks / (double)sysconf(_SC_CLK_TCK);
}

/* A rank that has already ended holds no lock, so this goes by the file's rank and time. */
static bool written_by_other_rank(const char *path, const struct stat *status)
{
    const struct launcher launcher = launcher_read();
    if (launcher.rank == NO_RANK || launcher.size == 1 || status->st_size == 0)
        return false;
    char rank[24] = "";
    const bool other = getxattr(path, RANK_ATTRIBUTE, rank, sizeof rank - 1) > 0
                           ? strtol(rank, NULL, 10) != launcher.rank
                           : launcher.size > 1;
    return other && seconds_of(status->st_mtim) >= job_start(launcher.rank_variable);
}

static bool refuse_sharing(const struct output_file *file, struct refusal *why)
{
    return refuse(why, REFUSAL_CONFLICT, "%s: another process is writing it; " SHARING_REMEDY,
                  file->path);
}

/* The draft's lock is the right to the path. A draft that nobody holds was left by a crash. */
static int draft_claim(const struct output_file *file, struct refusal *why)
{
    const int flags = O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
    int draft = open(file->draft, flags | O_CREAT | O_EXCL, 0666);
    const bool created = draft >= 0;
    if (!created && errno != EEXIST) {
        refuse_errno(why, "%s", file->path);
        return -1;
    }
    if (!created)
        draft = open(file->draft, flags);
    /* Where the file system has no locks, having created it must do. */
    struct stat held, named;
    if (draft >= 0 && (flock(draft, LOCK_EX | LOCK_NB) == 0 || (created && errno != EWOULDBLOCK)) &&
        fstat(draft, &held) == 0 && lstat(file->draft, &named) == 0 &&
        held.st_ino == named.st_ino &&
        (created || (held.st_uid == geteuid() && held.st_nlink == 1 && ftruncate(draft, 0) == 0)))
        return draft;
    if (draft >= 0)
        close(draft);
    refuse_sharing(file, why);
    return -1;
}

/* Refuses to replace a file that we may not write, or that is another writer's. */
static bool path_claim(const struct output_file *file, int draft, struct refusal *why)
{
    const int old = open(file->path, O_WRONLY | O_CLOEXEC);
    if (old < 0)
        return errno == ENOENT || refuse_errno(why, "%s", file->path);
    const bool streaming = flock(old, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    struct stat status = {0};
    fstat(old, &status);
    close(old);
    fchmod(draft, status.st_mode & ACCESSPERMS);
    if (streaming)
        return refuse_sharing(file, why);
    return !written_by_other_rank(file->path, &status) ||
           refuse(why, REFUSAL_CONFLICT,
                  "%s: another rank of this job has written it; " SHARING_REMEDY, file->path);
}

/* A link stays, and what it leads to is replaced. */
static void links_follow(char *path)
{
    enum {
        MOST_LINKS = 40
    };
    char target[PATH_MAX];
    ssize_t length = 0;
    for (int i = 0; i < MOST_LINKS && (length = readlink(path, target, PATH_MAX - 1)) > 0; i++) {
        char *slash = strrchr(path, '/');
        *(slash && *target != '/' ? slash + 1 : path) = '\0';
        text_append(path, PATH_MAX, "%.*s", (int)length, target);
    }
}

static bool draft_open(struct output_file *file, struct refusal *why)
{
    links_follow(file->path);
    const char *slash = strrchr(file->path, '/');
    const char *base = slash ? slash + 1 : file->path;
    text_append(file->draft, PATH_MAX, "%.*s.%s.part", (int)(base - file->path), file->path, base);
    const int draft = draft_claim(file, why);
    if (draft < 0)
        return false;
    if (path_claim(file, draft, why) &&
        ((file->stream = fdopen(draft, "w")) || refuse_no_memory(why))) {
        char rank[24];
        const int length = snprintf(rank, sizeof rank, "%ld", launcher_read().rank);
        if (*rank != '-')
            fsetxattr(draft, RANK_ATTRIBUTE, rank, (size_t)length, 0);
        return true;
    }
    unlink(file->draft);
    close(draft);
    return false;
}

/* A device, a pipe or one of our own descriptors cannot be replaced. */
static bool path_is_stream(const char *path)
{
    static const char *const prefixes[] = {"/dev/std", "/dev/fd/", "/proc/"};
    for (size_t i = 0; i < LENGTH_OF(prefixes); i++)
        if (strncmp(path, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

/* Unlike SIG_IGN, a handler does not pass to the measured command. */
static void signal_pass_over(int number)
{
    (void)number;
}

bool output_file_open(struct output_file *file, const char *name, struct refusal *why)
{
    *file = (struct output_file){.stream = stdout};
    if (!name)
        return true;
    if (!*name)
        return refuse(why, REFUSAL_MALFORMED, "the output file's name is empty");
    if (!name_expand(name, file->path))
        return refuse_errno(why, "%s", name);
    sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = signal_pass_over}, NULL);
    if (!path_is_stream(file->path))
        return draft_open(file, why);
    file->stream = fopen(file->path, "ae");
    return file->stream || refuse_errno(why, "%s", file->path);
}

bool output_file_publish(struct output_file *file, struct refusal *why)
{
    /* A network file system reports a failed write at a close. A copy's close keeps our lock. */
    if (!file->error && (fflush(file->stream) != 0 || ferror(file->stream) ||
                         (*file->draft && (close(dup(fileno(file->stream))) != 0 ||
                                           rename(file->draft, file->path) != 0))))
        file->error = errno ? errno : EIO;
    if (!file->error)
        file->draft[0] = '\0';
    errno = file->error;
    return !file->error ||
           refuse_errno(why, "cannot write %s", *file->path ? file->path : "the output");
}

bool output_file_close(struct output_file *file, bool keep, struct refusal *why)
{
    if (!*file->path)
        return true; /* main() checks standard output */
    const bool written = !keep || output_file_publish(file, why);
    if (*file->draft)
        unlink(file->draft);
    const bool closed = fclose(file->stream) == 0;
    return written && (closed || !keep || refuse_errno(why, "cannot write %s", file->path));
}
