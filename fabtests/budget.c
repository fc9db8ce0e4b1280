/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A domain never has more connections than its budget, and running short of them only slows a job.
 * Every endpoint exchanges verified messages with every other, and each process has one domain.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "harness/local.h"

#define ROUNDS 2
#define SAMPLE_SECONDS 0.005
/* A handshake that gets no answer for so long may be given up, which its peer counts as a break. */
#define PATIENCE_SECONDS 0.5

struct job {
	unsigned processes, endpoints; /* the endpoints of each process */
	unsigned budget;               /* 0 leaves the default */
	unsigned descriptor_limit;     /* 0 leaves the machine's */
	unsigned descriptors_left;     /* unless 0, the application takes all but so many */
	bool receives_come_late;       /* so that long sends wait on parked peers */
};

/* What one process has counted, over its endpoints. */
struct tally {
	uint64_t connections, attempts, parks, breaks, failures, shm_bytes, core_bytes;
};

/* Both are set before the actors are forked. */
static struct job job;
static union address names[RANK_LIMIT];

static struct actor *actors[RANK_LIMIT];

static unsigned all_endpoints(void)
{
	return job.processes * job.endpoints;
}

/* The ranks of a process are its own, and those that are a multiple of job.processes above it. */
static void open_siblings(struct node *first, void *unused)
{
	for (unsigned rank = first->rank + job.processes; rank < all_endpoints();
	     rank += job.processes)
		node_add_sibling(first, rank, &names[rank]);
	for (struct node *node = first; node; node = node->sibling)
		for (unsigned rank = 0; rank < all_endpoints(); rank++)
			node_insert(node, rank, &names[rank], 0);
}

/* They are held until the process ends. */
static void take_descriptors(struct node *first, void *unused)
{
	int last = -1;

	for (int next; (next = open("/dev/null", O_RDONLY | O_CLOEXEC)) >= 0;)
		last = next;
	for (unsigned i = 0; i < job.descriptors_left; i++)
		must_system(close(last - (int)i));
}

static struct tally add_up(const struct node *first)
{
	struct tally sum = { 0 };

	for (const struct node *node = first; node; node = node->sibling) {
		struct fi_weft_counters counted = node_counters(node, ANY_RANK);

		sum.connections += counted.connections;
		sum.attempts += counted.dials + counted.accepts;
		sum.parks += counted.parks;
		sum.breaks += counted.breaks;
		sum.failures += counted.failures;
		sum.shm_bytes += counted.shm_received_bytes;
		sum.core_bytes += counted.core_received_bytes;
	}
	return sum;
}

/*
 * Endpoints are read one after another. A connection that is made meanwhile may be counted along
 * with the one that it replaces, so those are allowed for.
 */
static void check_budget(const struct node *first)
{
	uint64_t before = add_up(first).attempts, connections = add_up(first).connections;
	uint64_t allowance = first->sibling ? add_up(first).attempts - before : 0;
	unsigned budget = job.budget ?: job.descriptor_limit * 3 / 4;

	require(connections <= budget + allowance, "%u connections exceed the budget of %u",
		(unsigned)connections, budget);
}

static void finish_within_budget(struct node *first, void *unused)
{
	double limit = now() + WAIT_SECONDS - 10, sampled = 0;

	for (unsigned pending; (pending = traffic_poll_siblings(first));) {
		require(now() < limit, "%u operations never end", pending);
		if (now() - sampled > SAMPLE_SECONDS) {
			check_budget(first);
			sampled = now();
		}
	}
	check_budget(first);
}

/* One message in sixteen goes by rendezvous. */
static size_t size_between(unsigned sender, unsigned receiver, unsigned round)
{
	static const size_t sizes[] = { 8, 1000, 0, 9001, 200, 20000, 64 };
	uint64_t chance = random_hash(((uint64_t)sender * RANK_LIMIT + receiver) * ROUNDS + round);

	return chance % 16 ? sizes[chance % COUNT_OF(sizes)] : LARGE;
}

static void post_to_all(struct node *first, enum kind kind, unsigned round)
{
	for (struct node *node = first; node; node = node->sibling) {
		for (unsigned step = 1; step < all_endpoints(); step++) {
			unsigned peer = (node->rank + step) % all_endpoints();
			struct batch batch = { .kind = kind, .rank = peer, .count = 1 };

			batch.size = kind == SEND ? size_between(node->rank, peer, round)
						  : size_between(peer, node->rank, round);
			traffic_post(node, &batch);
		}
	}
}

/* Each window has a single user: the endpoint before its owner, in the ring of its place. */
static void send_step(struct node *first, void *argument)
{
	unsigned round = *(unsigned *)argument;

	post_to_all(first, SEND, round);
	for (struct node *node = first; node; node = node->sibling) {
		unsigned next = node->rank - first->rank + (first->rank + 1) % job.processes;

		traffic_post(node, &(struct batch){ .kind = FETCH_ADD, .rank = next, .count = 3 });
		traffic_post(node, &(struct batch){ .kind = round % 2 ? READ : WRITE,
						    .rank = next,
						    .count = 1,
						    .size = LARGE });
	}
}

static void receive_step(struct node *first, void *round)
{
	post_to_all(first, RECEIVE, *(unsigned *)round);
}

/* Meanwhile only the provider's own thread makes progress. */
static void await_all_messages(struct node *first, void *unused)
{
	for (struct node *node = first; node; node = node->sibling)
		eventually(node_counters(node, ANY_RANK).unexpected_depth == all_endpoints() - 1);
}

/* The kernel's count confirms the provider's. It takes a descriptor, and is exact only at rest. */
static void tally_step(struct node *first, void *tally)
{
	if (job.budget && over_sockets())
		eventually(sockets_count() + sockets_count_local() <= job.budget);
	*(struct tally *)tally = add_up(first);
}

static void run_everywhere(step_function *step, unsigned round)
{
	for (unsigned i = 0; i < job.processes; i++)
		actor_order(actors[i], step, &round, sizeof(round));
}

static void await_everywhere(void)
{
	for (unsigned i = 0; i < job.processes; i++)
		actor_await(actors[i]);
}

static void start_processes(void)
{
	char budget[16];

	snprintf(budget, sizeof(budget), "%u", job.budget);
	set_parameter("MAX_CONNECTIONS", job.budget ? budget : NULL);
	for (unsigned rank = 0; rank < all_endpoints(); rank++) {
		names[rank] = address_parse(local_address(), 0);
		address_reserve(&names[rank]);
	}
	for (unsigned i = 0; i < job.processes; i++) {
		actors[i] = actor_start_at(i, &names[i]);
		if (job.descriptor_limit)
			limit_resource(actors[i], RLIMIT_NOFILE, job.descriptor_limit);
		open_endpoint(actors[i], &(struct node_options){ .window = true });
	}
	run_everywhere(open_siblings, 0);
	if (job.descriptors_left)
		run_everywhere(take_descriptors, 0);
	await_everywhere();
}

/* Returns the seconds that it took. */
static double play_round(unsigned round)
{
	double started = now();

	run_everywhere(send_step, round);
	if (job.receives_come_late) {
		run_everywhere(await_all_messages, round);
		await_everywhere();
	}
	run_everywhere(receive_step, round);
	run_everywhere(finish_within_budget, round);
	await_everywhere();
	return now() - started;
}

/*
 * Parking is silent. A shortage of descriptors is worth one line, and under any low limit a burst
 * of dials can cause one, since the core accepts them before the provider can turn them down.
 */
static void check_log(const struct actor *actor)
{
	unsigned shortages = actor_logged(actor, "no room for more connections: out of file desc");
	unsigned refusals = actor_logged(actor, "refuses dials: out of file descriptors");

	check(shortages <= (job.descriptor_limit ? 1 : 0));
	check(shortages || !job.descriptors_left);
	/* With so few left, such a burst may take them all before there is any link to park. */
	check(refusals <= (job.descriptors_left ? 1 : 0));
	if (actor_logged(actor, ".") > shortages + refusals)
		fail("rank %u logged more than a shortage", actor->rank);
}

static void all_to_all(struct job wanted)
{
	double started = now();
	uint64_t parks = 0, breaks = 0;
	bool was_slow = false;

	job = wanted;
	/* A local dial that finds no descriptor goes on through the core. */
	if (job.descriptor_limit)
		allow_core_traffic();
	start_processes();
	for (unsigned round = 0; round < ROUNDS; round++)
		was_slow |= play_round(round) > PATIENCE_SECONDS;
	for (unsigned i = 0; i < job.processes; i++) {
		struct tally tally;

		during("process %u", i);
		actor_run(actors[i], tally_step, &tally, sizeof(tally));
		check(tally.parks > 0);
		check_equal(tally.failures, 0);
		if (shared_memory_is_on() && !job.descriptors_left)
			check(tally.shm_bytes > tally.core_bytes);
		parks += tally.parks;
		breaks += tally.breaks;
		check_log(actors[i]);
	}
	during("%s", "");
	/* A park is no break. But on a busy machine, a few handshakes run out of time. */
	require(breaks <= (was_slow ? parks / 8 : 0), "%u connections broke, and %u were parked",
		(unsigned)breaks, (unsigned)parks);
	actor_dismiss_all();
	/* The report of util/run bench reads this line. */
	note("%u endpoints finished in %.2f s, with %u parks and %u breaks", all_endpoints(),
	     now() - started, (unsigned)parks, (unsigned)breaks);
}

static void the_least_budget(void)
{
	all_to_all((struct job){ .processes = 8, .endpoints = 1, .budget = 2 });
}

static void long_sends_wait_on_parked_peers(void)
{
	all_to_all((struct job){
		.processes = 12, .endpoints = 1, .budget = 4, .receives_come_late = true });
}

/* Two endpoints of one domain need two of its connections to reach each other. */
static void endpoints_share_their_domains_budget(void)
{
	all_to_all((struct job){ .processes = 3, .endpoints = 4, .budget = 4 });
}

static void the_default_follows_the_descriptor_limit(void)
{
	need_sockets();
	all_to_all((struct job){ .processes = 8, .endpoints = 5, .descriptor_limit = 200 });
}

static void the_application_holds_most_descriptors(void)
{
	need_sockets();
	all_to_all((struct job){
		.processes = 6, .endpoints = 3, .descriptor_limit = 200, .descriptors_left = 12 });
}

static void ninety_six_endpoints(void)
{
	need_sockets();
	all_to_all((struct job){
		.processes = 12, .endpoints = 8, .budget = 64, .descriptor_limit = 200 });
}

static void six_endpoints(void)
{
	all_to_all((struct job){ .processes = 2, .endpoints = 3, .budget = 4 });
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(the_least_budget),
		CASE(long_sends_wait_on_parked_peers),
		CASE(endpoints_share_their_domains_budget),
		CASE(the_default_follows_the_descriptor_limit),
		CASE(the_application_holds_most_descriptors),
		/* For the emulated guest, in which the others take long. */
		{ .name = "six_endpoints", .run = six_endpoints, .is_optional = true },
		/* It is a benchmark, and too long for every stage of the tests. */
		{ .name = "ninety_six_endpoints",
		  .run = ninety_six_endpoints,
		  .is_optional = true },
	};

	suite_keep_log_level();
	return suite_main(argc, argv, cases, COUNT_OF(cases), 2);
}
