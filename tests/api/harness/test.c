#include "test.h"

#include <stdio.h>

static struct test_case tour[CASE_LIMIT];
static size_t tour_length;

static bool warnings_allowed;

void allow_warnings(void)
{
	warnings_allowed = true;
}

static void run_test(const struct test_case *test)
{
	backend_start();
	warnings_allowed = false;
	during("%s", "");
	test->run();
	during("The test's own steps were done.");
	ops_check();
	nodes_close();
	ops_free();
	regions_free();
	if (!warnings_allowed)
		check_warnings("", 0);
	backend_finish();
}

static void fail_in_criterion(const char *message)
{
	cr_assert_fail("%s", message);
}

void test_run_in_criterion(const struct test_case *test)
{
	const char *skipped;

	failure_handler = fail_in_criterion;
	skipped = runner_try(run_test, test);
	if (skipped)
		cr_skip_test("%s", skipped);
}

void tour_add(const struct test_case *test)
{
	check(tour_length < CASE_LIMIT);
	tour[tour_length++] = *test;
}

/* exit would run the provider's exit handler, which may wait for a thread of the failed test. */
static void fail_on_tour(const char *message)
{
	fprintf(stderr, "%s\n", message);
	_Exit(EXIT_FAILURE);
}

int tour_run(int count, char **words)
{
	struct runner runner = {
		.usage = "--tour [--list] [PATTERN...]",
		.cases = tour,
		.count = tour_length,
		.run = run_test,
	};

	failure_handler = fail_on_tour;
	runner_select(&runner, count, words);
	return runner_run(&runner);
}
