/*
 * Passes 8-byte tagged messages between two endpoints of one process, for callgrind to count what
 * happens inside run_counted. It prints the name and the number of messages of each pattern.
 */
#include <err.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests.h"

enum {
	WARM_UP_MESSAGES = 1024,
	COUNTED_MESSAGES = 8192,
	PATIENT_POLLS = 4,
	STALL_SECONDS = 60,
};

struct pattern {
	const char *name;
	size_t window;
	bool alternates;
};

static const struct pattern patterns[] = {
	{ "ping-pong", 1, true },
	{ "one-way", 1, false },
	{ "window", WINDOW, false },
};

static struct fabric ends[2];

void give_up(enum outcome outcome, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	verrx(EXIT_FAILURE, format, arguments);
}

static void progress_both(void)
{
	transfer_progress(&ends[0]);
	transfer_progress(&ends[1]);
}

/* An end that has its completions is polled only if the other seems to need that. */
static void pass(struct fabric *from, struct fabric *to, size_t window)
{
	struct patience sending = { 0 }, receiving = { 0 };

	for (size_t i = 0; i < window; i++)
		transfer_receive(to, 0, SMALL, TAG_DATA);
	for (size_t i = 0; i < window; i++)
		transfer_send(from, 0, SMALL, TAG_DATA);
	while (from->pending_sends || to->unclaimed_receives < window) {
		if (from->pending_sends || receiving.empty_polls > PATIENT_POLLS)
			transfer_poll(from, &sending);
		if (to->unclaimed_receives < window || sending.empty_polls > PATIENT_POLLS)
			transfer_poll(to, &receiving);
	}
	to->unclaimed_receives = 0;
}

static void run(const struct pattern *pattern, size_t messages)
{
	for (size_t turn = 0; turn < messages / pattern->window; turn++) {
		size_t from = pattern->alternates ? turn % 2 : 0;

		pass(&ends[from], &ends[1 - from], pattern->window);
	}
}

static void run_counted(const struct pattern *pattern)
{
	run(pattern, COUNTED_MESSAGES);
	transfer_verify(&ends[1], SMALL);
}

static void open_ends(const char *provider)
{
	const struct fabric_plan plan = { .provider = provider,
					  .address = "127.0.0.1",
					  .routes = 1,
					  .largest_message = SMALL,
					  .most_pending = 2 * (size_t)WINDOW };
	struct name names[2];

	for (int i = 0; i < 2; i++) {
		ends[i].stall_seconds = STALL_SECONDS;
		ends[i].while_waiting = progress_both;
		fabric_open(&ends[i], &plan);
		ends[i].routes[0].endpoint = fabric_add_endpoint(&ends[i], &names[i]);
		transfer_prepare(&ends[i], SMALL);
	}
	for (int i = 0; i < 2; i++)
		ends[i].routes[0].address = fabric_insert(&ends[i], &names[1 - i]);
}

int main(int argc, char **argv)
{
	/* Called through a pointer, so that it keeps its name and a body of its own. */
	void (*volatile counted)(const struct pattern *) = run_counted;

	if (argc != 2 || argv[1][0] == '-')
		errx(2, "usage: count_messages PROVIDER");
	/* The count is of the path through the core. */
	setenv(SHM_VARIABLE, "0", 1);
	open_ends(argv[1]);
	for (size_t i = 0; i < COUNT_OF(patterns); i++) {
		run(&patterns[i], WARM_UP_MESSAGES);
		transfer_prepare(&ends[1], SMALL);
		counted(&patterns[i]);
		printf("%s %d\n", patterns[i].name, COUNTED_MESSAGES);
	}
	fabric_close(&ends[0]);
	fabric_close(&ends[1]);
	return EXIT_SUCCESS;
}
