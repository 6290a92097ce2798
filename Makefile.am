ACLOCAL_AMFLAGS = -I m4
AM_DISTCHECK_CONFIGURE_FLAGS = --with-papi-source='$(PAPI_SOURCE)'

WARNINGS = -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wformat=2 -Wundef -Wwrite-strings \
    -Wstrict-prototypes -Wmissing-prototypes -Wcast-qual -Wvla $(CLANG_WARNINGS) $(WERROR)
AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir) -isystem papi/src $(LIBPFM_CPPFLAGS)
AM_CFLAGS = -std=c11 -pthread $(WARNINGS)
ARFLAGS = cr

# Each folder's fragment adds to these.
library_sources =
EXTRA_DIST = .ci .clang-format .clang-tidy LICENSE NEWS README.md bootstrap scripts
BUILT_SOURCES =
CLEANFILES =
bin_PROGRAMS =
noinst_LIBRARIES =
check_LIBRARIES =
check_PROGRAMS =
EXTRA_PROGRAMS =
pkginclude_HEADERS =
TESTS =
LINT_CPPFLAGS =

include lib/local.am
include native_maps/local.am
include components/local.am
include utils/local.am
include ctests/local.am
include doc/local.am
include packaging/local.am

# Clang's UBSan stops at NULL + 0 and in glibc's obstack macros, and Valgrind 3.19 at its DWARF 5.
SANITIZE += $(if $(CLANG_WARNINGS),-fno-sanitize=pointer-overflow)
AM_CFLAGS += $(if $(CLANG_WARNINGS),-fdebug-default-version=4)
TEST_CFLAGS += $(if $(CLANG_WARNINGS),-fdebug-default-version=4)

# FILES='a.c b.h' lints only those.
.PHONY: lint
lint:
	@'$(top_srcdir)/scripts/lint' '$(top_srcdir)' '$(FILES)' -std=c11 $(LIBRARY_CPPFLAGS) \
	    $(COMMAND_CFLAGS) $(CUNIT_CFLAGS) $(LINT_CPPFLAGS)
CLEANFILES += clang-tidy.log
