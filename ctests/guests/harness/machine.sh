# shellcheck shell=sh disable=SC2034,SC2154 # shared with the machine's file and with our callers
# Loads the description of the machine named by $1, which must give:
#   architecture, triplet    Debian's name for it, and its compiler's prefix
#   kernel_package           the kernel's metapackage
#   modules                  optional: kernel modules that the guest finds in /modules
#   machine_boot KERNEL INITRAMFS KERNEL_OPTIONS
#                            runs the emulator through time_limited, in an empty folder, with the
#                            console on standard output

fail() {
    echo "${0##*/}: $*" >&2
    exit 1
}

machine_file=$top_srcdir/ctests/guests/machines/$1.sh
[ -f "$machine_file" ] || fail "there is no machine '$1'; see ctests/guests/machines"
modules=
# shellcheck source=/dev/null
. "$machine_file"
machine_folder=$top_builddir/guests/$1
