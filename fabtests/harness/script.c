#include "script.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "breaker.h"

struct opening {
	struct node_options options;
	union address address;
};

struct insertion {
	unsigned rank;
	union address address;
	uint64_t flags;
};

struct watching {
	double seconds;
	struct statistics stats;
};

struct orphan {
	void (*prepare)(void);
	pid_t process, owner;
};

struct reading {
	unsigned rank;
	struct fi_weft_counters counters;
};

struct rail_reading {
	size_t rail;
	struct fi_weft_rail_counters counters;
};

static void open_step(struct node *node, void *argument)
{
	const struct opening *opening = argument;

	node_close_endpoint(node);
	node->options = opening->options;
	if (!node->domain)
		node_open_domain(node, &opening->address);
	node_open_endpoint(node, &opening->address);
}

void open_endpoint(struct actor *actor, const struct node_options *options)
{
	struct opening opening = { .address = actor->address };

	if (options)
		opening.options = *options;
	actor_order(actor, open_step, &opening, sizeof(opening));
}

static void close_step(struct node *node, void *unused)
{
	node_close_endpoint(node);
}

void close_endpoint(struct actor *actor)
{
	actor_order(actor, close_step, NULL, 0);
}

struct actor *start_node(const struct node_options *options)
{
	struct actor *actor = actor_start();

	open_endpoint(actor, options);
	actor_await(actor);
	return actor;
}

void start_pair(struct actor **first, struct actor **second, const struct node_options *options)
{
	*first = actor_start();
	*second = actor_start();
	open_endpoint(*first, options);
	open_endpoint(*second, options);
	introduce(*first, *second);
	actor_await(*first);
	actor_await(*second);
}

static void insert_step(struct node *node, void *argument)
{
	const struct insertion *peer = argument;

	node_insert(node, peer->rank, &peer->address, peer->flags);
}

void make_known_with(struct actor *actor, const struct actor *peer, uint64_t flags)
{
	struct insertion insertion = { peer->rank, peer->address, flags };

	actor_order(actor, insert_step, &insertion, sizeof(insertion));
}

void make_known(struct actor *actor, const struct actor *peer)
{
	make_known_with(actor, peer, 0);
}

static void remove_step(struct node *node, void *rank)
{
	node_remove(node, *(unsigned *)rank);
}

void make_unknown(struct actor *actor, const struct actor *peer)
{
	actor_order(actor, remove_step, &peer->rank, sizeof(peer->rank));
}

void introduce(struct actor *first, struct actor *second)
{
	make_known(first, second);
	make_known(second, first);
}

static void post_step(struct node *node, void *batch)
{
	traffic_post(node, batch);
}

void post_batch(struct actor *actor, const struct batch *batch)
{
	actor_order(actor, post_step, batch, sizeof(*batch));
}

static void cancel_step(struct node *node, void *unused)
{
	traffic_cancel(node);
}

void cancel_all(struct actor *actor)
{
	actor_order(actor, cancel_step, NULL, 0);
}

static void finish_step(struct node *node, void *unused)
{
	traffic_finish(node);
}

void finish(struct actor *actor)
{
	actor_order(actor, finish_step, NULL, 0);
}

void finish_both(struct actor *first, struct actor *second)
{
	finish(first);
	finish(second);
	actor_await(first);
	actor_await(second);
}

void make_contact(struct actor *dialer, struct actor *listener)
{
	post(dialer, SEND, listener, 1, .size = 8);
	post(listener, RECEIVE, dialer, 1, .size = 8);
	finish_both(dialer, listener);
}

void exchange(struct actor *first, struct actor *second, unsigned count, size_t size)
{
	post(first, SEND, second, count, .size = size);
	post(second, RECEIVE, first, count, .size = size);
	post(second, SEND, first, count, .size = size);
	post(first, RECEIVE, second, count, .size = size);
	finish_both(first, second);
}

static void die_step(struct node *node, void *unused)
{
	raise(SIGKILL);
}

void die(struct actor *actor)
{
	actor_order(actor, die_step, NULL, 0);
}

static void orphan_step(struct node *node, void *argument)
{
	struct orphan *orphan = argument;
	int settled[2];

	must_system(pipe2(settled, O_CLOEXEC));
	orphan->process = fork();
	must_system(orphan->process);
	if (orphan->process == 0) {
		alarm((unsigned)WAIT_SECONDS);
		orphan->prepare();
		close(settled[1]);
		pause();
		_exit(EXIT_FAILURE);
	}
	close(settled[1]);
	check(read(settled[0], &(char){ 0 }, 1) == 0);
	close(settled[0]);
}

static void end_orphan(int status, void *argument)
{
	const struct orphan *orphan = argument;

	if (getpid() == orphan->owner) {
		kill(orphan->process, SIGKILL);
		waitpid(orphan->process, NULL, 0);
	}
}

pid_t leave_orphan(struct actor *actor, void (*prepare)(void))
{
	static struct orphan orphan;

	check(!orphan.process);
	orphan = (struct orphan){ .prepare = prepare, .owner = getpid() };
	/* It becomes our child, so its number is not reused before we kill it. */
	must_system(prctl(PR_SET_CHILD_SUBREAPER, 1));
	actor_run(actor, orphan_step, &orphan, sizeof(orphan));
	on_exit(end_orphan, &orphan);
	return orphan.process;
}

static void settle_step(struct node *node, void *stats)
{
	*(struct statistics *)stats = traffic_settle(node);
}

struct statistics settle(struct actor *actor)
{
	struct statistics stats = { 0 };

	actor_run(actor, settle_step, &stats, sizeof(stats));
	return stats;
}

static void watch_step(struct node *node, void *argument)
{
	struct watching *watching = argument;
	double limit = now() + watching->seconds;

	traffic_poll(node);
	while (traffic_wait(node, limit - now()))
		continue;
	watching->stats = traffic_statistics(node);
}

struct statistics watch(struct actor *actor, double seconds)
{
	struct watching watching = { .seconds = seconds };

	actor_run(actor, watch_step, &watching, sizeof(watching));
	return watching.stats;
}

static void counters_step(struct node *node, void *argument)
{
	struct reading *reading = argument;

	reading->counters = node_counters(node, reading->rank);
}

struct fi_weft_counters peer_counters(struct actor *actor, const struct actor *peer)
{
	struct reading reading = { .rank = peer ? peer->rank : ANY_RANK };

	actor_run(actor, counters_step, &reading, sizeof(reading));
	return reading.counters;
}

struct fi_weft_counters counters(struct actor *actor)
{
	return peer_counters(actor, NULL);
}

static void rail_step(struct node *node, void *argument)
{
	struct rail_reading *reading = argument;

	require(read_rail_counters(node->ep, reading->rail, &reading->counters),
		"the endpoint has no rail %zu", reading->rail);
}

struct fi_weft_rail_counters rail_counters(struct actor *actor, size_t rail)
{
	struct rail_reading reading = { .rail = rail };

	actor_run(actor, rail_step, &reading, sizeof(reading));
	return reading.counters;
}

void await_unexpected(struct actor *actor, size_t depth)
{
	eventually(counters(actor).unexpected_depth == depth);
}

static void reset_step(struct node *node, void *count)
{
	*(unsigned *)count = break_connections();
}

unsigned reset_connections(struct actor *actor)
{
	unsigned count = 0;

	actor_run(actor, reset_step, &count, sizeof(count));
	return count;
}

struct statistics expect_failures(struct actor *actor, const struct actor *peer, unsigned count,
				  int error)
{
	struct statistics stats = settle(actor);
	const char *name = address_text(&peer->address);

	require(stats.failed == count, "%u operations failed, not %u: %s", stats.failed, count,
		stats.text);
	require(stats.error == error, "the error is \"%s\", not \"%s\": %s",
		fi_strerror(stats.error), fi_strerror(error), stats.text);
	require(strstr(stats.text, name), "\"%s\" does not name the peer, %s", stats.text, name);
	return stats;
}

void expect_drained(struct actor *actor)
{
	eventually(counters(actor).pending_ops == 0);
	eventually(counters(actor).unacked_packets == 0);
	eventually(counters(actor).wire_ids == 0);
	check(counters(actor).unexpected_depth == 0);
}

void expect_quiet(struct actor *actor)
{
	if (actor->process)
		actor_await(actor);
	actor_expect_unlogged(actor, PROVIDER_LINE);
}

double await_line(struct actor *actor, const char *before, const struct actor *peer,
		  const char *after, double seconds)
{
	const char *name = address_text(&peer->address);
	double started = now();

	for (; !actor_logged(actor, "%s%s%s", before, name, after); nap(0.05))
		require(now() - started < seconds, "rank %u did not log \"%s%s%s\" within %.0f s",
			actor->rank, before, name, after, seconds);
	return now() - started;
}
