/*
 * Remote procedure calls, made as Mercury 2.4 makes them over what it takes for ofi_rxm. A request
 * lands in a multi-receive buffer of a server that does not know the client. The server reads the
 * argument from the client's memory, writes the result there, and sends a tagged response. Both
 * sides wait only on their queue's descriptor, and both have replaced libfabric's logger.
 */
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include <rdma/fi_ext.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

#include "harness/consumer.h"
#include "harness/script.h"

#define API FI_VERSION(1, 13)
#define BULK_SIZE LARGE
/* A multi-receive buffer is released after every third request. */
#define REQUESTS_PER_BUFFER 3

struct request {
	union address client;
	uint64_t key, address; /* of the client's bulk memory */
};

/* Each actor has its own. */
static struct fixture own;
static int wait_descriptor;
static struct request inbox[REQUESTS_PER_BUFFER];
static uint32_t calls; /* those made or served; it is the next one's tag */
static fi_addr_t server;

static int log_is_enabled(const struct fi_provider *provider, enum fi_log_level level,
			  enum fi_log_subsys subsystem, uint64_t flags)
{
	return false;
}

static void drop_line(const struct fi_provider *provider, enum fi_log_level level,
		      enum fi_log_subsys subsystem, const char *function, int line,
		      const char *text)
{
}

static void import_log(void)
{
	static struct fi_ops_log ops = { .enabled = log_is_enabled, .log = drop_line };
	static struct fid_logging logger = { .ops = &ops };

	must(fi_import_log(API, 0, &logger));
}

static struct fi_info *make_hints(void)
{
	struct fi_info *hints =
		fixture_hints(rxm_name(), FI_EP_RDM,
			      FI_MSG | FI_TAGGED | FI_RMA | FI_DIRECTED_RECV | FI_MULTI_RECV);

	hints->mode = FI_ASYNC_IOV | FI_CONTEXT;
	hints->addr_format = FI_SOCKADDR_IN;
	hints->ep_attr->protocol = FI_PROTO_RXM;
	hints->tx_attr->op_flags = FI_INJECT_COMPLETE;
	hints->domain_attr->mr_mode =
		FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_LOCAL | FI_MR_ENDPOINT;
	hints->domain_attr->threading = FI_THREAD_SAFE;
	hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
	hints->domain_attr->control_progress = FI_PROGRESS_MANUAL;
	hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
	return hints;
}

static void post_inbox(void)
{
	struct iovec iov = { inbox, sizeof(inbox) };
	struct fi_msg message = { &iov, NULL, 1, FI_ADDR_UNSPEC, inbox, 0 };

	must(fi_recvmsg(own.ep, &message, FI_MULTI_RECV));
}

static void open_step(struct node *node, void *address)
{
	struct fi_cq_attr cq_attr = { 131072, .format = FI_CQ_FORMAT_TAGGED,
				      .wait_obj = FI_WAIT_FD };
	size_t least = sizeof(struct request), was, size = sizeof(was);

	set_parameter("AS_RXM", "1");
	import_log();
	must(fixture_discover(&own, API, make_hints(), address));
	check(!strcmp(own.info->fabric_attr->prov_name, rxm_name()));
	check_equal(own.info->ep_attr->protocol, FI_PROTO_RXM);
	must(fixture_open_domain(&own));
	must(fixture_open_queues(&own, &(struct fi_av_attr){ 0 }, &cq_attr));
	must(fixture_open_endpoint(&own));
	must(fixture_bind(&own, 0));
	must(fi_getopt(&own.ep->fid, FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV, &was, &size));
	must(fi_setopt(&own.ep->fid, FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV, &least,
		       sizeof(least)));
	must(fi_enable(own.ep));
	must(fi_control(&own.cq->fid, FI_GETWAIT, &wait_descriptor));
	post_inbox();
}

/* The next completion. Its member err is 0 for a success. */
static struct fi_cq_err_entry await(void)
{
	struct pollfd wake = { .fd = wait_descriptor, .events = POLLIN };
	struct fi_cq_err_entry entry = { 0 };
	struct fid *queue = &own.cq->fid;
	double limit = now() + WAIT_SECONDS;
	ssize_t count;

	/* An error entry begins with the members of a tagged one. */
	while ((count = fi_cq_read(own.cq, &entry, 1)) == -FI_EAGAIN) {
		if (fi_trywait(own.fabric, &queue, 1) == FI_SUCCESS)
			check_equal(poll(&wake, 1, (int)(WAIT_SECONDS * 1000)), 1);
		require(now() < limit, "no completion comes");
	}
	check_equal(count == -FI_EAVAIL ? fi_cq_readerr(own.cq, &entry, 0) : count, 1);
	return entry;
}

static struct fi_cq_err_entry await_success(void *context)
{
	struct fi_cq_err_entry entry = await();

	check_equal(entry.err, 0);
	check(entry.op_context == context);
	return entry;
}

/* Clients learn a server's address as text, and take it apart themselves. */
static void publish_step(struct node *node, void *text)
{
	union address name = endpoint_name(own.ep);
	size_t size = FI_NAME_MAX;

	check(fi_av_straddr(own.av, &name, text, &size) == text);
}

static void look_up_step(struct node *node, void *text)
{
	const char scheme[] = "fi_sockaddr_in://";
	char *port = strrchr(text, ':');
	union address name;

	check(!strncmp(text, scheme, strlen(scheme)));
	*port = '\0';
	name = address_parse((char *)text + strlen(scheme), (uint16_t)strtoul(port + 1, NULL, 10));
	/* Each release of an address removes it. */
	for (int i = 0; i < 32; i++) {
		server = insert_name(own.av, &name);
		must(fi_av_remove(own.av, &server, 1, 0));
	}
	server = insert_name(own.av, &name);
}

static void serve_step(struct node *node, void *unused)
{
	struct fi_cq_err_entry entry = await_success(inbox);
	struct request request = *(struct request *)entry.buf;
	char *bulk = allocate(BULK_SIZE);
	struct iovec halves[] = { { bulk, BULK_SIZE / 2 },
				  { bulk + BULK_SIZE / 2, BULK_SIZE / 2 } };
	struct fi_rma_iov remote = { request.address, BULK_SIZE, request.key };
	fi_addr_t client = insert_name(own.av, &request.client);
	struct fi_msg_rma transfer = { halves, NULL, 2, client, &remote, 1, bulk, 0 };

	check_equal(entry.len, sizeof(request));
	check_equal(entry.data, calls);
	check_equal(!!(entry.flags & FI_MULTI_RECV), (calls + 1) % REQUESTS_PER_BUFFER == 0);
	if (entry.flags & FI_MULTI_RECV)
		post_inbox();
	must(fi_readmsg(own.ep, &transfer, FI_COMPLETION));
	await_success(bulk);
	pattern_check(bulk, BULK_SIZE, pattern_of(0, calls));
	pattern_fill(bulk, BULK_SIZE, pattern_of(1, calls), 0);
	must(fi_writemsg(own.ep, &transfer, FI_COMPLETION | FI_DELIVERY_COMPLETE));
	await_success(bulk);
	must(fi_tsend(own.ep, &calls, sizeof(calls), NULL, client, calls, &calls));
	await_success(&calls);
	must(fi_av_remove(own.av, &client, 1, 0));
	calls++;
	free(bulk);
}

/* Posts the receive for the response, and sends the request. */
static void forward(struct request *request, uint32_t *response)
{
	request->client = endpoint_name(own.ep);
	must(fi_trecv(own.ep, response, sizeof(*response), NULL, server, calls, 0, response));
	must(fi_senddata(own.ep, request, sizeof(*request), NULL, calls, server, request));
}

static void call_step(struct node *node, void *unused)
{
	int mr_mode = own.info->domain_attr->mr_mode;
	char *bulk = allocate(BULK_SIZE);
	struct request request = { .address = mr_mode & FI_MR_VIRT_ADDR ? (uintptr_t)bulk : 0 };
	struct fi_cq_err_entry first, second;
	uint32_t response = ~calls;
	struct fid_mr *region;

	pattern_fill(bulk, BULK_SIZE, pattern_of(0, calls), 0);
	must(fi_mr_reg(own.domain, bulk, BULK_SIZE, FI_REMOTE_READ | FI_REMOTE_WRITE, 0,
		       mr_mode & FI_MR_PROV_KEY ? 0 : calls, 0, &region, NULL));
	request.key = fi_mr_key(region);
	forward(&request, &response);
	first = await();
	second = await();
	check(!first.err && !second.err && first.op_context != second.op_context);
	check_equal(response, calls);
	pattern_check(bulk, BULK_SIZE, pattern_of(1, calls));
	close_object(region);
	calls++;
	free(bulk);
}

static void call_the_dead_step(struct node *node, void *unused)
{
	struct request request = { 0 };
	struct fi_cq_err_entry entry;
	uint32_t response;

	forward(&request, &response);
	entry = await();
	check(entry.op_context == &request);
	/* If the break is not yet noticed, the send completes, and the loss is only logged. */
	check(!entry.err || entry.err == FI_ECONNREFUSED);
	must(fi_cancel(&own.ep->fid, &response));
	entry = await();
	check(entry.err == FI_ECANCELED && entry.op_context == &response);
	calls = 0;
}

static void count_breaks_step(struct node *node, void *breaks)
{
	*(uint64_t *)breaks = read_counters(own.ep, FI_ADDR_UNSPEC).breaks;
}

static void expect_carried_step(struct node *node, void *unused)
{
	expect_carried(own.ep, sizeof(struct request));
}

/* From libfabric 2.1 on, Mercury frees a canceled buffer only if the entry has FI_MULTI_RECV. */
static void close_step(struct node *node, void *unused)
{
	struct fi_cq_err_entry entry;

	must(fi_cancel(&own.ep->fid, inbox));
	entry = await();
	check(entry.err == FI_ECANCELED && entry.op_context == inbox &&
	      entry.flags & FI_MULTI_RECV);
	fixture_close(&own);
}

static struct actor *start(void)
{
	struct actor *actor = actor_start();

	actor_order(actor, open_step, &actor->address, sizeof(actor->address));
	return actor;
}

static struct actor *start_server_for(struct actor *client)
{
	struct actor *callee = start();
	char text[FI_NAME_MAX] = "";

	actor_run(callee, publish_step, text, sizeof(text));
	actor_order(client, look_up_step, text, sizeof(text));
	return callee;
}

static void call(struct actor *client, struct actor *callee)
{
	actor_order(callee, serve_step, NULL, 0);
	actor_run(client, call_step, NULL, 0);
	actor_await(callee);
}

static void end(struct actor *client, struct actor *callee)
{
	actor_order(client, close_step, NULL, 0);
	actor_order(callee, close_step, NULL, 0);
}

static void calls_with_bulk_data(void)
{
	struct actor *client = start(), *callee = start_server_for(client);

	for (int i = 0; i <= 2 * REQUESTS_PER_BUFFER; i++)
		call(client, callee);
	actor_run(callee, expect_carried_step, NULL, 0);
	actor_expect_unlogged(client, ".");
	end(client, callee);
}

static void calls_through_resets(void)
{
	struct actor *client = start(), *callee = start_server_for(client);
	unsigned resets = 0;
	uint64_t breaks;

	for (int i = 0; i <= 2 * REQUESTS_PER_BUFFER; i++) {
		call(client, callee);
		resets += reset_connections(i % 2 ? client : callee);
	}
	actor_run(client, count_breaks_step, &breaks, sizeof(breaks));
	require(resets >= 4 && breaks >= 4, "%u resets made %u breaks", resets, (unsigned)breaks);
	end(client, callee);
}

/* The warning passes the logger that drops everything, and Mercury's test driver accepts its words.
 */
static void a_server_is_killed_and_another_is_called(void)
{
	struct actor *client, *callee;

	set_parameter("DIAL_TIMEOUT", "300ms");
	client = start();
	callee = start_server_for(client);
	call(client, callee);
	actor_kill(callee);
	actor_run(client, call_the_dead_step, NULL, 0);
	await_line(client, "^ofi_weft.*gave up on peer ", callee, ": .*refused", WAIT_SECONDS);
	actor_expect_unlogged(client, "[Ff]ail|[Ee]rror");

	callee = start_server_for(client);
	call(client, callee);
	end(client, callee);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(calls_with_bulk_data),
		CASE(calls_through_resets),
		CASE(a_server_is_killed_and_another_is_called),
	};

	suite_keep_log_level();
	suite_load_providers_late();
	return suite_main(argc, argv, cases, COUNT_OF(cases), 2);
}
