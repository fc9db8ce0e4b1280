#include "suite.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "actor.h"
#include "support/key.h"

static enum {
	QUICK,
	USUAL,
	FULL
} scale = USUAL;
static bool keep_log_level, load_late;

void suite_keep_log_level(void)
{
	keep_log_level = true;
}

void suite_load_providers_late(void)
{
	load_late = true;
}

size_t scaled(size_t quick, size_t usual, size_t full)
{
	const size_t figures[] = { [QUICK] = quick, [USUAL] = usual, [FULL] = full };

	return figures[scale];
}

void need_sockets(void)
{
	if (!over_sockets())
		skip("this core has no sockets");
}

void need_core(void)
{
	if (shared_memory_is_on())
		skip("about the core: needs FI_OFI_WEFT_SHM=0");
}

static void prepare(void)
{
	struct rlimit descriptors;
	struct fi_param *parameters;
	int count;

	must_system(getrlimit(RLIMIT_NOFILE, &descriptors));
	descriptors.rlim_cur = descriptors.rlim_max;
	must_system(setrlimit(RLIMIT_NOFILE, &descriptors));
	/* Hints select the provider; the variable would hide the others from the tests. */
	provider_name();
	unsetenv("FI_PROVIDER");
	if (keep_log_level)
		unsetenv("FI_LOG_LEVEL");
	else
		setenv("FI_LOG_LEVEL", "warn", 0);
	if (getenv("WEFT_TEST_KEY"))
		use_key(JOB_KEY);
	/* The release has no shared memory. */
	if (actor_plugin_path(0) || actor_plugin_path(1))
		allow_core_traffic();
	/*
	 * Loading the providers is slow, so do it once for all the processes to come. Not on verbs,
	 * though: it opens the device, and a killed process would leave its queue pairs behind.
	 */
	if (load_late || !over_sockets() || actor_plugin_path(0) || actor_plugin_path(1))
		return;
	must(fi_getparams(&parameters, &count));
	fi_freeparams(parameters);
}

static bool take_option(const char *word)
{
	if (!strcmp(word, "--quick"))
		scale = QUICK;
	else if (!strcmp(word, "--full"))
		scale = FULL;
	else
		return false;
	return true;
}

static void run_case(const struct test_case *test)
{
	test->run();
	actor_dismiss_all();
}

int suite_main(int argc, char **argv, const struct test_case *cases, size_t count, unsigned at_once)
{
	struct runner runner = {
		.usage = "[--quick | --full] [--verbose] [--list] [CASE...]",
		.cases = cases,
		.count = count,
		.take_option = take_option,
		.run = run_case,
		.processes = at_once,
	};

	/* The guest is emulated, and some twenty times slower. */
	if (getenv("WEFT_LAB_NODE"))
		scale = QUICK;
	runner_select(&runner, argc - 1, argv + 1);
	prepare();
	return runner_run(&runner);
}
