# Reads the targets and then the figures, and judges the one by the other. It is loaded before
# tables.awk, summary.awk or chart.awk, which print what it leaves in these arrays:
#   table_*[T]    a section in one setting, with columns column[T, I] and rows row_in[T, I]
#   row_*[R]      a figure at one step, with status[R, PROVIDER] and median[R, PROVIDER]
#   verdict_*[V]  a target applied to a row; those of a row are verdict_in[R, I]
#   remark_*[I]   something that was left out or that failed

FNR == NR {
	split($0, word, " ")
	text = $0
	sub(/^[a-z]+ /, "", text)
	if (word[1] == "section") {
		section = section_name[++sections] = word[2]
		section_title[section] = substr(text, length(section) + 2)
	} else if (word[1] == "note") {
		section_notes[section] = section_notes[section] text "\n"
	} else if (word[1] == "target") {
		target[section, word[2], ++targets[section, word[2]]] = text
	}
	next
}

FNR == 1 || (only != "" && $1 != only) { next }

{ has_run[$1] = 1 }

$3 == "" {
	remark_section[++remarks] = $1
	remark_text[remarks] = ($9 == "failed" ? "Failed: " : "Left out: ") $5 "."
	failures += $9 == "failed"
	next
}

{ add_figure(find_table($1, $2)) }

function find_table(section, setting)
{
	if (!((section, setting) in table_of)) {
		table_of[section, setting] = ++tables
		table_section[tables] = section
		table_setting[tables] = setting
	}
	return table_of[section, setting]
}

# The rows of one figure stay together.
function add_row(t, r, i)
{
	r = row_of[t, $3, $4] = ++rows
	row_table[r] = t
	row_figure[r] = $3
	row_step[r] = $4
	row_title[r] = $5
	row_unit[r] = $6
	row_wants_more[r] = $7 == "higher"
	for (i = ++table_rows[t]; (t, $3) in has_figure && row_figure[row_in[t, i - 1]] != $3; i--)
		row_in[t, i] = row_in[t, i - 1]
	row_in[t, i] = r
	has_figure[t, $3] = 1
}

function add_figure(t, r)
{
	if (!((t, $8) in has_column)) {
		has_column[t, $8] = 1
		column[t, ++table_columns[t]] = $8
	}
	if (!((t, $3, $4) in row_of))
		add_row(t)
	r = row_of[t, $3, $4]
	status[r, $8] = $9
	median[r, $8] = $10
}

# The best median in the row among the providers that match; "" if none has one.
function best_of(r, pattern, t, i, name, best)
{
	t = row_table[r]
	best = ""
	for (i = 1; i <= table_columns[t]; i++) {
		name = column[t, i]
		if (name !~ pattern || status[r, name] != "ok")
			continue
		if (best == "" || (median[r, name] + 0 > best) == row_wants_more[r])
			best = median[r, name] + 0
	}
	return best
}

function holds(value, relation, bound)
{
	return relation == "<" ? value < bound : relation == "<=" ? value <= bound : value >= bound
}

function add_verdict(r, against, base, relation, bound, v, ours)
{
	v = verdict_in[r, ++row_verdicts[r]] = ++verdicts
	ours = best_of(r, "ofi_weft$")
	verdict_row[v] = r
	verdict_against[v] = against
	verdict_relation[v] = relation
	verdict_bound[v] = bound
	verdict_ratio[v] = ours != "" && base != "" && base > 0 ? ours / base : ""
	if (verdict_ratio[v] != "")
		verdict_word[v] = holds(verdict_ratio[v], relation, bound) ? "met" : "MISSED"
	else
		verdict_word[v] = ours == "" ? "MISSED" : "no ratio"
	tally[verdict_word[v]]++
}

# part[] is FIGURE STEP AGAINST RELATION BOUND.
function apply_target(r, text, part, smaller, against, base)
{
	split(text, part, " ")
	if (part[2] != "*" && part[2] != row_step[r])
		return
	against = part[3]
	if (against == "-") {
		base = 1
	} else if (against ~ /^\//) {
		against = row_step[r] / substr(against, 2)
		smaller = row_table[r] SUBSEP row_figure[r] SUBSEP against
		if (!(smaller in row_of))
			return
		base = best_of(row_of[smaller], "ofi_weft$")
		against = "own at " against
	} else {
		base = best_of(r, against == "best" ? "ofi_rxm$|^tcp$" : against "$")
	}
	add_verdict(r, against, base, part[4], part[5] + 0)
}

# Three significant digits, and no exponent.
function number(value, size, decimals)
{
	if (value == "")
		return "-"
	size = value < 0 ? -value : value + 0
	for (decimals = 0; size > 0 && size < 99.95; size *= 10)
		decimals++
	return sprintf("%." decimals "f", value)
}

function verdict_name(v, r)
{
	r = verdict_row[v]
	return table_section[row_table[r]] ", " table_setting[row_table[r]] ": " row_title[r]
}

function verdict_text(v, unit)
{
	unit = verdict_against[v] == "-" ? row_unit[verdict_row[v]] : "of " verdict_against[v]
	return number(verdict_ratio[v]) " " unit ", target " verdict_relation[v] " " verdict_bound[v]
}

END {
	for (t = 1; t <= tables; t++) {
		for (i = 1; i <= table_rows[t]; i++) {
			r = row_in[t, i]
			for (j = 1; j <= targets[table_section[t], row_figure[r]]; j++)
				apply_target(r, target[table_section[t], row_figure[r], j])
		}
	}
}
