/* Every order bit, and FI_FENCE: a short operation follows a long one to the same bytes. */
#include "harness/test.h"

#define WORD sizeof(uint64_t)

enum kind {
	BY_READ,
	BY_WRITE,
	BY_SEND,
	BY_FETCH,
	BY_UPDATE
};

static const struct order {
	uint64_t bit;
	enum kind second, first;
} orders[] = {
	{ FI_ORDER_RAR, BY_READ, BY_READ },           { FI_ORDER_RAR, BY_FETCH, BY_READ },
	{ FI_ORDER_RAW, BY_READ, BY_WRITE },          { FI_ORDER_RAW, BY_FETCH, BY_WRITE },
	{ FI_ORDER_RAW, BY_READ, BY_UPDATE },         { FI_ORDER_RAS, BY_READ, BY_SEND },
	{ FI_ORDER_WAR, BY_WRITE, BY_READ },          { FI_ORDER_WAR, BY_UPDATE, BY_READ },
	{ FI_ORDER_WAR, BY_WRITE, BY_FETCH },         { FI_ORDER_WAW, BY_WRITE, BY_WRITE },
	{ FI_ORDER_WAW, BY_UPDATE, BY_WRITE },        { FI_ORDER_WAS, BY_WRITE, BY_SEND },
	{ FI_ORDER_SAR, BY_SEND, BY_READ },           { FI_ORDER_SAW, BY_SEND, BY_WRITE },
	{ FI_ORDER_SAW, BY_SEND, BY_UPDATE },         { FI_ORDER_SAS, BY_SEND, BY_SEND },
	{ FI_ORDER_RMA_RAR, BY_READ, BY_READ },       { FI_ORDER_RMA_RAW, BY_READ, BY_WRITE },
	{ FI_ORDER_RMA_WAR, BY_WRITE, BY_READ },      { FI_ORDER_RMA_WAW, BY_WRITE, BY_WRITE },
	{ FI_ORDER_ATOMIC_RAR, BY_FETCH, BY_FETCH },  { FI_ORDER_ATOMIC_RAW, BY_FETCH, BY_UPDATE },
	{ FI_ORDER_ATOMIC_WAR, BY_UPDATE, BY_FETCH }, { FI_ORDER_ATOMIC_WAW, BY_UPDATE, BY_UPDATE },
};

/* An access to the end of a region. A send is received there, and a fetch swaps. */
struct access {
	enum kind kind;
	struct op *op, *receive;
	uint64_t left, found; /* the region's last word, after and before it */
};

static void start(struct access *access, struct node *from, const struct region *region,
		  size_t size, uint64_t flags)
{
	struct transfer transfer = { size, .flags = flags, .offset = region->size - size };
	uint8_t *place = region->bytes + transfer.offset;

	switch (access->kind) {
	case BY_READ:
		access->op = remote_read(from, region, &transfer);
		return;
	case BY_WRITE:
		access->op = remote_write(from, region, &transfer);
		break;
	case BY_SEND:
		access->receive = RECEIVE(region->node, size, .memory = place);
		access->op = message_send(from, address_of(from, region->node), &transfer);
		break;
	default:
		access->left = pattern_new();
		access->op = ATOMIC(from, region, ONE_WORD, .op = FI_ATOMIC_WRITE,
				    .operand = &access->left,
				    .result = access->kind == BY_FETCH ? &access->found : NULL,
				    .transfer = { .flags = flags, .offset = region->size - WORD });
		return;
	}
	pattern_fill(&access->left, WORD, access->op->pattern, size - WORD);
}

/* Checks that the access found *word, and sets *word to what the access left there. */
static void finish(struct access *access, uint64_t *word)
{
	succeeds(access->op);
	if (access->receive)
		succeeds(access->receive);
	if (access->kind == BY_READ)
		memcpy(&access->found, access->op->landed + access->op->transfer.size - WORD, WORD);
	if (access->kind == BY_READ || access->kind == BY_FETCH)
		check_equal(access->found, *word);
	if (access->kind != BY_READ)
		*word = access->left;
	op_free_buffers(access->op);
}

static void try_order(struct node *from, const struct region *region, const struct order *order,
		      uint64_t flags)
{
	struct access first = { .kind = order->first }, second = { .kind = order->second };
	uint8_t *last = region->bytes + region->size - WORD;
	/* Order applies to a send's header only; the data of a long send may land later. */
	size_t size = order->first == BY_SEND && !flags ? INJECTABLE : region->size;
	uint64_t word;

	during("kind %d after kind %d, order %#lx", order->second, order->first, order->bit);
	region_fill(region);
	memcpy(&word, last, WORD);
	start(&first, from, region, size, 0);
	start(&second, from, region, WORD, flags);
	finish(&first, &word);
	finish(&second, &word);
	check(!memcmp(last, &word, WORD));
	check(order->first != BY_READ || order->second != BY_READ ||
	      first.op->rank < second.op->rank);
}

TOUR_TEST(order, every_bit_holds_when_it_alone_is_asked_for)
{
	struct node *b = NODE(), *a = NULL;
	struct region *region = region_open(b, LARGE, REMOTE_ACCESS);

	for (size_t i = 0; i < COUNT_OF(orders); i++) {
		if (!a || a->options.order != orders[i].bit) {
			if (a)
				node_close_endpoint(a);
			a = NODE(.order = orders[i].bit, .domain_of = a);
			passes(a, b, SMALL);
		}
		check_equal(a->info->tx_attr->msg_order & orders[i].bit, orders[i].bit);
		try_order(a, region, &orders[i], 0);
	}
}

API_TEST(order, no_bit_is_offered_that_is_not_tried_here)
{
	uint64_t tried = 0;

	for (size_t i = 0; i < COUNT_OF(orders); i++)
		tried |= orders[i].bit;
	for (int bit = 0; bit < 64; bit++) {
		struct fixture fixture = { 0 };

		during("bit %d", bit);
		check_equal(node_discover(&fixture, &(struct options){ .order = 1ULL << bit }),
			    tried >> bit & 1 ? 0 : -FI_ENODATA);
		fixture_close(&fixture);
	}
}

TOUR_TEST(order, a_fence_gives_every_order_without_its_bit)
{
	struct node *a = NODE(.caps = FI_FENCE), *b = NODE();
	struct region *region = region_open(b, LARGE, REMOTE_ACCESS);

	for (size_t i = 0; i < COUNT_OF(orders); i++)
		try_order(a, region, &orders[i], FI_FENCE);
}

API_TEST(order, holds_for_copied_frames_too)
{
	struct node *b = NODE(.settings = "ZERO_COPY=0"), *a;
	struct region *region = region_open(b, MIB, REMOTE_ACCESS);
	uint64_t all = 0;

	for (size_t i = 0; i < COUNT_OF(orders); i++)
		all |= orders[i].bit;
	a = NODE(.order = all);
	for (size_t i = 0; i < COUNT_OF(orders); i++)
		try_order(a, region, &orders[i], 0);
}

API_TEST(order, a_fence_holds_back_what_follows_it_to_that_peer_only)
{
	struct node *a = NODE(.caps = FI_FENCE), *b = NODE(), *c = NODE();
	struct region *region = region_open(b, SMALL, FI_REMOTE_WRITE);
	struct op *unmatched = SEND(a, b, .size = LARGE);
	struct op *fence = SEND(a, b, .size = SMALL, .flags = FI_FENCE);
	struct op *write = WRITE(a, region, .size = SMALL);

	await_unexpected(b, 1);
	delivers(SEND(a, c, .size = SMALL, .flags = FI_FENCE), RECEIVE(c, .size = SMALL));
	passes(b, a, LARGE);
	settle();
	check(is_pending(fence) && is_blank(region->bytes, SMALL));
	check_equal(totals(b).unexpected_depth, 1);
	delivers(unmatched, RECEIVE(b, .size = LARGE));
	delivers(fence, RECEIVE(b, .size = LARGE));
	succeeds(write);
}

API_TEST(order, one_sided_work_passes_an_unmatched_send)
{
	struct node *a = NODE(.order = FI_ORDER_WAS | FI_ORDER_RAS), *b = NODE();
	struct region *region = region_open(b, LARGE, REMOTE_ACCESS);
	struct op *send = SEND(a, b, .size = LARGE);

	succeeds(WRITE(a, region, .size = LARGE));
	check_equal(totals(b).unexpected_depth, 1);
	succeeds(READ(a, region, .size = LARGE));
	delivers(send, RECEIVE(b, .size = LARGE));
}

/* A receiver at its cap blocks sends. RMA waits behind them only if an order bit asks for that. */
API_TEST(order, one_sided_work_stays_behind_a_held_send_only_if_asked_to)
{
	static const struct {
		uint64_t asked;
		enum kind kind;
		bool waits;
	} cases[] = {
		{ 0, BY_READ, false },
		{ 0, BY_WRITE, false },
		{ 0, BY_FETCH, false },
		{ FI_ORDER_RAS, BY_READ, true },
		{ FI_ORDER_RAS, BY_WRITE, false },
		{ FI_ORDER_RAS, BY_FETCH, true },
		{ FI_ORDER_WAS, BY_READ, false },
		{ FI_ORDER_WAS, BY_WRITE, true },
		{ FI_ORDER_WAS, BY_UPDATE, true },
		{ FI_ORDER_WAS, BY_FETCH, true },
	};
	struct node *b = NODE(.settings = "UNEXPECTED_CAP=1"), *a = NULL;
	struct region *region = region_open(b, SMALL, REMOTE_ACCESS);

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct access held = { .kind = BY_SEND }, next = { .kind = cases[i].kind };
		struct op *filler;
		uint64_t word;

		during("kind %d, order %#lx", cases[i].kind, cases[i].asked);
		if (!a || a->options.order != cases[i].asked)
			a = NODE(.order = cases[i].asked, .domain_of = a);
		region_fill(region);
		memcpy(&word, region->bytes + SMALL - WORD, WORD);
		filler = SEND(a, b, .size = SMALL, .tag = 1, .flags = FI_DELIVERY_COMPLETE);
		succeeds(filler);
		start(&held, a, region, WORD, 0);
		start(&next, a, region, WORD, 0);
		if (cases[i].waits)
			settle();
		else
			finish(&next, &word);
		check(is_pending(held.op));
		delivers(filler, RECEIVE(b, .size = SMALL, .tag = 1));
		finish(&held, &word);
		if (cases[i].waits)
			finish(&next, &word);
		check(!memcmp(region->bytes + SMALL - WORD, &word, WORD));
	}
}
