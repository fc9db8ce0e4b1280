/* Runs a table of cases and reports them in TAP, for the programs that do not use Criterion. */
#ifndef SUPPORT_RUNNER_H
#define SUPPORT_RUNNER_H

#include "check.h"

#define CASE_LIMIT 512
#define EXIT_SKIP 77

struct test_case {
	const char *name;
	void (*run)(void);
	const char *group; /* a further word that selects it, or NULL */
	bool is_optional;  /* it runs only if the command line selects it */
	const void *data;  /* for the runner's run function */
};

struct runner {
	const char *usage; /* the program's arguments */
	const struct test_case *cases;
	size_t count;
	/* Returns whether the word is an option of the program's. May be NULL. */
	bool (*take_option)(const char *word);
	/* Runs one case, with the set-up and clean-up that the program's cases share. */
	void (*run)(const struct test_case *test);
	/*
	 * Each case runs in a child process, and so many run side by side. With 0 they run in this
	 * process, and the first failure ends it.
	 */
	unsigned processes;
	bool is_verbose; /* shows the standard error of children that pass, too */
	bool is_silent;  /* prints no TAP; only without child processes */
	bool chosen[CASE_LIMIT];
};

/*
 * Selects the cases that the words name, or with no such word those that are not optional. A word
 * is a name, a group or an extended glob(7) pattern. Exits after "--list", which prints the names,
 * and with status 2 if a word or the whole command line selects nothing.
 */
void runner_select(struct runner *runner, int count, char **words);
/* Runs the selected cases in the order of the table. Returns the program's exit status. */
int runner_run(const struct runner *runner);

/* Runs one case in this process. Returns why it was skipped, or NULL. */
const char *runner_try(void (*run)(const struct test_case *test), const struct test_case *test);

/* Ends the running case as skipped. The report shows the reason, which must stay valid. */
_Noreturn void skip(const char *reason);
/* Adds a line, such as a measured figure, to the running case's report. */
void note(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
