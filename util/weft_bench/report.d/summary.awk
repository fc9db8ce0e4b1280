# Counts the verdicts, and lists all that is not a target met. A missed target is a result, but a
# measurement that failed makes the exit status 1.

END {
	printf "\n== Targets: %d met, %d missed, %d without a ratio\n", tally["met"], tally["MISSED"],
		tally["no ratio"]
	for (v = 1; v <= verdicts; v++)
		if (verdict_word[v] != "met")
			print verdict_word[v] ": " verdict_name(v) ": " verdict_text(v)
	for (i = 1; i <= remarks; i++)
		print remark_section[i] ": " remark_text[i]
	for (s = 1; s <= sections; s++)
		if (!(section_name[s] in has_run))
			not_run = not_run " " section_name[s]
	if (not_run != "")
		print "Sections not run:" not_run
	exit failures > 0
}
