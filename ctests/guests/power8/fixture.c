#include "ctests/guests/power8/fixture.h"

#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "ctests/guests/support/guest.h"
#include "ctests/support/suite.h"

static int reasons[2];

static void fixture_begin(void)
{
    setenv("PAPI_VERBOSE", "1", 1);
    if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT || PAPI_multiplex_init() != PAPI_OK)
        errx(EXIT_FAILURE, "PAPI does not start");
    if (pipe2(reasons, O_NONBLOCK) != 0 || dup2(reasons[1], STDERR_FILENO) < 0)
        err(EXIT_FAILURE, "cannot divert the standard error");
}

const char *fixture_reason(void)
{
    static char text[1 << 16]; /* all that a pipe holds */
    const ssize_t length = read(reasons[0], text, sizeof text - 1);
    text[length > 0 ? length : 0] = '\0';
    return text;
}

static void expect_ok(int status, const char *what)
{
    EXPECT(status == PAPI_OK, "%s: status %d: %s", what, status,
           status == PAPI_OK ? "" : fixture_reason());
}

int fixture_set(enum scope scope)
{
    if (!PAPI_is_initialized())
        fixture_begin();
    int set = PAPI_NULL;
    expect_ok(PAPI_create_eventset(&set), "create");
    expect_ok(PAPI_assign_eventset_component(set, 0), "assign");
    if (scope != PER_TASK) {
        PAPI_option_t option = {.granularity = {.eventset = set, .granularity = PAPI_GRN_SYS}};
        expect_ok(PAPI_set_opt(PAPI_GRANUL, &option), "granularity");
    }
    if (scope == CPU_ATTACHED) {
        PAPI_option_t option = {.cpu = {.eventset = set, .cpu_num = 0}};
        expect_ok(PAPI_set_opt(PAPI_CPU_ATTACH, &option), "CPU attach");
    }
    return set;
}

void fixture_set_free(int set)
{
    expect_ok(PAPI_cleanup_eventset(set), "clean up");
    expect_ok(PAPI_destroy_eventset(&set), "destroy");
}

void fixture_add_all(int set, const char *const *names)
{
    for (; *names; names++)
        expect_ok(PAPI_add_named_event(set, *names), *names);
}

void fixture_count(int set, long long instructions, long long *values)
{
    expect_ok(PAPI_start(set), "start");
    loop_run(instructions);
    expect_ok(PAPI_stop(set, values), "stop");
}
