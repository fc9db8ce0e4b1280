#include "runner.h"

#include <errno.h>
#include <fnmatch.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "clock.h"
#include "process.h"

struct run {
	const struct test_case *test;
	double started;
	pid_t process;
	int notes, details; /* files that take a child's standard output and standard error */
};

static jmp_buf *skipping;
static const char *skip_reason;

void skip(const char *reason)
{
	skip_reason = reason;
	if (skipping)
		longjmp(*skipping, 1);
	dprintf(STDOUT_FILENO, "%s", reason);
	exit(EXIT_SKIP);
}

void note(const char *format, ...)
{
	char text[512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	dprintf(STDOUT_FILENO, "#   %s\n", text);
}

static void list(const struct runner *runner, FILE *file, const char *indent)
{
	for (const struct test_case *test = runner->cases; test < runner->cases + runner->count;
	     test++)
		fprintf(file, "%s%s%s%s\n", indent, test->name, test->group ? ", in group " : "",
			test->group ?: "");
}

static _Noreturn void usage(const struct runner *runner)
{
	fprintf(stderr, "usage: %s %s\ncases:\n", program_invocation_short_name, runner->usage);
	list(runner, stderr, "  ");
	exit(2);
}

/* A NULL word selects the cases that are not optional. */
static void select_word(struct runner *runner, const char *word)
{
	bool found = false;

	for (size_t i = 0; i < runner->count; i++) {
		const struct test_case *test = &runner->cases[i];

		if (word ? !fnmatch(word, test->name, FNM_EXTMATCH) ||
				    (test->group && !strcmp(word, test->group))
			 : !test->is_optional)
			found = runner->chosen[i] = true;
	}
	if (!found)
		usage(runner);
}

void runner_select(struct runner *runner, int count, char **words)
{
	bool any = false;

	check(runner->count <= CASE_LIMIT);
	for (int i = 0; i < count; i++) {
		if (!strcmp(words[i], "--list")) {
			list(runner, stdout, "");
			exit(EXIT_SUCCESS);
		} else if (!strcmp(words[i], "--verbose")) {
			runner->is_verbose = true;
		} else if (!runner->take_option || !runner->take_option(words[i])) {
			select_word(runner, words[i]);
			any = true;
		}
	}
	if (!any)
		select_word(runner, NULL);
}

const char *runner_try(void (*run)(const struct test_case *test), const struct test_case *test)
{
	static jmp_buf here;

	skip_reason = NULL;
	skipping = &here;
	if (!setjmp(here))
		run(test);
	skipping = NULL;
	return skip_reason;
}

/* skipped is the reason for a skip, or NULL. */
static void report(const struct run *run, size_t number, bool failed, const char *skipped,
		   const struct rusage *cost)
{
	printf("%sok %zu - %s ", failed ? "not " : "", number, run->test->name);
	if (skipped)
		printf("# SKIP %s\n", skipped);
	else if (!cost)
		printf("(%.3f s)\n", now() - run->started);
	else
		printf("(%.1f s, %.1f s of processor)\n", now() - run->started,
		       (double)(cost->ru_utime.tv_sec + cost->ru_stime.tv_sec) +
			       (double)(cost->ru_utime.tv_usec + cost->ru_stime.tv_usec) / 1e6);
}

static void run_here(const struct runner *runner, struct run *run, size_t number)
{
	const char *skipped;

	/* A failure ends the process, so the name comes first. */
	if (!runner->is_silent)
		printf("# %s\n", run->test->name);
	fflush(stdout);
	run->started = now();
	skipped = runner_try(runner->run, run->test);
	if (!runner->is_silent)
		report(run, number, false, skipped, NULL);
}

static void start_child(const struct runner *runner, struct run *run)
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
	runner->run(run->test);
	exit(EXIT_SUCCESS);
}

/* Returns whether the case failed. */
static bool report_child(const struct runner *runner, const struct run *run, size_t number,
			 int status, const struct rusage *cost)
{
	char *notes = read_whole(run->notes), *details = read_whole(run->details);
	bool skipped = status == W_EXITCODE(EXIT_SKIP, 0), failed = status && !skipped;

	report(run, number, failed, skipped ? notes : NULL, cost);
	fputs(skipped ? "" : notes, stdout);
	fflush(stdout);
	/* Of a program that speaks TAP, Meson shows only the standard error. */
	if (failed || runner->is_verbose)
		fprintf(stderr, "-- %s\n%s", run->test->name, details);
	free(notes);
	free(details);
	return failed;
}

/* This wait needs no deadline, since every wait within a case has one. */
static int run_children(const struct runner *runner, struct run *runs, size_t count)
{
	size_t started = 0, ended = 0;
	bool failed = false;

	while (ended < count) {
		struct rusage cost;
		pid_t process;
		int status;

		while (started < count && started - ended < runner->processes)
			start_child(runner, &runs[started++]);
		process = wait4(-1, &status, 0, &cost);
		must_system(process);
		for (size_t i = 0; i < started; i++) {
			if (runs[i].process == process)
				failed |= report_child(runner, &runs[i], ++ended, status, &cost);
		}
	}
	return failed;
}

int runner_run(const struct runner *runner)
{
	struct run runs[CASE_LIMIT];
	size_t count = 0;

	for (size_t i = 0; i < runner->count; i++) {
		if (runner->chosen[i])
			runs[count++] = (struct run){ .test = &runner->cases[i] };
	}
	if (!runner->is_silent)
		printf("1..%zu\n", count);
	if (runner->processes)
		return run_children(runner, runs, count);
	for (size_t i = 0; i < count; i++)
		run_here(runner, &runs[i], i + 1);
	return EXIT_SUCCESS;
}
