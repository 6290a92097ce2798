#!/bin/sh
# Valgrind's simulation judges the counts that validate's kernels claim.
# shellcheck source=ctests/command/expect.sh
. "${top_srcdir:?}/ctests/command/expect.sh"
command -v valgrind >/dev/null || skip 'valgrind is not installed'
uname -m | grep -Eq '^(x86_64|i.86|aarch64|ppc64.*)$' || skip 'no kernels are written for this architecture'

# simulate UPPER LOWER PATTERN...: Valgrind has two levels of cache, each as SIZE,WAYS,LINE.
# The kernels are always made for caches of 8, 64 and 1024 KiB.
simulate() {
    upper=$1 lower=$2
    shift 2
    run 0 valgrind -q --tool=callgrind --callgrind-out-file=profile --combine-dumps=yes \
        --zero-before=counted --dump-after=counted --cache-sim=yes --branch-sim=yes \
        --collect-jumps=yes --dump-instr=yes --I1="$upper" --D1="$upper" --LL="$lower" \
        run_kernels 8 64 1024 "$@"
}

# agree NAME_REGEX TOLERANCE CLAIM=EVENT...: for each turn, by the difference of the two lengths.
agree() {
    awk -v names="$1" -v tolerance="$2" -v pairs="$(shift 2 && echo "$*")" '
        FILENAME == "profile" {
            if ($1 == "events:") { dump++; split($0, events) }
            if ($1 == "summary:") for (i = 2; i <= NF; i++) count[dump, events[i]] = $i
            if (sub(/^jcnd=/, "")) count[dump, "taken"] += $1
            if (sub(/^jump=/, "")) count[dump, "jumps"] += $1
            next
        }
        $1 ~ names {
            for (i = 3; i <= NF; i++) { split($i, part, "="); claims[part[1]] = part[2] }
            for (i = split(pairs, list); i > 0; i--) {
                event = split(list[i], part, "=") > 1 ? part[2] : part[1]
                seen = (count[2 * FNR, event] - count[2 * FNR - 1, event]) / $2
                judged++
                if (!(part[1] in claims) || (seen - claims[part[1]]) ^ 2 > tolerance ^ 2) {
                    print $1 " claims " claims[part[1]] " " part[1] ", but Valgrind has " seen
                    failed = 1
                }
            }
        }
        END { exit failed || !judged }' profile out || fail "Valgrind disagrees on $1"
}

simulate 8192,8,64 65536,8,64 adds multiplies taken untaken jumps coin loads stores nops \
    '*-single-*' '*-double-*' 'chase-l?' chase-memory 'scatter-*' 'call-*' 'stream-*'
has out '^adds ' '^add-single-128 ' '^chase-l3 ' '^scatter-memory ' '^call-l2 ' '^stream-memory '
exact='^(adds|multiplies|taken|untaken|jumps|loads|stores|nops)$|-(single|double)-'
agree "$exact" 0 Ir Bc taken jumps Dr Dw
agree "$exact" 0.02 Bcm
agree '^coin$' 0.2 Ir
agree '^coin$' 0.08 Bc Bcm taken
agree '^(chase|scatter|stream)' 0.08 loads1=D1mr loads2=DLmr stores1=D1mw stores2=DLmw
agree '^call' 0.08 code1=I1mr code2=ILmr

# Now its two caches are the L3, and a TLB of 1024 entries.
simulate 65536,8,64 1048576,16,64 chase-l3 chase-memory stream-l3 stream-memory
agree '^(chase|stream)' 0.08 loads2=D1mr loads3=DLmr
page=$(getconf PAGESIZE)
simulate "$((1024 * page)),8,$page" "$((1024 * page)),8,$page" chase-l1 chase-pages
agree '^chase' 0.1 walks=D1mr
