/* A refusal's subject and remedy. */
#include "lib/base/refusal.h"

#include <errno.h>
#include <string.h>

#include "ctests/support/suite.h"

static void the_parts_are_kept_apart(void)
{
    struct refusal why;
    refuse_clause(&why, REFUSAL_UNSUPPORTED, "a; b: c", "no PMU; count software events");
    CU_ASSERT_STRING_EQUAL(refusal_clause(&why, "a; b: c"), "no PMU; count software events");
    CU_ASSERT_PTR_EQUAL(refusal_clause(&why, "a; b"), why.reason);
    CU_ASSERT_STRING_EQUAL(refusal_remedy(&why), "count software events");

    errno = EBUSY;
    refuse_errno(&why, "cannot open");
    refusal_prefix(&why, "CS");
    CU_ASSERT_STRING_EQUAL(refusal_clause(&why, "CS"), "cannot open: Device or resource busy");
    CU_ASSERT(errno == EBUSY && !refusal_remedy(&why));
}

static void a_semicolon_in_the_cause_brings_in_no_remedy(void)
{
    struct refusal why;
    refuse_about(&why, REFUSAL_MALFORMED, "CS", "'%s' is no mask", "a; b");
    CU_ASSERT_PTR_NULL(refusal_remedy(&why));
    advise(&why, "leave it out");
    refusal_prefix(&why, "line %d", 3);
    CU_ASSERT_STRING_EQUAL(why.reason, "line 3: CS: 'a; b' is no mask; leave it out");
    CU_ASSERT_STRING_EQUAL(refusal_remedy(&why), "leave it out");
}

static void a_subject_may_be_longer_than_the_line(void)
{
    static char subject[2000];
    struct refusal why;
    refuse_about(&why, REFUSAL_UNKNOWN, memset(subject, 'A', 1999), "no such event");
    advise(&why, "try");
    CU_ASSERT(refusal_clause(&why, subject) == why.reason && !refusal_remedy(&why));
}

SUITE(TEST(the_parts_are_kept_apart), TEST(a_semicolon_in_the_cause_brings_in_no_remedy),
      TEST(a_subject_may_be_longer_than_the_line))
