#include "lib/count/threads.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/base/host_files.h"

enum {
    ATTACH_ATTEMPTS = 100,
    LOOKS_PER_ATTEMPT = 30,
    TASK_IS_EXITING = 4, /* the kernel's PF_EXITING */
};

int thread_ids_compare(const void *one, const void *other)
{
    return *(const pid_t *)one - *(const pid_t *)other;
}

static bool list_has(const struct thread_list *list, pid_t thread)
{
    return list->count > 0 &&
           bsearch(&thread, list->ids, list->count, sizeof thread, thread_ids_compare);
}

static int is_thread(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

bool threads_list(pid_t process, struct thread_list *list, struct refusal *why)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", process ? process : getpid());
    struct dirent **entries = NULL;
    const int count = scandir(path, &entries, is_thread, NULL);
    *list = (struct thread_list){0};
    if (count < 0)
        return process && errno == ENOENT
                   ? refuse(why, REFUSAL_INVALID, "there is no process %d", process)
                   : refuse_errno(why, "cannot list the threads in %s", path);
    list->ids = calloc((size_t)count + 1, sizeof *list->ids);
    for (int i = 0; i < count; i++) {
        if (list->ids)
            list->ids[list->count++] = (pid_t)strtol(entries[i]->d_name, NULL, 10);
        free(entries[i]);
    }
    free((void *)entries);
    if (!list->ids)
        return refuse_no_memory(why);
    qsort(list->ids, list->count, sizeof *list->ids, thread_ids_compare);
    if (process || list_has(list, (pid_t)syscall(SYS_gettid)))
        return true;
    free(list->ids);
    *list = (struct thread_list){0};
    return refuse(why, REFUSAL_UNSUPPORTED,
                  "cannot list the threads: /proc is that of another PID namespace");
}

bool thread_is_alive(pid_t process, pid_t thread)
{
    char line[256];
    int flags_at = 0;
    const char *name_end = host_file_text(line, sizeof line, "/proc/%d/task/%d/stat",
                                          process ? process : getpid(), thread)
                               ? strrchr(line, ')')
                               : NULL;
    if (name_end)
        sscanf(name_end, ") %*s %*s %*s %*s %*s %*s %n", &flags_at);
    return flags_at && !(strtoul(name_end + flags_at, NULL, 10) & TASK_IS_EXITING);
}

/* A new thread does no harm once it has ended, so brief ones are given the time for that. */
static bool newcomers_find(pid_t process, const struct thread_list *known, bool *found,
                           struct refusal *why)
{
    *found = true;
    for (int look = 0; *found && look < LOOKS_PER_ATTEMPT; look++) {
        struct thread_list now;
        if (look > 0)
            usleep((useconds_t)look);
        if (!threads_list(process, &now, why))
            return false;
        *found = false;
        for (size_t i = 0; !*found && i < now.count; i++)
            *found = !list_has(known, now.ids[i]) && thread_is_alive(process, now.ids[i]);
        free(now.ids);
    }
    return true;
}

bool threads_attach(pid_t process, bool (*open)(pid_t thread, void *context, struct refusal *why),
                    void (*close_all)(void *context), void *context, struct refusal *why)
{
    for (int attempt = 0; attempt < ATTACH_ATTEMPTS; attempt++) {
        struct thread_list before;
        bool sound = threads_list(process, &before, why), opened = false;
        for (size_t i = 0; sound && i < before.count; i++) {
            if (open(before.ids[i], context, why))
                opened = true;
            else /* without a descriptor to spare, every thread would seem to have ended */
                sound = why->kind != REFUSAL_TOO_MANY && !thread_is_alive(process, before.ids[i]);
        }
        bool has_grown = false;
        sound = sound && newcomers_find(process, &before, &has_grown, why);
        free(before.ids);
        if (sound && !has_grown && opened)
            return true;
        close_all(context);
        if (!sound || !has_grown)
            return sound && refuse(why, REFUSAL_INVALID, "there is no process %d", process);
    }
    return refuse(why, REFUSAL_CONFLICT,
                  "process %d starts threads faster than they can be attached",
                  process ? process : getpid()) ||
           advise(why, "begin to count before it does");
}
