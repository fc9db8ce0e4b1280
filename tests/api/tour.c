/*
 * Runs the tests marked TOUR_TEST in one process. In the emulated guest, starting a process costs
 * more than most tests do.
 */
#include <stdio.h>

#include "harness/test.h"

Test(tour, every_stop)
{
	check(tour_stops);
	for (const struct stop *stop = tour_stops; stop; stop = stop->next) {
		uint64_t start = backend_now();

		during("It is %s.", stop->name);
		test_run(stop->body);
		fprintf(stderr, "%s: %llu ms\n", stop->name, (backend_now() - start) / MILLISECOND);
	}
}
