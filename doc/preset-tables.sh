#!/bin/sh
# Makes the last section of each processor's page from the maps.
# With no argument it is a test that the pages are current; `make preset-tables` rewrites them.
set -eu
: "${top_srcdir:?}" "${top_builddir:?}"
heading='## Presets'

# table_print MAP...: a row that several maps share is printed once, with their names.
table_print() {
    for map; do
        "$top_builddir/utils/pmumap" list --presets --csv --cpu "$map" | sed "s/^/$map,/"
    done | LC_ALL=C sort -s -t, -k2.1,2.1r -k2,2 | awk -v maps="$*" '
        function fields_split(line,    count, quoted, i, letter) {
            field[count = 1] = ""
            for (i = 1; i <= length(line); i++) {
                letter = substr(line, i, 1)
                if (letter == "\"") quoted = !quoted
                else if (letter == "," && !quoted) field[++count] = ""
                else if (letter != "\r") field[count] = field[count] letter
            }
        }
        function on(names) {
            return maps !~ / / ? "" : " " (names == maps ? "all" : names) " |"
        }
        { fields_split($0) }
        field[2] == "name" { for (i in field) column[field[i]] = i; next }
        {
            name = field[2]
            formula = field[column["formula"]]
            text = formula == "" ? "Left out | " field[column["reason"]] \
                                 : "`" formula "` | " field[column["note"]]
            if (!(name in variants)) names[++name_count] = name
            if (!((name, text) in users)) texts[name, ++variants[name]] = text
            users[name, text] = users[name, text] " " field[1]
        }
        END {
            print "| Preset |" on("On") " Formula | Note |\n|---|---|---|" (on() ? "---|" : "")
            for (n = 1; n <= name_count; n++)
                for (v = 1; v <= variants[name = names[n]]; v++)
                    printf "| `%s` |%s %s |\n", name, on(substr(users[name, texts[name, v]], 2)),
                        texts[name, v]
        }'
}

for models in "$top_srcdir"/native_maps/*/models.def; do
    maps=$(sed -n 's/^MODEL("\([^"]*\)".*/\1/p' "$models")
    page=$top_srcdir/doc/$(basename "$(dirname "$models")").md
    text=$(
        sed "/^$heading\$/,\$d" "$page" | sed '${/^$/d;}'
        printf '\n%s\n\n%s\n\n' "$heading" "Generated from the map by \`make preset-tables\`."
        # shellcheck disable=SC2086 # a list of words
        table_print $maps
    )
    if [ "${1:-}" = --write ]; then
        printf '%s\n' "$text" >"$page"
    elif ! printf '%s\n' "$text" | diff "$page" -; then
        echo "$page is out of date; run make preset-tables"
        exit 1
    fi
done
