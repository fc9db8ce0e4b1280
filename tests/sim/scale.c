/*
 * sim_scale PEERS [local | budget BUDGET]: what one endpoint pays for its peers, in real time and
 * in memory. Local peers share its host. Those for which its bell has no slot must come through the
 * core. With a budget, a parked peer is charged its share of all that came with the peers, their
 * addresses included, but for what the first links and their buffers took.
 *
 * Only the measured endpoint's calls are timed. They include the simulated core's side of each
 * post and poll, which does not depend on the number of peers. Times are medians over batches.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <rdma/fi_cm.h>
#include <rdma/fi_tagged.h>

#include "transport/shm/bell.h"
#include "world/node.h"

#define PEERS_IN_A_PROCESS 500
/* The simulated network searches its hosts for each dial, so there are few. */
#define PEERS_ON_A_HOST 25000
#define BATCH 50
#define MESSAGE_BATCHES 1000
#define REDIAL_BATCHES 200
#define IDLE_BATCHES 200
#define IDLE_CALLS 1000
#define SERVER_HOST 0x0a000001

struct member {
	struct sim_process *process;
	struct fixture node;
};

struct peer {
	struct member *member;
	struct fid_ep *ep;
};

static struct member server;
static struct fid_ep *server_ep;
static struct peer *peers;
static size_t peer_count;
static bool is_local;
static double spent;
static uint64_t word, landing;

static double real_microseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static void start_timing(void)
{
	sim_current = server.process;
	spent -= real_microseconds();
}

static void stop_timing(void)
{
	spent += real_microseconds();
}

static void open_member(struct member *member, struct sim_host *host, size_t number)
{
	sim_current = member->process = sim_process_open(host, "%zu", number);
	require(!sim_node_open(&member->node, address_make(host->rails->address, 0), 0, 0,
			       FI_WAIT_NONE),
		"cannot open a domain");
}

static struct fid_ep *open_endpoint(struct member *member)
{
	struct fid_ep *ep;

	sim_current = member->process;
	require(!sim_node_endpoint(&member->node, &ep) && !fi_enable(ep),
		"cannot open an endpoint");
	return ep;
}

static void introduce(struct member *member, struct fid_ep *ep)
{
	union address name;
	size_t size = sizeof(name);

	sim_current = member->process;
	require(!fi_getname(&ep->fid, &name, &size) &&
			fi_av_insert(member->node.av, &name, 1, NULL, 0, NULL) == 1,
		"cannot insert an address");
}

static void open_peers(void)
{
	struct member *member = NULL;
	struct sim_host *host = NULL;

	peers = sim_keep(peer_count * sizeof(*peers));
	for (size_t i = 0; i < peer_count; i++) {
		if (is_local)
			host = server.process->host;
		else if (i % PEERS_ON_A_HOST == 0)
			host = sim_host_open(SERVER_HOST + 1 + i / PEERS_ON_A_HOST);
		if (i % PEERS_IN_A_PROCESS == 0) {
			member = sim_keep(sizeof(*member));
			open_member(member, host, 1 + i / PEERS_IN_A_PROCESS);
			introduce(member, server_ep);
		}
		peers[i] = (struct peer){ member, open_endpoint(member) };
		introduce(&server, peers[i].ep);
	}
}

static size_t reap(struct member *member)
{
	struct fi_cq_tagged_entry entries[2 * BATCH];
	ssize_t count = fi_cq_read(member->node.cq, entries, weft_count(entries));

	require(count > 0 || count == -FI_EAGAIN, "an operation fails");
	return count > 0 ? count : 0;
}

static void answer(struct member *member)
{
	struct fi_cq_tagged_entry entry;

	sim_current = member->process;
	while (fi_cq_read(member->node.cq, &entry, 1) == 1)
		require(!fi_tinject(entry.op_context, &word, sizeof(word), 0, 1), "cannot answer");
}

/* The server exchanges a message with each of a batch of peers. Returns its time for each peer. */
static double exchange(size_t first)
{
	size_t completions = 0;

	sim_current = peers[first].member->process;
	for (struct peer *peer = peers + first; peer < peers + first + BATCH; peer++)
		require(!fi_trecv(peer->ep, &landing, sizeof(word), NULL, 0, 1, 0, peer->ep),
			"cannot post");
	spent = 0;
	start_timing();
	for (fi_addr_t peer = first; peer < first + BATCH; peer++) {
		require(!fi_trecv(server_ep, &landing, sizeof(word), NULL, peer, 1, 0, NULL) &&
				!fi_tsend(server_ep, &word, sizeof(word), NULL, peer, 1, NULL),
			"cannot post");
	}
	stop_timing();
	for (size_t turns = 0; completions < 2 * BATCH; turns++) {
		require(turns < 100000, "the exchange never ends");
		/* Suspend the server's service thread, so that all the work is in timed calls. */
		server.process->suspended_until = sim_now + WEFT_SECOND;
		sim_run(100 * WEFT_US);
		answer(peers[first].member);
		start_timing();
		completions += reap(&server);
		stop_timing();
	}
	return spent / BATCH;
}

static double idle(size_t unused)
{
	spent = 0;
	start_timing();
	for (int i = 0; i < IDLE_CALLS; i++)
		require(!reap(&server), "a completion comes from nowhere");
	stop_timing();
	sim_run(100 * WEFT_US);
	return spent / IDLE_CALLS;
}

static int compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static double median(double (*measure)(size_t first), size_t batches)
{
	double *samples = sim_keep(batches * sizeof(*samples));

	for (size_t i = 0; i < batches; i++)
		samples[i] = measure(i * BATCH % peer_count);
	qsort(samples, batches, sizeof(*samples), compare);
	return samples[batches / 2];
}

static void rest(void)
{
	server.process->suspended_until = 0;
	sim_run(10 * WEFT_SECOND);
}

static void measure_connected(void)
{
	printf("new_peer_us %.3f us\n", median(exchange, peer_count / BATCH));
	printf("message_us %.3f us\n", median(exchange, MESSAGE_BATCHES));
	rest();
	require(read_counters(server_ep, FI_ADDR_UNSPEC).connections == peer_count,
		"peers are missing");
	check_equal(read_counters(server_ep, FI_ADDR_UNSPEC).shm_connections,
		    is_local ? weft_min(peer_count, 1U << WEFT_BELL_SLOT_BITS) : 0);
	printf("progress_us %.4f us\n", median(idle, IDLE_BATCHES));
}

/* bytes is what the server had before its first peer. */
static void measure_parked(size_t bytes)
{
	size_t without_links = server.process->bytes, links, parked_early;
	struct fi_weft_counters counters;

	for (size_t first = 0; first + BATCH <= server.process->budget; first += BATCH)
		exchange(first);
	rest();
	links = server.process->bytes - without_links;
	parked_early = read_counters(server_ep, FI_ADDR_UNSPEC).parked;
	printf("new_peer_us %.3f us\n", median(exchange, peer_count / BATCH));
	printf("redial_us %.3f us\n",
	       median(exchange, weft_min(peer_count / BATCH, REDIAL_BATCHES)));
	rest();
	counters = read_counters(server_ep, FI_ADDR_UNSPEC);
	check_equal(counters.parked + counters.connections, peer_count);
	check_equal(counters.breaks, 0);
	printf("parked_peers %zu peers\n", (size_t)counters.parked);
	printf("peak_connections %zu links\n", server.process->most_connections);
	printf("parked_peer_bytes %zu B\n",
	       (server.process->bytes - bytes - links) / (size_t)(counters.parked - parked_early));
}

int main(int argc, char **argv)
{
	bool has_budget = argc == 4 && !strcmp(argv[2], "budget");
	size_t bytes, budget = has_budget ? strtoul(argv[3], NULL, 10) : 0;

	is_local = argc == 3 && !strcmp(argv[2], "local");
	peer_count = argc == 2 || is_local || budget >= 2 ? strtoul(argv[1], NULL, 10) : 0;
	if (peer_count <= budget || peer_count % BATCH) {
		fprintf(stderr,
			"usage: %s PEERS [local | budget BUDGET]\n"
			"PEERS is a multiple of %d, and BUDGET is at least 2 and below it\n",
			argv[0], BATCH);
		return 2;
	}
	sim_world_open(0, "%s %zu %s %s", argv[0], peer_count, argc > 2 ? argv[2] : "",
		       budget ? argv[3] : "");
	sim_variant_open(sim_variant_find("verbs-2.6-shared"));
	sim_core.cq_limit = sim_core.srx_limit = 1 << 22;
	sim_set("SHM", is_local ? "1" : "0");
	sim_set("CORE_CQ_SIZE", "4M");
	sim_set("MAX_CONNECTIONS", budget ? argv[3] : "auto");
	open_member(&server, sim_host_open(SERVER_HOST), 0);
	server.process->budget = budget;
	server_ep = open_endpoint(&server);
	sim_set("MAX_CONNECTIONS", "auto");
	bytes = server.process->bytes;
	open_peers();

	if (budget)
		measure_parked(bytes);
	else
		measure_connected();
	printf("memory_mib %.2f MiB\n", (double)(server.process->bytes - bytes) / (1 << 20));
	/* Closing it all would take longer than the measurement. */
	fflush(stdout);
	_Exit(0);
}
