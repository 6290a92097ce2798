# Makes a Markdown table from cases.txt and the samples, which are sorted by figure.
# It also writes the first block's ratios, for the chart.

function amount(value, unit) {
    if (unit != "ns") return sprintf(value < 100 ? "%.1f %s" : "%d %s", value, unit)
    if (value < 1000) return sprintf(value < 10 ? "%.1f ns" : "%d ns", value)
    if (value < 1e6) return sprintf(value < 1e4 ? "%.2f us" : "%.1f us", value / 1e3)
    return sprintf("%.2f ms", value / 1e6)
}

function quantile(key, share) {
    return figures[key, int((counts[key] - 1) * share + 0.5)]
}

# The median, and half the distance between the quartiles.
function cell(key, unit,    median) {
    if (!counts[key]) return ""
    median = quantile(key, 0.5)
    return sprintf("%s ±%d%%", amount(median, unit),
        50 * (quantile(key, 0.75) - quantile(key, 0.25)) / median + 0.5)
}

# A shared machine changes pace over seconds, so each round's figures are compared with each other.
function paired_ratio(stock, ours,    round, count, place, ratio, sorted) {
    for (round = 1; round <= last_round; round++) {
        if (!((stock, round) in by_round) || !((ours, round) in by_round)) continue
        ratio = by_round[stock, round] / by_round[ours, round]
        for (place = count++; place > 0 && sorted[place - 1] > ratio; place--)
            sorted[place] = sorted[place - 1]
        sorted[place + 0] = ratio
    }
    return sorted[int(count / 2)]
}

function row_print(line,    i, key, best, ratio, text, calls) {
    for (i = 1; i <= library_count; i++) {
        key = line SUBSEP library[i]
        text = text " | " cell(key, units[line])
        if (i > 1 && counts[key] && (!best || paired_ratio(key, best) < 1)) best = key
    }
    key = line SUBSEP library[1]
    if (!counts[key] || !best) {
        missing = missing (missing ? "; " : "") titles[line]
        return
    }
    ratio = paired_ratio(best, key)
    if (key in system_calls) calls = sprintf("%g / %g", system_calls[key], system_calls[best])
    printf "| %s%s | " (ratio < 10 ? "%.2f" : "%.0f") "x | %sx%s | %s | %s |\n", titles[line], text,
        ratio, goals[line], ratio < goals[line] + 0 ? " missed" : "", calls,
        cell(line SUBSEP "floor", units[line])
    if (line in charted) {
        split(titles[line], title, ", ")
        print "Software events: time, on a virtual machine|" title[1] "|" title[2] "|" ratio > ratios
    }
}

FNR == NR {
    if ($0 == "") blocks++
    if ($0 == "" || /^#/) next
    split($0, field, / *\| */)
    titles[FNR] = field[1]
    units[FNR] = field[2]
    goals[FNR] = field[3]
    if (!blocks) charted[FNR]
    last_line = FNR
    next
}

{ tried[$1] }
NF == 5 && $5 >= 0 { system_calls[$1, $2] = $5 }
NF == 5 && $3 > 0 {
    figures[$1, $2, counts[$1, $2]++] = by_round[$1, $2, $3] = $4
    if ($3 > last_round) last_round = $3
}

END {
    library_count = split(libraries, library, " ")
    for (i = 1; i <= library_count; i++) {
        heading = heading " | " library[i]
        rule = rule "|--:"
    }
    print "\n| Case" heading " | Ratio | Goal | System calls, ours / stock | Floor |"
    print "|---" rule "|--:|--:|--:|--:|"
    for (line = 1; line <= last_line; line++)
        if (line in tried) row_print(line)
    if (missing) print "\nCould not run here: " missing "."
}
