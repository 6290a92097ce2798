#include "components/pmumap/perf_event/report.h"

#include <errno.h>
#include <stdio.h>

#include "components/pmumap/compat/papi_internals.h"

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

int report(const struct refusal *why)
{
    const int cause = errno;
    char format[] = "pmumap: %s";
    PAPIERROR(format, why->reason);
    /* The high-level API has a switch of its own, and only says that an event does not work. */
    if (getenv("PAPI_HL_VERBOSE") && !getenv("PAPI_VERBOSE") && _papi_hwi_error_level == PAPI_QUIET)
        fprintf(stderr, "PAPI Error: pmumap: %s\n", why->reason);
    errno = cause;
    return report_code(why);
}
