# Draws lines of TITLE|RATIO as an SVG bar chart.
BEGIN { FS = "|" }

{
    titles[NR] = $1
    ratios[NR] = $2
    if ($2 > largest) largest = $2
}

END {
    left = 270; width = 400; step = 26; top = 44
    printf "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\"", left + width + 70,
        top + NR * step + 12
    print " font-family=\"sans-serif\" font-size=\"13\" fill=\"#222\">"
    print "<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>"
    print "<text x=\"12\" y=\"24\" font-size=\"15\" font-weight=\"bold\">Times faster than stock PAPI, with four software events (logarithmic)</text>"
    for (i = 1; i <= NR; i++) {
        y = top + (i - 1) * step
        bar = ratios[i] > 1 ? width * log(ratios[i]) / log(largest) : 0
        printf "<text x=\"%d\" y=\"%d\" text-anchor=\"end\">%s</text>\n", left - 8, y + 14, titles[i]
        printf "<rect x=\"%d\" y=\"%d\" width=\"%.1f\" height=\"18\" fill=\"#2a6fb0\"/>\n", left, y, bar
        printf "<text x=\"%.1f\" y=\"%d\">" (ratios[i] < 10 ? "%.1f" : "%.0f") "x</text>\n",
            left + bar + 6, y + 14, ratios[i]
    }
    print "</svg>"
}
