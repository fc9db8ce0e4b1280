/* sim_cases [NAME...] runs the named cases, and sim_cases NAME VARIANT ROUND replays one world. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "cases/cases.h"
#include "support/runner.h"

static const char *replay_variant, *replay_round;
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

static bool runs_in(const struct sim_case *test, const char *variant)
{
	if (test->is_long)
		return !strcmp(variant, "verbs-1.17-shared") || !strcmp(variant, "tcp-2.6-link");
	return !test->only || !strncmp(variant, test->only, strlen(test->only));
}

static void run(const struct test_case *entry)
{
	const struct sim_case *test = entry->data;
	unsigned worlds = 0;

	if (replay_variant) {
		run_round(test, sim_variant_find(replay_variant), strtoul(replay_round, NULL, 10));
		return;
	}
	for (unsigned variant = 0; variant < SIM_VARIANTS; variant++) {
		if (!runs_in(test, sim_variant_name(variant)))
			continue;
		for (unsigned round = 0; run_round(test, variant, round); round++)
			worlds++;
		worlds++;
	}
	require(worlds, "%s runs in no variant", test->name);
	note("%u worlds", worlds);
}

int main(int argc, char **argv)
{
	const struct sim_case *const lists[] = {
		field_cases,       dial_cases,          life_cases,
		close_cases,       exit_cases,          defect_cases,
		limit_cases,       slow_peer_cases,     wait_cases,
		name_cases,        transfer_cases,      structure_cases,
		worker_cases,      local_path_cases,    local_peer_cases,
		local_offer_cases, failover_cases,      striping_cases,
		budget_cases,      receive_queue_cases, lease_cases,
		quiet_write_cases, device_cases,        gpu_cases,
		corking_cases,     infiniband_cases,    infiniband_name_cases,
		key_cases,         checksum_cases
	};
	struct test_case cases[CASE_LIMIT];
	struct runner runner = {
		.usage = "[--list] [NAME... | NAME VARIANT ROUND]",
		.cases = cases,
		.run = run,
	};

	program = argv[0];
	for (size_t i = 0; i < weft_count(lists); i++) {
		for (const struct sim_case *test = lists[i]; test->name; test++) {
			check(runner.count < CASE_LIMIT);
			cases[runner.count++] =
				(struct test_case){ .name = test->name, .data = test };
		}
	}
	if (argc == 4 && isdigit((unsigned char)*argv[3])) {
		replay_variant = argv[2];
		replay_round = argv[3];
	}
	runner_select(&runner, replay_variant ? 1 : argc - 1, argv + 1);
	return runner_run(&runner);
}
