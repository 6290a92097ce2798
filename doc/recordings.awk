# Prints what recordings confirm on some maps. Its input is recordings.tsv and answers.tsv of
# ctests/recorded, whose outcomes a test checks, and the variable `maps` has the maps' names.

function list_add(list, item, separator) {
    return list == "" ? item : list separator item
}

function sort(words, count,    i, j, word) {
    for (i = 2; i <= count; i++) {
        word = words[i]
        for (j = i; j > 1 && words[j - 1] > word; j--) words[j] = words[j - 1]
        words[j] = word
    }
}

BEGIN {
    FS = "\t"
    split("A known answer|Another tool's arithmetic|Only a bound", evidence, "|")
    rank["known"] = 1
    rank["publisher"] = 2
    rank["at most"] = rank["more than"] = 3
    map_count = split(maps, map_names, " ")
}

/^#/ || $1 == "recording" { next }

FNR == NR {
    sub(/\+.*/, "", $2)
    map_of[$1] = $2
    next
}

# A name stands under its best evidence.
$6 ~ /^agrees/ {
    key = map_of[$1] SUBSEP $2
    if (!(key in best)) names[map_of[$1]] = list_add(names[map_of[$1]], $2, " ")
    score = 2 * rank[$3] + ($6 != "agrees")
    if (!(key in best) || score < best[key]) best[key] = score
    next
}

{
    key = map_of[$1] SUBSEP ($6 == "doubted" ? "no figure, rightly: " : "") $7
    if (!(key in subjects)) cases[++case_count] = key
    if (!index(subjects[key], "`" $2 "`")) subjects[key] = list_add(subjects[key], "`" $2 "`", ", ")
}

END {
    for (m = 1; m <= map_count; m++) {
        map = map_names[m]
        name_count = split(names[map], own, " ")
        sort(own, name_count)
        for (e = 1; e in evidence; e++) {
            cell = ""
            for (n = 1; n <= name_count; n++)
                if (int(best[map, own[n]] / 2) == e)
                    cell = list_add(cell, "`" own[n] "`" (best[map, own[n]] % 2 ? "†" : ""), ", ")
            if (cell) rows = rows "| " map " | " evidence[e] " | " cell " |\n"
        }
        for (c = 1; c <= case_count; c++)
            if (split(cases[c], part, SUBSEP) && part[1] == map)
                others = others "| " map " | " subjects[cases[c]] " | " \
                    toupper(substr(part[2], 1, 1)) substr(part[2], 2) " |\n"
    }
    if (!rows) {
        print "We have found no published count that confirms a preset or a metric, so all are" \
            " model-labelled."
    } else {
        print "`make check` replays counts that other people have published, from the sources in" \
            " `ctests/recorded/`.\nEvery preset and metric that is not named here for its map is" \
            " model-labelled." (index(rows, "†") ? " One with † also rests on an assumed count." : "")
        printf "\n| On | Confirmed by | Presets and metrics |\n|---|---|---|\n%s", rows
    }
    if (others) printf "\n| On | Not the answer | What a recording showed |\n|---|---|---|\n%s", others
}
