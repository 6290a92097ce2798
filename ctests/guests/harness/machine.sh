# shellcheck shell=sh disable=SC2034,SC2154 # shared with the machine's file and with our callers
# Loads the machine that $1 names: a row of the table of guests, which also gives $row_scripts and
# $row_settings, or else a file of machines/. That file must give:
#   architecture, triplet    Debian's name for it, and its compiler's prefix
#   multiarch                optional: the name of its library folders, if that is not the triplet
#   kernel_package           the metapackage of the distribution's own kernel
#   modules                  optional: kernel modules that the guest finds in /modules
#   machine_settings         optional: settings that a row or the caller may override
#   machine_boot KERNEL INITRAMFS KERNEL_OPTIONS
#                            runs the emulator through time_limited, in an empty folder, with the
#                            console on standard output

fail() {
    echo "${0##*/}: $*" >&2
    exit 1
}

fetch() {
    action=$1
    shift
    flock "$DOWNLOADS/$architecture.lock" \
        "$top_srcdir/scripts/fetch-package" ${from_suite:+--suite "$from_suite"} \
        --arch "$architecture" "$action" "$DOWNLOADS" "$@"
}

guests=$top_srcdir/ctests/guests
read -r _ machine row_scripts row_settings <<END
$(awk -v name="$1" '$1 == name' "$guests/table")
END
machine_file=$guests/machines/${machine:-$1}.sh
[ -f "$machine_file" ] || fail "'$1' is neither in ctests/guests/table nor in ctests/guests/machines"
mkdir -p "$DOWNLOADS"
DOWNLOADS=$(realpath "$DOWNLOADS")
modules=
machine_settings=
# shellcheck source=/dev/null
. "$machine_file"
: "${multiarch:=$triplet}"
# The machines of one architecture share their libraries and their cross build.
architecture_folder=$top_builddir/guests/$architecture
