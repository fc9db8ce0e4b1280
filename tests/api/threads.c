/* FI_THREAD_SAFE: many threads on one object. These also run under ThreadSanitizer. */
#include <signal.h>

#include "harness/test.h"
#include "harness/threads.h"

#define ROUNDS 60
#define TURNS ((size_t)THREADS * ROUNDS)

#define SHARED_NODE(...) \
	NODE(.threading = FI_THREAD_SAFE, .unpolled = true, .cq.wait_obj = FI_WAIT_FD, __VA_ARGS__)

static struct node *near, *far;
static struct fid_cntr *counter;

/* Returns the request's error, and makes it ready for another use. */
static int complete(struct request *request)
{
	uint64_t deadline = backend_now() + WAIT_LIMIT;

	for (unsigned rounds = 0; !atomic_exchange(&request->done, false); rounds++) {
		check(backend_now() < deadline);
		reap(near->cq);
		reap(far->cq);
		backend_idle(rounds);
	}
	return request->error;
}

static void pass_message(struct fid_ep *from, uint64_t tag, size_t size)
{
	uint8_t *source = guarded_new(size), *sink = guarded_new(size);
	struct request send = { 0 }, receive = { 0 };
	unsigned pattern = pattern_new();

	pattern_fill(source, size, pattern, 0);
	must(fi_tsend(from, source, size, NULL, address_of(near, far), tag, &send));
	must(fi_trecv(far->ep, sink, size, NULL, FI_ADDR_UNSPEC, tag, 0, &receive));
	must(complete(&send));
	guarded_free(source, size);
	must(complete(&receive));
	check(pattern_matches(sink, size, pattern, 0));
	guarded_free(sink, size);
}

static void send_and_cancel(size_t index)
{
	struct request idle = { 0 };

	for (size_t round = 0; round < ROUNDS; round++) {
		must(fi_trecv(far->ep, NULL, 0, NULL, FI_ADDR_UNSPEC, THREADS, 0, &idle));
		pass_message(near->ep, index, protocol_size(index + round));
		must(fi_cancel(&far->ep->fid, &idle));
		check_equal(complete(&idle), FI_ECANCELED);
		check(fi_cntr_read(counter) > round && totals(far).connections);
	}
}

API_TEST(threads, share_endpoints_queues_and_a_counter)
{
	near = SHARED_NODE(.stage = STAGE_BOUND);
	far = SHARED_NODE(.progress = FI_PROGRESS_AUTO);
	counter = counter_bind(near, FI_SEND, FI_WAIT_UNSPEC);
	node_enable(near);
	start_threads(send_and_cancel);
	must(fi_cntr_wait(counter, TURNS, WAIT_LIMIT_MS));
	join_threads();
	check_equal(fi_cntr_read(counter), TURNS);
}

static atomic_uint takers[TURNS];

/* As MPI_Mprobe and MPI_Mrecv do. */
static void claim_messages(size_t index)
{
	for (size_t round = 0; round < ROUNDS; round++) {
		size_t number = index * ROUNDS + round;
		uint64_t deadline = backend_now() + WAIT_LIMIT;
		struct request request = { 0 };
		struct iovec iov = { &number, sizeof(number) };
		struct fi_msg_tagged msg = { &iov, NULL, 1, FI_ADDR_UNSPEC, .context = &request };

		must(fi_tinject(near->ep, &number, sizeof(number), address_of(near, far), 0));
		for (unsigned rounds = 0;; backend_idle(++rounds)) {
			check(backend_now() < deadline);
			must(fi_trecvmsg(far->ep, &msg, FI_PEEK | FI_CLAIM));
			if (!complete(&request))
				break;
		}
		must(fi_trecvmsg(far->ep, &msg, FI_CLAIM));
		must(complete(&request));
		check(number < COUNT_OF(takers) && !takers[number]++);
	}
}

API_TEST(threads, each_message_is_claimed_once)
{
	near = SHARED_NODE();
	far = SHARED_NODE();
	start_threads(claim_messages);
	join_threads();
}

#define SUMS 256

/* No single instruction adds to a wide one, or to an unaligned one. */
static struct __attribute__((packed, aligned(16))) sums {
	unsigned __int128 wide[SUMS];
	uint64_t aligned[SUMS];
	char gap;
	uint64_t unaligned[SUMS];
} sums, ones;

static void add_to_sums(size_t index)
{
	static const size_t offsets[] = { offsetof(struct sums, wide),
					  offsetof(struct sums, aligned),
					  offsetof(struct sums, unaligned) };
	struct node *from = index & 1 ? near : far, *to = index & 1 ? far : near;
	struct request requests[ROUNDS] = { 0 };

	for (size_t i = 0; i < 10 * COUNT_OF(offsets); i++) {
		size_t offset = offsets[i % COUNT_OF(offsets)];

		for (size_t round = 0; round < ROUNDS; round++)
			must(fi_atomic(from->ep, (char *)&ones + offset, SUMS, NULL,
				       address_of(from, to), offset, 0,
				       offset ? FI_UINT64 : FI_UINT128, FI_SUM, &requests[round]));
		for (size_t round = 0; round < ROUNDS; round++)
			must(complete(&requests[round]));
	}
}

/* fi_atomic(3): all instances of a domain count as one actor. */
API_TEST(threads, atomics_through_two_domains_lose_nothing)
{
	near = SHARED_NODE();
	far = SHARED_NODE();
	for (size_t i = 0; i < node_count; i++) {
		struct fid_mr *mr;

		must(fi_mr_reg(nodes[i]->domain, &sums, sizeof(sums), REMOTE_ACCESS, 0, 0, 0, &mr,
			       NULL));
		keep(&mr->fid);
	}
	for (size_t i = 0; i < SUMS; i++)
		ones.wide[i] = ones.aligned[i] = ones.unaligned[i] = 1;
	start_threads(add_to_sums);
	join_threads();
	for (size_t i = 0; i < SUMS; i++) {
		check_equal(sums.aligned[i], 10 * TURNS);
		check_equal(sums.wide[i], sums.aligned[i]);
		check_equal(sums.unaligned[i], sums.aligned[i]);
	}
}

static void use_a_region(struct fid_ep *ep, uint64_t key, size_t size)
{
	uint8_t *target = guarded_new(size), *local = guarded_new(size);
	struct request request = { 0 };
	unsigned pattern = pattern_new();
	struct fid_mr *mr;

	must(fi_mr_reg(far->domain, target, size, REMOTE_ACCESS, 0, key, 0, &mr, NULL));
	pattern_fill(target, size, pattern, 0);
	must(fi_read(ep, local, size, NULL, address_of(near, far), 0, key, &request));
	must(complete(&request));
	check(pattern_matches(local, size, pattern, 0));
	/* The write comes last, so that the target has heard that the read is over. */
	pattern_fill(local, size, pattern, 1);
	must(fi_write(ep, local, size, NULL, address_of(near, far), 0, key, &request));
	must(complete(&request));
	check(pattern_matches(target, size, pattern, 1));
	must(fi_close(&mr->fid));
	guarded_free(target, size);
	guarded_free(local, size);
}

static void open_and_close(size_t index)
{
	for (size_t round = 0; round < ROUNDS / 10; round++) {
		struct fi_cntr_attr attr = { .wait_obj = FI_WAIT_FD };
		size_t size = sizeof(union address);
		struct fid_cntr *own;
		struct fid_ep *ep;
		fi_addr_t address;
		union address name;

		must(fi_cntr_open(near->domain, &attr, &own, NULL));
		must(fi_endpoint(near->domain, near->info, &ep, NULL));
		must(fi_ep_bind(ep, &near->av->fid, 0));
		must(fi_ep_bind(ep, &near->cq->fid, FI_TRANSMIT | FI_RECV));
		must(fi_ep_bind(ep, &own->fid, FI_SEND | FI_READ | FI_WRITE));
		must(fi_enable(ep));
		must(fi_getname(&ep->fid, &name, &size));
		check_equal(fi_av_insert(far->av, &name, 1, &address, 0, NULL), 1);
		pass_message(ep, index, protocol_size(round));
		use_a_region(ep, index, protocol_size(index + round));
		check_equal(fi_cntr_read(own), 3);
		must(fi_av_remove(far->av, &address, 1, 0));
		must(fi_close(&ep->fid));
		must(fi_close(&own->fid));
	}
}

API_TEST(threads, open_and_close_objects_amid_traffic)
{
	near = SHARED_NODE();
	far = SHARED_NODE();
	start_threads(open_and_close);
	join_threads();
}

static void read_nothing(size_t index)
{
	struct fi_cq_tagged_entry entry;

	check_equal(fi_cq_sread(far->cq, &entry, 1, NULL, -1), -FI_EAGAIN);
}

static void do_nothing(int number)
{
}

API_TEST(threads, a_signal_wakes_every_reader)
{
	far = SHARED_NODE();
	start_sleepers(read_nothing);
	must(fi_cq_signal(far->cq));
	check_all_wake();

	check(signal(SIGUSR1, do_nothing) != SIG_ERR);
	start_sleepers(read_nothing);
	for (size_t i = 0; i < THREADS; i++)
		await(threads[i].done || (pthread_kill(threads[i].thread, SIGUSR1), false));
	join_threads();
}

static void read_one(size_t index)
{
	struct fi_cq_tagged_entry entry;

	check_equal(fi_cq_sread(far->cq, &entry, 1, NULL, -1), 1);
}

static void wait_for_count(size_t index)
{
	must(fi_cntr_wait(counter, THREADS + index + 1, -1));
}

static void wait_for_error(size_t index)
{
	check_equal(fi_cntr_wait(counter, UINT64_MAX, -1), -FI_EAVAIL);
}

static void send_to_each(void)
{
	for (size_t i = 0; i < THREADS; i++) {
		must(fi_recv(far->ep, NULL, 0, NULL, FI_ADDR_UNSPEC, NULL));
		must(fi_inject(near->ep, NULL, 0, address_of(near, far)));
	}
}

API_TEST(threads, every_sleeper_gets_its_event)
{
	near = SHARED_NODE();
	far = SHARED_NODE(.stage = STAGE_BOUND);
	counter = counter_bind(far, FI_RECV, FI_WAIT_UNSPEC);
	node_enable(far);

	start_sleepers(read_one);
	send_to_each();
	check_all_wake();
	start_sleepers(wait_for_count);
	send_to_each();
	check_all_wake();
	start_sleepers(wait_for_error);
	must(fi_cntr_adderr(counter, 1));
	check_all_wake();
}

#define REFRESHES 20000

static struct region *refreshed;

static void refresh_own_byte(size_t index)
{
	for (int i = 0; i < REFRESHES; i++)
		must(fi_mr_refresh(refreshed->mr, &(struct iovec){ refreshed->bytes + index, 1 }, 1,
				   0));
}

API_TEST(threads, refresh_one_region_together)
{
	far = SHARED_NODE();
	refreshed = region_open(far, THREADS, REMOTE_ACCESS);
	start_threads(refresh_own_byte);
	join_threads();
	succeeds(READ(NODE(), refreshed, .size = THREADS));
}
