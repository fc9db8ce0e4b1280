# Prints the tables that judge.awk has read, section by section.

function cell(t, i, text, width)
{
	width = length(column[t, i]) < 9 ? 9 : length(column[t, i])
	return sprintf("  %" width "s", text)
}

function judgement(ratio, against, bound, word)
{
	return sprintf("  %8s  %-12s  %-7s  %s", ratio, against, bound, word)
}

function print_heading(t, line, i)
{
	line = sprintf("%-38s", table_setting[t])
	for (i = 1; i <= table_columns[t]; i++)
		line = line cell(t, i, column[t, i])
	print "\n" line judgement("ratio", "against", "target", "verdict")
}

function print_row(t, r, line, i, name, v)
{
	line = sprintf("%-33s%5s", row_title[r], row_unit[r])
	for (i = 1; i <= table_columns[t]; i++) {
		name = column[t, i]
		line = line cell(t, i, status[r, name] ~ /^(ok)?$/ ? number(median[r, name]) : status[r, name])
	}
	if (!row_verdicts[r])
		print line
	for (i = 1; i <= row_verdicts[r]; i++) {
		v = verdict_in[r, i]
		print line judgement(verdict_against[v] == "-" ? "-" : number(verdict_ratio[v]),
			verdict_against[v], verdict_relation[v] " " verdict_bound[v], verdict_word[v])
		gsub(/./, " ", line)
	}
}

function print_section(section, t, i)
{
	print "\n== " section ": " section_title[section]
	for (t = 1; t <= tables; t++) {
		if (table_section[t] != section)
			continue
		print_heading(t)
		for (i = 1; i <= table_rows[t]; i++)
			print_row(t, row_in[t, i])
	}
	if (section in section_notes)
		printf "\n%s", section_notes[section]
	for (i = 1; i <= remarks; i++)
		if (remark_section[i] == section)
			print remark_text[i]
}

END {
	for (s = 1; s <= sections; s++)
		if (section_name[s] in has_run)
			print_section(section_name[s])
}
