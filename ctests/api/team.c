/* team CASE: marks regions around and inside threads, whose page faults are known. */
#include <dlfcn.h>
#include <papi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ctests/support/workload.h"

/* PAPI has a threads.h of its own, which hides C11's. */
int thrd_create(pthread_t *thread, int (*start)(void *), void *argument);

enum {
    MOST_THREADS = 64
};

static pthread_barrier_t meeting;
static pthread_t team[MOST_THREADS];
static char places[MOST_THREADS];
static size_t team_size;
static void (*work)(size_t thread);

static void *member_run(void *place)
{
    for (; pthread_barrier_wait(&meeting), work; pthread_barrier_wait(&meeting))
        work((size_t)((char *)place - places));
    return NULL;
}

static void team_begin(size_t size)
{
    team_size = size;
    pthread_barrier_init(&meeting, NULL, (unsigned)size);
    for (size_t i = 1; i < size; i++)
        pthread_create(&team[i], NULL, member_run, &places[i]);
}

/* The initial thread is number 0. NULL ends the team. */
static void team_run(void (*task)(size_t thread))
{
    work = task;
    pthread_barrier_wait(&meeting);
    if (task) {
        task(0);
        pthread_barrier_wait(&meeting);
    }
    for (size_t i = 1; !task && i < team_size; i++)
        pthread_join(team[i], NULL);
}

static void share_do(size_t thread)
{
    fault_pages(200 * (thread % 4 + 1));
}

static void share_mark(size_t thread)
{
    share_do(thread);
    PAPI_hl_region_begin("own");
    share_do(thread);
    PAPI_hl_region_end("own");
}

static void marking_stop(size_t thread)
{
    if (thread > 0)
        PAPI_hl_stop();
}

static void loop_mark(const char *name, void (*task)(size_t thread))
{
    PAPI_hl_region_begin(name);
    team_run(task);
    PAPI_hl_region_end(name);
}

static void alone_run(void)
{
    PAPI_hl_region_begin("outer");
    for (int i = 0; i < 2; i++) {
        PAPI_hl_region_begin("inner");
        share_do(0);
        PAPI_hl_region_end("inner");
    }
    PAPI_hl_region_end("outer");
}

static void old_run(void)
{
    team_begin(3);
    loop_mark("loop", share_do);
    team_run(share_do);
    loop_mark("loop", share_do);
    PAPI_hl_stop();
    PAPI_shutdown();
    loop_mark("later", share_do);
    team_run(NULL);
}

static int c11_run(void *unused)
{
    (void)unused;
    share_do(3);
    return 0;
}

static void born_run(void)
{
    pthread_t last;
    PAPI_hl_region_begin("all");
    team_begin(3);
    loop_mark("loop", share_do);
    team_run(share_do);
    team_run(NULL);
    if (thrd_create(&last, c11_run, NULL) != 0 || pthread_join(last, NULL) != 0)
        abort();
    PAPI_hl_region_end("all");
}

static void both_run(void)
{
    team_begin(3);
    loop_mark("around", share_mark);
    team_run(marking_stop);
    loop_mark("after", share_do);
    PAPI_hl_stop();
    if (perf_descriptor_count() != 3 * 2) /* only the threads' own sets are left */
        abort();
    team_run(NULL);
}

static void many_run(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){32, limit.rlim_max});
    PAPI_hl_region_begin("loop");
    team_begin(MOST_THREADS);
    team_run(share_do);
    PAPI_hl_region_end("loop");
    team_run(NULL);
}

static void *stranger_run(void *unused)
{
    spin(2000);
    pthread_barrier_wait(&meeting);
    pause();
    return unused;
}

static void unseen_run(void)
{
    __typeof__(pthread_create) *create = (__typeof__(create))dlsym(RTLD_DEFAULT, "pthread_create");
    pthread_barrier_init(&meeting, NULL, 2);
    PAPI_hl_region_begin("loop");
    create(team, NULL, stranger_run, NULL);
    pthread_barrier_wait(&meeting);
    PAPI_hl_region_end("loop");
}

static void *cancelled_run(void *unused)
{
    pthread_cancel(pthread_self());
    PAPI_hl_region_begin("cancelled");
    return unused;
}

static void cancel_run(void)
{
    alarm(10);
    PAPI_hl_region_begin("loop");
    pthread_create(team, NULL, cancelled_run, NULL);
    pthread_join(team[0], NULL);
    PAPI_hl_region_end("loop");
}

static void names_run(void)
{
    for (int i = 0; i < 3000; i++) {
        char name[16];
        snprintf(name, sizeof name, "%d", i);
        PAPI_hl_region_begin(name);
        PAPI_hl_region_end(name);
    }
}

static void killed_run(void)
{
    alone_run();
    PAPI_hl_region_begin("outer");
    share_do(3);
    raise(SIGKILL);
}

static void starved_run(void)
{
    alone_run();
    if (fork() == 0) {
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0});
        alone_run();
        return;
    }
    wait(NULL);
}

int main(int argc, char **argv)
{
#define CASE(name)                                                                                 \
    {                                                                                              \
#name, name##_run                                                                          \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {CASE(alone),  CASE(old),   CASE(born),   CASE(both),    CASE(many),
                 CASE(unseen), CASE(names), CASE(killed), CASE(starved), CASE(cancel)};
    for (size_t i = 0; argc > 1 && i < sizeof cases / sizeof cases[0]; i++) {
        if (strcmp(argv[1], cases[i].name) == 0) {
            cases[i].run();
            return EXIT_SUCCESS;
        }
    }
    return EXIT_FAILURE;
}
