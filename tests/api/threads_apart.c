/* Threads that have workers of their own in one domain. These also run under ThreadSanitizer. */
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "harness/test.h"
#include "harness/threads.h"
#include "support/environment.h"

#define ROUNDS 24

#define OWN_NODE(...) \
	NODE(.threading = FI_THREAD_SAFE, .unpolled = true, .cq.wait_obj = FI_WAIT_FD, __VA_ARGS__)

/* Reads only the thread's own queue. Returns the request's error. */
static int complete(const struct node *node, struct request *request)
{
	uint64_t deadline = backend_now() + WAIT_LIMIT;

	for (unsigned rounds = 0; !atomic_exchange(&request->done, false); rounds++) {
		check(backend_now() < deadline);
		reap(node->cq);
		backend_idle(rounds);
	}
	return request->error;
}

/* In this test the threads form a ring, and thread i owns nodes[i]. */
static struct region *sum, *windows[THREADS];
static struct fid_cntr *sent, *written;

static void pass_message(size_t index, size_t round)
{
	struct node *node = nodes[index], *next = nodes[(index + 1) % THREADS];
	size_t size = protocol_size(round), previous = (index + THREADS - 1) % THREADS;
	uint8_t *source = guarded_new(size), *sink = guarded_new(size);
	struct request send = { 0 }, receive = { 0 };

	pattern_fill(source, size, pattern_of(index, round), 0);
	must(fi_tsend(node->ep, source, size, NULL, address_of(node, next), round, &send));
	must(fi_trecv(node->ep, sink, size, NULL, address_of(node, nodes[previous]), round, 0,
		      &receive));
	must(complete(node, &send));
	guarded_free(source, size);
	must(complete(node, &receive));
	pattern_check(sink, size, pattern_of(previous, round));
	guarded_free(sink, size);
}

static void write_and_read(size_t index, size_t round)
{
	struct node *node = nodes[index];
	fi_addr_t next = address_of(node, nodes[(index + 1) % THREADS]);
	size_t size = protocol_size(index + round);
	uint8_t *local = guarded_new(size);
	struct request request = { 0 };

	pattern_fill(local, size, pattern_of(index, round), 0);
	must(fi_write(node->ep, local, size, NULL, next, 0, windows[index]->key, &request));
	must(complete(node, &request));
	memset(local, BLANK, size);
	must(fi_read(node->ep, local, size, NULL, next, 0, windows[index]->key, &request));
	must(complete(node, &request));
	pattern_check(local, size, pattern_of(index, round));
	guarded_free(local, size);
}

static atomic_bool drawn[THREADS * ROUNDS];

/* The same word is reached through every worker, and no two threads may fetch the same value. */
static void draw_number(size_t index, size_t round)
{
	struct node *node = nodes[index];
	struct request request = { 0 };
	uint64_t one = 1, number;

	must(fi_fetch_atomic(node->ep, &one, 1, NULL, &number, NULL,
			     address_of(node, nodes[(index + round) % THREADS]), 0, sum->key,
			     FI_UINT64, FI_SUM, &request));
	must(complete(node, &request));
	check(number < COUNT_OF(drawn) && !atomic_exchange(&drawn[number], true));
}

static void use_every_protocol(size_t index)
{
	for (size_t round = 0; round < ROUNDS; round++) {
		during("thread %zu, round %zu", index, round);
		pass_message(index, round);
		write_and_read(index, round);
		draw_number(index, round);
	}
}

/* Addresses at which nobody listens: a bound socket keeps each from other programs. */
static struct vacancy {
	int socket;
	union address name;
} vacancies[40];

static void reserve_vacancies(void)
{
	for (struct vacancy *each = vacancies; each < vacancies + COUNT_OF(vacancies); each++) {
		socklen_t size = sizeof(each->name);

		each->name = address_parse(backend_address(), 0);
		must_system(each->socket = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
		must_system(bind(each->socket, &each->name.any, address_size(&each->name)));
		must_system(getsockname(each->socket, &each->name.any, &size));
	}
}

/* Makes the tables of addresses and regions grow and shrink. */
static void change_tables(struct node *node)
{
	static char memory;
	struct fid_mr *regions[COUNT_OF(vacancies)];
	fi_addr_t addresses[COUNT_OF(regions)];

	for (size_t i = 0; i < COUNT_OF(regions); i++) {
		check_equal(fi_av_insert(node->av, &vacancies[i].name, 1, &addresses[i], 0, NULL),
			    1);
		must(fi_mr_reg(node->domain, &memory, 1, REMOTE_ACCESS, 0, i, 0, &regions[i],
			       NULL));
	}
	for (size_t i = 0; i < COUNT_OF(regions); i++) {
		must(fi_av_remove(node->av, &addresses[i], 1, 0));
		must(fi_close(&regions[i]->fid));
	}
}

static void run_ring(const char *settings)
{
	memset(drawn, 0, sizeof(drawn));
	OWN_NODE(.settings = settings, .stage = STAGE_BOUND, .caps = FI_RMA_EVENT);
	while (node_count < THREADS)
		OWN_NODE(.domain_of = nodes[0], .stage = STAGE_BOUND);
	sent = counter_open(nodes[0], FI_WAIT_UNSPEC);
	written = counter_open(nodes[0], FI_WAIT_UNSPEC);
	sum = region_open(nodes[0], sizeof(uint64_t), REMOTE_ACCESS);
	memset(sum->bytes, 0, sum->size);
	for (size_t i = 0; i < THREADS; i++) {
		/* Once it is placed, the shared counter no longer draws it to another's worker. */
		node_learn_name(nodes[i]);
		must(fi_ep_bind(nodes[i]->ep, &sent->fid, FI_SEND));
		node_enable(nodes[i]);
		windows[i] = region_open(nodes[i], LARGE, REMOTE_ACCESS);
		must(fi_mr_bind(windows[i]->mr, &written->fid, FI_REMOTE_WRITE));
	}
	reserve_vacancies();
	start_threads(use_every_protocol);
	for (size_t i = 0; i < THREADS; i++)
		await((change_tables(nodes[i]), threads[i].done));
	join_threads();
	for (size_t i = 0; i < COUNT_OF(vacancies); i++)
		close(vacancies[i].socket);
	check_equal(fi_cntr_read(sent), THREADS * ROUNDS);
	check_equal(fi_cntr_read(written), THREADS * ROUNDS);
	check_equal(*(uint64_t *)sum->bytes, THREADS * ROUNDS);
}

API_TEST(threads, on_their_own_workers_use_every_protocol_while_the_tables_change)
{
	run_ring(MANY_WORKERS);
}

API_TEST(threads, on_one_worker_use_every_protocol_while_the_tables_change)
{
	run_ring("WORKERS=1");
}

/*
 * A thread is held inside the provider, with its worker's lock, by injecting from a page that it
 * may not read. The handler of the fault waits.
 */
static struct {
	struct node *node;
	void *page;
	size_t page_size;
	struct sigaction former;
	atomic_bool begun, released, expired;
} hold;

static void wait_for_release(int number)
{
	uint64_t deadline = backend_now() + WAIT_LIMIT;

	hold.begun = true;
	while (!hold.released && backend_now() < deadline)
		backend_pause(MILLISECOND);
	hold.expired = !hold.released;
	mprotect(hold.page, hold.page_size, PROT_READ);
}

static void inject_from_the_page(size_t index)
{
	must(fi_inject(hold.node->ep, hold.page, SMALL, address_of(hold.node, hold.node)));
}

/* It takes threads[0]. The node must be unpolled. */
static void hold_begin(struct node *node)
{
	hold.node = node;
	hold.begun = hold.released = hold.expired = false;
	hold.page_size = (size_t)sysconf(_SC_PAGESIZE);
	hold.page = mmap(NULL, hold.page_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	check(hold.page != MAP_FAILED);
	must_system(sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = wait_for_release },
			      &hold.former));
	start_thread(0, inject_from_the_page);
	await(hold.begun);
}

static void hold_end(void)
{
	hold.released = true;
	finish_thread(0);
	require(!hold.expired, "the test had to wait for the thread that was held");
	must_system(sigaction(SIGSEGV, &hold.former, NULL));
	must_system(munmap(hold.page, hold.page_size));
}

API_TEST(threads, one_that_is_held_does_not_stop_another_that_polls)
{
	struct node *a = OWN_NODE(.settings = MANY_WORKERS), *b = NODE(.domain_of = a);
	struct node *c = NODE(.domain_of = a), *far = NODE();
	struct region *region = region_open(c, LARGE, REMOTE_ACCESS);
	unsigned pattern = region_fill(region);

	hold_begin(a);
	all_pass(b, c);
	all_pass(far, b);
	reads(READ(far, region, .size = LARGE), pattern);
	hold_end();
}

/* The sleeper depends on the service thread, which the held worker needs too. */
API_TEST(threads, one_that_is_held_does_not_stop_another_that_sleeps)
{
	static char memory[2][LARGE];
	struct node *a = OWN_NODE(.settings = MANY_WORKERS), *b = OWN_NODE(.domain_of = a);
	struct node *far = OWN_NODE(.selective = true);
	struct fi_cq_tagged_entry entry;

	hold_begin(a);
	/* This dial makes work for the held worker. */
	must(fi_inject(far->ep, NULL, 0, address_of(far, a)));
	backend_pause(SHORT_MS * MILLISECOND);
	for (size_t i = 0; i < PROTOCOLS; i++) {
		must(fi_recv(b->ep, memory[0], LARGE, NULL, FI_ADDR_UNSPEC, NULL));
		must(fi_send(far->ep, memory[1], protocol_size(i), NULL, address_of(far, b), NULL));
		check_equal(fi_cq_sread(b->cq, &entry, 1, NULL, WAIT_LIMIT_MS), 1);
	}
	hold_end();
	await_unexpected(a, 2);
}

static struct node *probed;

static void enter_worker(size_t index)
{
	totals(probed);
}

/* A call on the second endpoint waits for a thread that is held in the first, or does not. */
#define check_placement(held, other, together) FROM_HERE(probe_placement(held, other, together))
static void probe_placement(struct node *held, struct node *other, bool together)
{
	hold_begin(held);
	probed = other;
	start_thread(1, enter_worker);
	if (together) {
		await(threads[1].id);
		backend_pause(SHORT_MS * MILLISECOND);
		check(!threads[1].done);
	} else {
		await(threads[1].done);
	}
	hold_end();
	finish_thread(1);
}

API_TEST(threads, share_a_worker_only_if_their_endpoints_share_a_queue_or_a_counter)
{
	struct node *first = OWN_NODE(.settings = MANY_WORKERS);
	struct node *second = OWN_NODE(.domain_of = first, .stage = STAGE_BOUND);
	struct fid_cntr *counter = counter_bind(second, FI_RECV, FI_WAIT_NONE);
	struct node *by_counter = OWN_NODE(.domain_of = first, .stage = STAGE_BOUND), *early;

	node_enable(second);
	check_placement(second, first, false);
	check_placement(second, OWN_NODE(.queues_of = second), true);
	must(fi_ep_bind(by_counter->ep, &counter->fid, FI_RECV));
	node_enable(by_counter);
	check_placement(second, by_counter, true);

	early = OWN_NODE(.queues_of = second, .stage = STAGE_UNBOUND);
	node_learn_name(early);
	node_bind(early);
	node_enable(early);
	check_placement(first, early, true);
	check_placement(second, early, false);
}

API_TEST(threads, share_the_worker_with_the_fewest_users_past_the_limit)
{
	struct node *only = OWN_NODE(.settings = "WORKERS=1");
	struct node *busy = OWN_NODE(.settings = "WORKERS=2"), *quiet = OWN_NODE(.domain_of = busy);

	check_placement(only, OWN_NODE(.domain_of = only), true);
	OWN_NODE(.queues_of = busy);
	check_placement(quiet, OWN_NODE(.domain_of = busy), true);
}

static void open_sibling(size_t index)
{
	OWN_NODE(.domain_of = nodes[0]);
}

API_TEST(threads, that_open_their_own_endpoints_get_workers_by_default)
{
	if (!strcmp(core_name(), "net"))
		skip("over net a domain has one worker by default");
	if (!over_sockets())
		skip("over verbs the number of workers depends on ulimit -l");
	OWN_NODE();
	start_thread(0, open_sibling);
	must(pthread_join(threads[0].thread, NULL));
	check_placement(nodes[0], nodes[1], false);
}

static struct fid_cq *watched;
static atomic_size_t entries_read;

/* Half of the threads poll, and half sleep. Each takes one entry. */
static void take_one_entry(size_t index)
{
	uint64_t deadline = backend_now() + WAIT_LIMIT;
	struct fi_cq_tagged_entry entry;
	ssize_t count;

	for (unsigned rounds = 0; index & 1; backend_idle(++rounds)) {
		check(backend_now() < deadline);
		if ((count = fi_cq_read(watched, &entry, 1)) != -FI_EAGAIN)
			break;
	}
	if (!(index & 1))
		count = fi_cq_sread(watched, &entry, 1, NULL, WAIT_LIMIT_MS);
	check_equal(count, 1);
	entries_read += entry.len;
}

/* The queue has no worker when its readers begin, and gains one with each endpoint. */
API_TEST(threads, read_a_queue_while_endpoints_are_bound_to_it_and_enabled)
{
	struct node *first = OWN_NODE(.settings = MANY_WORKERS), *far = OWN_NODE();
	static char memory[THREADS][THREADS];

	watched = cq_open(first, &(struct fi_cq_attr){ .format = FI_CQ_FORMAT_TAGGED,
						       .wait_obj = FI_WAIT_UNSPEC });
	entries_read = 0;
	start_threads(take_one_entry);
	await_sleep(0);
	for (size_t i = 0; i < THREADS; i++) {
		struct node *node = OWN_NODE(.domain_of = first, .stage = STAGE_UNBOUND);

		must(fi_ep_bind(node->ep, &node->av->fid, 0));
		must(fi_ep_bind(node->ep, &node->cq->fid, FI_TRANSMIT));
		node_learn_name(node);
		must(fi_ep_bind(node->ep, &watched->fid, FI_RECV));
		node_enable(node);
		must(fi_recv(node->ep, memory[i], THREADS, NULL, FI_ADDR_UNSPEC, NULL));
		must(fi_inject(far->ep, "1234", i + 1, address_of(far, node)));
	}
	check_all_wake();
	check_equal(entries_read, THREADS * (THREADS + 1) / 2);
}

static void open_use_and_close(size_t index)
{
	struct node *far = nodes[1];

	for (size_t round = 0; round < ROUNDS / 6; round++) {
		struct node own = { .info = nodes[0]->info, .domain = nodes[0]->domain };
		struct request request = { 0 };
		fi_addr_t address;
		uint64_t one = 1;

		must(fixture_open_queues(&own.fixture, &(struct fi_av_attr){ 0 },
					 &(struct fi_cq_attr){ 0 }));
		must(fixture_open_endpoint(&own.fixture));
		must(fixture_bind(&own.fixture, 0));
		must(fi_enable(own.ep));
		check_equal(fi_av_insert(own.av, &far->name, 1, &address, 0, NULL), 1);
		must(fi_atomic(own.ep, &one, 1, NULL, address, 0, sum->key, FI_UINT64, FI_SUM,
			       &request));
		must(complete(&own, &request));
		close_object(own.ep);
		fixture_close_queues(&own.fixture);
	}
}

/* Workers are added, left empty and taken again, while the others are in use. */
API_TEST(threads, open_and_close_endpoints_on_their_own_workers)
{
	OWN_NODE(.settings = MANY_WORKERS, .stage = STAGE_DOMAIN);
	sum = region_open(OWN_NODE(.domain_of = nodes[0]), sizeof(uint64_t), REMOTE_ACCESS);
	memset(sum->bytes, 0, sum->size);
	start_threads(open_use_and_close);
	join_threads();
	check_equal(totals(nodes[1]).atomics_served, THREADS * (ROUNDS / 6));
	check_equal(*(uint64_t *)sum->bytes, THREADS * (ROUNDS / 6));
}
