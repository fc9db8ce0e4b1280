/*
 * Active messages and RMA, done as GASNet-EX 2025.8 does them over what it takes for ofi_rxm. Each
 * process has three endpoints in one domain, which share a transmit queue: for RMA, for requests
 * and for replies. A build for one provider has that provider's mr_mode compiled in.
 */
#include <stdlib.h>
#include <string.h>

#include <rdma/fi_rma.h>

#include "harness/consumer.h"
#include "harness/script.h"

#define API FI_VERSION(1, 9)
#define NAMING (FI_MR_VIRT_ADDR | FI_MR_PROV_KEY)
#define SEGMENT_SIZE LARGE
#define SMALL_PUT 8
#define CHOSEN_KEY 1

enum role {
	RMA,
	REQUESTS,
	REPLIES,
	ROLES
};

/* What a process tells the other. */
struct card {
	union address names[ROLES];
	uint64_t key, base; /* of its segment */
};

/* Each actor has its own. */
static struct fixture own; /* its queue is the one for transmits */
static struct {
	struct fid_ep *ep;
	struct fid_av *av;
	struct fid_cq *receives;
	char inbox[4 * KIB];
} roles[ROLES];
static char segment[SEGMENT_SIZE];
static struct fid_mr *region;
static struct card peer;

/* The bits that ofi_rxm needs over the core under test, and that a build for it assumes. */
static int native_naming(void)
{
	return over_sockets() ? 0 : NAMING;
}

static struct fi_info *ask(uint64_t caps, uint64_t mode, uint64_t op_flags, int naming)
{
	struct fi_info *hints = fixture_hints(rxm_name(), FI_EP_RDM, caps);
	union address source = any_port();
	struct fixture asker = { 0 };

	hints->mode = mode;
	hints->tx_attr->op_flags = op_flags;
	hints->domain_attr->threading = FI_THREAD_DOMAIN;
	hints->domain_attr->control_progress = FI_PROGRESS_MANUAL;
	hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
	hints->domain_attr->av_type = FI_AV_TABLE;
	hints->domain_attr->mr_mode = FI_MR_ENDPOINT | FI_MR_ALLOCATED | naming;
	must(fixture_discover(&asker, API, hints, &source));
	check(!strcmp(asker.info->fabric_attr->prov_name, rxm_name()));
	check_equal(asker.info->mode, 0);
	check_equal(asker.info->domain_attr->av_type, FI_AV_TABLE);
	/* With FI_MR_ALLOCATED it could not make all of memory its segment. */
	check_equal(asker.info->domain_attr->mr_mode, naming & native_naming());
	return asker.info;
}

static void open_role(enum role role, struct fi_info *info)
{
	struct fi_cq_attr cq_attr = { .format = FI_CQ_FORMAT_DATA, .wait_obj = FI_WAIT_NONE };
	struct fi_av_attr av_attr = { .type = FI_AV_TABLE };
	struct iovec iov = { roles[role].inbox, sizeof(roles[role].inbox) };
	struct fi_msg receive = { &iov, NULL, 1, FI_ADDR_UNSPEC, roles[role].inbox, 0 };
	size_t least = KIB;
	struct fid_ep *ep;

	must(fi_endpoint(own.domain, info, &ep, NULL));
	roles[role].ep = ep;
	must(fi_av_open(own.domain, &av_attr, &roles[role].av, NULL));
	must(fi_ep_bind(ep, &roles[role].av->fid, 0));
	must(fi_ep_bind(ep, &own.cq->fid, role == RMA ? FI_TRANSMIT | FI_RECV : FI_TRANSMIT));
	if (role != RMA) {
		must(fi_cq_open(own.domain, &cq_attr, &roles[role].receives, NULL));
		must(fi_ep_bind(ep, &roles[role].receives->fid, FI_RECV));
		must(fi_setopt(&ep->fid, FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV, &least,
			       sizeof(least)));
	}
	must(fi_enable(ep));
	if (role != RMA)
		must(fi_recvmsg(ep, &receive, FI_MULTI_RECV));
	fi_freeinfo(info);
}

static void register_segment(int naming, struct card *card)
{
	const uint64_t access = FI_REMOTE_READ | FI_REMOTE_WRITE;
	struct fid_mr *second;
	int ret;

	must(fi_mr_reg(own.domain, segment, sizeof(segment), access, 0, CHOSEN_KEY, 0, &region,
		       NULL));
	card->key = naming & FI_MR_PROV_KEY ? fi_mr_key(region) : CHOSEN_KEY;
	card->base = naming & FI_MR_VIRT_ADDR ? (uintptr_t)segment : 0;

	/* Only where the provider chooses keys may two regions ask for the same. */
	ret = fi_mr_reg(own.domain, segment, KIB, access, 0, CHOSEN_KEY, 0, &second, NULL);
	check_equal(ret, naming & FI_MR_PROV_KEY ? 0 : -FI_ENOKEY);
	if (!ret) {
		check(fi_mr_key(second) != card->key);
		close_object(second);
	}
}

/* The argument is a card, whose key holds the naming bits to ask for. */
static void open_step(struct node *node, void *argument)
{
	struct fi_cq_attr cq_attr = { .format = FI_CQ_FORMAT_CONTEXT, .wait_obj = FI_WAIT_NONE };
	struct card *card = argument;
	int naming = (int)card->key;

	set_parameter("AS_RXM", "1");
	/* A build for any provider begins by offering both bits. */
	fi_freeinfo(ask(FI_RMA | FI_MSG | FI_MULTI_RECV, FI_CONTEXT, 0, NAMING));
	own.info = ask(FI_RMA | FI_MSG | FI_MULTI_RECV, FI_CONTEXT, 0, naming);
	must(fixture_open_domain(&own));
	must(fixture_open_queues(&own, NULL, &cq_attr));
	open_role(RMA, ask(FI_RMA, 0, FI_DELIVERY_COMPLETE, naming));
	for (enum role role = REQUESTS; role < ROLES; role++)
		open_role(role,
			  ask(FI_MSG | FI_MULTI_RECV, FI_CONTEXT, FI_INJECT_COMPLETE, naming));
	for (enum role role = RMA; role < ROLES; role++)
		card->names[role] = endpoint_name(roles[role].ep);
	register_segment(own.info->domain_attr->mr_mode, card);
}

static void meet_step(struct node *node, void *card)
{
	peer = *(struct card *)card;
	for (enum role role = RMA; role < ROLES; role++)
		check_equal(insert_name(roles[role].av, &peer.names[role]), 0);
}

static void await_transmit(void *context)
{
	struct fi_cq_entry entry;

	poll_completion(own.cq, &entry);
	check(entry.op_context == context);
}

/* Returns the message's CQ data. */
static uint64_t await_message(enum role role, const char *text)
{
	struct fi_cq_data_entry entry;

	poll_completion(roles[role].receives, &entry);
	check(entry.op_context == roles[role].inbox && entry.flags & FI_REMOTE_CQ_DATA);
	check(entry.len == strlen(text) && !memcmp(entry.buf, text, entry.len));
	return entry.data;
}

/* A long request puts its payload first, and relies on it being there when the message arrives. */
static void request_step(struct node *node, void *unused)
{
	char *payload = allocate(SEGMENT_SIZE), small[SMALL_PUT];
	struct iovec iov = { small, sizeof(small) };
	struct fi_rma_iov remote = { peer.base, sizeof(small), peer.key };
	struct fi_msg_rma put = { &iov, NULL, 1, 0, &remote, 1, small, 0 };

	pattern_fill(payload, SEGMENT_SIZE, pattern_of(node->rank, 0), 0);
	memcpy(small, payload, sizeof(small));
	must(fi_writemsg(roles[RMA].ep, &put, FI_INJECT | FI_DELIVERY_COMPLETE));
	memset(small, BLANK, sizeof(small));
	await_transmit(small);
	must(fi_write(roles[RMA].ep, payload + SMALL_PUT, SEGMENT_SIZE - SMALL_PUT, NULL, 0,
		      peer.base + SMALL_PUT, peer.key, payload));
	await_transmit(payload);
	must(fi_injectdata(roles[REQUESTS].ep, "request", strlen("request"), node->rank, 0));

	check_equal(await_message(REPLIES, "reply"), SEGMENT_SIZE);
	memset(payload, BLANK, SEGMENT_SIZE);
	must(fi_read(roles[RMA].ep, payload, SEGMENT_SIZE, NULL, 0, peer.base, peer.key, payload));
	await_transmit(payload);
	pattern_check(payload, SEGMENT_SIZE, pattern_of(node->rank, 1));
	expect_carried(roles[REPLIES].ep, strlen("reply"));
	free(payload);
}

static void reply_step(struct node *node, void *unused)
{
	uint32_t sender = (uint32_t)await_message(REQUESTS, "request");

	pattern_check(segment, SEGMENT_SIZE, pattern_of(sender, 0));
	pattern_fill(segment, SEGMENT_SIZE, pattern_of(sender, 1), 0);
	must(fi_senddata(roles[REPLIES].ep, "reply", strlen("reply"), NULL, SEGMENT_SIZE, 0,
			 segment));
	await_transmit(segment);
}

/* It cancels its receives, and closes without reading their entries. */
static void close_step(struct node *node, void *unused)
{
	close_object(region);
	for (enum role role = RMA; role < ROLES; role++) {
		if (role != RMA)
			must(fi_cancel(&roles[role].ep->fid, roles[role].inbox));
		close_object(roles[role].ep);
		close_object(roles[role].receives);
		close_object(roles[role].av);
	}
	fixture_close(&own);
}

static void run_job(int naming)
{
	struct actor *actors[] = { actor_start(), actor_start() };
	struct card cards[2];

	for (int i = 0; i < 2; i++) {
		cards[i] = (struct card){ .key = (uint64_t)naming };
		actor_order(actors[i], open_step, &cards[i], sizeof(cards[i]));
	}
	for (int i = 0; i < 2; i++)
		actor_collect(actors[i], &cards[i], sizeof(cards[i]));
	for (int i = 0; i < 2; i++)
		actor_run(actors[i], meet_step, &cards[!i], sizeof(cards[i]));
	for (int i = 0; i < 2; i++) {
		actor_order(actors[!i], reply_step, NULL, 0);
		actor_run(actors[i], request_step, NULL, 0);
	}
	for (int i = 0; i < 2; i++)
		actor_order(actors[i], close_step, NULL, 0);
}

static void a_build_for_this_core(void)
{
	run_job(native_naming());
}

/* It takes FI_MR_PROV_KEY out of its hints again if the provider can do without. */
static void a_build_for_any_provider(void)
{
	run_job(FI_MR_VIRT_ADDR);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(a_build_for_this_core),
		CASE(a_build_for_any_provider),
	};

	suite_load_providers_late();
	return suite_main(argc, argv, cases, COUNT_OF(cases), 2);
}
