/* Objects that span several workers of a domain, in one thread. See also threads_apart.c. */
#include <poll.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/test.h"
#include "support/process.h"

#define SIBLINGS 3

/* Two endpoints on different workers, with one completion queue and one counter of receives. */
struct pair {
	struct node *ends[2];
	struct fid_cq *cq;
	struct fid_cntr *counter;
};

/* The queue starts on the second worker. An endpoint named before it is bound is on the first. */
static struct pair pair_open(bool unpolled)
{
	struct node *first = NODE(.settings = MANY_WORKERS);
	struct node *owner = NODE(.domain_of = first, .stage = STAGE_BOUND, .unpolled = unpolled,
				  .cq.wait_obj = FI_WAIT_FD);
	struct fid_cntr *counter = counter_bind(owner, FI_RECV, FI_WAIT_FD);
	struct node *guest;

	node_enable(owner);
	guest = NODE(.queues_of = owner, .stage = STAGE_UNBOUND);
	node_learn_name(guest);
	node_bind(guest);
	must(fi_ep_bind(guest->ep, &counter->fid, FI_RECV));
	node_enable(guest);
	return (struct pair){ { owner, guest }, owner->cq, counter };
}

TOUR_TEST(workers, share_a_queue_and_a_counter)
{
	struct pair pair = pair_open(false);
	struct node *far = NODE();

	for (size_t i = 0; i < 2; i++) {
		all_pass(far, pair.ends[i]);
		all_pass(pair.ends[i], pair.ends[!i]);
	}
	check_equal(fi_cntr_read(pair.counter), 4 * PROTOCOLS * ARRIVALS);

	/* The queue goes on serving whichever endpoint is left. */
	node_close_endpoint(pair.ends[0]);
	all_pass(far, pair.ends[1]);
}

/* Puts an entry in the node's queue before it returns, with the node as its context. */
static void add_entry(struct node *node, bool error)
{
	uint64_t depth = totals(node).unexpected_depth;

	if (!error) {
		must(fi_inject(node->ep, NULL, 0, address_of(node, node)));
		await_unexpected(node, depth + 1);
	}
	must(fi_recv(node->ep, NULL, 0, NULL, FI_ADDR_UNSPEC, node));
	if (error)
		must(fi_cancel(&node->ep->fid, node));
}

/* Takes one entry, which must be there. Returns its error. */
static int take_entry(struct fid_cq *cq, void **context)
{
	struct fi_cq_err_entry entry = { 0 };
	ssize_t count = fi_cq_read(cq, &entry, 1);

	if (count == -FI_EAVAIL) {
		/* The error stays at the head, though the other worker has entries too. */
		check_equal(fi_cq_read(cq, &entry, 1), -FI_EAVAIL);
		count = fi_cq_readerr(cq, &entry, 0);
	}
	check_equal(count, 1);
	*context = entry.op_context;
	return entry.err;
}

API_TEST(workers, take_turns_in_a_shared_queue_and_each_keeps_its_order)
{
	static const bool errors[2][4] = { { false, true, true, false },
					   { true, false, true, false } };
	struct pair pair = pair_open(true);
	struct fi_cq_err_entry none = { 0 };
	size_t taken[2] = { 0 }, successes[2] = { 0 };

	for (size_t i = 0; i < 8; i++)
		add_entry(pair.ends[i / 4], errors[i / 4][i % 4]);
	for (size_t i = 0; i < 8; i++) {
		void *context;
		int error = take_entry(pair.cq, &context);
		size_t end = context == pair.ends[1];

		check(context == pair.ends[end] && taken[end] < 4);
		check_equal(error, errors[end][taken[end]++] ? FI_ECANCELED : 0);
		successes[end] += !error;
		check(successes[end] <= successes[!end] + 1);
	}
	check_equal(fi_cq_read(pair.cq, &none, 1), -FI_EAGAIN);
	check_equal(fi_cq_readerr(pair.cq, &none, 0), -FI_EAGAIN);
	check_equal(fi_cntr_read(pair.counter), 4);
	check_equal(fi_cntr_readerr(pair.counter), 4);

	/* fi_cq_readerr finds an error on either worker, without a read before it. */
	for (size_t i = 0; i < 2; i++) {
		add_entry(pair.ends[i], true);
		check_equal(fi_cq_readerr(pair.cq, &none, 0), 1);
		check(none.op_context == pair.ends[i]);
	}
}

/* Starts a message that completes only at the receiver, with that node as its context. */
static void start_message(struct node *from, struct node *to, size_t size, size_t room)
{
	static char memory[2][LARGE];

	must(fi_recv(to->ep, memory[0], room, NULL, FI_ADDR_UNSPEC, to));
	must(fi_send(from->ep, memory[1], size, NULL, address_of(from, to), NULL));
}

API_TEST(workers, each_ends_a_blocking_wait_on_what_they_share)
{
	struct fi_cq_err_entry entry = { 0 };
	uint64_t received = 0;
	struct node *far;
	struct pair pair;

	needs(BACKEND_BLOCKING);
	pair = pair_open(true);
	far = NODE(.selective = true, .unpolled = true);
	times_out(fi_cq_sread(pair.cq, &entry, 1, NULL, SHORT_MS), -FI_EAGAIN);
	for (size_t i = 0; i < 2 * PROTOCOLS; i++) {
		struct node *to = pair.ends[i % 2];

		start_message(far, to, protocol_size(i / 2), LARGE);
		check_equal(fi_cq_sread(pair.cq, &entry, 1, NULL, WAIT_LIMIT_MS), 1);
		check(entry.op_context == to && entry.len == protocol_size(i / 2));

		start_message(far, to, protocol_size(i / 2), LARGE);
		must(fi_cntr_wait(pair.counter, received += 2, WAIT_LIMIT_MS));
		check_equal(fi_cq_read(pair.cq, &entry, 1), 1);

		start_message(far, to, protocol_size(i / 2), 1);
		check_equal(fi_cntr_wait(pair.counter, received + 1, WAIT_LIMIT_MS), -FI_EAVAIL);
		check_equal(fi_cq_sread(pair.cq, &entry, 1, NULL, WAIT_LIMIT_MS), -FI_EAVAIL);
		check_equal(fi_cq_readerr(pair.cq, &entry, 0), 1);
		check(entry.op_context == to && entry.err == FI_ETRUNC);
	}
}

API_TEST(workers, each_wakes_the_descriptors_of_what_they_share)
{
	struct pollfd waits[2] = { { .events = POLLIN }, { .events = POLLIN } };
	struct fi_cq_tagged_entry entry;
	struct fid *fids[2];
	struct node *far;
	struct pair pair;

	needs(BACKEND_BLOCKING);
	pair = pair_open(true);
	far = NODE(.selective = true, .unpolled = true);
	fids[0] = &pair.cq->fid;
	fids[1] = &pair.counter->fid;
	for (size_t i = 0; i < 2; i++)
		must(fi_control(fids[i], FI_GETWAIT, &waits[i].fd));
	for (size_t i = 0; i < 2 * PROTOCOLS; i++) {
		must(fi_trywait(nodes[0]->fabric, fids, 2));
		check_equal(poll(waits, 2, 0), 0);
		start_message(far, pair.ends[i % 2], protocol_size(i / 2), LARGE);
		for (size_t j = 0; j < 2; j++) {
			check_equal(poll(&waits[j], 1, WAIT_LIMIT_MS), 1);
			check_equal(fi_trywait(nodes[0]->fabric, &fids[j], 1), -FI_EAGAIN);
		}
		check_equal(fi_cq_read(pair.cq, &entry, 1), 1);
	}
}

/* Opens endpoints with queues of their own, in one domain, as the first nodes of a test. */
static void open_siblings(const char *settings)
{
	NODE(.settings = settings);
	while (node_count < SIBLINGS)
		NODE(.domain_of = nodes[0]);
}

/* A region as it is reached through one endpoint of its domain. */
static struct region through(const struct region *region, struct node *node)
{
	struct region view = *region;

	view.node = node;
	return view;
}

API_TEST(workers, all_count_on_the_counter_of_a_region)
{
	struct node *first = NODE(.settings = MANY_WORKERS, .caps = FI_RMA_EVENT), *far = NODE();
	struct fid_cntr *counter = counter_open(first, FI_WAIT_UNSPEC);
	struct region *region = region_open(first, LARGE, REMOTE_ACCESS);
	uint64_t writes = 0;

	must(fi_mr_bind(region->mr, &counter->fid, FI_REMOTE_WRITE));
	for (size_t i = 0; i < SIBLINGS; i++) {
		/* The later workers are younger than the binding. */
		struct region view = through(region, i ? NODE(.domain_of = first) : first);

		for (size_t j = 0; j < PROTOCOLS; j++) {
			struct op *write = WRITE(far, &view, .size = protocol_size(j));

			if (backend_has(BACKEND_BLOCKING))
				must(fi_cntr_wait(counter, writes + 1, WAIT_LIMIT_MS));
			await(fi_cntr_read(counter) > writes);
			check(is_written(write, region));
			succeeds(write);
			check_equal(fi_cntr_read(counter), ++writes);
		}
	}
}

/* Once fi_close returns, no worker writes to the memory or sends it. */
TOUR_TEST(workers, all_give_up_a_region_that_closes_in_mid_transfer)
{
	struct node *far[2];

	open_siblings(MANY_WORKERS);
	far[0] = NODE(), far[1] = NODE(.settings = "ZERO_COPY=0");
	for (int turn = 0; turn < 8; turn++) {
		struct region *region = region_open(nodes[0], huge_size(), REMOTE_ACCESS);
		struct node *from = far[turn / 2 % 2];
		struct op *ops[SIBLINGS];
		uint64_t served[SIBLINGS];
		unsigned pattern = region_fill(region);

		during("turn %d", turn);
		for (size_t i = 0; i < SIBLINGS; i++) {
			passes(from, nodes[i], SMALL);
			served[i] = totals(nodes[i]).rma_served;
		}
		for (size_t i = 0; i < SIBLINGS; i++) {
			struct region view = through(region, nodes[i]);

			ops[i] = turn & 1 ? READ(from, &view, .size = region->size)
					  : WRITE(from, &view, .size = region->size);
		}
		/* Until the transfer through one of the later workers has begun. */
		await(totals(nodes[1 + turn / 4]).pending_ops ||
		      totals(nodes[1 + turn / 4]).rma_served > served[1 + turn / 4]);
		release(&region->mr->fid);
		memset(region->bytes, BLANK, region->size);
		for (size_t i = 0; i < SIBLINGS; i++) {
			if (outcome(ops[i])->entry.err)
				fails(ops[i], FI_ENOKEY, FI_WEFT_BAD_KEY);
			else if (turn & 1)
				reads(ops[i], pattern);
			op_free_buffers(ops[i]);
		}
		check(is_blank(region->bytes, region->size));
	}
	allow_warnings();
}

API_TEST(workers, go_on_when_a_sibling_closes_in_mid_transfer)
{
	struct node *a, *leaver, *c;

	open_siblings(MANY_WORKERS);
	a = nodes[0], c = nodes[2];
	for (int turn = 0; turn < 3; turn++) {
		struct op *kept, *keeping, *inbound, *outbound, *discarded[2];

		during("turn %d", turn);
		leaver = turn ? NODE(.domain_of = a) : nodes[1];
		kept = SEND(a, c, huge_size(), .tag = 1);
		inbound = SEND(a, leaver, .size = huge_size());
		discarded[0] = SEND(leaver, c, .size = huge_size());
		await_unexpected(leaver, 1);
		await_unexpected(c, 2);
		keeping = RECEIVE(c, huge_size(), .tag = 1);
		outbound = RECEIVE(c, .size = huge_size());
		discarded[1] = RECEIVE(leaver, .size = huge_size());
		for (int i = 0; i < turn; i++)
			progress();
		node_close_endpoint(leaver);
		/* What completed before the close has its entry. */
		while (progress())
			continue;
		for (size_t i = 0; i < COUNT_OF(discarded); i++) {
			if (is_pending(discarded[i]))
				op_abandon(discarded[i]);
			else
				succeeds(discarded[i]);
		}
		if (outcome(inbound)->entry.err)
			fails(inbound, FI_ESHUTDOWN, FI_WEFT_CLOSED);
		if (outcome(outbound)->entry.err)
			fails(outbound, FI_ESHUTDOWN, FI_WEFT_CLOSED);
		else
			check(pattern_matches(outbound->landed, huge_size(), discarded[0]->pattern,
					      0));
		delivers(kept, keeping);
	}
	allow_warnings();
}

API_TEST(workers, an_endpoint_keeps_the_name_that_it_had_before_it_was_bound)
{
	struct node *first = NODE(.settings = MANY_WORKERS), *far = NODE();
	struct node *early = NODE(.domain_of = first, .stage = STAGE_UNBOUND);
	union address name;
	struct op *send;

	node_learn_name(early);
	name = early->name;
	/* The dial arrives while the endpoint has neither a queue nor an address vector. */
	send = FROM_HERE(
		message_send(far, node_insert(far, early), &(struct transfer){ .size = LARGE }));
	settle();
	node_bind(early);
	node_enable(early);
	check(!memcmp(&name, &early->name, early->name_size));
	delivers(send, RECEIVE(early, .size = LARGE));
	all_pass(early, first);
	all_pass(first, early);
}

API_TEST(workers, one_serves_every_queue_if_that_is_the_limit)
{
	open_siblings("WORKERS=1");
	for (size_t i = 0; i < SIBLINGS; i++)
		all_pass(nodes[i], nodes[(i + 1) % SIBLINGS]);
}

#define INJECTS 50

/* Nothing is connected yet when the process exits, so all is left to the provider's handler. */
static _Noreturn void inject_and_exit(int names)
{
	union address name;

	failure_handler = NULL;
	check_equal(read(names, &name, sizeof(name)), sizeof(name));
	open_siblings(MANY_WORKERS);
	for (size_t i = 0; i < SIBLINGS; i++) {
		fi_addr_t address;

		check_equal(fi_av_insert(nodes[i]->av, &name, 1, &address, 0, NULL), 1);
		for (size_t j = 0; j < INJECTS; j++)
			must(fi_tinject(nodes[i]->ep, &j, sizeof(j), address, i));
	}
	exit(EXIT_SUCCESS);
}

API_TEST(workers, all_deliver_their_injects_at_exit)
{
	struct node *far;
	int names[2], status;
	pid_t child;

	needs(BACKEND_BLOCKING);
	must_system(pipe(names));
	/* Or the child's exit would print our buffered output again. */
	fflush(NULL);
	child = fork_dependent();
	if (!child)
		inject_and_exit(names[0]);
	far = NODE();
	check_equal(write(names[1], &far->name, sizeof(far->name)), sizeof(far->name));
	close(names[0]);
	close(names[1]);
	await(waitpid(child, &status, WNOHANG) == child);
	check_equal(status, 0);
	for (size_t i = 0; i < SIBLINGS * INJECTS; i++) {
		size_t number;

		succeeds(RECEIVE(far, sizeof(number), .memory = &number, .tag = i / INJECTS));
		check_equal(number, i % INJECTS);
	}
}
