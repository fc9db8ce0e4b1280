/* sim_cases [NAME [VARIANT ROUND]] */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cases/cases.h"

static const char *program;

static bool run_round(const struct sim_case *test, unsigned variant, unsigned round)
{
	bool again;

	/* One seed for all rounds, so that each begins like the one before. */
	sim_world_open(variant, "%s %s %s %u", program, test->name, sim_variant_name(variant),
		       round);
	oracle_open(variant, test->sites);
	sim_set("SILENCE_TIMEOUT", "60s");
	again = test->run(round);
	oracle_close();
	sim_world_close();
	return again;
}

static void run(const struct sim_case *test)
{
	unsigned worlds = 0;

	for (unsigned variant = 0; variant < SIM_VARIANTS; variant++) {
		if (test->only &&
		    strncmp(sim_variant_name(variant), test->only, strlen(test->only)))
			continue;
		for (unsigned round = 0; run_round(test, variant, round); round++)
			worlds++;
		worlds++;
	}
	sim_check(worlds, "%s runs in no variant", test->name);
	printf("%s passes, in %u worlds\n", test->name, worlds);
	fflush(stdout);
}

int main(int argc, char **argv)
{
	const struct sim_case *const lists[] = { field_cases, dial_cases,     life_cases,
						 close_cases, exit_cases,     defect_cases,
						 limit_cases, patience_cases, wait_cases,
						 name_cases,  transfer_cases };
	bool found = false;

	program = argv[0];
	for (size_t i = 0; i < weft_count(lists); i++) {
		for (const struct sim_case *test = lists[i]; test->name; test++) {
			if (argc == 3 || argc > 4 || (argc > 1 && strcmp(argv[1], test->name)))
				continue;
			found = true;
			if (argc == 4)
				run_round(test, sim_variant_find(argv[2]),
					  strtoul(argv[3], NULL, 10));
			else
				run(test);
		}
	}
	if (!found)
		fprintf(stderr, "usage: %s [NAME [VARIANT ROUND]]\n", program);
	return found ? 0 : 2;
}
