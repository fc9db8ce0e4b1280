/* weft_bench: lets rival providers take turns at each test, and reports the medians. */
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "hardware.h"
#include "trial.h"

struct run {
	struct results results;
	unsigned done, total; /* trials */
	bool on_terminal;
};

static size_t trials_in(const struct options *options, const struct test *test)
{
	return test_shares_trial(test) ? 1 : options->steps[test->axis].count;
}

/* A terminal gets one line that is rewritten; a log gets a line for each test and round. */
static void show_progress(const struct run *run, const struct job *job, const char *label,
			  bool new_test)
{
	if (run->results.options->quiet)
		return;
	if (run->on_terminal)
		fprintf(stderr, "\r\033[K[%u/%u] %s, %s", run->done + 1, run->total,
			job->test->name, label);
	else if (new_test)
		fprintf(stderr, "[%u/%u] %s\n", run->done + 1, run->total, job->test->name);
}

/*
 * Drops the steps at which the rival has no figure, and those at which it has failed once, since a
 * stall costs a whole deadline.
 */
static void drop_steps(const struct results *results, size_t rival, struct job *job)
{
	size_t kept = 0;

	for (size_t i = 0; i < job->steps.count; i++) {
		const struct row *row =
			results_find(results, job->test->first_figure, job->steps.at[i]);

		if (job->hardware && !hardware_has_figure(job->test, job->steps.at[i]))
			continue;
		if (!cell_failed(&row->cells[rival]))
			job->steps.at[kept++] = job->steps.at[i];
	}
	job->steps.count = kept;
}

static void run_rivals(struct run *run, const struct test *test, size_t trial, uint64_t round)
{
	const struct options *options = run->results.options;
	const struct steps *steps = &options->steps[test->axis];

	for (size_t turn = 0; turn < options->rival_count; turn++, run->done++) {
		/* Another rival goes first in each round. */
		size_t index = (turn + round) % options->rival_count;
		const struct rival *rival = &options->rivals[index];
		struct job job = { .bare = rival->bare,
				   .hardware = !strcmp(rival->provider, HARDWARE_PROVIDER),
				   .test = test,
				   .steps = { .count = 1, .at = { steps->at[trial] } },
				   .time_ms = options->time_ms,
				   .deadline_ms = options->deadline_ms };

		snprintf(job.provider, sizeof(job.provider), "%s", rival->provider);
		if (test_shares_trial(test))
			job.steps = *steps;
		show_progress(run, &job, rival->label, !turn && !trial);
		drop_steps(&run->results, index, &job);
		if (job.steps.count && !(rival->bare && test->needs_rdm) &&
		    !(options->client && test->one_host))
			trial_run(&run->results, index, &job);
	}
}

static void run_all(struct run *run)
{
	const struct options *options = run->results.options;

	for (size_t i = 0; i < TEST_COUNT; i++)
		if (options->chosen[i])
			run->total += options->rounds * trials_in(options, &tests[i]) *
				      options->rival_count;
	for (uint64_t round = 0; round < options->rounds; round++)
		for (size_t i = 0; i < TEST_COUNT; i++)
			for (size_t trial = 0;
			     options->chosen[i] && trial < trials_in(options, &tests[i]); trial++)
				run_rivals(run, &tests[i], trial, round);
	if (run->on_terminal && !options->quiet)
		fputs("\r\033[K", stderr);
}

/* Before the run, so that a bad path does not cost its results. */
static FILE *open_output(const char *path)
{
	FILE *file;

	if (!path)
		return NULL;
	file = strcmp(path, "-") != 0 ? fopen(path, "we") : stdout;
	if (!file)
		err(EXIT_USAGE, "cannot write %s", path);
	return file;
}

static void write_output(const struct results *results, FILE *file, const char *path,
			 void (*print)(const struct results *, FILE *))
{
	if (!file)
		return;
	print(results, file);
	if (fflush(file) || (file != stdout && fclose(file)))
		err(EXIT_FAILURE, "cannot write %s", path);
}

static bool first_rival_failed(const struct results *results)
{
	for (size_t i = 0; i < results->row_count; i++)
		if (cell_failed(&results->rows[i].cells[0]))
			return true;
	return false;
}

int main(int argc, char **argv)
{
	struct run run = { .on_terminal = isatty(STDERR_FILENO) };
	struct options options;
	FILE *csv, *svg;
	bool failed;

	options_parse(&options, argc, argv);
	if (options.server)
		return trial_serve(&options);
	csv = open_output(options.csv_path);
	svg = open_output(options.svg_path);
	results_init(&run.results, &options);
	run_all(&run);
	if (csv == stdout || svg == stdout)
		results_print_failures(&run.results, stderr);
	else
		write_output(&run.results, stdout, "the table", results_print_table);
	write_output(&run.results, csv, options.csv_path, results_print_csv);
	write_output(&run.results, svg, options.svg_path, results_print_svg);
	if (options.client)
		trial_dismiss_server(&options);
	failed = first_rival_failed(&run.results);
	results_fini(&run.results);
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
