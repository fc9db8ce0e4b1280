/*
 * No call's cost grows faster than its job. Each test does the same work at two sizes, and compares
 * the processor time that one step takes.
 */
#include <time.h>

#include "harness/test.h"

#define FEW ((size_t)500)
#define MANY (80 * FEW)
/* Quadratic work costs 80 times as much for each step. Cache misses may cost a few times as much.
 */
#define MARGIN 12
#define ATTEMPTS 3

static uint64_t thread_time(void)
{
	struct timespec now;

	must(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now));
	return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

/* work takes count steps in the given variant, and returns the time that they took. */
static void check_linear(uint64_t (*work)(struct node *, size_t count, size_t variant),
			 struct node *node, size_t variant)
{
	double few = 0, many = 0;

	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		work(node, FEW, variant);
		few = (double)work(node, FEW, variant) / FEW;
		many = (double)work(node, MANY, variant) / MANY;
		if (many < MARGIN * few)
			return;
	}
	fail("variant %zu: a step takes %.0f ns among %zu, and %.0f ns among %zu", variant, few,
	     FEW, many, MANY);
}

enum order {
	NEWEST_FIRST,
	OLDEST_FIRST,
	SCATTERED,
	ORDERS,
};

/* A permutation of the numbers below count, which the prime 7,919 must not divide. */
static size_t nth(size_t i, size_t count, enum order order)
{
	if (order == SCATTERED)
		return i * 7919 % count;
	return order == NEWEST_FIRST ? count - 1 - i : i;
}

static void post_receive(struct node *node, size_t i, struct fi_context2 *context)
{
	if (i % 4)
		must(fi_trecv(node->ep, NULL, 0, NULL, FI_ADDR_UNSPEC, i, 0, context));
	else
		must(fi_recv(node->ep, NULL, 0, NULL, FI_ADDR_UNSPEC, context));
}

static void cancel_receive(struct node *node, struct fi_context2 *context)
{
	struct fi_cq_err_entry entry = { 0 };

	must(fi_cancel(&node->ep->fid, context));
	check_equal(fi_cq_readerr(node->cq, &entry, 0), 1);
	check(entry.err == FI_ECANCELED && entry.op_context == context);
}

/* New receives come and go meanwhile, and some cancellations find nothing. */
static uint64_t cancel_receives(struct node *node, size_t count, size_t order)
{
	struct fi_context2 *contexts = allocate(count * sizeof(*contexts)), another;
	uint64_t start;

	for (size_t i = 0; i < count; i++)
		post_receive(node, i, &contexts[i]);
	start = thread_time();
	for (size_t i = 0; i < count; i++) {
		cancel_receive(node, &contexts[nth(i, count, order)]);
		if (i % 7)
			continue;
		must(fi_cancel(&node->ep->fid, &another));
		post_receive(node, i, &another);
		cancel_receive(node, &another);
	}
	start = thread_time() - start;
	free(contexts);
	return start;
}

API_TEST(costs, of_canceling_receives_in_any_order)
{
	struct node *node = NODE(.unpolled = true);

	for (size_t order = 0; order < ORDERS; order++)
		check_linear(cancel_receives, node, order);
}

static void inject_to_self(struct node *node, uint64_t tag)
{
	ssize_t ret;

	await((ret = fi_tinject(node->ep, NULL, 0, address_of(node, node), tag)) != -FI_EAGAIN);
	must(ret);
}

/* Each message has a communicator of its own, in the tag's upper half, as MPI would put it. */
static uint64_t receive_in_shapes(struct node *node, size_t count, size_t shapes)
{
	uint64_t start;

	for (size_t i = 0; i < count; i++)
		inject_to_self(node, (uint64_t)i << 32 | 5);
	await_unexpected(node, count);
	start = thread_time();
	for (size_t i = 0; i < count; i++) {
		uint64_t tag = (uint64_t)nth(i, count, NEWEST_FIRST) << 32 | 5;
		size_t shape = i % shapes;
		struct fi_cq_tagged_entry entry;

		must(fi_trecv(node->ep, NULL, 0, NULL,
			      shape & 1 ? FI_ADDR_UNSPEC : address_of(node, node), tag,
			      (1ULL << shape / 2 * 4) - 1, NULL));
		check_equal(fi_cq_read(node->cq, &entry, 1), 1);
		check_equal(entry.tag, tag);
	}
	return thread_time() - start;
}

API_TEST(costs, of_receives_of_many_shapes_over_unexpected_messages)
{
	struct node *node = NODE(.unpolled = true);

	check_linear(receive_in_shapes, node, 4);
	check_linear(receive_in_shapes, node, 10);
}

static fi_addr_t insert_numbered(struct fid_av *av, size_t number)
{
	/* An address in the range that is reserved for benchmarks. Nothing is ever sent there. */
	const struct sockaddr_in address = { .sin_family = AF_INET,
					     .sin_port = htons(1 + number % 1000),
					     .sin_addr = { htonl(0xc6120001 + number / 1000) } };
	fi_addr_t result;

	check_equal(fi_av_insert(av, &address, 1, &result, 0, NULL), 1);
	return result;
}

/* Removes two distant addresses and inserts two, which must get the lowest free indexes. */
static uint64_t replace_addresses(struct node *node, size_t count, size_t order)
{
	struct fid_av *av;
	uint64_t start;

	must(fi_av_open(node->domain, &(struct fi_av_attr){ .type = FI_AV_TABLE }, &av, NULL));
	for (size_t i = 0; i < 2 * count; i++)
		check_equal(insert_numbered(av, i), i);
	start = thread_time();
	for (size_t i = 0; i < count; i++) {
		fi_addr_t pair[] = { count + nth(i, count, order), nth(i, count, order) };

		must(fi_av_remove(av, pair, 2, 0));
		check_equal(insert_numbered(av, 2 * (count + i)), pair[1]);
		check_equal(insert_numbered(av, 2 * (count + i) + 1), pair[0]);
	}
	for (size_t i = 0; i < count; i++)
		must(fi_av_remove(av, &(fi_addr_t){ 2 * nth(i, count, order) }, 1, 0));
	for (size_t i = 0; i < count; i++)
		check_equal(insert_numbered(av, i), 2 * i);
	start = thread_time() - start;
	must(fi_close(&av->fid));
	return start;
}

API_TEST(costs, of_removing_and_inserting_addresses)
{
	struct node *node = NODE(.stage = STAGE_DOMAIN);

	for (size_t order = 0; order < ORDERS; order++)
		check_linear(replace_addresses, node, order);
}
