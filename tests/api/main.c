/*
 * Criterion runs each test in a process of its own. With --tour, this process runs them one after
 * another and prints TAP: those marked TOUR_TEST, or those that match a pattern such as "rma/e*".
 * In the emulated guest a new process costs more than most tests do, and under ThreadSanitizer
 * Criterion cannot start one.
 */
#include "harness/test.h"

int main(int argc, char **argv)
{
	struct criterion_test_set *tests;
	int status = 0;

	if (argc > 1 && !strcmp(argv[1], "--tour"))
		return tour_run(argc - 2, argv + 2);
	tests = criterion_initialize();
	if (criterion_handle_args(argc, argv, true))
		status = !criterion_run_all_tests(tests);
	criterion_finalize(tests);
	return status;
}
