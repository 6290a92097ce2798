/* The file of -o or --html. The kernel alone resolves its name, and nothing is renamed. */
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

#include "lib/base/launcher.h"
#include "lib/base/text.h"
#include "utils/results/output.h"

#define RANK_ATTRIBUTE "user.pmumap.rank"
#define SHARING_REMEDY "; give each its own file, with %r for the rank or %p for the process"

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

/* A rank that has ended holds no lock, so it leaves its number and its job's name on the file. */
static bool other_rank_wrote(int descriptor, const struct stat *status)
{
    const struct launcher own = launcher_read();
    char mark[sizeof own.job + 24] = "", *job = NULL;
    if (own.rank == NO_RANK || own.size == 1 || status->st_size == 0 ||
        fgetxattr(descriptor, RANK_ATTRIBUTE, mark, sizeof mark - 1) <= 0 ||
        strtol(mark, &job, 10) == own.rank)
        return false;
    return *own.job ? *job && strcmp(job + 1, own.job) == 0
                    : time(NULL) - status->st_mtime <= LAUNCH_SECONDS;
}

static void rank_mark(int descriptor)
{
    const struct launcher own = launcher_read();
    char mark[sizeof own.job + 24];
    const int length = snprintf(mark, sizeof mark, "%ld %s", own.rank, own.job);
    if (own.rank != NO_RANK)
        fsetxattr(descriptor, RANK_ATTRIBUTE, mark, (size_t)length, 0);
    else
        fremovexattr(descriptor, RANK_ATTRIBUTE);
}

/* Such a name leads to a file that the command, or whoever started us, writes too. */
static bool names_descriptor(const char *path)
{
    static const char *const prefixes[] = {"/dev/std", "/dev/fd/", "/proc/"};
    for (size_t i = 0; i < LENGTH_OF(prefixes); i++)
        if (strncmp(path, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

static bool path_open(struct output_file *file, struct refusal *why)
{
    const int flags =
        O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY | (names_descriptor(file->path) ? O_APPEND : 0);
    int descriptor = open(file->path, flags | O_EXCL, 0666);
    file->is_created = descriptor >= 0;
    if (!file->is_created && (descriptor = open(file->path, flags, 0666)) < 0)
        return refuse_errno(why, "%s", file->path);
    struct stat status = {0};
    fstat(descriptor, &status);
    file->is_replaced = S_ISREG(status.st_mode) && !(flags & O_APPEND);
    const bool is_locked =
        file->is_replaced && flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (is_locked || (file->is_replaced && other_rank_wrote(descriptor, &status)))
        refuse_clause(why, REFUSAL_CONFLICT, file->path,
                      is_locked ? "another process is writing it" SHARING_REMEDY
                                : "another rank of this job has written it" SHARING_REMEDY);
    else if ((file->stream = fdopen(descriptor, "w")) || refuse_no_memory(why))
        return true;
    close(descriptor);
    return false;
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
    return path_open(file, why);
}

static bool is_removed(const struct output_file *file)
{
    struct stat status;
    return file->is_replaced && (fstat(fileno(file->stream), &status) != 0 || status.st_nlink == 0);
}

FILE *output_file_begin(struct output_file *file)
{
    if (file->is_begun || !file->is_replaced)
        return file->stream;
    /* A command such as `make clean` may have removed the file meanwhile. */
    FILE *first = file->stream;
    struct refusal seen_at_close;
    if (is_removed(file) && path_open(file, &seen_at_close))
        fclose(first);
    file->is_begun = true;
    file->error = ftruncate(fileno(file->stream), 0) == 0 ? 0 : errno;
    rank_mark(fileno(file->stream));
    return file->stream;
}

bool output_file_close(struct output_file *file, struct refusal *why)
{
    if (!*file->path)
        return true; /* main() checks standard output */
    errno = 0;
    if (fflush(file->stream) != 0 || ferror(file->stream))
        file->error = errno ? errno : EIO;
    else if (file->is_begun && is_removed(file))
        file->error = ENOENT;
    struct stat status;
    if (file->is_created && fstat(fileno(file->stream), &status) == 0 && status.st_nlink > 0 &&
        (file->is_begun ? file->error != 0 : status.st_size == 0))
        unlink(file->path);
    if (fclose(file->stream) != 0) /* where a network file system reports a failed write */
        file->error = errno;
    errno = file->error;
    return !file->error || refuse_errno(why, "cannot write %s", file->path);
}
