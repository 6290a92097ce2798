#include "lib/base/refusal.h"

#include <errno.h>
#include <stdio.h>

#include "lib/base/text.h"

/* PAPI_ESYS tells the caller to look at errno, so that stays. */
__attribute__((format(printf, 3, 0))) static size_t
reason_extend(struct refusal *why, const char *separator, const char *format, va_list arguments)
{
    const int saved = errno;
    size_t used = strlen(why->reason);
    text_copy(why->reason + used, sizeof why->reason - used, separator);
    used += strlen(why->reason + used);
    vsnprintf(why->reason + used, sizeof why->reason - used, format, arguments);
    text_replace_controls(why->reason + used, '?');
    errno = saved;
    return used;
}

void refusal_fill(struct refusal *why, enum refusal_kind kind, const char *subject,
                  const char *cause, va_list arguments)
{
    why->kind = kind;
    text_copy(why->reason, sizeof why->reason, subject ? subject : "");
    text_replace_controls(why->reason, '?');
    why->cause_at = reason_extend(why, subject ? ": " : "", cause, arguments);
    why->cause_end = strlen(why->reason);
}

bool refuse(struct refusal *why, enum refusal_kind kind, const char *cause, ...)
{
    WITH_ARGUMENTS(cause, refusal_fill(why, kind, NULL, cause, arguments));
    return false;
}

bool refuse_about(struct refusal *why, enum refusal_kind kind, const char *subject,
                  const char *cause, ...)
{
    WITH_ARGUMENTS(cause, refusal_fill(why, kind, subject, cause, arguments));
    return false;
}

bool refuse_errno(struct refusal *why, const char *cause, ...)
{
    char failure[sizeof why->reason];
    WITH_ARGUMENTS(cause, vsnprintf(failure, sizeof failure, cause, arguments));
    return refuse(why, REFUSAL_SYSTEM, "%s: %s", failure, strerror(errno));
}

bool refuse_clause(struct refusal *why, enum refusal_kind kind, const char *subject,
                   const char *clause)
{
    refuse_about(why, kind, subject, "%s", clause);
    why->cause_end = why->cause_at + strcspn(why->reason + why->cause_at, ";");
    return false;
}

bool refuse_no_memory(struct refusal *why)
{
    return refuse(why, REFUSAL_NO_MEMORY, "out of memory");
}

bool advise(struct refusal *why, const char *remedy, ...)
{
    WITH_ARGUMENTS(remedy, reason_extend(why, "; ", remedy, arguments));
    return false;
}

bool refusal_prefix(struct refusal *why, const char *subject, ...)
{
    const struct refusal inner = *why;
    char text[sizeof why->reason];
    WITH_ARGUMENTS(subject, vsnprintf(text, sizeof text, subject, arguments));
    refuse_about(why, inner.kind, text, "%s", inner.reason);
    why->cause_end = MIN(why->cause_end, why->cause_at + inner.cause_end);
    return false;
}

const char *refusal_clause(const struct refusal *why, const char *subject)
{
    const size_t length = strlen(subject);
    const bool same =
        why->cause_at == length + strlen(": ") && memcmp(why->reason, subject, length) == 0;
    return why->reason + (same ? why->cause_at : 0);
}
