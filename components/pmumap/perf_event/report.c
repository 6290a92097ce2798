#include "components/pmumap/perf_event/report.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>

#include "components/pmumap/perf_event/presets.h"
#include "lib/base/text.h"

/*
 * Each thread that is refused takes the next of these. A signal handler may be refused, so none is
 * allocated, and the room for thread-local variables is scarce in a library that is opened late.
 */
static struct last_refusal {
    _Atomic unsigned ticket;
    unsigned count;
    int code;
    char reason[sizeof((struct refusal *)NULL)->reason];
} last_refusals[1024] SPARSE;
static _Thread_local unsigned ticket;
_Thread_local int absent_preset;

/* NULL if the thread has none, or a thousand later threads have taken all. */
static struct last_refusal *own_refusal(void)
{
    struct last_refusal *own = &last_refusals[ticket % LENGTH_OF(last_refusals)];
    return ticket && own->ticket == ticket ? own : NULL;
}

static void refusal_keep(int code, const struct refusal *why)
{
    static _Atomic unsigned tickets;
    struct last_refusal *own = own_refusal();
    if (!own) {
        ticket = ++tickets;
        own = &last_refusals[ticket % LENGTH_OF(last_refusals)];
        own->ticket = ticket;
    }
    own->count++;
    own->code = code;
    text_copy(own->reason, sizeof own->reason, why->reason);
    absent_preset = 0;
}

static const struct last_refusal *refusal_complete(void)
{
    struct refusal why;
    if (absent_preset && definition_of_code(absent_preset, &why))
        refuse(&why, REFUSAL_UNSUPPORTED, "%#x was missing before PAPI's last init",
               (unsigned)absent_preset);
    if (absent_preset)
        refusal_keep(PAPI_ENOEVNT, &why);
    return own_refusal();
}

const char *report_last(void)
{
    const struct last_refusal *own = refusal_complete();
    return own ? own->reason : "";
}

unsigned report_count(void)
{
    const struct last_refusal *own = own_refusal();
    return own ? own->count : 0;
}

int report_code(const struct refusal *why)
{
    static const int codes[] = {
        [REFUSAL_UNKNOWN] = PAPI_ENOEVNT,     [REFUSAL_MALFORMED] = PAPI_ENOEVNT,
        [REFUSAL_UNSUPPORTED] = PAPI_ENOSUPP, [REFUSAL_PERMISSION] = PAPI_EPERM,
        [REFUSAL_CONFLICT] = PAPI_ECNFLCT,    [REFUSAL_INVALID] = PAPI_EINVAL,
        [REFUSAL_TOO_MANY] = PAPI_ECOUNT,     [REFUSAL_NO_MEMORY] = PAPI_ENOMEM,
        [REFUSAL_SYSTEM] = PAPI_ESYS,         [REFUSAL_LOST] = PAPI_ECLOST,
    };
    return codes[why->kind];
}

/* PAPI's own tools call PAPI_set_debug, and then probe with thousands of refusals. */
bool reasons_are_wanted(void)
{
    return getenv("PAPI_VERBOSE") || getenv("PAPI_HL_VERBOSE") ||
           (_papi_hwi_error_level != PAPI_QUIET &&
            strncmp(program_invocation_short_name, "papi_", strlen("papi_")) != 0);
}

int report(const struct refusal *why)
{
    return report_as(report_code(why), why);
}

int report_as(int code, const struct refusal *why)
{
    const int cause = errno;
    refusal_keep(code, why);
    if (reasons_are_wanted())
        fprintf(stderr, "PAPI Error: pmumap: %s\n", why->reason);
    errno = cause;
    return code;
}

int report_reason(int code, const char *format, ...)
{
    struct refusal why;
    WITH_ARGUMENTS(format, refusal_fill(&why, REFUSAL_INVALID, NULL, format, arguments));
    return report_as(code, &why);
}

/* The framework says PAPI_ENOEVNT of a name or a preset that it lacks, whatever our reason was. */
void report_recall(int code)
{
    const struct last_refusal *own = refusal_complete();
    if (own && (own->code == code || code == PAPI_ENOEVNT) && !reasons_are_wanted())
        fprintf(stderr, "pmumap's last refusal: %s\n", own->reason);
}
