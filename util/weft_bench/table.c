/* The results as text: a table for people, CSV for programs. */
#include <inttypes.h>
#include <math.h>
#include <rdma/fabric.h>
#include <string.h>

#include "results.h"

enum {
	TITLE_WIDTH = 32,
	UNIT_WIDTH = 6,
	VALUE_WIDTH = 9,
	RATIO_WIDTH = 9
};

static int column_width(const struct rival *rival)
{
	int width = (int)strlen(rival->label);

	return (width < VALUE_WIDTH ? VALUE_WIDTH : width) + 2;
}

static void print_heading(const struct results *results, FILE *file)
{
	const struct options *options = results->options;

	fprintf(file, "libfabric %u.%u, %s%s; median of %" PRIu64 " round%s.\n",
		FI_MAJOR(fi_version()), FI_MINOR(fi_version()),
		options->client ? "two hosts" : "one host",
		options->through_core ? ", shared memory off" : "", options->rounds,
		options->rounds == 1 ? "" : "s");
	if (options->rival_count > 1)
		fprintf(file, "In brackets: the figure of %s over that column's.\n",
			options->rivals[0].label);
	fprintf(file, "\n%*s", TITLE_WIDTH + UNIT_WIDTH, "");
	for (size_t i = 0, gap = 0; i < options->rival_count; i++) {
		if (!results_show_rival(results, i))
			continue;
		fprintf(file, "%*s", column_width(&options->rivals[i]) + (int)gap,
			options->rivals[i].label);
		gap = i ? RATIO_WIDTH + 1 : 0;
	}
	fputc('\n', file);
}

static void print_row(const struct results *results, const struct row *row, FILE *file)
{
	char text[2 * TEXT_SIZE], value[TEXT_SIZE];
	int owed = 0; /* spaces, printed only if something follows */

	snprintf(text, sizeof(text), "%s, %s", row->figure->title, row->step_text);
	fprintf(file, "%-*s%*s", TITLE_WIDTH, text, UNIT_WIDTH, row->figure->unit);
	for (size_t i = 0; i < results->options->rival_count; i++) {
		const struct cell *cell = &row->cells[i];
		double ratio = row_ratio(row, i);

		if (!results_show_rival(results, i))
			continue;
		fprintf(file, "%*s", owed + column_width(&results->options->rivals[i]),
			cell->outcome == OUTCOME_MEASURED ? format_value(cell->median, value)
							  : outcome_names[cell->outcome]);
		owed = i ? RATIO_WIDTH + 1 : 0;
		if (i && !isnan(ratio))
			owed -= fprintf(file, " (%s)", format_value(ratio, value));
	}
	fputc('\n', file);
}

/* A reason that holds for several rows in a run is given once. */
static void print_reasons(const struct results *results, size_t rival, FILE *file)
{
	const char *last = "";

	for (size_t i = 0; i < results->row_count; i++) {
		const struct row *row = &results->rows[i];
		const struct cell *cell = &row->cells[rival];

		if (!cell_failed(cell) || !strcmp(cell->reason, last))
			continue;
		fprintf(file, "%s%s, %s, %s: %s\n", *last ? "" : "\n",
			results->options->rivals[rival].label, row->test->name, row->step_text,
			cell->reason);
		last = cell->reason;
	}
}

void results_print_failures(const struct results *results, FILE *file)
{
	for (size_t i = 0; i < results->options->rival_count; i++)
		if (results_show_rival(results, i))
			print_reasons(results, i, file);
}

void results_print_table(const struct results *results, FILE *file)
{
	print_heading(results, file);
	for (size_t i = 0; i < results->row_count; i++)
		print_row(results, &results->rows[i], file);
	results_print_failures(results, file);
}

static void print_csv_line(const struct row *row, size_t rival, const char *label, FILE *file)
{
	const struct cell *cell = &row->cells[rival];
	double ratio = row_ratio(row, rival);

	fprintf(file, "%s,%" PRIu64 ",%s (%s),%s,%s,%s,%s,", row->figure->name, row->step,
		row->figure->title, row->step_text, row->figure->unit,
		row->figure->more_is_better ? "higher" : "lower", label,
		outcome_names[cell->outcome]);
	if (cell->outcome == OUTCOME_MEASURED)
		fprintf(file, "%.6g,%.6g,%.6g,", cell->median, cell->samples[0],
			cell->samples[cell->sample_count - 1]);
	else
		fputs(",,,", file);
	if (!isnan(ratio))
		fprintf(file, "%.6g", ratio);
	fputc('\n', file);
}

void results_print_csv(const struct results *results, FILE *file)
{
	fputs("figure,step,title,unit,better,provider,status,median,least,most,ratio\n", file);
	for (const struct row *row = results->rows; row < results->rows + results->row_count; row++)
		for (size_t i = 0; i < results->options->rival_count; i++)
			if (row->cells[i].outcome != OUTCOME_NONE && results_show_rival(results, i))
				print_csv_line(row, i, results->options->rivals[i].label, file);
}
