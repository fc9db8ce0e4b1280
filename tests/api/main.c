/*
 * Criterion runs each test in a process of its own. With --tour, this process runs them one after
 * another and prints TAP: those marked TOUR_TEST, or those that match a pattern such as "rma/e*".
 * In the emulated guest a new process costs more than most tests do, and under ThreadSanitizer
 * Criterion cannot start one.
 */
#include <fnmatch.h>
#include <stdio.h>

#include "harness/test.h"

static int tour(const char *pattern)
{
	unsigned count = 0;

	check_without_criterion();
	setlinebuf(stdout);
	for (const struct stop *stop = tour_first(); stop; stop = stop->next) {
		uint64_t start = backend_now();
		const char *lack;

		if (pattern ? fnmatch(pattern, stop->name, FNM_EXTMATCH) : !stop->marked)
			continue;
		printf("# %s\n", stop->name);
		lack = test_try(stop->body);
		if (lack)
			printf("ok %u %s # SKIP needs %s\n", ++count, stop->name, lack);
		else
			printf("ok %u %s (%llu ms)\n", ++count, stop->name,
			       (backend_now() - start) / MILLISECOND);
	}
	check(count);
	printf("1..%u\n", count);
	return 0;
}

int main(int argc, char **argv)
{
	struct criterion_test_set *tests;
	int status = 0;

	if (argc > 1 && !strcmp(argv[1], "--tour"))
		return tour(argv[2]);
	tests = criterion_initialize();
	if (criterion_handle_args(argc, argv, true))
		status = !criterion_run_all_tests(tests);
	criterion_finalize(tests);
	return status;
}
