#include "ctests/support/papi_sets.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

void papi_restart(void)
{
    if (PAPI_is_initialized())
        PAPI_shutdown();
    EXPECT_EQUAL(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
    EXPECT_OK(PAPI_thread_init(pthread_self));
}

int variable_file_set(const char *variable, const char *text)
{
    const int file = memfd_create(variable, 0);
    dprintf(file, "%s", text);
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    setenv(variable, path, true);
    return file;
}

void papi_restart_with_file(const char *variable, const char *text)
{
    const int file = variable_file_set(variable, text);
    papi_restart();
    unsetenv(variable);
    close(file);
}

bool papi_restart_to_count(void)
{
    papi_restart();
    return host_counts();
}

int set_of(const char *const *names)
{
    int set = PAPI_NULL;
    EXPECT_OK(PAPI_create_eventset(&set));
    EXPECT_OK(PAPI_assign_eventset_component(set, 0));
    for (; *names; names++) {
        const int outcome = PAPI_add_named_event(set, *names);
        EXPECT(outcome == PAPI_OK, "%s: %s", *names, PAPI_strerror(outcome));
    }
    return set;
}

void set_discard(int set)
{
    EXPECT_OK(PAPI_cleanup_eventset(set));
    EXPECT_OK(PAPI_destroy_eventset(&set));
}

void set_poll(int set)
{
    long long counts[64];
    for (int round = 0; round < 300; round++) {
        PAPI_start(set);
        PAPI_read(set, counts);
        PAPI_stop(set, counts);
    }
}

int code_of(const char *name)
{
    int code = PAPI_NULL;
    EXPECT_OK(PAPI_event_name_to_code(name, &code));
    return code;
}

int set_domain(int set, int domain)
{
    return PAPI_set_opt(PAPI_DOMAIN,
                        &(PAPI_option_t){.domain = {.eventset = set, .domain = domain}});
}

int set_inherit(int set, int inherit)
{
    return PAPI_set_opt(PAPI_INHERIT, &(PAPI_option_t){.inherit = {set, inherit}});
}

int set_granularity(int set, int granularity)
{
    PAPI_option_t option = {.granularity = {.eventset = set, .granularity = granularity}};
    return PAPI_set_opt(PAPI_GRANUL, &option);
}

int set_cpu(int set, int cpu)
{
    return PAPI_set_opt(PAPI_CPU_ATTACH, &(PAPI_option_t){.cpu = {set, (unsigned)cpu}});
}

static int real_stderr;

void verbose_begin(void)
{
    real_stderr = dup(STDERR_FILENO);
    const int capture = memfd_create("stderr", 0);
    dup2(capture, STDERR_FILENO);
    close(capture);
    setenv("PAPI_VERBOSE", "1", true);
}

const char *verbose_end(void)
{
    static char text[4096];
    const ssize_t length = pread(STDERR_FILENO, text, sizeof text - 1, 0);
    text[length > 0 ? length : 0] = '\0';
    unsetenv("PAPI_VERBOSE");
    dup2(real_stderr, STDERR_FILENO);
    close(real_stderr);
    return text;
}
