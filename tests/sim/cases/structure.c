/* Rules of the design that the public interface cannot show, so these cases look inside. */
#include <rdma/fi_atomic.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

#include "api/fid_ep.h"
#include "cases/cases.h"
#include "progress/service.h"
#include "world/node.h"

static struct weft_endpoint *endpoint_of(const struct actor *actor)
{
	return &weft_ep(actor->ep)->endpoint;
}

static unsigned slow_calls;

static void expect_no_lock(void)
{
	slow_calls++;
	for (size_t i = 0; i < oracle.site_count; i++)
		require(!endpoint_of(oracle.sites[i].actor)->worker->lock.state,
			"a slow call holds the lock");
}

static bool slow_calls_hold_no_lock(unsigned round)
{
	struct actor *sender = script_start(0), *receiver = script_start(1);

	slow_calls = 0;
	sim_core.slow_call = expect_no_lock;
	script_deliver(sender, receiver, LARGE, MOMENT);
	oracle_settle();
	sim_core.slow_call = NULL;
	/* Each side enables an endpoint, registers its buffer, and deregisters it. */
	check(slow_calls >= 6);
	return false;
}

static unsigned naps;
static uint32_t polls_seen;

/* Acts as if the service thread's nap ended during each slow call of the second site's. */
static void end_the_nap(void)
{
	const struct weft_service_flags *flags =
		&endpoint_of(oracle.sites[1].actor)->worker->service;

	slow_calls++;
	naps += flags->polls != polls_seen && flags->in_jobs;
	polls_seen = flags->polls;
}

/* One poll registers the buffers of several receives. In round 1 it is the service thread's. */
static bool a_run_of_jobs_is_progress(unsigned round)
{
	struct actor *sender = script_start(0), *receiver = script_start(1);
	struct weft_worker *worker = endpoint_of(receiver)->worker;
	const unsigned receives = 4;

	script_deliver(sender, receiver, VAST, MOMENT);
	oracle_run(MOMENT);
	for (unsigned i = 1; i <= receives; i++) {
		op_receive(receiver, sender->site, VAST, 0, 0, 0);
		op_send(sender, receiver->site, VAST, 0, i < receives ? FI_MORE : 0);
	}
	receiver->process->suspended_until = sim_now + MOMENT;
	sim_run(MOMENT / 2);
	sim_current = receiver->process;
	polls_seen = worker->service.polls;
	slow_calls = naps = 0;
	sim_core.slow_call = end_the_nap;
	if (round)
		weft_service_serve(worker);
	else
		fi_cq_read(receiver->node.cq, NULL, 0);
	sim_core.slow_call = NULL;
	check(slow_calls >= receives && naps == (round ? 0 : receives));
	return !round;
}

/* Round 0 posts the sends back to back, and round 1 with FI_MORE. */
static bool offers_share_packets(unsigned round)
{
	struct actor *sender = script_start(0), *receiver = script_start(1);
	const unsigned sends = 8;
	uint64_t packets;

	script_deliver(sender, receiver, SMALL, MOMENT);
	oracle_run(MOMENT);
	packets = actor_counters(sender, NULL).packets_sent;
	for (unsigned i = 1; i <= sends; i++)
		op_send(sender, receiver->site, VAST, 0, round && i < sends ? FI_MORE : 0);
	oracle_run(MOMENT);
	check(actor_counters(sender, NULL).rendezvous_sent == sends);
	/* Without FI_MORE, the first offer is not yet known to begin a burst. */
	check(actor_counters(sender, NULL).packets_sent - packets == (round ? 1 : 2));
	for (unsigned i = 0; i < sends; i++)
		op_receive(receiver, sender->site, VAST, 0, 0, 0);
	return !round;
}

static bool a_peer_is_hot_only_while_in_use(unsigned round)
{
	struct actor *first = script_start(0), *second = script_start(1);
	const struct weft_pool *hot_parts = &endpoint_of(first)->worker->hot_parts;
	struct op *receive = op_receive(first, second->site, SMALL, 0, 0, 0);

	oracle_run(MOMENT);
	check(actor_counters(first, NULL).peers == 1 && !hot_parts->used);
	op_cancel(receive);
	script_deliver(first, second, VAST, MOMENT);
	check(hot_parts->used == 1);
	actor_close(second);
	oracle_run(MOMENT);
	check(actor_counters(first, NULL).peers == 1 && !hot_parts->used);
	check(actor_counters(first, NULL).rendezvous_sent == 1);
	return false;
}

/* The latest op for the peer at address 0 must have these descriptors. */
static void expect_descriptors(struct fid_ep *ep, ssize_t ret, void *first, void *second)
{
	const struct weft_peer *peer = weft_endpoint_slot(&weft_ep(ep)->endpoint, 0);
	const struct weft_op *op = weft_owner(peer->hot->ops.prev, struct weft_op, member);

	check(!ret && op->desc[0] == first && (op->count < 2 ? NULL : op->desc[1]) == second);
}

static void post_with_descriptors(struct fid_ep *ep, bool reads_arrays)
{
	static uint64_t memory[4];
	struct iovec iov[] = { { memory, 8 }, { NULL, 0 }, { memory + 1, 8 } };
	void *desc[] = { &iov[0], &iov[1], &iov[2] }, *one = memory;
	void *first = reads_arrays ? desc[0] : NULL, *last = reads_arrays ? desc[2] : NULL;

	expect_descriptors(ep, fi_tsend(ep, memory, 8, one, 0, 0, NULL), one, NULL);
	expect_descriptors(ep, fi_send(ep, memory, 8, one, 0, NULL), one, NULL);
	expect_descriptors(ep, fi_read(ep, memory, 8, one, 0, 0, 1, NULL), one, NULL);
	expect_descriptors(ep, fi_write(ep, memory, 8, one, 0, 0, 1, NULL), one, NULL);
	expect_descriptors(ep,
			   fi_fetch_atomic(ep, memory, 1, NULL, memory + 1, desc[0], 0, 0, 1,
					   FI_UINT64, FI_SUM, NULL),
			   first, NULL);
	expect_descriptors(ep, fi_tsendv(ep, iov, desc, 3, 0, 0, NULL), first, last);
	expect_descriptors(ep, fi_sendv(ep, iov, desc, 3, 0, NULL), first, last);
	expect_descriptors(ep, fi_readv(ep, iov, desc, 3, 0, 0, 1, NULL), first, last);
	expect_descriptors(ep, fi_writev(ep, iov, NULL, 3, 0, 0, 1, NULL), NULL, NULL);
}

/* A receive's descriptor reaches the op that fetches a long message for it. */
static void receive_with_a_descriptor(struct fid_ep *ep, const struct fixture *node)
{
	static char source[LARGE], sink[LARGE];
	const struct weft_endpoint *endpoint = &weft_ep(ep)->endpoint;
	const struct weft_peer *peer;
	union address name;
	size_t size = sizeof(name);
	fi_addr_t self;

	check(!fi_getname(&ep->fid, &name, &size) &&
	      fi_av_insert(node->av, &name, 1, &self, 0, NULL) == 1);
	check(!fi_send(ep, source, LARGE, NULL, self, NULL));
	for (int polls = 0; !read_counters(ep, self).unexpected_depth; polls++)
		check(polls < 100 && fi_cq_read(node->cq, NULL, 0) == -FI_EAGAIN);
	check(!fi_recv(ep, sink, LARGE, sink, FI_ADDR_UNSPEC, NULL));
	peer = weft_endpoint_slot(endpoint, self);
	check(weft_owner(peer->hot->ops.prev, struct weft_op, member)->desc[0] == sink);
}

/* In round 0 the program has not asked for FI_MR_LOCAL, so its arrays of descriptors are not read.
 */
static bool descriptors_travel_with_requests(unsigned round)
{
	const struct actor *actor = script_start(0);
	struct fixture node = { 0 };
	struct fid_ep *ep;

	check(!sim_node_open(&node, address_make(actor->site->host->rails->address, 0), 0, 0,
			     FI_WAIT_NONE));
	if (!round)
		weft_fid_domain(node.domain)->info->domain_attr->mr_mode &= ~FI_MR_LOCAL;
	check(!sim_node_endpoint(&node, &ep) && !fi_enable(ep));
	check(fi_av_insert(node.av, &oracle.sites[1].name, 1, NULL, 0, NULL) == 1);
	post_with_descriptors(ep, round);
	receive_with_a_descriptor(ep, &node);
	check(!fi_close(&ep->fid));
	fixture_close(&node);
	return !round;
}

const struct sim_case structure_cases[] = {
	{ CASE(slow_calls_hold_no_lock), .sites = 2, .only = "verbs" },
	{ CASE(a_run_of_jobs_is_progress), .sites = 2, .only = "verbs" },
	{ CASE(offers_share_packets), .sites = 2 },
	{ CASE(a_peer_is_hot_only_while_in_use), .sites = 2 },
	{ CASE(descriptors_travel_with_requests), .sites = 2 },
	{ 0 },
};
