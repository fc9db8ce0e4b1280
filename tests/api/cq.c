/* Completion queues: fi_cq(3). */
#include "harness/test.h"

static const char payload[SMALL] = "a short message";

static void inject(struct node *from, struct node *to, uint64_t tag)
{
	await(fi_tinjectdata(from->ep, payload, SMALL, ~tag, address_of(from, to), tag) == 0);
}

/* Makes progress at a node whose queue the test reads itself, and takes no entry. */
static struct fi_weft_counters totals_after_progress(struct node *node)
{
	fi_cq_read(node->cq, NULL, 0);
	return totals(node);
}

/* Receives an unexpected message, which completes at once: with an error unless room is SMALL. */
static void receive_stored(struct node *from, struct node *to, size_t room, uint64_t tag)
{
	static char sink[SMALL];

	inject(from, to, tag);
	await(totals_after_progress(to).unexpected_depth == 1);
	must(fi_trecv(to->ep, sink, room, NULL, FI_ADDR_UNSPEC, tag, 0, sink + tag));
}

API_TEST(cq, each_format_fills_its_own_size)
{
	static const size_t sizes[] = {
		[FI_CQ_FORMAT_UNSPEC] = sizeof(struct fi_cq_entry),
		[FI_CQ_FORMAT_CONTEXT] = sizeof(struct fi_cq_entry),
		[FI_CQ_FORMAT_MSG] = sizeof(struct fi_cq_msg_entry),
		[FI_CQ_FORMAT_DATA] = sizeof(struct fi_cq_data_entry),
		[FI_CQ_FORMAT_TAGGED] = sizeof(struct fi_cq_tagged_entry),
	};
	struct node *a = NODE();

	for (enum fi_cq_format format = 0; format < COUNT_OF(sizes); format++) {
		struct node *b = NODE(.stage = STAGE_UNBOUND, .unpolled = true);
		struct fi_cq_attr attr = { .format = format };
		uint8_t entries[4 * sizeof(struct fi_cq_tagged_entry)];
		char sinks[3][SMALL];

		during("format %d", format);
		b->cq = cq_open(b, &attr);
		check_equal(attr.format, format ? format : FI_CQ_FORMAT_CONTEXT);
		node_bind(b);
		node_enable(b);
		for (uint64_t tag = 0; tag < 3; tag++) {
			must(fi_trecv(b->ep, sinks[tag], SMALL, NULL, FI_ADDR_UNSPEC, tag, 0,
				      sinks[tag]));
			inject(a, b, tag);
		}
		await(totals_after_progress(b).eager_received == 3);

		memset(entries, BLANK, sizeof(entries));
		check_equal(fi_cq_read(b->cq, entries, 2), 2);
		check(is_blank(entries + 2 * sizes[format], sizeof(entries) - 2 * sizes[format]));
		check_equal(fi_cq_read(b->cq, entries + 2 * sizes[format], 2), 1);
		for (uint64_t tag = 0; tag < 3; tag++) {
			const struct fi_cq_tagged_entry whole = {
				sinks[tag], FI_RECV | FI_TAGGED | FI_REMOTE_CQ_DATA,
				SMALL,      NULL,
				~tag,       tag
			};

			check(!memcmp(entries + tag * sizes[format], &whole, sizes[format]));
		}
		check_equal(fi_cq_read(b->cq, entries, 1), -FI_EAGAIN);
	}
}

API_TEST(cq, bad_attributes_and_calls)
{
	struct node *a = NODE();
	struct fi_cq_tagged_entry entry;
	struct {
		struct fi_cq_attr attr;
		int error;
	} cases[] = { { { .format = 77 }, FI_EINVAL },
		      { { .flags = FI_PEEK }, FI_EBADFLAGS },
		      { { .wait_obj = FI_WAIT_MUTEX_COND }, FI_ENOSYS },
		      { { .wait_obj = FI_WAIT_SET }, FI_EINVAL },
		      { { .wait_obj = FI_WAIT_FD, .wait_cond = 9 }, FI_EINVAL } };
	struct fid_cq *cq;
	int fd;

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		check_equal(fi_cq_open(a->domain, &cases[i].attr, &cq, NULL), -cases[i].error);
	check_equal(fi_cq_open(a->domain, NULL, &cq, NULL), -FI_EINVAL);
	check_equal(fi_cq_read(a->cq, NULL, 1), -FI_EINVAL);
	check_equal(fi_cq_readerr(a->cq, NULL, 0), -FI_EINVAL);
	check_equal(fi_cq_sread(a->cq, &entry, 1, NULL, 0), -FI_EINVAL);
	check_equal(fi_cq_signal(a->cq), -FI_EINVAL);
	check_equal(fi_control(&a->cq->fid, FI_GETWAIT, &fd), -FI_ENODATA);
}

API_TEST(cq, a_small_queue_never_overruns)
{
	struct node *a = NODE(.cq.size = 4), *b = NODE(.cq.size = 4, .unpolled = true);
	struct op *sends[3000], *receives[COUNT_OF(sends)];

	for (size_t i = 0; i < COUNT_OF(sends); i++) {
		receives[i] = RECEIVE(b, .size = i % 100 ? SMALL : 1);
		sends[i] = SEND(a, b, .size = SMALL);
		fi_cq_read(b->cq, NULL, 0);
	}
	await(totals_after_progress(b).eager_received == COUNT_OF(sends));
	b->options.unpolled = false;
	for (size_t i = 0; i < COUNT_OF(sends); i++)
		delivers(sends[i], receives[i]);
}

API_TEST(cq, an_error_keeps_its_place_among_the_entries)
{
	struct node *a = NODE(), *b = NODE(.unpolled = true);
	struct fi_cq_tagged_entry entries[4];
	struct fi_cq_err_entry error = { 0 };

	check_equal(fi_cq_readerr(b->cq, &error, 0), -FI_EAGAIN);
	for (uint64_t tag = 0; tag < 3; tag++)
		receive_stored(a, b, tag == 1 ? 10 : SMALL, tag);
	check_equal(fi_cq_read(b->cq, entries, 4), 1);
	check_equal(fi_cq_read(b->cq, entries, 4), -FI_EAVAIL);
	check_equal(fi_cq_read(b->cq, NULL, 0), -FI_EAVAIL);
	check_equal(fi_cq_readerr(b->cq, &error, 0), 1);
	check(error.op_context == (char *)entries[0].op_context + 1);
	check(error.err == FI_ETRUNC && error.len == 10 && error.olen == SMALL - 10);
	check(error.tag == 1 && error.data == ~(uint64_t)1);
	check_equal(fi_cq_readerr(b->cq, &error, 0), -FI_EAGAIN);
	check_equal(fi_cq_read(b->cq, entries, 4), 1);
	check_equal(entries[0].tag, 2);
}

API_TEST(cq, error_data_goes_into_our_buffer_or_the_callers)
{
	struct node *a = NODE(), *b = NODE(.unpolled = true);
	struct fi_cq_err_entry error = { 0 };
	char own[32], text[256];

	/* The second time, the entry still points to the provider's buffer. */
	for (int turn = 0; turn < 2; turn++) {
		receive_stored(a, b, 1, 0);
		check_equal(fi_cq_readerr(b->cq, &error, 0), 1);
		check(strlen(error.err_data) < b->info->domain_attr->max_err_data);
		check(fi_cq_strerror(b->cq, error.prov_errno, error.err_data, text, sizeof(text)) ==
		      text);
		check(names_node(text, a) && strstr(text, "longer than the receive buffer"));
		check(!strcmp(fi_cq_strerror(b->cq, error.prov_errno, error.err_data, NULL, 0),
			      text));
	}
	check(strstr(text, fi_cq_strerror(b->cq, error.prov_errno, NULL, NULL, 0)));

	memset(own, BLANK, sizeof(own));
	error = (struct fi_cq_err_entry){ .err_data = own, .err_data_size = 10 };
	receive_stored(a, b, 1, 0);
	check_equal(fi_cq_readerr(b->cq, &error, 0), 1);
	check(error.err_data == own && error.err_data_size == 10);
	check(strlen(own) == 9 && !strncmp(own, text, 9) && is_blank(own + 10, sizeof(own) - 10));
	check_equal(strlen(fi_cq_strerror(b->cq, error.prov_errno, NULL, own, 5)), 4);
}

API_TEST(cq, an_entry_that_is_reused_offers_no_queues_buffer_to_another)
{
	struct node *a = NODE(), *b = NODE(.unpolled = true), *c = NODE(.unpolled = true);
	struct fi_cq_err_entry error = { 0 };
	const char *first;

	receive_stored(a, b, 1, 0);
	check_equal(fi_cq_readerr(b->cq, &error, 0), 1);
	first = error.err_data;
	receive_stored(b, c, 1, 0);
	check_equal(fi_cq_readerr(c->cq, &error, 0), 1);
	check(names_node(first, a) && names_node(error.err_data, b));
}

API_TEST(cq, an_error_without_data_leaves_the_callers_buffer_alone)
{
	struct node *a = NODE(), *b = NODE(.unpolled = true);
	char own[256], before[sizeof(own)] = "";
	struct fi_cq_err_entry error = { .err_data = before, .err_data_size = sizeof(before) };

	receive_stored(a, b, 1, 0);
	check_equal(fi_cq_readerr(b->cq, &error, 0), 1);
	memcpy(own, before, sizeof(own));

	error = (struct fi_cq_err_entry){ .err_data = own, .err_data_size = sizeof(own) };
	must(fi_trecvmsg(b->ep, &(struct fi_msg_tagged){ .addr = FI_ADDR_UNSPEC }, FI_PEEK));
	check_equal(fi_cq_readerr(b->cq, &error, 0), 1);
	check(error.err == FI_ENOMSG && !error.err_data_size && !memcmp(own, before, sizeof(own)));
	/* The earlier error's text is still in the buffer, and must not be given for this one. */
	check(!strcmp(fi_cq_strerror(b->cq, error.prov_errno, error.err_data, NULL, 0),
		      "no message matches"));
}

/* The structure grew in 1.5 and in 1.20, and a program has room only for what it asked for. */
API_TEST(cq, an_error_entry_is_as_long_as_the_api_version_says)
{
	const uint32_t versions[] = { FI_VERSION(1, 4), FI_VERSION(1, 17), fi_version() };
	const size_t first = offsetof(struct fi_cq_err_entry, err_data_size) / sizeof(uint64_t);
	struct node *a = NODE();

	for (size_t i = 0; i < COUNT_OF(versions); i++) {
		struct node *b = NODE(.version = versions[i], .unpolled = true);
		size_t end = first + (versions[i] >= FI_VERSION(1, 5)) +
			     (versions[i] >= FI_VERSION(1, 20));
		uint64_t words[16];

		during("version %#x", versions[i]);
		memset(words, BLANK, sizeof(words));
		memset(words, 0, end * sizeof(words[0]));
		receive_stored(a, b, 1, 0);
		check_equal(fi_cq_readerr(b->cq, (void *)words, 0), 1);
		check(is_blank(words + end, sizeof(words) - end * sizeof(words[0])));
		check(words[first - 1]);
		check(end < first + 2 || words[first + 1] == address_of(b, a));
	}
}

API_TEST(cq, one_queue_for_each_direction)
{
	struct node *a = NODE(.stage = STAGE_UNBOUND), *b = NODE();
	struct fid_cq *inbound = cq_open(a, &(struct fi_cq_attr){ .format = FI_CQ_FORMAT_MSG });
	struct region *near = region_open(a, SMALL, FI_REMOTE_WRITE);
	struct region *far = region_open(b, SMALL, REMOTE_ACCESS);
	struct fi_cq_msg_entry entry;

	must(fi_ep_bind(a->ep, &a->av->fid, 0));
	must(fi_ep_bind(a->ep, &a->cq->fid, FI_TRANSMIT));
	must(fi_ep_bind(a->ep, &inbound->fid, FI_RECV));
	node_enable(a);
	passes(a, b, LARGE);
	succeeds(WRITE(a, far, .size = SMALL));
	succeeds(READ(a, far, .size = SMALL));
	check_equal(fi_cq_read(inbound, &entry, 1), -FI_EAGAIN);

	succeeds(WRITE(b, near, .size = SMALL, .call = CALL_DATA));
	check_equal(fi_cq_read(inbound, &entry, 1), 1);
	check(entry.flags & FI_REMOTE_WRITE);
	must(fi_recv(a->ep, NULL, 0, NULL, FI_ADDR_UNSPEC, a));
	succeeds(SEND(b, a, .untagged = true));
	await(fi_cq_read(inbound, &entry, 1) == 1);
	check(entry.op_context == a);
}

TOUR_TEST(cq, selective_completion_hides_only_unflagged_successes)
{
	struct node *a = NODE(.selective = true), *b = NODE(.selective = true);
	struct region *region = region_open(b, LARGE, FI_REMOTE_WRITE);

	for (size_t i = 0; i < PROTOCOLS; i++) {
		size_t size = protocol_size(i);
		struct op *receive = RECEIVE(b, .size = size, .silent = true);
		struct op *send = SEND(a, b, .size = size, .silent = true);
		struct op *write = WRITE(a, region, .size = size, .silent = true);

		delivers(SEND(a, b, .size = size, .flags = FI_COMPLETION | FI_FENCE),
			 RECEIVE(b, .size = size, .flags = FI_COMPLETION));
		check(pattern_matches(receive->iov[0].iov_base, size, send->pattern, 0));
		check(is_written(write, region));

		send = SEND(a, b, .size = size, .silent = true);
		delivers(send, RECEIVE(b, .size = 1, .silent = true));
		fails(READ(a, region, .size = size, .silent = true), FI_EACCES, FI_WEFT_BAD_ACCESS);
	}
}

API_TEST(cq, flags_of_a_call_override_the_default_completion)
{
	struct node *a =
		NODE(.selective = true, .tx_flags = FI_COMPLETION, .rx_flags = FI_COMPLETION);
	struct node *b = NODE();

	all_pass(a, b);
	all_pass(b, a);
	delivers(SEND(a, b, .size = SMALL, .pieces = 2, .call = CALL_VECTOR),
		 RECEIVE(b, .size = SMALL));
	delivers(SEND(a, b, .size = SMALL, .call = CALL_MSG, .silent = true),
		 RECEIVE(b, .size = SMALL));
	delivers(SEND(a, b, .size = SMALL, .call = CALL_INJECT), RECEIVE(b, .size = SMALL));
}
