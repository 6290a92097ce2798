#!/bin/sh
# Makes the last section of each processor's page from the maps.
# With no argument it is a test that the pages are current; `make preset-tables` rewrites them.
set -eu
: "${top_srcdir:?}" "${top_builddir:?}"
heading='## Presets'

table_print() {
    "$top_builddir/utils/pmumap" list --presets --csv --cpu "$1" | awk '
        function fields_split(line,    count, quoted, i, letter) {
            field[count = 1] = ""
            for (i = 1; i <= length(line); i++) {
                letter = substr(line, i, 1)
                if (letter == "\"") quoted = !quoted
                else if (letter == "," && !quoted) field[++count] = ""
                else if (letter != "\r") field[count] = field[count] letter
            }
        }
        BEGIN { print "| Preset | Formula | Note |\n|---|---|---|" }
        { fields_split($0) }
        NR == 1 { for (i in field) column[field[i]] = i; next }
        {
            printf "| `%s` | `%s` | %s |\n", field[column["name"]], field[column["formula"]],
                field[column["note"]]
        }'
}

for processor in p4 itanium power8; do
    page=$top_srcdir/doc/$processor.md
    text=$(
        sed "/^$heading\$/,\$d" "$page" | sed '${/^$/d;}'
        printf '\n%s\n\n%s\n\n' "$heading" "Generated from the map by \`make preset-tables\`."
        table_print $processor
    )
    if [ "${1:-}" = --write ]; then
        printf '%s\n' "$text" >"$page"
    elif ! printf '%s\n' "$text" | diff "$page" -; then
        echo "$page is out of date; run make preset-tables"
        exit 1
    fi
done
