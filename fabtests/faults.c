/*
 * The source of a transfer cannot be read. That ends in an error or in the sender's death. The tcp
 * core drops a read reply that faults and matches replies by order, so the danger is a receive
 * that succeeds with the bytes of the next message.
 */
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "harness/pending.h"
#include "harness/script.h"

#define FOLLOWERS 2
#define PAGE (64 * KIB) /* a whole number of pages on any machine */
#define POSTED "all is posted"
#define CORE_OPCODES 16 /* no tcp core has more */

struct fault {
	size_t size;
	size_t offset, length; /* of the part that cannot be read */
	bool after_posting;
	enum kind kind;
	unsigned rank;
};

static struct actor *sender, *receiver;

/* One step, because the process may die at any point of it. */
static void transmit_with_fault(struct node *node, void *argument)
{
	const struct fault *fault = argument;
	struct batch batch = { .kind = fault->kind, .rank = fault->rank, .size = fault->size };
	char *memory =
		mmap(NULL, fault->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	check(memory != MAP_FAILED);
	/* A death must show as its signal, and leave neither a core nor a sanitizer's report. */
	signal(SIGSEGV, SIG_DFL);
	must_system(setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 }));
	pattern_fill(memory, fault->size, pattern_of(node->rank, 0), 0);
	if (!fault->after_posting)
		must_system(mprotect(memory + fault->offset, fault->length, PROT_NONE));
	batch.count = 1;
	batch.buffer = memory;
	traffic_post(node, &batch);
	must_system(mprotect(memory + fault->offset, fault->length, PROT_NONE));
	batch.count = FOLLOWERS;
	batch.buffer = NULL;
	traffic_post(node, &batch);
	fputs(POSTED "\n", stderr);
	require(traffic_settle(node).failed, "the sender saw no error");
}

static void begin(struct fault *fault)
{
	need_sockets();
	set_parameter("DIAL_TIMEOUT", "300ms");
	/* A reply that ends early stalls its link, which is replaced after half of this. */
	set_parameter("SILENCE_TIMEOUT", "6s");
	start_pair(&sender, &receiver, &(struct node_options){ .window = true });
	make_contact(receiver, sender);
	fault->rank = receiver->rank;
	actor_order(sender, transmit_with_fault, fault, sizeof(*fault));
	eventually(actor_logged(sender, POSTED) || actor_is_idle(sender));
}

static void await_error_or_death(void)
{
	eventually(actor_is_idle(sender));
	if (sender->unanswered)
		actor_reap(sender, SIGSEGV);
	note(sender->process ? "the sender got an error" : "the sender died");
}

/* The harness checks every byte of the receives that succeed. */
static void send_with(struct fault fault)
{
	unsigned arrived;
	struct statistics stats;

	fault.kind = SEND;
	begin(&fault);
	eventually(counters(receiver).unexpected_depth == 1 + FOLLOWERS || actor_is_idle(sender));
	arrived = counters(receiver).unexpected_depth;
	post(receiver, RECEIVE, sender, arrived, .size = fault.size);
	stats = settle(receiver);
	require(stats.failed || !arrived, "bytes that cannot be read were received");
	await_error_or_death();
}

static void the_whole_buffer(void)
{
	send_with((struct fault){ .size = MIB, .length = MIB });
}

static void a_page_in_the_middle(void)
{
	send_with((struct fault){ .size = MIB, .offset = MIB / 2, .length = PAGE });
}

static void the_last_page(void)
{
	send_with((struct fault){ .size = MIB, .offset = MIB - PAGE, .length = PAGE });
}

/* The provider reads in chunks, and one of them begins at 4 MiB. */
static void a_page_of_a_later_chunk(void)
{
	send_with((struct fault){ .size = 12 * MIB, .offset = 4 * MIB, .length = PAGE });
}

static void protected_after_posting(void)
{
	send_with((struct fault){ .size = MIB, .length = MIB, .after_posting = true });
}

static void check_first_write_unseen(struct node *node, void *unused)
{
	require(!node->traffic->writes_seen[0], "bytes that cannot be read were written");
}

/* A write's CQ data would tell the target that the bytes are there. */
static void the_source_of_a_write(void)
{
	begin(&(struct fault){ .kind = WRITE, .size = MIB, .length = MIB });
	await_error_or_death();
	watch(receiver, 0.1);
	actor_run(receiver, check_first_write_unseen, NULL, 0);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(the_whole_buffer),        CASE(a_page_in_the_middle),
		CASE(the_last_page),           CASE(a_page_of_a_later_chunk),
		CASE(protected_after_posting), CASE(the_source_of_a_write),
	};

	/*
	 * After a reply that broke off, the receiver's core takes payload for a header of its own,
	 * at a place that varies. It refuses an unknown opcode, but can crash on a known one, as
	 * fi_weft(7) warns. So the payloads hold none.
	 */
	pattern_set_least_byte(CORE_OPCODES);
	return suite_main(argc, argv, cases, COUNT_OF(cases), COUNT_OF(cases));
}
