# shellcheck shell=sh disable=SC2034,SC2154 # the harness reads the first, and sets the second
# The Pentium 4 as most were run: a 32-bit kernel and 32-bit programs.
# shellcheck source=ctests/guests/machines/p4.sh
. "$top_srcdir/ctests/guests/machines/p4.sh"
architecture=i386
triplet=i686-linux-gnu
multiarch=i386-linux-gnu
kernel_package=linux-image-686
