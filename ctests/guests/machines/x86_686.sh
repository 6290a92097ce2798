# shellcheck shell=sh disable=SC2034,SC2154 # the harness reads the first, and sets the second
# Today's x86 under a 32-bit kernel, where a counter is wider than a register.
# shellcheck source=ctests/guests/machines/x86.sh
. "$top_srcdir/ctests/guests/machines/x86.sh"
architecture=i386
triplet=i686-linux-gnu
multiarch=i386-linux-gnu
kernel_package=linux-image-686
