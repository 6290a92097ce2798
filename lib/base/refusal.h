/* Why a request is turned down: made once, then shown by PAPI and by the command alike. */
#ifndef PMUMAP_BASE_REFUSAL_H
#define PMUMAP_BASE_REFUSAL_H

#include <stdarg.h>
#include <stdbool.h>
#include <string.h>

enum refusal_kind {
    REFUSAL_UNKNOWN,     /* no event has this name */
    REFUSAL_MALFORMED,   /* the name is too long, or its masks or qualifiers are wrong */
    REFUSAL_UNSUPPORTED, /* the event exists, but this host cannot count it rightly */
    REFUSAL_PERMISSION,
    REFUSAL_CONFLICT, /* the events do not fit on the counters together */
    REFUSAL_INVALID,  /* the options make no sense together, or the target is gone */
    REFUSAL_TOO_MANY,
    REFUSAL_NO_MEMORY,
    REFUSAL_SYSTEM, /* a system call failed */
    REFUSAL_LOST,   /* the set did not have its counters, so there is no count */
};

struct refusal {
    enum refusal_kind kind;
    char reason[1024];          /* one line, "SUBJECT: cause; remedy", which may lack either end */
    size_t cause_at, cause_end; /* in that line */
};

#define REFUSING(format_place)                                                                     \
    __attribute__((format(printf, format_place, (format_place) + 1), cold))

/* All of these keep errno and return false, as in `return refuse(...) || advise(...)`. */

REFUSING(3) bool refuse(struct refusal *why, enum refusal_kind kind, const char *cause, ...);
REFUSING(4)
bool refuse_about(struct refusal *why, enum refusal_kind kind, const char *subject,
                  const char *cause, ...);
/* For a failed system call, with errno's text after the cause. */
REFUSING(2) bool refuse_errno(struct refusal *why, const char *cause, ...);
/* For a reason from a table or a file, where it is written "cause; remedy". */
__attribute__((cold)) bool refuse_clause(struct refusal *why, enum refusal_kind kind,
                                         const char *subject, const char *clause);
__attribute__((cold)) bool refuse_no_memory(struct refusal *why);

/* For a function that takes `...` itself. `subject` may be NULL. */
__attribute__((format(printf, 4, 0))) void refusal_fill(struct refusal *why, enum refusal_kind kind,
                                                        const char *subject, const char *cause,
                                                        va_list arguments);

/* Adds a remedy. */
REFUSING(2) bool advise(struct refusal *why, const char *remedy, ...);
/* Gives it a subject. Any that it had becomes the start of the cause. */
REFUSING(2) bool refusal_prefix(struct refusal *why, const char *subject, ...);

/* What to say after this subject: the cause and remedy, behind any other subject that they have. */
const char *refusal_clause(const struct refusal *why, const char *subject);

/* NULL if there is none. */
static inline const char *refusal_remedy(const struct refusal *why)
{
    const char *end = why->reason + why->cause_end;
    return strncmp(end, "; ", 2) == 0 ? end + 2 : NULL;
}

#endif
