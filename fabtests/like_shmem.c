/*
 * Puts, gets and atomics, done as Sandia OpenSHMEM 1.5 does them. A process publishes only its
 * target endpoint, and transmits from another that is in nobody's address vector. All completion is
 * by counters, and a target serves its peers without calling libfabric.
 */
#include <stdlib.h>

#include <rdma/fi_atomic.h>
#include <rdma/fi_rma.h>

#include "harness/consumer.h"
#include "harness/script.h"

#define API FI_VERSION(1, 5)
#define HEAP_KEY 1
#define WAIT_MS ((int)(WAIT_SECONDS * 1000))
/* A put of each size, two atomics that fetch, and one that does not. */
#define REMOTE_WRITES 5

/* The symmetric heap. */
struct heap {
	uint64_t flag, sum, bits;
	char data[LARGE];
};

/* Each actor has its own. */
static struct fixture target;
static struct fid_ep *sender;
static struct fid_cntr *puts_done, *gets_done, *arrivals;
static struct fid_mr *region;
static struct heap heap;

static struct fi_info *make_hints(void)
{
	struct fi_info *hints =
		fixture_hints(provider_name(), FI_EP_RDM, FI_RMA | FI_ATOMIC | FI_RMA_EVENT);

	hints->tx_attr->op_flags = FI_DELIVERY_COMPLETE;
	hints->tx_attr->inject_size = sizeof(long double);
	hints->domain_attr->threading = FI_THREAD_DOMAIN;
	hints->domain_attr->data_progress = FI_PROGRESS_AUTO;
	hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
	free(hints->rx_attr);
	hints->rx_attr = NULL;
	return hints;
}

static struct fid_cntr *open_counter(void)
{
	struct fi_cntr_attr attr = { .events = FI_CNTR_EVENTS_COMP, .wait_obj = FI_WAIT_UNSPEC };
	struct fid_cntr *counter;

	must(fi_cntr_open(target.domain, &attr, &counter, NULL));
	return counter;
}

/* It edits the one fi_info before each fi_endpoint. */
static void open_step(struct node *node, void *name)
{
	union address source = any_port();
	struct fi_info *info;

	must(fixture_discover(&target, API, make_hints(), &source));
	info = target.info;
	must(fixture_open_domain(&target));
	must(fixture_open_queues(&target, &(struct fi_av_attr){ .type = FI_AV_TABLE },
				 &(struct fi_cq_attr){ .format = FI_CQ_FORMAT_CONTEXT }));
	info->caps = FI_RMA | FI_ATOMIC | FI_REMOTE_READ | FI_REMOTE_WRITE | FI_RMA_EVENT;
	info->tx_attr->op_flags = 0;
	info->tx_attr->caps = FI_RMA | FI_ATOMIC;
	info->rx_attr->caps = info->caps;
	must(fixture_open_endpoint(&target));
	must(fixture_bind(&target, 0));
	must(fi_enable(target.ep));
	arrivals = open_counter();
	must(fi_mr_reg(target.domain, &heap, sizeof(heap), FI_REMOTE_READ | FI_REMOTE_WRITE, 0,
		       HEAP_KEY, 0, &region, NULL));
	must(fi_mr_bind(region, &arrivals->fid, FI_REMOTE_WRITE));

	info->caps = FI_RMA | FI_ATOMIC | FI_READ | FI_WRITE | FI_RECV;
	info->tx_attr->op_flags = FI_DELIVERY_COMPLETE;
	info->tx_attr->caps = info->caps;
	info->rx_attr->caps = FI_RECV;
	puts_done = open_counter();
	gets_done = open_counter();
	must(fi_endpoint(target.domain, info, &sender, NULL));
	must(fi_ep_bind(sender, &puts_done->fid, FI_WRITE));
	must(fi_ep_bind(sender, &gets_done->fid, FI_READ));
	must(fi_ep_bind(sender, &target.cq->fid, FI_SELECTIVE_COMPLETION | FI_TRANSMIT | FI_RECV));
	must(fi_ep_bind(sender, &target.av->fid, 0));
	must(fi_enable(sender));
	*(union address *)name = endpoint_name(target.ep);
}

/* It asks for no fi_addr_t: a process's number is its address. */
static void meet_step(struct node *node, void *names)
{
	for (const union address *name = names; name < (union address *)names + 2; name++)
		check_equal(fi_av_insert(target.av, name, 1, NULL, 0, NULL), 1);
}

static void operate_step(struct node *node, void *argument)
{
	const fi_addr_t peer = *(fi_addr_t *)argument;
	const uint64_t one = 1, value = 0xabcd, mask = 0xff00;
	char *data = allocate(sizeof(heap.data));
	struct fi_cq_entry entry;
	uint64_t sum, bits;

	pattern_fill(data, sizeof(heap.data), pattern_of(peer, 0), 0);
	until_accepted(fi_write(sender, data, sizeof(heap.data), NULL, peer,
				offsetof(struct heap, data), HEAP_KEY, NULL));
	until_accepted(fi_inject_atomic(sender, &one, 1, peer, offsetof(struct heap, sum), HEAP_KEY,
					FI_UINT64, FI_SUM));
	must(fi_cntr_wait(puts_done, 2, WAIT_MS));

	pattern_fill(data, sizeof(heap.data), pattern_of(peer, 1), 0);
	until_accepted(fi_read(sender, data, sizeof(heap.data), NULL, peer,
			       offsetof(struct heap, data), HEAP_KEY, NULL));
	until_accepted(fi_fetch_atomic(sender, &one, 1, NULL, &sum, NULL, peer,
				       offsetof(struct heap, sum), HEAP_KEY, FI_UINT64, FI_SUM,
				       NULL));
	until_accepted(fi_compare_atomic(sender, &value, 1, NULL, &mask, NULL, &bits, NULL, peer,
					 offsetof(struct heap, bits), HEAP_KEY, FI_UINT64, FI_MSWAP,
					 NULL));
	must(fi_cntr_wait(gets_done, 3, WAIT_MS));
	pattern_check(data, sizeof(heap.data), pattern_of(peer, 0));
	check(sum == 1 && bits == 0);

	until_accepted(fi_inject_write(sender, &one, sizeof(one), peer, offsetof(struct heap, flag),
				       HEAP_KEY));
	must(fi_cntr_wait(puts_done, 3, WAIT_MS));
	/* It waits for the counts to equal its own, so they must not run ahead. */
	check(fi_cntr_read(puts_done) == 3 && fi_cntr_read(gets_done) == 3);
	check(!fi_cntr_readerr(puts_done) && !fi_cntr_readerr(gets_done));
	check_equal(fi_cq_read(target.cq, &entry, 1), -FI_EAGAIN);
	free(data);
}

/* As shmem_wait_until, which sleeps on the region's counter. */
static void await_step(struct node *node, void *own_number)
{
	must(fi_cntr_wait(arrivals, REMOTE_WRITES, WAIT_MS));
	check(heap.flag == 1 && heap.sum == 2 && heap.bits == 0xab00);
	pattern_check(heap.data, sizeof(heap.data), pattern_of(*(fi_addr_t *)own_number, 0));
	check_equal(fi_cntr_read(arrivals), REMOTE_WRITES);
	expect_carried(target.ep, sizeof(heap.flag));
}

static void close_step(struct node *node, void *unused)
{
	close_object(sender);
	close_object(puts_done);
	close_object(gets_done);
	close_object(region);
	close_object(arrivals);
	fixture_close(&target);
}

/* Process 0 works on the heap of the process with that number. */
static void run_job(fi_addr_t owner, bool owner_waits)
{
	struct actor *actors[] = { actor_start(), actor_start() };
	union address names[2] = { 0 };

	for (int i = 0; i < 2; i++)
		actor_run(actors[i], open_step, &names[i], sizeof(names[i]));
	for (int i = 0; i < 2; i++)
		actor_run(actors[i], meet_step, names, sizeof(names));
	if (owner_waits)
		actor_order(actors[owner], await_step, &owner, sizeof(owner));
	actor_run(actors[0], operate_step, &owner, sizeof(owner));
	actor_run(actors[owner], await_step, &owner, sizeof(owner));
	for (int i = 0; i < 2; i++)
		actor_order(actors[i], close_step, NULL, 0);
}

static void a_target_that_computes(void)
{
	run_job(1, false);
}

static void a_target_that_waits_on_its_counter(void)
{
	run_job(1, true);
}

static void a_process_is_its_own_target(void)
{
	run_job(0, false);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(a_target_that_computes),
		CASE(a_target_that_waits_on_its_counter),
		CASE(a_process_is_its_own_target),
	};

	return suite_main(argc, argv, cases, COUNT_OF(cases), 2);
}
