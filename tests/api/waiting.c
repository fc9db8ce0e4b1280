/* Blocking calls, descriptors, wait sets and poll sets: fi_cq(3), fi_cntr(3) and fi_poll(3). */
#include <poll.h>
#include <stdio.h>
#include <string.h>

#include "harness/test.h"

static const enum fi_wait_obj kinds[] = { FI_WAIT_UNSPEC, FI_WAIT_FD, FI_WAIT_YIELD };
static char memory[2][LARGE];

/* Starts a message that completes only at the receiver, with the node 'to' as its context. */
static void start_message(struct node *from, struct node *to, size_t size, size_t room)
{
	must(fi_recv(to->ep, memory[0], room, NULL, FI_ADDR_UNSPEC, to));
	must(fi_send(from->ep, memory[1], size, NULL, address_of(from, to), NULL));
}

#define SENDER() NODE(.selective = true, .unpolled = true)

TOUR_TEST(waiting, sread_returns_an_entry_an_error_or_nothing)
{
	struct node *a;

	needs(BACKEND_BLOCKING);
	a = SENDER();
	for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
		struct node *b =
			NODE(.unpolled = true,
			     .cq = { .wait_obj = kinds[kind], .wait_cond = FI_CQ_COND_THRESHOLD });
		struct fi_cq_tagged_entry entry;
		size_t threshold = 1;
		fi_addr_t source;

		times_out(fi_cq_sread(b->cq, &entry, 1, &threshold, SHORT_MS), -FI_EAGAIN);
		for (size_t i = 0; i < PROTOCOLS; i++) {
			start_message(a, b, protocol_size(i), LARGE);
			check_equal(fi_cq_sreadfrom(b->cq, &entry, 1, &source, &threshold,
						    WAIT_LIMIT_MS),
				    1);
			check(entry.len == protocol_size(i) && source == address_of(b, a));
		}
		start_message(a, b, LARGE, 1);
		check_equal(fi_cq_sread(b->cq, &entry, 1, &threshold, WAIT_LIMIT_MS), -FI_EAVAIL);
		check_equal(fi_cq_readerr(b->cq, &(struct fi_cq_err_entry){ 0 }, 0), 1);

		/* A signal that comes before the wait is not lost, and ends only that one. */
		must(fi_cq_signal(b->cq));
		check_equal(fi_cq_sread(b->cq, &entry, 1, &threshold, -1), -FI_EAGAIN);
		times_out(fi_cq_sread(b->cq, &entry, 1, &threshold, SHORT_MS), -FI_EAGAIN);
	}
}

API_TEST(waiting, a_counter_reaches_its_threshold_or_an_error)
{
	struct node *a;

	needs(BACKEND_BLOCKING);
	a = SENDER();
	for (size_t kind = 0; kind <= COUNT_OF(kinds); kind++) {
		struct node *b = NODE(.stage = STAGE_BOUND, .unpolled = true);
		struct fid_cntr *counter =
			counter_bind(b, FI_RECV, kind ? kinds[kind - 1] : FI_WAIT_NONE);

		node_enable(b);
		for (size_t i = 0; i < PROTOCOLS; i++) {
			start_message(a, b, protocol_size(i), LARGE);
			must(fi_cntr_wait(counter, i + 1, WAIT_LIMIT_MS));
		}
		times_out(fi_cntr_wait(counter, PROTOCOLS + 1, SHORT_MS), -FI_ETIMEDOUT);
		start_message(a, b, LARGE, 1);
		check_equal(fi_cntr_wait(counter, PROTOCOLS + 1, WAIT_LIMIT_MS), -FI_EAVAIL);
		check_equal(fi_cntr_readerr(counter), 1);
	}
}

static struct pollfd descriptor_of(struct fid *fid)
{
	struct pollfd wait = { .events = POLLIN };
	enum fi_wait_obj kind;

	must(fi_control(fid, FI_GETWAITOBJ, &kind));
	check_equal(kind, FI_WAIT_FD);
	must(fi_control(fid, FI_GETWAIT, &wait.fd));
	return wait;
}

TOUR_TEST(waiting, descriptors_wake_a_process_that_makes_no_call)
{
	struct fi_cq_tagged_entry entry;
	struct pollfd waits[2];
	struct fid *fids[2];
	struct node *a, *b;

	needs(BACKEND_BLOCKING);
	a = SENDER();
	b = NODE(.stage = STAGE_BOUND, .unpolled = true, .cq.wait_obj = FI_WAIT_FD);
	fids[0] = &b->cq->fid;
	fids[1] = &counter_bind(b, FI_RECV, FI_WAIT_FD)->fid;
	node_enable(b);
	for (size_t i = 0; i < 2; i++)
		waits[i] = descriptor_of(fids[i]);

	for (size_t i = 0; i < PROTOCOLS; i++) {
		must(fi_trywait(b->fabric, fids, 2));
		check_equal(poll(waits, 2, 0), 0);
		start_message(a, b, protocol_size(i), LARGE);
		check_equal(poll(&waits[0], 1, WAIT_LIMIT_MS), 1);
		check_equal(poll(&waits[1], 1, WAIT_LIMIT_MS), 1);
		check_equal(fi_trywait(b->fabric, &fids[0], 1), -FI_EAGAIN);
		check_equal(fi_trywait(b->fabric, &fids[1], 1), -FI_EAGAIN);
		check_equal(fi_cq_read(b->cq, &entry, 1), 1);
	}
	must(fi_trywait(b->fabric, fids, 2));
	must(fi_cq_signal(b->cq));
	check_equal(poll(waits, 2, 0), 1);

	check_equal(fi_trywait(a->fabric, &(struct fid *){ &a->cq->fid }, 1), -FI_EINVAL);
	check_equal(fi_trywait(a->fabric, &(struct fid *){ &a->ep->fid }, 1), -FI_EINVAL);
}

/* Sleeps on the queue's descriptor until it has an entry, as an event loop does. */
static void sleep_for_entry(struct node *node, struct pollfd *wait)
{
	uint64_t end = backend_now() + WAIT_LIMIT_MS * MILLISECOND;
	struct fi_cq_tagged_entry entry;

	while (fi_cq_read(node->cq, &entry, 1) != 1) {
		check(backend_now() < end);
		if (!fi_trywait(node->fabric, &(struct fid *){ &node->cq->fid }, 1))
			check_equal(poll(wait, 1, WAIT_LIMIT_MS), 1);
	}
}

static bool may_sleep_often(struct node *node)
{
	for (int i = 0; i < 32; i++) {
		if (fi_trywait(node->fabric, &(struct fid *){ &node->cq->fid }, 1))
			return false;
	}
	return true;
}

/* How many descriptors the kernel says that an epoll set holds. */
static size_t count_watched(int set)
{
	char line[256];
	size_t count = 0;
	FILE *file;

	snprintf(line, sizeof(line), "/proc/self/fdinfo/%d", set);
	file = fopen(line, "re");
	check(file);
	while (fgets(line, sizeof(line), file))
		count += !strncmp(line, "tfd:", 4);
	fclose(file);
	return count;
}

/* Traffic then wakes the application itself, and not the service thread first. */
API_TEST(waiting, a_busy_descriptor_holds_those_of_the_transports)
{
	struct pollfd wait;
	struct node *a, *b;
	struct fid *fid;

	needs(BACKEND_BLOCKING);
	a = SENDER();
	b = NODE(.unpolled = true, .cq.wait_obj = FI_WAIT_FD);
	fid = &b->cq->fid;
	wait = descriptor_of(fid);
	for (size_t i = 0; i < 8 * PROTOCOLS; i++) {
		await(may_sleep_often(b) && count_watched(wait.fd) > 1);
		start_message(a, b, protocol_size(i % PROTOCOLS), LARGE);
		sleep_for_entry(b, &wait);
	}
	must(fi_cq_signal(b->cq));
	check_equal(poll(&wait, 1, 0), 1);
	check_equal(fi_trywait(b->fabric, &fid, 1), -FI_EAGAIN);

	/* Once the sleeps are long, only a completion ends one. */
	for (uint64_t end = backend_now() + WAIT_LIMIT_MS * MILLISECOND;
	     fi_trywait(b->fabric, &fid, 1) || count_watched(wait.fd) > 1;
	     backend_pause(2 * MILLISECOND))
		check(backend_now() < end);
	check_equal(poll(&wait, 1, 0), 0);
}

API_TEST(waiting, a_wait_set_wakes_for_each_member)
{
	struct fi_wait_attr attr = { .wait_obj = FI_WAIT_FD };
	struct fi_cq_tagged_entry entry;
	struct fid_cntr *counter;
	struct fid_wait *set;
	struct pollfd wait;
	struct node *a, *b;
	struct fid_eq *eq;

	needs(BACKEND_BLOCKING);
	a = SENDER();
	b = NODE(.stage = STAGE_DOMAIN, .unpolled = true);
	check_equal(fi_wait_open(b->fabric, &(struct fi_wait_attr){ 0 }, &set), -FI_EINVAL);
	must(fi_wait_open(b->fabric, &attr, &set));
	keep(&set->fid);
	wait = descriptor_of(&set->fid);
	b->options.cq = (struct fi_cq_attr){ .wait_obj = FI_WAIT_SET, .wait_set = set };
	node_open_queues(b);
	node_open_endpoint(b);
	node_bind(b);
	node_enable(b);
	must(fi_cntr_open(b->domain,
			  &(struct fi_cntr_attr){ .wait_obj = FI_WAIT_SET, .wait_set = set },
			  &counter, NULL));
	keep(&counter->fid);
	must(fi_eq_open(
		b->fabric,
		&(struct fi_eq_attr){ .flags = FI_WRITE, .wait_obj = FI_WAIT_SET, .wait_set = set },
		&eq, NULL));
	check_equal(fi_close(&set->fid), -FI_EBUSY);

	check_equal(fi_eq_write(eq, FI_NOTIFY, &entry, sizeof(entry), 0), sizeof(entry));
	must(fi_wait(set, WAIT_LIMIT_MS));
	must(fi_close(&eq->fid));
	times_out(fi_wait(set, SHORT_MS), -FI_ETIMEDOUT);
	must(fi_cntr_add(counter, 1));
	must(fi_wait(set, WAIT_LIMIT_MS));

	for (int round = 0; round < 2; round++) {
		must(fi_trywait(b->fabric, &(struct fid *){ &set->fid }, 1));
		start_message(a, b, LARGE, LARGE);
		check(round ? poll(&wait, 1, WAIT_LIMIT_MS) == 1 : !fi_wait(set, WAIT_LIMIT_MS));
		check_equal(fi_cq_read(b->cq, &entry, 1), 1);
	}
}

API_TEST(waiting, a_poll_set_names_the_members_with_news)
{
	struct node *a = NODE(.selective = true), *b = NODE(.stage = STAGE_BOUND, .unpolled = true);
	struct fid_cntr *counter = counter_bind(b, FI_RECV, FI_WAIT_UNSPEC);
	struct fi_cq_tagged_entry entry;
	struct fid_poll *set;
	void *contexts[2];

	node_enable(b);
	check_equal(fi_poll_open(b->domain, &(struct fi_poll_attr){ .flags = 1 }, &set),
		    -FI_EINVAL);
	must(fi_poll_open(b->domain, &(struct fi_poll_attr){ 0 }, &set));
	check_equal(fi_poll_add(set, &b->ep->fid, 0), -FI_EINVAL);
	must(fi_poll_add(set, &b->cq->fid, 0));
	check_equal(fi_poll(set, contexts, 2), 0);
	start_message(a, b, LARGE, LARGE);
	await(fi_poll(set, contexts, 2) == 1);

	/* fi_poll must still report the counter after fi_trywait or a read of it. */
	must(fi_poll_add(set, &counter->fid, 0));
	check_equal(fi_trywait(b->fabric, &(struct fid *){ &counter->fid }, 1), -FI_EAGAIN);
	check_equal(fi_cntr_read(counter), 1);
	check_equal(fi_poll(set, contexts, 1), 1);
	check_equal(fi_poll(set, contexts, 2), 2);
	check(contexts[0] == b->cq->fid.context && contexts[1] == counter->fid.context);
	check_equal(fi_poll(set, contexts, 2), 1);
	check_equal(fi_cq_read(b->cq, &entry, 1), 1);
	must(fi_cntr_set(counter, 0));
	check_equal(fi_poll(set, contexts, 2), 0);

	check_equal(fi_close(&set->fid), -FI_EBUSY);
	must(fi_poll_del(set, &b->cq->fid, 0));
	must(fi_poll_del(set, &counter->fid, 0));
	check_equal(fi_poll_del(set, &counter->fid, 0), -FI_EINVAL);
	must(fi_close(&set->fid));
}

TOUR_TEST(waiting, automatic_progress_needs_no_call_on_either_side)
{
	struct op *receive, *send, *write;
	struct region *region;
	struct node *a, *b;

	needs(BACKEND_SERVICE);
	a = NODE(.progress = FI_PROGRESS_AUTO, .unpolled = true);
	b = NODE(.progress = FI_PROGRESS_AUTO, .unpolled = true);
	check_equal(a->info->domain_attr->data_progress, FI_PROGRESS_AUTO);
	region = region_open(b, huge_size(), FI_REMOTE_WRITE);
	receive = RECEIVE(b, .size = LARGE);
	send = SEND(a, b, .size = LARGE);
	write = WRITE(a, region, .size = region->size);
	/* Reading our counters makes no progress. */
	await(!totals(a).pending_ops);
	check(is_written(write, region));
	check(pattern_matches(receive->iov[0].iov_base, LARGE, send->pattern, 0));
	a->options.unpolled = b->options.unpolled = false;
	delivers(send, receive);
	succeeds(write);
}
