/* pthread_cancel ends a thread that waits or polls, and never one that holds a lock of ours. */
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

#include "harness/test.h"

enum call_kind {
	CQ_SREAD,
	CQ_SREADFROM,
	CQ_READ,
	COUNTER_WAIT,
	COUNTER_READ,
	EQ_SREAD,
	SET_WAIT,
	CALL_KINDS,
};

struct waiter {
	enum call_kind kind;
	struct fid_cq *cq;
	struct fid_cntr *counter;
	struct fid_eq *eq;
	struct fid_wait *set;
	/* Not on the thread's stack, which AddressSanitizer would find poisoned after it ends. */
	struct fi_cq_tagged_entry entry;
	fi_addr_t source;
	uint32_t event;
};

static void *join(pthread_t thread)
{
	struct timespec deadline;
	void *result;

	must(clock_gettime(CLOCK_REALTIME, &deadline));
	deadline.tv_sec += WAIT_LIMIT / SECOND;
	must(pthread_timedjoin_np(thread, &result, &deadline));
	return result;
}

static void *wait_for_ever(void *argument)
{
	struct waiter *waiter = argument;

	for (;;) {
		if (waiter->kind == CQ_SREAD)
			fi_cq_sread(waiter->cq, &waiter->entry, 1, NULL, -1);
		else if (waiter->kind == CQ_SREADFROM)
			fi_cq_sreadfrom(waiter->cq, &waiter->entry, 1, &waiter->source, NULL,
					10 * WAIT_LIMIT_MS);
		else if (waiter->kind == CQ_READ)
			fi_cq_read(waiter->cq, &waiter->entry, 1);
		else if (waiter->kind == COUNTER_WAIT)
			fi_cntr_wait(waiter->counter, 1, -1);
		else if (waiter->kind == COUNTER_READ)
			fi_cntr_read(waiter->counter);
		else if (waiter->kind == EQ_SREAD)
			fi_eq_sread(waiter->eq, &waiter->event, &waiter->entry,
				    sizeof(waiter->entry), -1, 0);
		else
			fi_wait(waiter->set, -1);
	}
	return NULL;
}

static void cancel_each_wait(struct node *node, enum fi_wait_obj object)
{
	struct waiter waiter = {
		.cq = cq_open(node, &(struct fi_cq_attr){ .wait_obj = object }),
		.counter = counter_open(node, object),
	};

	must(fi_eq_open(node->fabric, &(struct fi_eq_attr){ .wait_obj = object }, &waiter.eq,
			NULL));
	keep(&waiter.eq->fid);
	must(fi_wait_open(node->fabric, &(struct fi_wait_attr){ .wait_obj = object }, &waiter.set));
	keep(&waiter.set->fid);
	cq_open(node, &(struct fi_cq_attr){ .wait_obj = FI_WAIT_SET, .wait_set = waiter.set });
	for (int turn = 0; turn < 2 * CALL_KINDS; turn++) {
		pthread_t thread;

		during("wait object %d, turn %d", object, turn);
		waiter.kind = turn / 2;
		must(pthread_create(&thread, NULL, wait_for_ever, &waiter));
		/* Once as it starts, and once when it has had time to fall asleep. */
		backend_pause(turn % 2 ? 5 * MILLISECOND : 0);
		must(pthread_cancel(thread));
		check(join(thread) == PTHREAD_CANCELED);
	}
}

API_TEST(canceled_threads, end_in_every_wait)
{
	struct node *a = NODE(.threading = FI_THREAD_SAFE), *b = NODE();

	passes(a, b, SMALL);
	cancel_each_wait(a, FI_WAIT_UNSPEC);
	cancel_each_wait(a, FI_WAIT_FD);
	cancel_each_wait(a, FI_WAIT_YIELD);
	all_pass(a, b);
}

static struct node *near, *far;
static char outgoing[LARGE], incoming[LARGE];
static atomic_size_t calls_made;

#define CALLS 9

/* The cancel request is pending throughout, so the first cancellation point ends the thread. */
static void *call_while_canceled(void *unused)
{
	static struct fi_cq_attr attr = { .wait_obj = FI_WAIT_FD };
	static struct fid_domain *domain;
	static struct fid_cq *cq;
	fi_addr_t peer = address_of(near, far);

	pthread_cancel(pthread_self());
	calls_made += !fi_tinject(near->ep, outgoing, SMALL, peer, 1);
	calls_made += !fi_tsend(near->ep, outgoing, LARGE, NULL, peer, 2, NULL);
	calls_made += !fi_trecv(near->ep, incoming, LARGE, NULL, FI_ADDR_UNSPEC, 3, 0, NULL);
	calls_made += !fi_domain(near->fabric, near->info, &domain, NULL);
	calls_made += !fi_cq_open(domain, &attr, &cq, NULL);
	calls_made += !fi_cq_signal(cq);
	calls_made += !fi_close(&cq->fid);
	calls_made += !fi_close(&domain->fid);
	calls_made += !fi_cancel(&near->ep->fid, near);
	pthread_testcancel();
	return NULL;
}

API_TEST(canceled_threads, finish_every_call_that_does_not_wait)
{
	struct op *offer;
	pthread_t thread;

	near = NODE(.threading = FI_THREAD_SAFE), far = NODE();
	offer = SEND(far, near, LARGE, .tag = 3);
	await_unexpected(near, 1);
	calls_made = 0;
	must(pthread_create(&thread, NULL, call_while_canceled, NULL));
	check(join(thread) == PTHREAD_CANCELED);
	check_equal(calls_made, CALLS);
	check_equal(succeeds(RECEIVE(far, SMALL, .tag = 1, .memory = outgoing))->entry.len, SMALL);
	succeeds(offer);
	check_equal(next_entry(near).entry.len, LARGE);
	check(pattern_matches(incoming, LARGE, offer->pattern, 0));
	check_equal(succeeds(RECEIVE(far, LARGE, .tag = 2, .memory = incoming))->entry.len, LARGE);
	check_equal(next_entry(near).entry.err, 0);
}
