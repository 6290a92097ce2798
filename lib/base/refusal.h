/* Why a request is turned down: made once, then shown by PAPI and by the command alike. */
#ifndef PMUMAP_BASE_REFUSAL_H
#define PMUMAP_BASE_REFUSAL_H

#include <stdbool.h>
#include <stddef.h>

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
    char reason[1024]; /* one line, "SUBJECT: cause; remedy", which may lack either end */
    size_t subject_length, cause_end;
};

/*
 * Fills the refusal and returns false, so that callers can `return refuse(...)`. A format that
 * begins with "%s: " takes the subject first. The first semicolon after it brings in the remedy.
 */
__attribute__((format(printf, 3, 4), cold)) bool refuse(struct refusal *why, enum refusal_kind kind,
                                                        const char *format, ...);

/* The same for a failed system call, with errno's text after the reason. */
__attribute__((format(printf, 2, 3), cold)) bool refuse_errno(struct refusal *why,
                                                              const char *format, ...);

__attribute__((cold)) bool refuse_no_memory(struct refusal *why);

/* What to say after this subject: the cause and remedy, behind any other subject that they have. */
const char *refusal_clause(const struct refusal *why, const char *subject);

/* NULL if there is none. */
const char *refusal_remedy(const struct refusal *why);

#endif
