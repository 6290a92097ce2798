#include "lib/base/refusal.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool refuse(struct refusal *why, enum refusal_kind kind, const char *format, ...)
{
    int cause = errno; /* PAPI_ESYS tells the caller to look at errno */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(why->reason, sizeof why->reason, format, arguments);
    va_end(arguments);
    why->kind = kind;

    /* Reasons quote users' text, which must not break the line or drive the terminal. */
    for (char *letter = why->reason; *letter; letter++)
        if ((unsigned char)*letter < ' ' || *letter == '\x7f')
            *letter = '?';
    errno = cause;
    return false;
}

bool refuse_errno(struct refusal *why, const char *format, ...)
{
    const int cause = errno;
    char what[sizeof why->reason];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    errno = cause;
    return refuse(why, REFUSAL_SYSTEM, "%s: %s", what, strerror(cause));
}

bool refuse_no_memory(struct refusal *why)
{
    return refuse(why, REFUSAL_NO_MEMORY, "out of memory");
}

const char *refusal_without_name(const struct refusal *why, const char *name)
{
    const size_t length = strlen(name);
    const bool begins_with_name =
        strncmp(why->reason, name, length) == 0 && strncmp(why->reason + length, ": ", 2) == 0;
    return why->reason + (begins_with_name ? length + 2 : 0);
}
