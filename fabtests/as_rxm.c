/* FI_OFI_WEFT_AS_RXM in a job whose processes do not all have it. */
#include <stdlib.h>
#include <string.h>

#include <rdma/fi_tagged.h>

#include "harness/consumer.h"
#include "harness/script.h"

#define TOLD "it runs libfabric's own ofi_rxm"
#define RENAMED_ADVICE ".*FI_OFI_WEFT_AS_RXM=1"
#define PLAIN_ADVICE ".*every process of the job uses ofi_weft"

static const struct node_options renamed = { .as_rxm = true, .waiting = BY_SREAD };
static const struct node_options plain = { .waiting = BY_SREAD };

/* In the actor that runs libfabric's own ofi_rxm. */
static struct fixture real;

static void open_real_step(struct node *node, void *address)
{
	struct fi_info *hints = fixture_hints(rxm_name(), FI_EP_RDM, FI_TAGGED);
	struct fi_cq_attr cq_attr = { .format = FI_CQ_FORMAT_TAGGED };
	struct fi_av_attr av_attr = { .type = FI_AV_TABLE };
	void *ops;

	/* Its default is more than Soft-RoCE's completion queues hold. */
	must_system(setenv("FI_UNIVERSE_SIZE", "16", 1));
	hints->domain_attr->mr_mode = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
	must(fixture_discover(&real, TEST_API, hints, address));
	must(fixture_open_domain(&real));
	must(fixture_open_queues(&real, &av_attr, &cq_attr));
	must(fixture_open_endpoint(&real));
	must(fixture_bind(&real, 0));
	must(fi_enable(real.ep));
	check(fi_open_ops(&real.ep->fid, FI_WEFT_COUNTER_OPS, 0, &ops, NULL) != 0);
}

static struct actor *start_real(void)
{
	struct actor *actor = actor_start();

	actor_run(actor, open_real_step, &actor->address, sizeof(actor->address));
	return actor;
}

/* Makes progress for a moment. With an address it also tries to send there, which must not work. */
static void run_real_step(struct node *node, void *argument)
{
	static fi_addr_t peer = FI_ADDR_UNSPEC;
	const union address *address = argument;
	struct fi_cq_tagged_entry entry;

	if (address->any.sa_family && peer == FI_ADDR_UNSPEC)
		peer = insert_name(real.av, address);
	for (int turn = 0; turn < 10; turn++, nap(0.005)) {
		if (address->any.sa_family)
			check(fi_tinject(real.ep, "", 1, peer, 0) < 0);
		check_equal(fi_cq_read(real.cq, &entry, 1), -FI_EAGAIN);
	}
}

static void close_real_step(struct node *node, void *unused)
{
	fixture_close(&real);
}

/* Keeps the real ofi_rxm going, and sending to destination if that is given, until ours tells of
 * it. */
static void run_real_until_told(struct actor *rxm, struct actor *ours, union address destination)
{
	for (double limit = now() + WAIT_SECONDS; !actor_logged(ours, TOLD);) {
		require(now() < limit, "ofi_weft does not tell of the real ofi_rxm");
		actor_run(rxm, run_real_step, &destination, sizeof(destination));
	}
}

/* With no timeouts, only ofi_rxm's answer can end the work. */
static void dial_a_real_one(const struct node_options *options, const char *advice)
{
	struct actor *rxm = start_real(), *ours;
	struct statistics stats;

	set_parameter("DIAL_TIMEOUT", "0");
	set_parameter("SILENCE_TIMEOUT", "0");
	ours = start_node(options);
	make_known(ours, rxm);
	post(ours, SEND, rxm, 2, .size = LARGE);
	run_real_until_told(rxm, ours, (union address){ 0 });
	stats = expect_failures(ours, rxm, 2, FI_ENOPROTOOPT);
	check_equal(FI_WEFT_CAUSE(stats.prov_errno), FI_WEFT_VERSION);
	require(strstr(stats.text, TOLD), "the error says only: %s", stats.text);
	check_equal(actor_logged(ours, "gave up on peer %s: .*" TOLD "%s",
				 address_text(&rxm->address), advice),
		    1);
	actor_run(rxm, close_real_step, NULL, 0);
}

static void we_dial_a_real_one(void)
{
	dial_a_real_one(&renamed, RENAMED_ADVICE);
}

static void we_dial_a_real_one_under_our_own_name(void)
{
	dial_a_real_one(&plain, PLAIN_ADVICE);
}

/* It dials again after each refusal. That is told once, and the endpoint serves its other peers. */
static void a_real_one_dials_us(void)
{
	struct actor *rxm = start_real(), *ours, *other;

	start_pair(&ours, &other, &renamed);
	run_real_until_told(rxm, ours, ours->address);
	for (int round = 0; round < 4; round++) {
		actor_order(rxm, run_real_step, &ours->address, sizeof(ours->address));
		exchange(ours, other, 4, ALL_SIZES);
	}
	actor_run(rxm, close_real_step, NULL, 0);
	check_equal(actor_logged(ours, "refused a connection from .*" TOLD RENAMED_ADVICE), 1);
	check_equal(actor_logged(ours, "."), 1);
	check_equal(counters(ours).peers, 1);
}

/* The name does not reach the wire. */
static void both_names_talk_to_each_other(void)
{
	struct actor *first = start_node(&renamed), *second = start_node(&plain);

	introduce(first, second);
	exchange(first, second, 16, ALL_SIZES);
	actor_expect_unlogged(first, ".");
	actor_expect_unlogged(second, ".");
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(we_dial_a_real_one),
		CASE(we_dial_a_real_one_under_our_own_name),
		CASE(a_real_one_dials_us),
		CASE(both_names_talk_to_each_other),
	};

	suite_keep_log_level();
	suite_load_providers_late();
	return suite_main(argc, argv, cases, COUNT_OF(cases), 2);
}
