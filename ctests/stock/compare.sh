#!/bin/sh
# Asks stock PAPI and ours the same questions. Fails at an answer that differs, unless the file
# "differences" has it. STOCK=DIR[:DIR] is searched first for stock's libpapi and libpfm.
# shellcheck disable=SC2154 # make or the guest sets these
set -eu
answers=$top_builddir/ctests/stock/answers
host_counts=$top_builddir/ctests/support/host_counts
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

if ! "$host_counts"; then
    echo "SKIP: perf_event_open is not permitted here"
    exit 77
fi
if ! LD_LIBRARY_PATH=${STOCK-} "$answers" --list >"$scratch/names"; then
    echo "SKIP: the system has no papi-tools of this release"
    exit 77
fi
LD_LIBRARY_PATH=${STOCK-} "$answers" "$scratch/names" >"$scratch/stock" 2>/dev/null
LD_LIBRARY_PATH=${OURS:-$top_builddir/papi/src}${STOCK:+:$STOCK} "$answers" "$scratch/names" >"$scratch/ours" 2>"$scratch/noise"
grep -q '^perf_event description = pmumap' "$scratch/ours"
if grep -q '^perf_event description = pmumap' "$scratch/stock"; then
    echo "The system's PAPI is ours; STOCK=DIR names the stock one"
    exit 1
fi
# Programs probe by making calls that fail, so a refusal must print nothing.
sed 's/.*/standard error: & = 1/' "$scratch/noise" >>"$scratch/ours"

only=
if ! grep -q '^perf_event disabled = 0' "$scratch/stock"; then
    echo "SKIPPED: stock's CPU component is disabled here; STOCK=DIR can give it a newer libpfm4"
    only='^(error|hardware|level|timer|preset) '
fi

pmu=no-pmu
! "$host_counts" cycles || pmu=pmu

awk -v only="$only" -v pmu=$pmu '
    FILENAME == ARGV[1] {
        if (/^[^#]/ && (!sub(/^no-pmu: /, "") || pmu == "no-pmu")) allowed[$0]
        next
    }
    match($0, / [=~] ?/) {
        question = substr($0, 1, RSTART - 1)
        measured[question] = substr($0, RSTART + 1, 1) == "~"
        answer[FILENAME == ARGV[2], question] = substr($0, RSTART + RLENGTH)
    }
    END {
        for (question in measured) {
            if (question !~ only) continue
            asked++
            stock = ((1, question) in answer) ? answer[1, question] : "none"
            ours = ((0, question) in answer) ? answer[0, question] : "none"
            if (ours == "crashes") { print "Crashes: " question; faults++; continue }
            if (stock == ours || (measured[question] && ours + 0 > 0.9 * stock && ours + 0 < 1.1 * stock))
                continue
            difference = question ": " stock " -> " ours
            known = 0
            for (pattern in allowed) if (!known && difference ~ pattern) known = 1
            if (known) listed++
            else { print "Differs from stock: " difference; faults++ }
        }
        printf "%d answers, %d listed differences, %d others\n", asked, listed, faults
        exit faults || asked < 100
    }' "$top_srcdir/ctests/stock/differences" "$scratch/stock" "$scratch/ours"
