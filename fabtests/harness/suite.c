#include "suite.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "actor.h"
#include "check.h"

#define CASE_LIMIT 32

struct run {
	const struct test_case *test;
	pid_t process;
	int notes, details;
	double started;
};

static enum {
	QUICK,
	USUAL,
	FULL
} scale = USUAL;
static bool verbose, keep_log_level;

void suite_keep_log_level(void)
{
	keep_log_level = true;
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
	/*
	 * Loading the providers is slow, so do it once for all the processes to come. Not on verbs,
	 * though: it opens the device, and a killed process would leave its queue pairs behind.
	 */
	if (!over_sockets() || actor_plugin_path(0) || actor_plugin_path(1))
		return;
	must(fi_getparams(&parameters, &count));
	fi_freeparams(parameters);
}

static void start(struct run *run)
{
	run->notes = memfd_create("notes", 0);
	run->details = memfd_create("details", 0);
	run->started = now();
	fflush(stdout);
	run->process = fork_dependent();
	if (run->process)
		return;
	must_system(dup2(run->notes, STDOUT_FILENO));
	must_system(dup2(run->details, STDERR_FILENO));
	run->test->run();
	actor_dismiss_all();
	exit(EXIT_SUCCESS);
}

static double seconds_of(struct timeval time)
{
	return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

/* Returns whether the case failed. */
static bool report(const struct run *run, size_t number, int status, const struct rusage *cost)
{
	char *notes = read_whole(run->notes), *details = read_whole(run->details);
	bool skipped = WIFEXITED(status) && WEXITSTATUS(status) == EXIT_SKIP;
	bool failed = status && !skipped;

	if (skipped)
		printf("ok %zu - %s # SKIP %s", number, run->test->name, notes);
	else
		printf("%sok %zu - %s (%.1f s, %.1f s of processor)\n%s", failed ? "not " : "",
		       number, run->test->name, now() - run->started,
		       seconds_of(cost->ru_utime) + seconds_of(cost->ru_stime), notes);
	fflush(stdout);
	/* Of a program that speaks TAP, Meson shows only the standard error. */
	if (failed || verbose)
		fprintf(stderr, "-- %s\n%s", run->test->name, details);
	free(notes);
	free(details);
	return failed;
}

/* Every wait within a case has a deadline, so a case always ends. */
static int run_all(struct run *runs, size_t count, unsigned at_once)
{
	size_t started = 0, ended = 0;
	bool failed = false;

	printf("1..%zu\n", count);
	while (ended < count) {
		struct rusage cost;
		pid_t process;
		int status;

		while (started < count && started - ended < at_once)
			start(&runs[started++]);
		process = wait4(-1, &status, 0, &cost);
		must_system(process);
		for (size_t i = 0; i < started; i++)
			if (runs[i].process == process)
				failed |= report(&runs[i], ++ended, status, &cost);
	}
	return failed;
}

static const struct test_case *find(const char *name, const struct test_case *cases, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!strcmp(name, cases[i].name))
			return &cases[i];
	fprintf(stderr, "options: [--quick | --full] [--verbose] [CASE...]\ncases:\n");
	for (size_t i = 0; i < count; i++)
		fprintf(stderr, "  %s\n", cases[i].name);
	exit(2);
}

int suite_main(int argc, char **argv, const struct test_case *cases, size_t count, unsigned at_once)
{
	struct run runs[CASE_LIMIT] = { 0 };
	size_t chosen = 0;

	require_that(count <= CASE_LIMIT && argc <= CASE_LIMIT);
	/* The lab is emulated, and some twenty times slower. */
	if (getenv("WEFT_LAB_NODE"))
		scale = QUICK;
	for (int i = 1; i < argc; i++) {
		if (!strcmp(argv[i], "--quick"))
			scale = QUICK;
		else if (!strcmp(argv[i], "--full"))
			scale = FULL;
		else if (!strcmp(argv[i], "--verbose"))
			verbose = true;
		else
			runs[chosen++].test = find(argv[i], cases, count);
	}
	if (!chosen)
		for (; chosen < count; chosen++)
			runs[chosen].test = &cases[chosen];
	prepare();
	return run_all(runs, chosen, at_once);
}
