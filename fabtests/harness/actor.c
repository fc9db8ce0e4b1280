#include "actor.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <regex.h>
#include <signal.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/relocation.h"

#define CHANNEL 3
#define LOG_SHOWN 6000

/* An actor is a fork, so a function has the same address on both sides. */
struct order {
	step_function *step;
	alignas(max_align_t) char argument[1024];
};

static LIST_HEAD(, actor) actors = LIST_HEAD_INITIALIZER(actors);
static pid_t case_process;

const char *actor_plugin_path(unsigned rank)
{
	return getenv(rank % 2 ? "WEFT_TEST_ODD_PATH" : "WEFT_TEST_EVEN_PATH");
}

static _Noreturn void serve(unsigned rank, int channel, int log)
{
	static struct node node;
	struct order order;

	must_system(dup2(log, STDERR_FILENO));
	must_system(dup2(channel, CHANNEL));
	must_system(fcntl(CHANNEL, F_SETFD, FD_CLOEXEC));
	closefrom(CHANNEL + 1);
	node.rank = rank;
	if (actor_plugin_path(rank)) {
		must_system(setenv("FI_PROVIDER_PATH", actor_plugin_path(rank), 1));
		/* The release has no FI_HMEM. */
		must_system(unsetenv("WEFT_TEST_GPU"));
		relocation = NULL;
	}
	while (recv(CHANNEL, &order, sizeof(order), 0) == sizeof(order)) {
		order.step(&node, order.argument);
		must_system(send(CHANNEL, &order, sizeof(order), MSG_NOSIGNAL));
	}
	fail("the case has gone");
}

/*
 * The suite shows this output only if the case failed. All logs are read before any actor is
 * killed, or they would end with the survivors' complaints about that.
 */
static void end_case(void)
{
	struct actor *actor;

	if (getpid() != case_process)
		return;
	LIST_FOREACH(actor, &actors, entry)
	{
		char *log = read_whole(actor->log);
		size_t size = strlen(log);

		if (size)
			fprintf(stderr, "-- log of rank %u:\n%s", actor->rank,
				log + (size > LOG_SHOWN ? size - LOG_SHOWN : 0));
		free(log);
	}
	LIST_FOREACH(actor, &actors, entry)
	{
		if (actor->process) {
			kill(actor->process, SIGKILL);
			waitpid(actor->process, NULL, 0);
		}
	}
}

static struct actor *launch(unsigned rank, const union address *address, int port_holder)
{
	struct actor *actor = allocate(sizeof(*actor));
	int channel[2];

	if (!case_process) {
		case_process = getpid();
		atexit(end_case);
	}
	must_system(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, channel));
	*actor = (struct actor){ .rank = rank,
				 .address = *address,
				 .channel = channel[0],
				 .log = memfd_create("log", 0),
				 .port_holder = port_holder };
	must_system(actor->log);
	LIST_INSERT_HEAD(&actors, actor, entry);
	actor->process = fork_dependent();
	if (actor->process == 0)
		serve(rank, channel[1], actor->log);
	close(channel[1]);
	return actor;
}

struct actor *actor_start(void)
{
	static unsigned started;
	union address address = address_parse(local_address(), 0);
	int port_holder = address_reserve(&address);

	return launch(started++ % RANK_LIMIT, &address, port_holder);
}

struct actor *actor_start_at(unsigned rank, const union address *address)
{
	return launch(rank, address, -1);
}

struct actor *actor_succeed(const struct actor *predecessor)
{
	check(!predecessor->process);
	return launch(predecessor->rank, &predecessor->address, dup(predecessor->port_holder));
}

static void take_answer(struct actor *actor, struct order *answer)
{
	struct pollfd wait = { .fd = actor->channel, .events = POLLIN };

	require(poll(&wait, 1, (int)(WAIT_SECONDS * 1000)) == 1, "rank %u does not answer",
		actor->rank);
	if (recv(actor->channel, answer, sizeof(*answer), 0) != sizeof(*answer)) {
		actor_reap(actor, 0);
		fail("rank %u left in the middle of a step", actor->rank);
	}
	actor->unanswered--;
}

void actor_order(struct actor *actor, step_function *step, const void *argument, size_t size)
{
	struct order order = { .step = step }, answer;

	check(size <= sizeof(order.argument));
	if (size)
		memcpy(order.argument, argument, size);
	/* Neither direction of the channel may fill up. */
	if (actor->unanswered == 32)
		take_answer(actor, &answer);
	require(send(actor->channel, &order, sizeof(order), MSG_NOSIGNAL) == sizeof(order),
		"rank %u has died", actor->rank);
	actor->unanswered++;
}

void actor_collect(struct actor *actor, void *argument, size_t size)
{
	struct order answer;

	while (actor->unanswered) {
		take_answer(actor, &answer);
		if (size)
			memcpy(argument, answer.argument, size);
	}
}

void actor_await(struct actor *actor)
{
	actor_collect(actor, NULL, 0);
}

bool actor_is_idle(struct actor *actor)
{
	struct order answer;
	ssize_t size = 0;

	while (actor->unanswered &&
	       (size = recv(actor->channel, &answer, sizeof(answer), MSG_DONTWAIT)) > 0)
		actor->unanswered--;
	return size >= 0 || errno != EAGAIN;
}

void actor_run(struct actor *actor, step_function *step, void *argument, size_t size)
{
	actor_order(actor, step, argument, size);
	actor_collect(actor, argument, size);
}

static int await_status(const struct actor *actor, int options)
{
	double limit = now() + WAIT_SECONDS;
	int status;

	while (waitpid(actor->process, &status, options | WNOHANG) != actor->process) {
		require(now() < limit, "rank %u neither ends nor stops", actor->rank);
		nap(0.001);
	}
	return status;
}

void actor_stop(struct actor *actor)
{
	check(actor->process);
	must_system(kill(actor->process, SIGSTOP));
	check(WIFSTOPPED(await_status(actor, WUNTRACED)));
}

void actor_continue(struct actor *actor)
{
	check(actor->process);
	must_system(kill(actor->process, SIGCONT));
}

void actor_reap(struct actor *actor, int signal)
{
	int status = await_status(actor, 0);

	actor->process = 0;
	close(actor->channel);
	if (WIFSIGNALED(status))
		require(WTERMSIG(status) == signal, "rank %u died: %s", actor->rank,
			strsignal(WTERMSIG(status)));
	else
		require(status == 0 && !signal, "rank %u exited with status %d", actor->rank,
			WEXITSTATUS(status));
}

void actor_kill(struct actor *actor)
{
	check(actor->process);
	must_system(kill(actor->process, SIGKILL));
	actor_reap(actor, SIGKILL);
}

static void close_and_exit(struct node *node, void *unused)
{
	node_close(node);
	exit(EXIT_SUCCESS);
}

void actor_dismiss(struct actor *actor)
{
	actor_order(actor, close_and_exit, NULL, 0);
	actor_reap(actor, 0);
}

void actor_dismiss_all(void)
{
	struct actor *actor;

	LIST_FOREACH(actor, &actors, entry)
	{
		if (actor->process)
			actor_await(actor);
	}
	LIST_FOREACH(actor, &actors, entry)
	{
		if (actor->process)
			actor_order(actor, close_and_exit, NULL, 0);
	}
	LIST_FOREACH(actor, &actors, entry)
	{
		if (actor->process)
			actor_reap(actor, 0);
	}
}

void actor_forget(struct actor *actor)
{
	check(!actor->process);
	LIST_REMOVE(actor, entry);
	close(actor->log);
	close(actor->port_holder);
	free(actor);
}

/* Counts the lines of the log that match, and copies the first of them to first. */
static unsigned search_log(const struct actor *actor, const char *pattern, char *first, size_t size)
{
	char *log = read_whole(actor->log), *rest = log;
	unsigned count = 0;
	regex_t regex;

	require(!regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB), "bad pattern %s", pattern);
	while (rest) {
		const char *line = strsep(&rest, "\n");

		if (!regexec(&regex, line, 0, NULL, 0) && !count++)
			snprintf(first, size, "%s", line);
	}
	regfree(&regex);
	free(log);
	return count;
}

unsigned actor_logged(const struct actor *actor, const char *format, ...)
{
	char pattern[512], first[512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(pattern, sizeof(pattern), format, arguments);
	va_end(arguments);
	return search_log(actor, pattern, first, sizeof(first));
}

void actor_expect_unlogged(const struct actor *actor, const char *pattern)
{
	char first[512];

	require(!search_log(actor, pattern, first, sizeof(first)), "rank %u logged: %s",
		actor->rank, first);
}
