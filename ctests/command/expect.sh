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

# json STEP...: what these keys and indexes lead to in out. Nothing, if they lead nowhere.
json() {
    json_at "$@" <out
}

# host_counts [kernel|cpus|cycles]: what the kernel says, and not the command.
host_counts() {
    "$top_builddir/ctests/support/host_counts" "$@"
}

skip_unless_counting() {
    host_counts || skip 'perf_event_open is not permitted here'
}

# A user may also be refused the cycles of a PMU that is there.
host_lacks_pmu() {
    ! host_counts cycles && [ -z "$(find /sys/bus/event_source/devices -name 'cpu*' -o -name 'armv*')" ]
}

# A site's metrics whose values are known: a breakdown of two levels, and one that is undefined.
split_metrics_write() {
    cat >"$1" <<'END'
METRIC,most,75 * perf::PAGE-FAULTS / perf::PAGE-FAULTS,UNIT,%,GROUP,split,PARENT,split
METRIC,half,50 * perf::PAGE-FAULTS / perf::PAGE-FAULTS,UNIT,%,PARENT,most
METRIC,rest,100 - most,UNIT,%,GROUP,split,PARENT,split
METRIC,void,perf::EMULATION-FAULTS / perf::EMULATION-FAULTS,GROUP,split
END
}

# cell COLUMN REGEX: that column of the rows of the CSV in out which match. No cell may be quoted.
cell() {
    pattern=$2 awk -F, -v name="$1" 'NR == 1 { for (i = 1; i <= NF; i++) if ($i == name) at = i }
        NR > 1 && $0 ~ ENVIRON["pattern"] { printf "%s%s", n++ ? " " : "", $at }' out
}
