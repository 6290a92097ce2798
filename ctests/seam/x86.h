/* What the tests of made-up x86 hosts share. */
#ifndef PMUMAP_TEST_SEAM_X86_H
#define PMUMAP_TEST_SEAM_X86_H

#include "ctests/seam/fake_kernel.h"
#include "ctests/support/suite.h"

/* libpfm4 is built with the tables of its own architecture only. */
#if defined(__x86_64__) || defined(__i386__)
#define SKIP_UNLESS_X86()
#else
#define SKIP_UNLESS_X86() SKIP_UNLESS(false, "this libpfm4 has no x86 tables")
#endif

/* Event select, unit mask, edge, invert and counter mask: the rest is the kernel's to set. */
static inline unsigned long long last_code(void)
{
    return last_opened()->attr.config & 0xff84ffff;
}

#endif
