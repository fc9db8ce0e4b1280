/* Every send and receive call, at every size: fi_msg(3) and fi_tagged(3). */
#include "harness/test.h"

#define WIDE_TAG 0xfedcba9876543210

static void exchange_all_sizes(struct node *from, struct node *to, bool untagged)
{
	for (size_t size = 0; size != NO_MORE_SIZES; size = next_size(size)) {
		struct transfer transfer = { .size = size, .untagged = untagged, .tag = size };

		for (enum arrival arrival = 0; arrival < ARRIVALS; arrival++) {
			during("%zu bytes, arrival %d", size, arrival);
			exchange(from, to, arrival, &transfer, &transfer);
		}
	}
}

TOUR_TEST(messages, tagged_at_all_sizes)
{
	struct node *a = NODE(), *b = NODE();

	exchange_all_sizes(a, b, false);
}

API_TEST(messages, untagged_at_all_sizes)
{
	struct node *a = NODE(), *b = NODE();

	exchange_all_sizes(a, b, true);
}

TOUR_TEST(messages, to_oneself)
{
	struct node *a = NODE();

	exchange_all_sizes(a, a, false);
}

API_TEST(messages, between_endpoints_of_one_domain)
{
	struct node *a = NODE(), *b = NODE(.domain_of = a), *c = NODE(.queues_of = a);

	all_pass(a, b);
	all_pass(b, c);
	all_pass(c, a);
}

API_TEST(messages, each_size_can_be_the_first_contact)
{
	struct node *b = NODE();

	for (size_t i = 0; i < PROTOCOLS; i++) {
		struct node *a = NODE();

		passes(a, b, protocol_size(i));
		passes(b, a, protocol_size(i));
		check_equal(totals(a).connections, 1);
	}
}

static void exchange_by_every_receive(struct node *from, struct node *to, struct transfer sending)
{
	for (enum call call = CALL_PLAIN; call <= CALL_MSG; call++) {
		struct transfer receiving = { .size = sending.size + 100,
					      .pieces = call == CALL_PLAIN ? 0 : call + 1,
					      .call = call,
					      .untagged = sending.untagged,
					      .tag = sending.tag };

		during("%zu bytes by call %d into call %d, untagged %d", sending.size, sending.call,
		       call, sending.untagged);
		exchange(from, to, (call + sending.call) % ARRIVALS, &sending, &receiving);
	}
}

static void exchange_by_every_call(bool untagged)
{
	struct node *a = NODE(), *b = NODE();

	for (size_t i = 0; i <= PROTOCOLS; i++) {
		size_t size = i < PROTOCOLS ? protocol_size(i) : 0;
		enum call last =
			size > a->info->tx_attr->inject_size ? CALL_DATA : CALL_INJECT_DATA;

		for (enum call call = CALL_PLAIN; call <= last; call++) {
			bool vector = call == CALL_VECTOR || call == CALL_MSG;

			exchange_by_every_receive(a, b,
						  (struct transfer){ .size = size,
								     .pieces = vector ? 3 : 0,
								     .call = call,
								     .untagged = untagged,
								     .tag = WIDE_TAG,
								     .data = WIDE_DATA });
		}
	}
}

TOUR_TEST(messages, every_tagged_call)
{
	exchange_by_every_call(false);
}

API_TEST(messages, every_untagged_call)
{
	exchange_by_every_call(true);
}

TOUR_TEST(messages, vectors_of_every_shape)
{
	struct node *a = NODE(), *b = NODE();
	size_t limit = a->info->tx_attr->iov_limit;

	for (size_t i = 0; i < PROTOCOLS; i++) {
		for (size_t shape = 0; shape < limit * limit; shape++) {
			struct transfer sending = { protocol_size(i), .pieces = 1 + shape / limit };
			struct transfer receiving = { sending.size + 7,
						      .pieces = 1 + shape % limit };

			during("%zu bytes from %zu pieces into %zu", sending.size, sending.pieces,
			       receiving.pieces);
			exchange(a, b, (shape + i) % ARRIVALS, &sending, &receiving);
		}
	}
}

/* Open MPI acknowledges a synchronous send like this. */
API_TEST(messages, no_buffer_and_no_context)
{
	struct node *a = NODE(), *b = NODE();
	struct fi_msg_tagged send = { .addr = address_of(a, b), .tag = 3 };
	struct fi_msg_tagged receive = { .addr = FI_ADDR_UNSPEC, .tag = 3 };
	struct completion received;

	must(fi_tsendmsg(a->ep, &send, 0));
	must(fi_trecvmsg(b->ep, &receive, 0));
	received = next_entry(b);
	check_equal(received.entry.flags, FI_RECV | FI_TAGGED);
	check_equal(received.entry.len, 0);
	check_equal(received.entry.tag, 3);
	check_equal(next_entry(a).entry.flags, FI_SEND | FI_TAGGED);

	must(fi_inject(a->ep, NULL, 0, address_of(a, b)));
	must(fi_recv(b->ep, NULL, 0, NULL, FI_ADDR_UNSPEC, NULL));
	check_equal(next_entry(b).entry.flags, FI_RECV | FI_MSG);
}

API_TEST(messages, cq_data_travels_only_when_flagged)
{
	struct node *a = NODE(), *b = NODE();

	for (size_t i = 0; i < 4 * PROTOCOLS; i++) {
		struct transfer receiving = { .size = protocol_size(i / 4), .untagged = i & 1 };
		struct transfer sending = receiving;

		sending.call = CALL_MSG;
		sending.flags = i & 2 ? FI_REMOTE_CQ_DATA : 0;
		for (enum arrival arrival = 0; arrival < ARRIVALS; arrival++) {
			sending.data = arrival == EXPECTED ? WIDE_DATA : 0;
			exchange(a, b, arrival, &sending, &receiving);
		}
	}
}

/* The harness overwrites an injected buffer as soon as the call returns. */
TOUR_TEST(messages, injected_buffers_are_free_at_once)
{
	static const char *const settings[] = { "", "EAGER_LIMIT=0", "UNEXPECTED_BUDGET=0" };
	static const uint64_t levels[] = { 0, FI_DELIVERY_COMPLETE, FI_MATCH_COMPLETE };

	for (size_t i = 0; i < COUNT_OF(settings); i++) {
		struct node *a = NODE(.settings = settings[i]), *b = NODE(.settings = settings[i]);
		size_t size = a->info->tx_attr->inject_size;
		struct transfer receiving = { .size = size };
		struct transfer injecting = { .size = size, .call = CALL_INJECT };

		exchange(a, b, UNEXPECTED, &injecting, &receiving);
		for (size_t level = 0; level < COUNT_OF(levels); level++) {
			struct transfer flagged = { size, .pieces = 3,
						    .flags = FI_INJECT | levels[level] };

			during("\"%s\", level %zu", settings[i], level);
			exchange(a, b, UNEXPECTED, &flagged, &receiving);
		}
	}
}

API_TEST(messages, inject_as_the_default_flag)
{
	struct node *a = NODE(.tx_flags = FI_INJECT), *b = NODE();

	passes(a, b, INJECTABLE);
	passes(a, b, SMALL);
}

API_TEST(messages, more_is_only_a_hint)
{
	struct node *a = NODE(), *b = NODE();
	struct op *sends[8];

	passes(a, b, SMALL);
	for (size_t i = 0; i < COUNT_OF(sends); i++)
		sends[i] = SEND(a, b, .size = protocol_size(i + 1), .flags = FI_MORE);
	for (size_t i = 0; i < COUNT_OF(sends); i++)
		delivers(sends[i], RECEIVE(b, .size = LARGE, .flags = FI_MORE));
}

API_TEST(messages, held_injects_leave_with_no_further_call)
{
	struct node *a, *b;
	struct op *sends[20];

	needs(BACKEND_SERVICE);
	a = NODE(.unpolled = true);
	b = NODE();
	for (int round = 0; round < 3; round++) {
		for (size_t i = 0; i < COUNT_OF(sends); i++)
			sends[i] = SEND(a, b, .size = SMALL, .call = CALL_INJECT);
		for (size_t i = 0; i < COUNT_OF(sends); i++)
			delivers(sends[i], RECEIVE(b, .size = SMALL));
	}
}

static void truncate_to(struct node *from, struct node *to, size_t size, size_t room,
			size_t variant)
{
	struct transfer receiving = { room, .pieces = variant & 1 ? 4 : 0, .untagged = variant & 2,
				      .tag = WIDE_TAG };
	struct transfer sending = receiving;

	sending.size = size;
	sending.flags = FI_REMOTE_CQ_DATA;
	sending.data = WIDE_DATA;
	for (enum arrival arrival = 0; arrival < ARRIVALS; arrival++) {
		during("%zu bytes into %zu, variant %zu, arrival %d", size, room, variant, arrival);
		exchange(from, to, arrival, &sending, &receiving);
		passes(from, to, SMALL);
	}
}

static void truncate_all(const char *settings)
{
	struct node *a = NODE(.settings = settings), *b = NODE(.settings = settings);
	size_t turn = 0;

	for (size_t size = 1; size <= LARGE; size = next_size(size), turn++) {
		const size_t rooms[] = { 0, 1, size / 2, size - 1 };

		for (size_t i = 0; i < COUNT_OF(rooms); i++)
			truncate_to(a, b, size, rooms[i], turn + i);
	}
	truncate_to(a, b, huge_size(), huge_size() - 1, 1);
}

TOUR_TEST(messages, truncation_delivers_the_prefix)
{
	truncate_all("");
}

API_TEST(messages, truncation_of_copied_transfers)
{
	truncate_all("ZERO_COPY=0");
}
