/* Who sent it: FI_SOURCE, FI_SOURCE_ERR and FI_AV_USER_ID. delivers() checks the source too. */
#include "harness/test.h"

#define USER_ID 0x1122334455667788

static fi_addr_t source_of(struct node *from, struct node *to, size_t size)
{
	struct op *send = SEND(from, to, .size = size);
	fi_addr_t source = succeeds(RECEIVE(to, .size = size))->source;

	check_equal(succeeds(send)->source, FI_ADDR_NOTAVAIL);
	return source;
}

TOUR_TEST(sources, a_sender_need_not_be_inserted)
{
	struct node *a = NODE(), *b = NODE(.empty_av = true);

	all_pass(a, b);
	check_equal(source_of(a, b, SMALL), FI_ADDR_NOTAVAIL);
	node_insert(b, a);
	all_pass(a, b);
	all_pass(b, a);
	check_equal(totals(b).dials, 0);
	node_remove(b, a);
	check_equal(source_of(a, b, LARGE), FI_ADDR_NOTAVAIL);
}

API_TEST(sources, a_sender_inserted_after_its_messages_came)
{
	struct node *a = NODE(), *b = NODE(.empty_av = true), *c = NODE();
	struct op *other = SEND(c, b, .size = SMALL), *sends[PROTOCOLS];

	await_unexpected(b, 1);
	for (size_t i = 0; i < PROTOCOLS; i++)
		sends[i] = SEND(a, b, .size = protocol_size(i));
	await_unexpected(b, 1 + PROTOCOLS);
	node_insert(b, a);
	for (size_t i = 0; i < PROTOCOLS; i++)
		delivers(sends[i], RECEIVE(b, .size = LARGE, .source = a));
	delivers(other, RECEIVE(b, .size = LARGE));
}

API_TEST(sources, are_not_told_without_the_capability)
{
	struct node *a = NODE(), *b = NODE(.without_caps = FI_SOURCE);

	check_equal(source_of(a, b, SMALL), FI_ADDR_NOTAVAIL);
	check_equal(source_of(a, b, LARGE), FI_ADDR_NOTAVAIL);
}

static void check_stranger(const struct completion *result, const struct node *sender)
{
	check_equal(result->entry.err, FI_EADDRNOTAVAIL);
	check_equal(result->entry.err_data_size, sender->name_size);
	check(!memcmp(result->detail, &sender->name, sender->name_size));
}

TOUR_TEST(sources, a_stranger_is_an_error_that_holds_its_address)
{
	struct node *a = NODE(), *b = NODE(.empty_av = true, .caps = FI_SOURCE_ERR);
	const struct completion *result = NULL;

	for (size_t i = 0; i < PROTOCOLS; i++) {
		size_t size = protocol_size(i);
		struct op *send = SEND(a, b, .size = size, .tag = 7, .call = CALL_DATA, .data = 9);
		struct op *receive = RECEIVE(b, .size = LARGE, .ignore = ANY_TAG);

		result = fails(receive, FI_EADDRNOTAVAIL, FI_WEFT_NO_SOURCE);
		check_stranger(result, a);
		check(result->entry.len == size && result->entry.tag == 7 &&
		      result->entry.data == 9);
		check(pattern_matches(receive->landed, size, send->pattern, 0));
		succeeds(send);
	}
	check_equal(fi_av_insert(b->av, result->detail, 1, &b->addresses[a->index], 0, NULL), 1);
	all_pass(a, b);
	all_pass(b, a);
}

API_TEST(sources, a_stranger_is_an_error_in_a_peek_and_a_write_too)
{
	struct node *a = NODE(), *b = NODE(.empty_av = true, .caps = FI_SOURCE_ERR);
	struct region *region = region_open(b, LARGE, FI_REMOTE_WRITE);
	struct op *send, *peek;

	for (size_t i = 0; i < PROTOCOLS; i++) {
		struct op *write =
			WRITE(a, region, .size = protocol_size(i), .call = CALL_DATA, .data = i);
		struct completion result = next_entry(b);

		check_stranger(&result, a);
		check_equal(result.entry.flags, FI_RMA | FI_REMOTE_WRITE | FI_REMOTE_CQ_DATA);
		check(result.entry.data == i && is_written(write, region));
		succeeds(write);
	}
	send = SEND(a, b, .size = LARGE);
	await_unexpected(b, 1);
	peek = RECEIVE(b, .flags = FI_PEEK);
	check_stranger(outcome(peek), a);
	check_equal(peek->result.entry.len, LARGE);
	node_insert(b, a);
	delivers(send, RECEIVE(b, .size = LARGE, .source = a));
}

API_TEST(sources, a_user_id_given_at_insertion)
{
	struct node *a = NODE(), *b = NODE(.empty_av = true, .caps = FI_AV_USER_ID), *c = NODE();
	fi_addr_t *address = &b->addresses[a->index];

	*address = USER_ID;
	check_equal(fi_av_insert(b->av, &a->name, 1, address, FI_AV_USER_ID, NULL), 1);
	check_equal(*address, 0);
	node_insert(b, c);
	for (size_t i = 0; i < PROTOCOLS; i++)
		check_equal(source_of(a, b, protocol_size(i)), USER_ID);
	passes(c, b, SMALL);
	passes(b, a, SMALL);

	node_remove(b, a);
	node_insert(b, a);
	passes(a, b, SMALL);
}

/* fi_av_set_user_id, which headers before 1.20 lack. */
static int set_user_id(struct fid_av *av, fi_addr_t address, fi_addr_t id)
{
	const struct {
		size_t size;
		void *earlier[9];
		int (*set_user_id)(struct fid_av *, fi_addr_t, fi_addr_t, uint64_t);
	} *ops = (const void *)av->ops;

	check(ops->size >= sizeof(*ops));
	return ops->set_user_id(av, address, id, 0);
}

API_TEST(sources, a_user_id_given_later)
{
	struct node *a = NODE();
	struct node *b = NODE(.caps = FI_AV_USER_ID | FI_SOURCE_ERR, .av.flags = FI_AV_USER_ID);
	fi_addr_t id = USER_ID;

	/* A sender that is in the AV but has no user id must not raise FI_SOURCE_ERR. */
	check_equal(source_of(a, b, SMALL), FI_ADDR_NOTAVAIL);
	for (size_t i = 0; i < PROTOCOLS; i++) {
		must(set_user_id(b->av, address_of(b, a), USER_ID + i));
		check_equal(source_of(a, b, protocol_size(i)), USER_ID + i);
	}
	check_equal(set_user_id(b->av, 77, id), -FI_EINVAL);
	check_equal(set_user_id(a->av, address_of(a, b), id), -FI_EINVAL);
	check_equal(fi_av_insert(b->av, &a->name, 1, &id, FI_AV_USER_ID, NULL), -FI_EINVAL);
}
