# shellcheck shell=sh disable=SC2154 # make sets top_builddir
# What the command's tests share. They run in an empty folder, and stop at the first failure.
set -eu
PATH=$top_builddir/ctests/command:$PATH
unset COLUMNS
# A sanitizer's own status would pass for "no".
export ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99
scratch=$(mktemp -d)
trap 'cd /; rm -rf "$scratch"' EXIT
cd "$scratch"
: >out
: >err

fail() {
    echo "FAIL: ${last:-}: $*"
    head -n 40 out err
    exit 1
}

skip() {
    echo "SKIP: $*"
    exit 77
}

# run STATUS COMMAND...: expects that status, and leaves the output in the files out and err.
run() {
    wanted=$1
    shift
    last=$*
    status=0
    "$@" >out 2>err || status=$?
    [ "$status" = "$wanted" ] || fail "status $status, not $wanted"
}

# has FILE REGEX...
has() {
    file=$1
    shift
    for pattern; do
        grep -Eq -e "$pattern" "$file" || fail "$file lacks /$pattern/"
    done
}

lacks() {
    ! grep -Eq -e "$2" "$1" || fail "$1 has /$2/"
}

equal() {
    [ "$1" = "$2" ] || fail "'$1' is not '$2'"
}

between() {
    { [ "$1" -le "$2" ] && [ "$2" -le "$3" ]; } || fail "$2 is not between $1 and $3"
}

lines() {
    equal "$(($(wc -l <out)))" "$1"
}

json() {
    json_at "$@" <out
}

counting_works() {
    "$top_builddir/ctests/support/host_counts"
}

# cell COLUMN REGEX: that column of the rows of the CSV in out which match. No cell may be quoted.
cell() {
    pattern=$2 awk -F, -v name="$1" 'NR == 1 { for (i = 1; i <= NF; i++) if ($i == name) at = i }
        NR > 1 && $0 ~ ENVIRON["pattern"] { printf "%s%s", n++ ? " " : "", $at }' out
}
