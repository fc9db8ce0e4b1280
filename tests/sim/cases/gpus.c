/* Transfers whose memory is on the stand-in GPU: through bounce buffers, or straight from a card.
 */
#include <fcntl.h>
#include <unistd.h>

#include <rdma/fi_tagged.h>

#include "cases/cases.h"
#include "support/gpu.h"
#include "support/process.h"
#include "support/relocation.h"
#include "util/fi_compat.h"

/* Three segments. */
#define SEGMENTED 600000

static struct actor *sender, *receiver;
static struct standin *standin;
/* The processes whose buffers stay on the host. */
static const struct sim_process *on_host;

static void *move(const void *buffer)
{
	return sim_current == on_host ? (void *)buffer : standin_twin(buffer, 0);
}

/* By ends: both on the GPU, only the sender, or only the receiver. */
static void start(unsigned ends)
{
	standin = gpu_load();
	relocation = move;
	sender = script_start(0);
	receiver = script_start(1);
	on_host = ends == 1 ? receiver->process : ends == 2 ? sender->process : NULL;
	script_deliver(sender, receiver, SMALL, MOMENT);
	standin->locked_copied = standin->pageable_copied = standin->exports = 0;
}

static bool card_reads_gpu_memory(unsigned round)
{
	size_t descriptors;
	struct op *first;

	sim_core.takes_gpus = true;
	start(round);
	descriptors = count_descriptors("");
	script_deliver(sender, receiver, SEGMENTED, MOMENT);
	first = op_access(sender, receiver->site, OP_READ, SEGMENTED, 0, FI_WEFT_OK);
	check(!oracle_await(first, MOMENT));
	check(!oracle_await(op_revisit(sender, first, OP_READ, 0, FI_WEFT_OK), MOMENT));
	check(actor_counters(sender, NULL).rma_native == 1);
	check(!standin->locked_copied && !standin->pageable_copied);
	check(!standin->exports == (sim_core.release == SIM_RELEASE_1_17));
	check_equal(sim_core.dmabufs, standin->exports);
	check_equal(count_descriptors(""), descriptors);
	return round < 2;
}

/* Only the side that has forbidden it copies. */
static bool peer_to_peer_is_disabled(unsigned round)
{
	int access = FI_HMEM_P2P_DISABLED;

	sim_core.takes_gpus = true;
	start(1 + round);
	sim_current = (round ? receiver : sender)->process;
	must(fi_setopt(&(round ? receiver : sender)->ep->fid, FI_OPT_ENDPOINT, FI_OPT_FI_HMEM_P2P,
		       &access, sizeof(access)));
	script_deliver(sender, receiver, SEGMENTED, MOMENT);
	check_equal(standin->locked_copied, SEGMENTED);
	return !round;
}

/* The application's file may be closed once the region is open. Only libfabric 1.20 takes one. */
static bool card_registers_a_dmabuf(unsigned round)
{
	char *memory = sim_keep(2 * SEGMENTED);
	const struct weft_mr_dmabuf dmabuf = { open("/dev/null", O_RDONLY), SEGMENTED, SEGMENTED,
					       standin_twin(memory, 0) };
	struct fi_mr_attr attr = { .mr_iov = (const void *)&dmabuf,
				   .iov_count = 1,
				   .access = FI_SEND,
				   .iface = FI_HMEM_CUDA };
	struct fid_mr *mr;

	sim_core.takes_gpus = true;
	start(0);
	sim_current = sender->process;
	must(fi_mr_regattr(sender->node.domain, &attr, WEFT_MR_DMABUF, &mr));
	must_system(close(dmabuf.fd));
	must(fi_tsend(sender->ep, standin_twin(memory + SEGMENTED, 0), SEGMENTED, fi_mr_desc(mr),
		      receiver->site->index, 1, NULL));
	check_equal(sim_core.dmabufs, sim_core.release == SIM_RELEASE_2_6);
	check(!standin->locked_copied && !standin->exports);
	actor_impair(sender);
	must(fi_close(&mr->fid));
	actor_kill(receiver, false);
	actor_close(sender);
	return false;
}

/* Each turn of the three kinds of ends begins one step later. */
static bool segments_outlive_a_break(unsigned round)
{
	struct op *receive, *send, *read;
	bool more;

	start(round % 3);
	receive = op_receive(receiver, sender->site, SEGMENTED, 1, 0, FI_TAGGED);
	send = op_send(sender, receiver->site, SEGMENTED, 1, FI_TAGGED);
	read = op_access(sender, receiver->site, OP_READ, SEGMENTED, 0, FI_WEFT_OK);
	more = script_advance(round);
	script_reset_all();
	check(!oracle_await(receive, WEFT_SECOND) && !oracle_await(send, WEFT_SECOND));
	check(!oracle_await(read, WEFT_SECOND));
	check(standin->locked_copied >= 2 * SEGMENTED);
	return more;
}

/* The oracle frees an operation's memory when it ends, and a region's when it is closed. */
static bool segments_let_go_of_memory(unsigned round)
{
	struct op *write;
	bool more;

	start(round % 3);
	write = op_access(sender, receiver->site, round / 3 % 2 ? OP_WRITE : OP_READ, SEGMENTED, 0,
			  FI_WEFT_OK);
	more = script_advance(round / 6);
	op_revoke(write);
	oracle_await(write, WEFT_SECOND);
	script_deliver(sender, receiver, SEGMENTED, WEFT_SECOND);
	return more || round % 6 != 5;
}

static bool bounce_buffers_go_back(unsigned round)
{
	size_t locked;

	/* The simulator then lets threads start. */
	sim_core.quirks = 1;
	start(0);
	locked = standin->locked_bytes;
	script_deliver(sender, receiver, 10 * SEGMENTED, WEFT_SECOND);
	check(standin->locked_bytes > locked);
	oracle_run(20 * WEFT_SECOND);
	check_equal(standin->locked_bytes, locked);
	return false;
}

/* Its segments take all that a worker keeps for many peers, and another's transfer still moves. */
static bool stopped_peers_starve_nobody(unsigned round)
{
	struct actor *others[9];

	start(0);
	for (size_t i = 0; i < COUNT_OF(others); i++) {
		others[i] = script_start(2 + i);
		script_deliver(sender, others[i], SMALL, MOMENT);
		op_send(sender, others[i]->site, 9 * MIB, 1, FI_TAGGED);
		oracle_run(MOMENT);
		op_receive(others[i], sender->site, 9 * MIB, 1, 0, FI_TAGGED);
		others[i]->process->suspended_until = sim_now + WEFT_SECOND;
		oracle_run(MOMENT);
	}
	check(standin->locked_bytes >= 64 * MIB && standin->locked_bytes <= 67 * MIB);
	script_deliver(sender, receiver, 3 * SEGMENTED, MOMENT);
	return false;
}

const struct sim_case gpu_cases[] = {
	{ CASE(card_reads_gpu_memory), .sites = 2, .only = "verbs" },
	{ CASE(peer_to_peer_is_disabled), .sites = 2, .only = "verbs" },
	{ CASE(card_registers_a_dmabuf), .sites = 2, .only = "verbs" },
	{ CASE(segments_outlive_a_break), .sites = 2, .is_long = true },
	{ CASE(segments_let_go_of_memory), .sites = 2, .is_long = true },
	{ CASE(bounce_buffers_go_back), .sites = 2, .is_long = true },
	{ CASE(stopped_peers_starve_nobody), .sites = 11, .is_long = true },
	{ 0 },
};
