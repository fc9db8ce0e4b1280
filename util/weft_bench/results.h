/* The samples of a run: a row for each figure and step, a cell for each rival. */
#ifndef BENCH_RESULTS_H
#define BENCH_RESULTS_H

#include <stdio.h>

#include "options.h"

struct cell {
	enum outcome outcome; /* a failure in any round outweighs the samples of others */
	char reason[TEXT_SIZE];
	size_t sample_count;
	double samples[MAX_ROUNDS]; /* in the figure's unit, ascending */
	double median;
};

struct row {
	const struct test *test;
	const struct figure *figure;
	uint64_t step;
	char step_text[TEXT_SIZE];
	struct cell cells[MAX_RIVALS];
};

struct results {
	const struct options *options;
	struct row *rows; /* those of one figure are adjacent */
	size_t row_count;
};

extern const char *const outcome_names[OUTCOME_COUNT];

void results_init(struct results *results, const struct options *options);
void results_fini(struct results *results);

/* NULL if the run has no such row. */
struct row *results_find(const struct results *results, enum figure_id figure, uint64_t step);

void cell_add(struct cell *cell, double sample);
bool cell_failed(const struct cell *cell);

/* False for an optional rival that libfabric does not offer. */
bool results_show_rival(const struct results *results, size_t rival);

/* The first rival's median over this one's; NAN if there is none. */
double row_ratio(const struct row *row, size_t rival);

/* Three significant digits and no exponent, in text of TEXT_SIZE bytes, which it returns. */
const char *format_value(double value, char *text);

void results_print_table(const struct results *results, FILE *file);    /* table.c */
void results_print_failures(const struct results *results, FILE *file); /* table.c */
void results_print_csv(const struct results *results, FILE *file);      /* table.c */
void results_print_svg(const struct results *results, FILE *file);      /* chart.c */

#endif
