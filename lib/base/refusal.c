#include "lib/base/refusal.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/text.h"

/* `error` is 0, or an errno to name after the text. */
__attribute__((format(printf, 4, 0))) static void refusal_fill(struct refusal *why,
                                                               enum refusal_kind kind, int error,
                                                               const char *format,
                                                               va_list arguments)
{
    const int saved = errno; /* PAPI_ESYS tells the caller to look at errno */
    va_list first;
    va_copy(first, arguments);
    const bool has_subject = strncmp(format, "%s: ", strlen("%s: ")) == 0;
    why->subject_length =
        has_subject ? strnlen(va_arg(first, const char *), sizeof why->reason - sizeof ": ") : 0;
    va_end(first);
    vsnprintf(why->reason, sizeof why->reason, format, arguments);
    if (error)
        text_append(why->reason, sizeof why->reason, ": %s", strerror(error));
    why->kind = kind;
    why->cause_end = why->subject_length + strcspn(why->reason + why->subject_length, ";");
    text_replace_controls(why->reason, '?');
    errno = saved;
}

bool refuse(struct refusal *why, enum refusal_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    refusal_fill(why, kind, 0, format, arguments);
    va_end(arguments);
    return false;
}

bool refuse_errno(struct refusal *why, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    refusal_fill(why, REFUSAL_SYSTEM, errno, format, arguments);
    va_end(arguments);
    return false;
}

bool refuse_no_memory(struct refusal *why)
{
    return refuse(why, REFUSAL_NO_MEMORY, "out of memory");
}

const char *refusal_clause(const struct refusal *why, const char *subject)
{
    const size_t length = why->subject_length;
    const bool same =
        length > 0 && strlen(subject) == length && memcmp(why->reason, subject, length) == 0;
    return why->reason + (same ? length + strlen(": ") : 0);
}

const char *refusal_remedy(const struct refusal *why)
{
    const char *end = why->reason + why->cause_end;
    return *end ? end + strspn(end, "; ") : NULL;
}
