/* What a process pays once: startup init|first-count|memory LIBRARY, or startup command WORD... */
#include <dlfcn.h>
#include <fcntl.h>
#include <papi.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ctests/bench/events.h"
#include "ctests/bench/measure.h"

#define CALL(function, ...) ((__typeof__(function) *)dlsym(library, #function))(__VA_ARGS__)

static void command_run(char **words)
{
    posix_spawn_file_actions_t actions;
    pid_t child = 0;
    int status = 0;
    MUST(posix_spawn_file_actions_init(&actions));
    MUST(posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0));
    MUST(posix_spawn(&child, words[0], &actions, NULL, words, environ));
    must(waitpid(child, &status, 0) == child && status == 0, words[0]);
}

static void *library_start(const char *name)
{
    void *library = dlopen(name, RTLD_LAZY);
    must(library, name);
    const int version = CALL(PAPI_get_opt, PAPI_LIB_VERSION, NULL) & ~0xffff;
    must(CALL(PAPI_library_init, version) == version, "PAPI_library_init");
    return library;
}

static void count_once(void *library)
{
    int set = PAPI_NULL;
    long long counts[4];
    MUST(CALL(PAPI_create_eventset, &set));
    for (int i = 0; i < 4; i++)
        MUST(CALL(PAPI_add_named_event, set, bench_events[i]));
    MUST(CALL(PAPI_start, set) || CALL(PAPI_read, set, counts));
}

int main(int argc, char **argv)
{
    must(argc > 2, "naming a case and its subject");
    const long kilobytes = resident_kilobytes();
    const double start = nanoseconds_now();
    if (strcmp(argv[1], "command") == 0) {
        command_run(argv + 2);
    } else {
        void *library = library_start(argv[2]);
        if (strcmp(argv[1], "first-count") == 0)
            count_once(library);
    }
    const double time = nanoseconds_now() - start;
    figure_report(strcmp(argv[1], "memory") == 0 ? (double)(resident_kilobytes() - kilobytes)
                                                 : time);
    return EXIT_SUCCESS;
}
