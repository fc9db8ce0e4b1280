/* Over verbs, a lease lets reads and native writes go on while their target is stopped. */
#include <rdma/fi_rma.h>

#include "harness/script.h"

#define ROUNDS 20

struct access {
	unsigned rank;
	size_t size;
	unsigned pattern; /* what is written, or must be read */
	bool is_write;
};

static struct actor *initiator, *target;

/* The harness's own writes carry CQ data, which only the target's process can deliver. */
static void access_window(struct node *node, void *argument)
{
	const struct access *access = argument;
	fi_addr_t peer = node->peers[access->rank];
	static char buffer[LARGE];
	struct fi_cq_tagged_entry entry;

	pattern_fill(buffer, access->size, access->is_write ? access->pattern : 0, 0);
	must(access->is_write ? fi_write(node->ep, buffer, access->size, NULL, peer, WINDOW_SLOT(0),
					 WINDOW_KEY, buffer)
			      : fi_read(node->ep, buffer, access->size, NULL, peer, WINDOW_SLOT(0),
					WINDOW_KEY, buffer));
	check_equal(fi_cq_sread(node->cq, &entry, 1, NULL, WAIT_SECONDS * 1000), 1);
	check(entry.op_context == buffer);
	check(pattern_matches(buffer, access->size, access->pattern, 0));
}

static void check_window(struct node *node, void *argument)
{
	const struct access *access = argument;

	check(pattern_matches(node->window + WINDOW_SLOT(0), access->size, access->pattern, 0));
}

static void find_iwarp(struct node *node, void *answer)
{
	*(bool *)answer = strstr(node->info->fabric_attr->name, "iWARP");
}

static void run_access(struct access *access, bool is_write)
{
	access->is_write = is_write;
	access->pattern += is_write;
	actor_run(initiator, access_window, access, sizeof(*access));
}

static void access_a_stopped_target(size_t size, bool with_writes)
{
	struct access access = { .size = size };
	bool is_iwarp = false;

	need_core();
	if (over_sockets())
		skip("needs verbs");
	set_parameter("NATIVE_WRITES", with_writes ? "1" : NULL);
	start_pair(&initiator, &target,
		   &(struct node_options){ .waiting = BY_SREAD, .window = true });
	actor_run(initiator, find_iwarp, &is_iwarp, sizeof(is_iwarp));
	if (with_writes && is_iwarp)
		skip("writes are never native over iWARP");
	access.rank = target->rank;
	run_access(&access, true);
	actor_stop(target);
	for (int i = 0; i < ROUNDS; i++) {
		if (with_writes)
			run_access(&access, true);
		run_access(&access, false);
	}
	actor_continue(target);
	actor_run(target, check_window, &access, sizeof(access));
	check_equal(counters(initiator).rma_native, with_writes ? 2 * ROUNDS : ROUNDS);
	expect_quiet(initiator);
	expect_quiet(target);
}

static void short_reads_of_a_stopped_target(void)
{
	access_a_stopped_target(8, false);
}

static void long_reads_of_a_stopped_target(void)
{
	access_a_stopped_target(LARGE, false);
}

static void short_writes_to_a_stopped_target(void)
{
	access_a_stopped_target(8, true);
}

static void long_writes_to_a_stopped_target(void)
{
	access_a_stopped_target(LARGE, true);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(short_reads_of_a_stopped_target),
		CASE(long_reads_of_a_stopped_target),
		CASE(short_writes_to_a_stopped_target),
		CASE(long_writes_to_a_stopped_target),
	};

	return suite_main(argc, argv, cases, COUNT_OF(cases), 2);
}
