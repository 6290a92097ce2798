#include "utils/library.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/base/text.h"
#include "utils/output/status.h"

/* Public PAPI tells a reason only on standard error, so that is diverted here during a call. */
static int transcript, real_stderr;

static void listen_begin(void)
{
    dup2(transcript, STDERR_FILENO);
    PAPI_set_debug(PAPI_VERB_ECONT);
}

static enum refusal_kind kind_of(int code)
{
    switch (code) {
    case PAPI_ECNFLCT:
    case PAPI_ECOUNT:
        return REFUSAL_CONFLICT;
    case PAPI_EPERM:
        return REFUSAL_PERMISSION;
    case PAPI_ECLOST:
        return REFUSAL_LOST;
    default:
        return REFUSAL_UNSUPPORTED;
    }
}

/* Returns whether the call that gave this code succeeded. */
static bool listen_end(int code, struct refusal *why)
{
    PAPI_set_debug(PAPI_QUIET);
    dup2(real_stderr, STDERR_FILENO);
    const off_t size = lseek(transcript, 0, SEEK_CUR);
    lseek(transcript, 0, SEEK_SET);
    if (code == PAPI_OK)
        return true;

    char heard[sizeof why->reason] = "";
    if (size == 0 || pread(transcript, heard, sizeof heard - 1, 0) <= 0)
        return refuse(why, kind_of(code), "%s", PAPI_strerror(code));
    heard[strcspn(heard, "\n")] = '\0';
    const char *reason = heard;
    for (const char *const *label = (const char *const[]){"PAPI Error: ", "pmumap: ", NULL}; *label;
         label++)
        if (strncmp(reason, *label, strlen(*label)) == 0)
            reason += strlen(*label);
    return refuse(why, kind_of(code), "%s", reason);
}

void library_start(void)
{
    if (PAPI_is_initialized() != PAPI_NOT_INITED)
        return;
    transcript = memfd_create("reasons", MFD_CLOEXEC);
    real_stderr = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

    /* PAPI is asked only about the host. A measured command still inherits the variable. */
    const char *variable = getenv("PMUMAP_CPU");
    char *choice = variable ? duplicate(variable) : NULL;
    unsetenv("PMUMAP_CPU");
    const int version = PAPI_library_init(PAPI_VER_CURRENT);
    if (choice)
        setenv("PMUMAP_CPU", choice, true);
    free(choice);
    if (version != PAPI_VER_CURRENT)
        exit(complain(STATUS_NO, "PAPI does not start: %s; PAPI_VERBOSE=1 tells more",
                      PAPI_strerror(version)));
}

static int scope_apply(int set, struct scope scope)
{
    int code = PAPI_assign_eventset_component(set, 0);
    if (code == PAPI_OK && scope.process)
        code = PAPI_set_opt(PAPI_INHERIT, &(PAPI_option_t){.inherit = {set, PAPI_INHERIT_ALL}});
    if (code == PAPI_OK && scope.process)
        code = PAPI_attach(set, (unsigned long)scope.process);
    if (code == PAPI_OK && scope.cpu_wide)
        code = PAPI_set_opt(
            PAPI_GRANUL,
            &(PAPI_option_t){.granularity = {.eventset = set, .granularity = PAPI_GRN_SYS}});
    if (code == PAPI_OK && scope.cpu_wide)
        code = PAPI_set_opt(PAPI_CPU_ATTACH, &(PAPI_option_t){.cpu = {set, scope.cpu}});
    if (code == PAPI_OK && scope.multiplex)
        code = PAPI_multiplex_init();
    if (code == PAPI_OK && scope.multiplex)
        code = PAPI_set_multiplex(set);
    return code;
}

bool library_set_open(const char *const *names, size_t count, struct scope scope, int *set,
                      struct refusal *why)
{
    library_start();
    *set = PAPI_NULL;
    listen_begin();
    int code = PAPI_create_eventset(set);
    if (code == PAPI_OK)
        code = scope_apply(*set, scope);
    for (size_t i = 0; code == PAPI_OK && i < count; i++)
        code = PAPI_add_named_event(*set, names[i]);
    if (listen_end(code, why))
        return true;
    library_set_close(*set);
    return false;
}

bool library_set_start(int set, struct refusal *why)
{
    listen_begin();
    return listen_end(PAPI_start(set), why);
}

bool library_set_stop(int set, long long *counts, struct refusal *why)
{
    listen_begin();
    return listen_end(PAPI_stop(set, counts), why);
}

void library_set_close(int set)
{
    int state = 0;
    struct refusal unused;
    if (PAPI_state(set, &state) == PAPI_OK && (state & PAPI_RUNNING))
        library_set_stop(set, NULL, &unused);
    PAPI_cleanup_eventset(set);
    PAPI_destroy_eventset(&set);
}

bool library_count(const char *const *names, size_t count, struct scope scope, void (*work)(void),
                   long long *counts, struct refusal *why)
{
    int set = PAPI_NULL;
    if (!library_set_open(names, count, scope, &set, why))
        return false;
    listen_begin();
    int code = PAPI_start(set);
    if (code == PAPI_OK && work)
        work();
    if (code == PAPI_OK)
        code = PAPI_stop(set, counts);
    const bool counted = listen_end(code, why);
    library_set_close(set);
    return counted;
}
