/* A program that reads completions now and then, and always finds one waiting. */
#include "harness/test.h"

/* Fewer reads than the provider serves from its own queue before it polls the core. */
#define READS 12
/* On a busy machine the service thread may not be run in time. */
#define ATTEMPTS 25

static void read_slowly(struct node *node, uint64_t waiting_tag)
{
	struct fi_context2 context;
	const struct fi_msg_tagged peek = { .addr = FI_ADDR_UNSPEC,
					    .tag = waiting_tag,
					    .context = &context };
	struct fi_cq_tagged_entry entry;

	for (int i = 0; i < READS; i++) {
		must(fi_trecvmsg(node->ep, &peek, FI_PEEK));
		check_equal(fi_cq_read(node->cq, &entry, 1), 1);
		backend_pause(3 * MILLISECOND);
	}
}

/* Guards against such reads keeping the service thread asleep, so that nobody polls the core. */
API_TEST(slow_reader, still_has_its_messages_taken_in)
{
	struct node *a, *b;
	struct op *first;
	bool taken_in = false;

	needs(BACKEND_SERVICE);
	a = NODE(), b = NODE();
	first = SEND(a, b, SMALL, .tag = 1);
	await_unexpected(b, 1);
	for (int attempt = 0; !taken_in; attempt++) {
		struct op *send;

		check(attempt < ATTEMPTS);
		/* Keep polling until the service thread leaves progress to the application. */
		for (uint64_t end = backend_now() + 5 * MILLISECOND; backend_now() < end;) {
			passes(a, b, SMALL);
			settle();
		}
		send = SEND(a, b, SMALL, .tag = 2);
		read_slowly(b, 1);
		taken_in = totals(b).unexpected_depth == 2;
		delivers(send, RECEIVE(b, SMALL, .tag = 2));
	}
	delivers(first, RECEIVE(b, SMALL, .tag = 1));
}
