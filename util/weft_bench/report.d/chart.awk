# Draws each ratio as a bar on a logarithmic scale, to the right where ofi_weft is ahead, with a
# mark at its target. Of a sweep it draws the worst size.

function escape(text)
{
	gsub(/&/, "\\&amp;", text)
	gsub(/</, "\\&lt;", text)
	return text
}

function label(x, anchor, weight, text)
{
	body = body sprintf("<text x='%d' y='%d' text-anchor='%s' font-weight='%s'>%s</text>\n", x,
		y + 11, anchor, weight, escape(text))
}

function lead(v, ratio)
{
	return verdict_relation[v] == ">=" ? ratio : 1 / ratio
}

function position(factor, decades)
{
	decades = log(factor) / log(10)
	return LEVEL + DECADE * (decades < -1 ? -1 : decades > 3 ? 3 : decades)
}

function draw_bar(v, x, bound)
{
	bound = verdict_bound[v]
	label(LEVEL - DECADE - 10, "end", "normal", row_title[verdict_row[v]] (swept[v] ? ", the worst" : ""))
	label(LEVEL + 3 * DECADE + 10, "start", "normal", verdict_text(v) ": " verdict_word[v])
	if (verdict_ratio[v] > 0) {
		# A bound on the figure itself is drawn as a ratio to that bound.
		x = position(lead(v, verdict_ratio[v] / (verdict_against[v] == "-" ? bound : 1)))
		body = body sprintf("<path d='M%d %dH%.1f' stroke='%s' stroke-width='11'/>\n", LEVEL,
			y + 7, x, verdict_word[v] == "met" ? "#0072b2" : "#d55e00")
	}
	body = body sprintf("<path d='M%.1f %dv14' stroke='black' stroke-width='2'/>\n",
		position(lead(v, verdict_against[v] == "-" ? 1 : bound)), y)
	y += LINE
}

function margin(v)
{
	return verdict_ratio[v] > 0 ? lead(v, verdict_ratio[v] / verdict_bound[v]) : 0
}

function group_of(v, r)
{
	r = verdict_row[v]
	return row_table[r] SUBSEP row_figure[r] SUBSEP verdict_against[v] SUBSEP verdict_bound[v]
}

function find_worst(v, group)
{
	for (v = 1; v <= verdicts; v++) {
		group = group_of(v)
		if (!(group in worst) || margin(v) < margin(worst[group]))
			worst[group] = v
		swept[worst[group]] = ++members[group] > 1
	}
}

function draw_all(v, t, drawn)
{
	for (v = 1; v <= verdicts; v++) {
		if (worst[group_of(v)] != v)
			continue
		t = row_table[verdict_row[v]]
		if (t != drawn) {
			y += LINE / 2
			label(10, "start", "bold", table_section[t] ", " table_setting[t])
			y += LINE
			drawn = t
		}
		draw_bar(v)
	}
}

END {
	LINE = 16
	DECADE = 90
	LEVEL = 340
	y = 8
	label(10, "start", "bold", "How many times ofi_weft is ahead; the black mark is the target")
	y += 1.5 * LINE
	top = y + LINE
	for (i = -1; i <= 3; i++)
		label(position(10 ^ i), "middle", "normal", 10 ^ i)
	y += LINE / 2
	find_worst()
	draw_all()
	printf "<svg xmlns='http://www.w3.org/2000/svg' width='900' height='%d' ", y + LINE
	print "font-family='sans-serif' font-size='11'>\n<rect width='100%' height='100%' fill='white'/>"
	for (i = -1; i <= 3; i++)
		printf "<path d='M%d %dV%d' stroke='%s'/>\n", position(10 ^ i) + 0.5, top, y, i ? "#ddd" : "#888"
	print body "</svg>"
}
