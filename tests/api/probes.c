/* FI_PEEK, FI_CLAIM and FI_DISCARD: fi_tagged(3). */
#include "harness/test.h"

#define misses(peek) fails(peek, FI_ENOMSG, FI_WEFT_NO_MATCH)

static struct op *store(struct node *from, struct node *to, size_t size, uint64_t tag)
{
	uint64_t depth = totals(to).unexpected_depth;
	struct op *send = SEND(from, to, size, .tag = tag, .call = CALL_DATA, .data = ~tag);

	await_unexpected(to, depth + 1);
	return send;
}

TOUR_TEST(probes, a_peek_describes_the_oldest_match_and_leaves_it)
{
	struct node *a = NODE(), *b = NODE();

	misses(RECEIVE(b, .flags = FI_PEEK, .ignore = ANY_TAG));
	for (size_t i = 0; i < PROTOCOLS; i++) {
		struct op *first = store(a, b, protocol_size(i), 0x15),
			  *second = store(a, b, 0, 0x16);

		misses(RECEIVE(b, .flags = FI_PEEK, .tag = 0x17));
		misses(RECEIVE(b, .flags = FI_PEEK | FI_CLAIM, .tag = 0x15, .source = b));
		describes(RECEIVE(b, .flags = FI_PEEK, .tag = 0x10, .ignore = 0xf), first);
		describes(RECEIVE(b, .flags = FI_PEEK, .tag = 0x16, .source = a), second);
		describes(RECEIVE(b, .size = 8, .flags = FI_PEEK, .ignore = ANY_TAG), first);
		delivers(first, RECEIVE(b, .size = LARGE, .ignore = ANY_TAG));
		delivers(second, RECEIVE(b, .size = LARGE, .ignore = ANY_TAG));
	}
}

/* As MPI_Probe does. */
API_TEST(probes, a_loop_of_peeks_makes_progress)
{
	struct node *a = NODE(), *b = NODE();
	struct op *send = SEND(a, b, .size = LARGE), *peek = op_loose();

	await(!outcome(RECEIVE(b, .flags = FI_PEEK, .context = peek))->entry.err);
	describes(peek, send);
	delivers(send, RECEIVE(b, .size = LARGE));
}

TOUR_TEST(probes, a_claimed_message_is_kept_for_its_context)
{
	struct node *a = NODE(), *b = NODE();
	struct op *sends[2 * PROTOCOLS], *claims[COUNT_OF(sends)];

	for (size_t i = 0; i < COUNT_OF(sends); i++)
		sends[i] = store(a, b, protocol_size(i), 5);
	for (size_t i = 0; i < COUNT_OF(sends); i++) {
		claims[i] = RECEIVE(b, .flags = FI_PEEK | FI_CLAIM, .tag = 5);
		describes(claims[i], sends[i]);
	}
	misses(RECEIVE(b, .flags = FI_PEEK, .ignore = ANY_TAG));
	exchange(a, b, EXPECTED, (&(struct transfer){ 1, .tag = 5 }),
		 (&(struct transfer){ 1, .tag = 5 }));

	/* The claim's tag and source must be ignored. Half of the buffers are too short. */
	for (size_t i = COUNT_OF(sends); i--;) {
		delivers(sends[i],
			 RECEIVE(b, protocol_size(i) - i / PROTOCOLS, .pieces = 3, .tag = 6,
				 .source = b, .flags = FI_CLAIM, .context = claims[i]));
		RECEIVE(b, .flags = FI_CLAIM, .context = claims[i], .refusal = FI_EINVAL);
	}
	check_equal(totals(b).unexpected_bytes, 0);
}

/* Returns the bytes of long messages that were moved to the receiver. */
static uint64_t discard_each_size(const char *settings)
{
	struct node *a = NODE(.settings = settings), *b = NODE(.settings = settings);

	for (size_t i = 0; i < 2 * PROTOCOLS; i++) {
		struct op *send = store(a, b, protocol_size(i / 2), 1),
			  *next = store(a, b, SMALL, 1);
		struct op *peek =
			RECEIVE(b, .tag = 1, .flags = FI_PEEK | (i & 1 ? FI_CLAIM : FI_DISCARD));

		describes(peek, send);
		if (i & 1) {
			describes(
				RECEIVE(b, LARGE, .flags = FI_CLAIM | FI_DISCARD, .context = peek),
				send);
			check(is_blank(peek->landed, LARGE));
		}
		succeeds(send);
		delivers(next, RECEIVE(b, .size = LARGE, .tag = 1));
	}
	misses(RECEIVE(b, .flags = FI_PEEK | FI_DISCARD, .ignore = ANY_TAG));
	return totals(b).direct_bytes + totals(b).copied_bytes;
}

/* With the default eager limit, a MEDIUM message that waits may be fetched ahead of its receive. */
TOUR_TEST(probes, a_discarded_message_completes_its_send)
{
	check_equal(discard_each_size("EAGER_LIMIT=12000"), 0);
	check(discard_each_size("") <= 2 * MEDIUM);
}

API_TEST(probes, always_write_an_entry)
{
	struct node *a = NODE(), *b = NODE(.selective = true);
	struct op *send = store(a, b, SMALL, 1);

	describes(RECEIVE(b, .flags = FI_PEEK, .tag = 1), send);
	misses(RECEIVE(b, .flags = FI_PEEK, .tag = 2));
	check_equal(fi_trecvmsg(b->ep, &(struct fi_msg_tagged){ .tag = 1 }, FI_PEEK | FI_CLAIM),
		    -FI_EINVAL);
	/* The endpoint closes with this one still claimed. */
	describes(RECEIVE(b, .flags = FI_PEEK | FI_CLAIM, .tag = 1), send);
}
