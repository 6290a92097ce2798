#!/bin/sh
# Makes the end of each processor's page from the maps and the recordings.
# With no argument it is a test that the pages are current; `make preset-tables` rewrites them.
set -eu
: "${top_srcdir:?}" "${top_builddir:?}"
export LC_ALL=C
heading='## Presets'
recorded=$top_srcdir/ctests/recorded

# presets_list MAP...: the headings, and then the rows by preset.
presets_list() {
    for map; do
        "$top_builddir/utils/pmumap" list --presets --csv --cpu "$map" | sed "s/^/$map,/"
    done | sort -s -t, -k2.1,2.1r -k2,2
}

for models in "$top_srcdir"/native_maps/*/models.def; do
    maps=$(sed -n 's/^MODEL("\([^"]*\)".*/\1/p' "$models" | paste -s -d ' ')
    page=$top_srcdir/doc/$(basename "$(dirname "$models")").md
    text=$(
        sed "/^$heading\$/,\$d" "$page" | sed '${/^$/d;}'
        printf '\n%s\n\n' "$heading"
        # shellcheck disable=SC2086 # a list of words
        presets_list $maps | awk -f "$top_srcdir/doc/preset-tables.awk" "$models" -
        printf '\n## What recordings confirm\n\n'
        awk -v maps="$maps" -f "$top_srcdir/doc/recordings.awk" "$recorded/recordings.tsv" \
            "$recorded/answers.tsv"
    )
    if [ "${1:-}" = --write ]; then
        printf '%s\n' "$text" >"$page"
    elif ! printf '%s\n' "$text" | diff "$page" -; then
        echo "$page is out of date; run make preset-tables"
        exit 1
    fi
done
