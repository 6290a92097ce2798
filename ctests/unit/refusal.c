/* A refusal's subject and remedy. */
#include "lib/base/refusal.h"

#include <errno.h>
#include <string.h>

#include "ctests/support/suite.h"

static void the_parts_are_kept_apart(void)
{
    struct refusal why;
    refuse(&why, REFUSAL_UNSUPPORTED, "%s: %s", "a; b: c", "no PMU; count software events");
    CU_ASSERT_STRING_EQUAL(refusal_clause(&why, "a; b: c"), "no PMU; count software events");
    CU_ASSERT_PTR_EQUAL(refusal_clause(&why, "a; b"), why.reason);
    CU_ASSERT_STRING_EQUAL(refusal_remedy(&why), "count software events");

    errno = EBUSY;
    refuse_errno(&why, "%s: cannot open", "CS");
    CU_ASSERT_STRING_EQUAL(refusal_clause(&why, "CS"), "cannot open: Device or resource busy");
    CU_ASSERT(errno == EBUSY && !refusal_remedy(&why));
}

static void a_subject_may_be_longer_than_the_line(void)
{
    static char subject[2000];
    struct refusal why;
    refuse(&why, REFUSAL_UNKNOWN, "%s: no such event; try", (char *)memset(subject, 'A', 1999));
    CU_ASSERT(refusal_clause(&why, subject) == why.reason && !refusal_remedy(&why));
}

SUITE(TEST(the_parts_are_kept_apart), TEST(a_subject_may_be_longer_than_the_line))
