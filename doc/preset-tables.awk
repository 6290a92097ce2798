# Prints the table of a family's presets. Its input is the family's models.def, and then what
# `pmumap list --presets --csv` prints for each map, with the map's name as a first field.

function fields_split(line,    count, quoted, i, letter) {
    field[count = 1] = ""
    for (i = 1; i <= length(line); i++) {
        letter = substr(line, i, 1)
        if (letter == "\"") quoted = !quoted
        else if (letter == "," && !quoted) field[++count] = ""
        else if (letter != "\r") field[count] = field[count] letter
    }
}

# Sets of maps

function has(list, word) {
    return index(list " ", " " word " ") > 0
}

# The words of the first list that the second has, or with `wanted` 0 those that it lacks.
function filter(list, other, wanted,    count, word, i, result) {
    count = split(list, word, " ")
    for (i = 1; i <= count; i++)
        if (has(other, word[i]) == wanted) result = result " " word[i]
    return result
}

function size(list,    word) {
    return split(list, word, " ")
}

# Names sets for as long as that saves words, and then the maps that are left.
function cover(list, within,    text, best, gain, most, i) {
    do {
        best = ""
        most = 1
        for (i = 1; i <= set_count; i++) {
            gain = size(filter(members[sets[i]], list, 1))
            if (gain > most && filter(members[sets[i]], within, 0) == "") {
                best = sets[i]
                most = gain
            }
        }
        if (best != "") {
            text = text " " best
            list = filter(list, members[best], 0)
        }
    } while (best != "")
    return text list
}

# The shortest of that and of "SET but ...". A hybrid is in no set.
function maps_name(list,    best, text, others, i, word) {
    best = cover(list, list)
    for (i = 1; i <= set_count; i++) {
        others = filter(members[sets[i]], list, 0)
        text = " " sets[i] " but" cover(others, others)
        if (!filter(list, members[sets[i]], 0) && size(text) < size(best)) best = text
    }
    for (i = split(best, word, " "); i > 0; i--) named[word[i]] = 1
    return substr(best, 2)
}

function set_join(set, map) {
    if (!(set in members)) sets[++set_count] = set
    members[set] = members[set] " " map
}

# Formulas

# An event that follows itself with another mask is not named again.
function formula_shorten(formula,    count, word, i, event, last, result) {
    count = split(formula, word, " ")
    for (i = 1; i <= count; i++) {
        event = word[i]
        if (sub(/:[^:].*/, "", event) && event == last && word[i] !~ /::/)
            word[i] = substr(word[i], length(event) + 1)
        if (event ~ /[A-Z]/) last = event
        result = result " " word[i]
    }
    return substr(result, 2)
}

function terms_of(formula) {
    gsub(/[^ (]*::/, "", formula)
    return " " formula " +"
}

# Whether a hybrid has no more to say of a preset than its kinds of core have.
function follows_from_kinds(map, name,    count, kind, i, theirs, own, lacking) {
    count = split(kinds[map], kind, ",")
    for (i = 1; i <= count; i++) {
        theirs = theirs terms_of(formulas[kind[i], name])
        lacking += formulas[kind[i], name] == ""
    }
    own = terms_of(formulas[map, name])
    if (formulas[map, name] == "") return lacking > 0
    return !lacking && filter(own, theirs, 0) == "" && filter(theirs, own, 0) == ""
}

function note_number(text) {
    if (text != "" && !(text in note_numbers)) notes[note_numbers[text] = ++note_count] = text
    return text == "" ? "" : note_numbers[text]
}

# A row that several maps share is printed once.
function rows_add(name,    i, map, text, count, texts, users) {
    for (i = 1; i <= map_count; i++) {
        map = maps[i]
        if (!((map, name) in remarks) || (map in kinds && follows_from_kinds(map, name))) continue
        text = formulas[map, name] == "" ? "Left out" : "`" formula_shorten(formulas[map, name]) "`"
        text = text " | " note_number(remarks[map, name])
        if (!(text in users)) texts[++count] = text
        users[text] = users[text] " " map
    }
    for (i = 1; i <= count; i++)
        rows = rows "| " (i == 1 ? "`" name "`" : "") " | " \
            (map_count > 1 ? maps_name(users[texts[i]]) " | " : "") texts[i] " |\n"
}

FNR == NR {
    if (/^MODEL\(/) model = ""
    model = model $0
    if (model !~ /^MODEL\(/ || !/\)$/) next
    split(model, quoted, "\"")
    maps[++map_count] = quoted[2]
    if (sub(/.*\.kinds = "/, "", model)) {
        kinds[quoted[2]] = substr(model, 1, index(model, "\"") - 1)
        sum = kinds[quoted[2]]
        gsub(/,/, " + ", sum)
        hybrids = hybrids (hybrids ? ", " : "") quoted[2] " is " sum
    } else {
        count = split("all," quoted[6], its_sets, ",")
        for (i = 1; i <= count; i++)
            if (its_sets[i] != "") set_join(its_sets[i], quoted[2])
    }
    model = ""
    next
}

{ fields_split($0) }

field[2] == "name" {
    for (i in field) column[field[i]] = i
    next
}

{
    if (field[2] != names[name_count]) names[++name_count] = field[2]
    formula = field[column["available"]] == "yes" ? field[column["formula"]] : ""
    formulas[field[1], field[2]] = formula
    remarks[field[1], field[2]] = field[column[formula == "" ? "reason" : "note"]]
}

END {
    for (n = 1; n <= name_count; n++) rows_add(names[n])
    printf "Generated from the map by `make preset-tables`."
    print (rows ~ / :[0-9A-Za-z]/ ? " A mask that stands alone is of the event before it." : "")
    if (hybrids)
        print "Unless it has a row, a hybrid's preset is the sum of those of its kinds of core: " \
            hybrids ".\nIf only some kinds have it, it is for a thread that is bound to those."
    for (n = 1; n <= set_count; n++)
        if (sets[n] != "all" && sets[n] in named)
            legend = legend "| " sets[n] " |" members[sets[n]] " |\n"
    if (legend) printf "\n| Set | Maps |\n|---|---|\n%s", legend
    if (map_count > 1) print "\n| Preset | On | Formula | Note |\n|---|---|---|---|"
    else print "\n| Preset | Formula | Note |\n|---|---|---|"
    print rows
    for (n = 1; n <= note_count; n++)
        print n ". " toupper(substr(notes[n], 1, 1)) substr(notes[n], 2) "."
}
