#include "results.h"

#include <err.h>
#include <math.h>
#include <stdlib.h>

#include "system.h"

const char *const outcome_names[OUTCOME_COUNT] = {
	[OUTCOME_NONE] = "-",          [OUTCOME_MEASURED] = "ok",
	[OUTCOME_ABSENT] = "absent",   [OUTCOME_TOO_LARGE] = "too large",
	[OUTCOME_STALLED] = "stalled", [OUTCOME_CRASHED] = "crashed",
	[OUTCOME_CORRUPT] = "corrupt", [OUTCOME_FAILED] = "failed",
};

static void add_rows(struct results *results, const struct test *test)
{
	const struct steps *steps = &results->options->steps[test->axis];

	for (enum figure_id figure = test->first_figure; figure <= test->last_figure; figure++) {
		for (size_t i = 0; i < steps->count; i++) {
			struct row *row = &results->rows[results->row_count++];

			row->test = test;
			row->figure = &figures[figure];
			row->step = steps->at[i];
			axis_describe(test->axis, row->step, row->step_text);
		}
	}
}

void results_init(struct results *results, const struct options *options)
{
	*results = (struct results){ .options = options };
	results->rows = calloc((size_t)FIGURE_COUNT * MAX_STEPS, sizeof(*results->rows));
	if (!results->rows)
		errx(EXIT_FAILURE, "out of memory");
	for (size_t i = 0; i < TEST_COUNT; i++)
		if (options->chosen[i])
			add_rows(results, &tests[i]);
}

void results_fini(struct results *results)
{
	free(results->rows);
}

struct row *results_find(const struct results *results, enum figure_id figure, uint64_t step)
{
	for (struct row *row = results->rows; row < results->rows + results->row_count; row++)
		if (row->figure == &figures[figure] && row->step == step)
			return row;
	return NULL;
}

bool cell_failed(const struct cell *cell)
{
	return cell->outcome > OUTCOME_MEASURED;
}

void cell_add(struct cell *cell, double sample)
{
	if (cell_failed(cell))
		return;
	cell->outcome = OUTCOME_MEASURED;
	cell->samples[cell->sample_count++] = sample;
	cell->median = median(cell->samples, cell->sample_count);
}

bool results_show_rival(const struct results *results, size_t rival)
{
	for (size_t i = 0; i < results->row_count; i++)
		if (results->rows[i].cells[rival].outcome != OUTCOME_ABSENT)
			return true;
	return !results->options->rivals[rival].optional;
}

double row_ratio(const struct row *row, size_t rival)
{
	const struct cell *ours = &row->cells[0], *theirs = &row->cells[rival];

	if (ours->outcome != OUTCOME_MEASURED || theirs->outcome != OUTCOME_MEASURED ||
	    theirs->median <= 0)
		return NAN;
	return ours->median / theirs->median;
}

const char *format_value(double value, char *text)
{
	int decimals = value == 0 ? 0 : 2 - (int)floor(log10(fabs(value)));

	snprintf(text, TEXT_SIZE, "%.*f", decimals < 0 ? 0 : decimals, value);
	return text;
}
