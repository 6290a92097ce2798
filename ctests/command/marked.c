/* marked [CASE]: marks regions with PAPI's high-level API, in which the page faults are known. */
#include <papi.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ctests/support/workload.h"

static void region_run(const char *name, size_t pages)
{
    PAPI_hl_region_begin(name);
    fault_pages(pages);
    PAPI_hl_region_end(name);
}

static void *worker_run(void *pages)
{
    region_run("work", *(size_t *)pages);
    return NULL;
}

static void *helper_run(void *pages)
{
    fault_pages(*(size_t *)pages);
    return NULL;
}

static void threads_run(void *(*run)(void *))
{
    size_t pages[] = {400, 800};
    pthread_t threads[2];
    for (size_t i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, run, &pages[i]);
    for (size_t i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
}

/* For stat -p: the last thread prints a line to say that all are there. Each waits for a byte. */
static void *reader_run(void *pages)
{
    char byte = 0;
    if (*(size_t *)pages == 800 && write(STDOUT_FILENO, "\n", 1) != 1)
        abort();
    if (read(STDIN_FILENO, &byte, 1) == 1)
        fault_pages(*(size_t *)pages);
    return NULL;
}

static void child_run(size_t pages, const char *region)
{
    if (fork() == 0) {
        if (region)
            region_run(region, pages);
        else
            fault_pages(pages);
        exit(EXIT_SUCCESS);
    }
    wait(NULL);
}

static void usual_run(void)
{
    const char *rank = getenv("PMI_RANK");
    PAPI_hl_region_begin("outer");
    for (int i = 0; i < 3; i++)
        region_run("inner", 200 * (1 + (rank ? strtoul(rank, NULL, 10) : 0)));
    PAPI_hl_read("outer");
    region_run("outer", 100);
    PAPI_hl_region_end("outer");
    threads_run(worker_run);
    region_run("=1+1 <b>\"q\\\",\xe9", 50);
}

int main(int argc, char **argv)
{
    const char *kind = argc > 1 ? argv[1] : "";
    if (strcmp(kind, "attached") == 0) {
        threads_run(reader_run);
        child_run(2000, NULL);
        return EXIT_SUCCESS;
    }
    usual_run();
    if (strcmp(kind, "fork") == 0)
        child_run(300, "child");
    if (strcmp(kind, "open") == 0 || strcmp(kind, "stop") == 0)
        PAPI_hl_region_begin("last");
    if (strcmp(kind, "stop") == 0)
        PAPI_hl_stop();
    if (strcmp(kind, "stray") == 0 || strcmp(kind, "stop") == 0)
        PAPI_hl_region_end("last");
    if (strcmp(kind, "alone") == 0)
        region_run("team", 1);
    if (strcmp(kind, "team") == 0) {
        PAPI_hl_region_begin("team");
        threads_run(helper_run);
        PAPI_hl_region_end("team");
    }
    if (strcmp(kind, "limit") == 0) { /* stat is told that the job's time is up */
        PAPI_hl_region_begin("last");
        region_run("step", 100);
        kill(getppid(), SIGTERM);
        pause();
    }
    if (strcmp(kind, "die") == 0)
        _exit(EXIT_SUCCESS);
    return EXIT_SUCCESS;
}
