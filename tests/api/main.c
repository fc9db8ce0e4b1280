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
	for (const struct tour_entry *entry = tour_first(); entry; entry = entry->next) {
		uint64_t start = backend_now();
		const char *lack;

		if (pattern ? fnmatch(pattern, entry->name, FNM_EXTMATCH) : !entry->is_usual)
			continue;
		printf("# %s\n", entry->name);
		lack = test_try(entry->body);
		if (lack)
			printf("ok %u %s # SKIP needs %s\n", ++count, entry->name, lack);
		else
			printf("ok %u %s (%llu ms)\n", ++count, entry->name,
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
