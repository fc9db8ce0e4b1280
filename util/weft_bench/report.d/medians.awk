# Samples, as figures.sh writes them, to rows of the report's CSV.

{
	key = $1 FS $2 FS $3 FS $4 FS $5 FS $6
	if (!(key in count))
		keys[++key_count] = key
	for (i = ++count[key]; i > 1 && sorted[key, i - 1] > $7 + 0; i--)
		sorted[key, i] = sorted[key, i - 1]
	sorted[key, i] = $7 + 0
}

END {
	OFS = FS
	for (i = 1; i <= key_count; i++) {
		key = keys[i]
		n = count[key]
		median = (sorted[key, int((n + 1) / 2)] + sorted[key, int(n / 2) + 1]) / 2
		print prefix, key, "ok", median, sorted[key, 1], sorted[key, n]
	}
}
