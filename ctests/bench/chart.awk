# Draws the gain over stock against the length of the region, as an SVG with a panel for each kind
# of event. Its lines are PANEL|CALL|LENGTH|RATIO.
BEGIN { FS = "|"; split("#2a6fb0 #c8551b #3a8a4a", colours, " ") }

function place_of(kind, name) {
    if (!((kind, name) in places)) names[kind, places[kind, name] = ++counts[kind]] = name
    return places[kind, name]
}

function height_of(ratio) {
    return bottom - (bottom - top) * log(ratio / least) / log(most / least)
}

function text_print(x, y, style, words) {
    printf "<text x=\"%.1f\" y=\"%.1f\" %s>%s</text>\n", x, y, style, words
}

function axes_print(left,    i, y) {
    for (i = split("1 3 10 30 100", marks, " "); i > 0; i--) {
        y = height_of(marks[i])
        printf "<path d=\"M%d %.1fh%d\" stroke=\"%s\"/>\n", left, y, width, i == 1 ? "#666" : "#ddd"
        text_print(left - 6, y + 4, "text-anchor=\"end\"", marks[i] "x")
    }
    for (i = 1; i <= counts["length"]; i++)
        text_print(left + across(i), bottom + 16, "text-anchor=\"middle\"", names["length", i])
    text_print(left + width / 2, bottom + 36, "text-anchor=\"middle\"", "Length of the region")
}

function across(length_place) {
    return width * (length_place - 0.5) / counts["length"]
}

function series_print(panel, call, left,    i, x, y, points) {
    for (i = 1; i <= counts["length"]; i++) {
        if (!((panel, call, i) in ratios)) continue
        x = left + across(i)
        y = height_of(ratios[panel, call, i])
        points = points sprintf("%.1f,%.1f ", x, y)
        printf "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"3.5\" fill=\"%s\"/>\n", x, y, colours[call]
    }
    printf "<polyline points=\"%s\" fill=\"none\" stroke=\"%s\" stroke-width=\"2\"/>\n", points, colours[call]
}

{ ratios[place_of("panel", $1), place_of("call", $2), place_of("length", $3)] = $4 }

END {
    least = 0.7; most = 120; top = 84; bottom = 300; width = 350; margin = 50
    printf "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\"",
        counts["panel"] * (width + margin) + 20, bottom + 50
    print " font-family=\"sans-serif\" font-size=\"12\" fill=\"#222\">"
    print "<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>"
    text_print(12, 22, "font-size=\"15\" font-weight=\"bold\"", "Times cheaper than stock PAPI, with four events")
    for (call = 1; call <= counts["call"]; call++)
        text_print(12 + 110 * (call - 1), 44, "font-weight=\"bold\" fill=\"" colours[call] "\"", "&#9679; " names["call", call])
    for (panel = 1; panel <= counts["panel"]; panel++) {
        left = margin + (panel - 1) * (width + margin)
        text_print(left, top - 12, "font-weight=\"bold\"", names["panel", panel])
        axes_print(left)
        for (call = 1; call <= counts["call"]; call++) series_print(panel, call, left)
    }
    print "</svg>"
}
