#include "transfer.h"

#include <poll.h>
#include <rdma/fi_atomic.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>
#include <sched.h>
#include <string.h>

#include "system.h"

/* Open MPI and MPICH ignore the few tag bits that mark a synchronous send. */
#define MPI_IGNORE_MASK (3ULL << 60)

enum {
	COMPLETION_BATCH = 64,
	POLLS_BETWEEN_CHECKS = 1024
};

static union context *get_context(struct fabric *fabric)
{
	union context *context = fabric->free_contexts;

	if (!context)
		return fabric->unused_contexts++;
	fabric->free_contexts = context->next_free;
	return context;
}

static void complete(struct fabric *fabric, const struct fi_cq_msg_entry *entry)
{
	union context *context = entry->op_context;

	if (entry->flags & FI_RECV) {
		fabric->unclaimed_receives++;
		fabric->received_bytes += entry->len;
	} else {
		fabric->pending_sends--;
	}
	context->next_free = fabric->free_contexts;
	fabric->free_contexts = context;
}

static _Noreturn void report_error(struct fabric *fabric, ssize_t result)
{
	struct fi_cq_err_entry error = { 0 };
	char detail[TEXT_SIZE] = "";

	if (result != -FI_EAVAIL || fi_cq_readerr(fabric->cq, &error, 0) != 1)
		give_up(OUTCOME_FAILED, "fi_cq_read: %s", fi_strerror((int)-result));
	give_up(OUTCOME_FAILED, "an operation ended in \"%s\" (%s)", fi_strerror(error.err),
		fi_cq_strerror(fabric->cq, error.prov_errno, error.err_data, detail,
			       sizeof(detail)));
}

size_t transfer_progress(struct fabric *fabric)
{
	struct fi_cq_tagged_entry entries[COMPLETION_BATCH];
	size_t stride = fabric->bare ? sizeof(struct fi_cq_msg_entry) : sizeof(entries[0]);
	ssize_t count = fi_cq_read(fabric->cq, entries, COMPLETION_BATCH);

	if (count == -FI_EAGAIN)
		return 0;
	if (count < 0)
		report_error(fabric, count);
	for (ssize_t i = 0; i < count; i++) {
		struct fi_cq_msg_entry entry; /* with which both formats begin */

		memcpy(&entry, (char *)entries + i * stride, sizeof(entry));
		complete(fabric, &entry);
	}
	return count;
}

void transfer_keep_waiting(struct fabric *fabric, struct patience *patience)
{
	if (fabric->shares_cpu)
		sched_yield();
	if (++patience->empty_polls % POLLS_BETWEEN_CHECKS)
		return;
	if (fabric->while_waiting)
		fabric->while_waiting();
	if (patience->empty_polls == POLLS_BETWEEN_CHECKS)
		patience->idle_since = now();
	else if (now() - patience->idle_since > fabric->stall_seconds)
		give_up(OUTCOME_STALLED, "nothing completed for %g s", fabric->stall_seconds);
}

void transfer_poll(struct fabric *fabric, struct patience *patience)
{
	if (transfer_progress(fabric))
		*patience = (struct patience){ 0 };
	else
		transfer_keep_waiting(fabric, patience);
}

void transfer_wait(struct fabric *fabric, size_t receives)
{
	struct patience patience = { 0 };

	while (fabric->unclaimed_receives < receives || fabric->pending_sends)
		transfer_poll(fabric, &patience);
	fabric->unclaimed_receives -= receives;
}

/* Sleeps for the whole deadline, so that a lost wake-up shows as a stall and not as a slow round.
 */
static void sleep_until_ready(struct fabric *fabric)
{
	struct pollfd queue = { .fd = fabric->wait_fd, .events = POLLIN };
	struct fid *cq = &fabric->cq->fid;
	int result = fi_trywait(fabric->handle, &cq, 1);

	if (result == -FI_EAGAIN)
		return;
	if (result)
		give_up(OUTCOME_FAILED, "fi_trywait: %s", fi_strerror(-result));
	if (poll(&queue, 1, (int)(fabric->stall_seconds * 1000)))
		return;
	if (fabric->while_waiting)
		fabric->while_waiting();
	give_up(OUTCOME_STALLED, "no wake-up came for %g s", fabric->stall_seconds);
}

void transfer_wait_asleep(struct fabric *fabric, size_t receives)
{
	struct patience patience = { 0 };

	while (fabric->unclaimed_receives < receives || fabric->pending_sends) {
		if (transfer_progress(fabric))
			continue;
		sleep_until_ready(fabric);
		transfer_keep_waiting(fabric, &patience);
	}
	fabric->unclaimed_receives -= receives;
}

static bool must_retry(struct fabric *fabric, struct patience *patience, const char *call,
		       ssize_t result)
{
	if (!result)
		return false;
	if (result != -FI_EAGAIN)
		give_up(OUTCOME_FAILED, "%s: %s", call, fi_strerror((int)-result));
	transfer_poll(fabric, patience);
	return true;
}

void transfer_receive(struct fabric *fabric, size_t route, size_t size, uint64_t tag)
{
	const struct route *from = &fabric->routes[route];
	union context *context = get_context(fabric);
	struct patience patience = { 0 };
	ssize_t result;

	do {
		if (fabric->bare)
			result = fi_recv(from->endpoint, fabric->incoming, size, fabric->descriptor,
					 0, context);
		else
			result =
				fi_trecv(from->endpoint, fabric->incoming, size, fabric->descriptor,
					 from->address, tag, MPI_IGNORE_MASK, context);
	} while (must_retry(fabric, &patience, "posting a receive", result));
}

void transfer_send(struct fabric *fabric, size_t route, size_t size, uint64_t tag)
{
	const struct route *to = &fabric->routes[route];
	union context *context = get_context(fabric);
	struct patience patience = { 0 };
	ssize_t result;

	do {
		if (fabric->bare)
			result = fi_send(to->endpoint, fabric->outgoing, size, fabric->descriptor,
					 0, context);
		else
			result = fi_tsend(to->endpoint, fabric->outgoing, size, fabric->descriptor,
					  to->address, tag, context);
	} while (must_retry(fabric, &patience, "posting a send", result));
	fabric->pending_sends++;
}

void transfer_inject(struct fabric *fabric, size_t route, size_t size, uint64_t tag)
{
	const struct route *to = &fabric->routes[route];
	struct patience patience = { 0 };
	ssize_t result;

	if (size > fabric->info->tx_attr->inject_size) {
		transfer_send(fabric, route, size, tag);
		return;
	}
	do {
		if (fabric->bare)
			result = fi_inject(to->endpoint, fabric->outgoing, size, 0);
		else
			result = fi_tinject(to->endpoint, fabric->outgoing, size, to->address, tag);
	} while (must_retry(fabric, &patience, "injecting", result));
}

void transfer_read(struct fabric *fabric, size_t size)
{
	const struct route *from = &fabric->routes[0];
	union context *context = get_context(fabric);
	struct patience patience = { 0 };
	ssize_t result;

	do
		result = fi_read(from->endpoint, fabric->incoming, size, fabric->descriptor,
				 from->address, fabric->peer.outgoing, fabric->peer.key, context);
	while (must_retry(fabric, &patience, "posting a read", result));
	fabric->pending_sends++;
}

/* Before API 1.22 a provider may ignore the descriptors of fi_writemsg, so this uses fi_write. */
void transfer_write(struct fabric *fabric, size_t size)
{
	const struct route *to = &fabric->routes[0];
	void *context = get_context(fabric);
	struct patience patience = { 0 };
	ssize_t result;

	do
		result = fi_write(to->endpoint, fabric->outgoing, size, fabric->descriptor,
				  to->address, fabric->peer.incoming, fabric->peer.key, context);
	while (must_retry(fabric, &patience, "posting a write", result));
	fabric->pending_sends++;
}

void transfer_fetch_add(struct fabric *fabric)
{
	const struct route *to = &fabric->routes[0];
	union context *context = get_context(fabric);
	struct patience patience = { 0 };
	ssize_t result;

	do
		result = fi_fetch_atomic(to->endpoint, fabric->outgoing, 1, fabric->descriptor,
					 fabric->incoming, fabric->descriptor, to->address,
					 fabric->peer.incoming, fabric->peer.key, FI_UINT64, FI_SUM,
					 context);
	while (must_retry(fabric, &patience, "posting a fetch-and-add", result));
	fabric->pending_sends++;
}

/* Never zero, and without a period that a misplaced chunk could hide in. */
static uint8_t pattern_at(size_t offset, size_t size)
{
	return (uint8_t)((uint32_t)(offset + size) * 2654435761U >> 24) | 1;
}

void transfer_prepare(struct fabric *fabric, size_t size)
{
	for (size_t i = 0; i < size; i++)
		fabric->outgoing[i] = pattern_at(i, size);
	memset(fabric->incoming, 0, size);
	fabric->received_bytes = 0;
}

/* Both sides prepared the same pattern, so the outgoing buffer is the reference. */
void transfer_verify(struct fabric *fabric, size_t size)
{
	if (memcmp(fabric->incoming, fabric->outgoing, size) != 0)
		give_up(OUTCOME_CORRUPT, "a message of %zu bytes arrived altered", size);
	if (size && fabric->received_bytes % size)
		give_up(OUTCOME_CORRUPT, "a message of %zu bytes arrived with another length",
			size);
}
