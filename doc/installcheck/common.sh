# shellcheck shell=sh
# Sourced by each check of the installation. `make installcheck` sets the directories and compilers.
set -eu
: "${bindir:?} ${libdir:?} ${includedir:?} ${mandir:?} ${examplesdir:?} ${modulefilesdir:?}"
: "${CC:?} ${PKG_CONFIG:?} ${MAKE:?}"

# Only pkg-config may lead to the installation.
unset PMUMAP_CPU PAPI_VERBOSE LD_LIBRARY_PATH MAKEFLAGS MFLAGS
export PKG_CONFIG_PATH="$libdir/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}"

top_srcdir=$(realpath "${0%/*}/../..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

fail() {
    echo "$*" >&2
    exit 1
}

skip() {
    echo "$*"
    exit 77
}

has() {
    command -v "$1" >/dev/null
}

is_same_file() {
    [ -e "$1" ] && [ "$(realpath "$1")" = "$(realpath "$2")" ]
}

# From here on, only the module may lead to the installation.
module_load() {
    has modulecmd || skip "there is no modulecmd; install Environment Modules"
    unset PKG_CONFIG_PATH MANPATH LOADEDMODULES _LMFILES_
    export MODULEPATH="$modulefilesdir"
    eval "$(modulecmd sh load "pmumap/${VERSION:?}")"
}

module_unload() {
    eval "$(modulecmd sh unload pmumap)"
}

# Asks the kernel itself, so that a library that loses the hardware events cannot pass.
host_counts_cycles() {
    $CC -D_GNU_SOURCE -I"$top_srcdir" -o host_counts "$top_srcdir/ctests/support/host_counts.c" ||
        fail "host_counts.c does not compile"
    ./host_counts cycles
}

mpi_prepare() {
    { has mpicc && has mpirun; } || skip "there is no mpicc or no mpirun; install MPICH or Open MPI"
    # Open MPI would turn down root, and more ranks than cores.
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
}

# headers_compile HEADER...: together and with nothing before them, as C99 and as C++.
headers_compile() {
    printf '#include <pmumap/%s>\n' "$@" >headers.c
    # shellcheck disable=SC2046 # pkg-config gives a list of words
    set -- -Wall -Wextra -Werror -fsyntax-only $($PKG_CONFIG --cflags papi)
    $CC -std=c99 "$@" headers.c
    ! has c++ || c++ "$@" -x c++ headers.c
}

example_build() {
    $MAKE -s -f "$examplesdir/Makefile" CC="$CC" FC="${FC-}" PKG_CONFIG="$PKG_CONFIG" "$1"
}

library_expect() {
    loaded=$(ldd "$1" | awk '/libpapi/ { print $3 }')
    cmp -s "$loaded" "$libdir/libpapi.so" || fail "$1 loads another PAPI: $loaded"
}

# Runs a command, and keeps its output for expect().
run() {
    timeout 120 "$@" >output || fail "$* failed: $(cat output)"
}

# expect PATTERN CONDITION: some line of the output matches, and each that does meets the awk
# condition. `pages` is the size of one share of the examples' arrays.
expect() {
    awk -v pages=$((3 * 65536 * 8 / $(getconf PAGESIZE))) "
        function near(value, wanted, slack) { return value >= wanted - slack && value <= wanted + slack }
        /$1/ { seen = 1; if (!($2)) wrong = 1 }
        END { exit wrong || !seen }" output || fail "expected /$1/ with $2 in:
$(cat output)"
}

# shellcheck disable=SC2016 # awk's fields
benchmark_expect() {
    expect gives '$NF == 1000'
    expect PAGE-FAULTS 'near($2, pages, 8)'
    expect TASK-CLOCK '$2 > 1000000'
    expect GFLOP '$2 > 0'
    expect 'faults.ms' '$2 > 0'
    ! host_counts_cycles || expect 'instructions.cycle' '$2 > 0'
}
