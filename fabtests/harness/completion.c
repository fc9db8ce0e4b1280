/* Waiting for completions, and checking each against the operation that traffic.c posted. */
#include "pending.h"

#include <inttypes.h>
#include <poll.h>
#include <sched.h>
#include <string.h>

#include <rdma/fi_domain.h>

#define ENTRIES 32

static struct operation *pending_operation(void *context)
{
	struct operation *operation = context;

	require(operation, "a completion has no context");
	require(operation->pending, "operation %u ended twice", operation->sequence);
	return operation;
}

static unsigned rank_at(const struct node *node, fi_addr_t address)
{
	for (unsigned rank = 0; rank < RANK_LIMIT && address != FI_ADDR_NOTAVAIL; rank++)
		if (node->peers[rank] == address)
			return rank;
	return ANY_RANK;
}

static void check_message(const struct node *node, const struct operation *operation,
			  const struct fi_cq_tagged_entry *entry, fi_addr_t source)
{
	if (operation->rank != ANY_RANK) {
		require(entry->tag == TAG_OF(operation->rank, operation->sequence),
			"expected message %u from %u, got %u from %u", operation->sequence,
			operation->rank, TAG_SEQUENCE(entry->tag), TAG_RANK(entry->tag));
		check(entry->len == operation->size);
		check(source == node->peers[operation->rank]);
	}
	node->traffic->stats.sender = TAG_RANK(entry->tag);
	node->traffic->stats.sequence = TAG_SEQUENCE(entry->tag);
	node->traffic->stats.source =
		operation->rank == ANY_RANK ? rank_at(node, source) : operation->rank;
	if (!operation->unchecked)
		pattern_check(operation->buffer, entry->len,
			      pattern_of(TAG_RANK(entry->tag), TAG_SEQUENCE(entry->tag)));
}

/* Writes to one slot follow each other, so each must be the next for its slot. */
static void check_remote_write(struct traffic *traffic, uint64_t sequence)
{
	uint32_t *seen = &traffic->writes_seen[sequence % WINDOW_SLOTS];

	require(sequence / WINDOW_SLOTS == *seen, "write %" PRIu64 " came after %u in its slot",
		sequence, *seen);
	++*seen;
	traffic->stats.remote_writes++;
}

static void succeed(struct node *node, const struct fi_cq_tagged_entry *entry, fi_addr_t source)
{
	static const uint64_t flags[KIND_COUNT] = { FI_SEND, FI_RECV, FI_WRITE, FI_READ,
						    FI_ATOMIC };
	struct operation *operation = pending_operation(entry->op_context);

	check(entry->flags & flags[operation->kind]);
	if (operation->kind == RECEIVE)
		check_message(node, operation, entry, source);
	if (operation->kind == READ)
		pattern_check(operation->buffer, operation->size,
			      pattern_of(node->rank, operation->sequence));
	if (operation->kind == FETCH_ADD)
		require(*(uint64_t *)operation->buffer == operation->sequence,
			"fetch %u found %" PRIu64, operation->sequence,
			*(uint64_t *)operation->buffer);
	operation_end(node->traffic, operation);
	node->traffic->stats.succeeded++;
	node->traffic->counted++;
}

/* With FI_SOURCE_ERR, a message from outside the address vector arrives as an error entry. */
static void succeed_from_stranger(struct node *node, const struct fi_cq_err_entry *error)
{
	struct fi_cq_tagged_entry entry = { .op_context = error->op_context,
					    .flags = error->flags,
					    .len = error->len,
					    .tag = error->tag };

	memcpy(&node->traffic->stats.stranger, error->err_data, node->info->src_addrlen);
	succeed(node, &entry, FI_ADDR_NOTAVAIL);
}

static void read_error(struct node *node)
{
	struct statistics *stats = &node->traffic->stats;
	struct fi_cq_err_entry entry = { 0 };

	check(fi_cq_readerr(node->cq, &entry, 0) == 1);
	if (FI_WEFT_CAUSE(entry.prov_errno) == FI_WEFT_NO_SOURCE) {
		check(node->options.source_errors && entry.err == FI_EADDRNOTAVAIL);
		succeed_from_stranger(node, &entry);
		return;
	}
	stats->error = entry.err;
	stats->prov_errno = entry.prov_errno;
	fi_cq_strerror(node->cq, entry.prov_errno, entry.err_data, stats->text,
		       sizeof(stats->text));
	if (!entry.op_context) {
		stats->failed_injects++;
		return;
	}
	operation_end(node->traffic, pending_operation(entry.op_context));
	stats->failed++;
}

/* Blocks unless milliseconds is 0. Returns whether there was anything. */
static bool read_queue(struct node *node, int milliseconds)
{
	struct fi_cq_tagged_entry entries[ENTRIES];
	fi_addr_t sources[ENTRIES];
	ssize_t count = milliseconds ? fi_cq_sreadfrom(node->cq, entries, ENTRIES, sources, NULL,
						       milliseconds)
				     : fi_cq_readfrom(node->cq, entries, ENTRIES, sources);

	if (count == -FI_EAGAIN)
		return false;
	if (count == -FI_EAVAIL)
		read_error(node);
	else
		require(count >= 0, "reading the queue: %s", fi_strerror((int)-count));
	for (ssize_t i = 0; i < count; i++) {
		if (entries[i].flags & FI_REMOTE_WRITE)
			check_remote_write(node->traffic, entries[i].data);
		else
			succeed(node, &entries[i], sources[i]);
	}
	return true;
}

/* Tests share their processors, so a poller that finds nothing gives way, then sleeps. */
static bool yield_unless(struct node *node, bool found)
{
	if (found) {
		node->traffic->idle_polls = 0;
		return true;
	}
	if (++node->traffic->idle_polls < 100)
		sched_yield();
	else
		nap(node->traffic->idle_polls < 600 ? 0.0001 : 0.002);
	return false;
}

static bool poll_or_yield(struct node *node)
{
	return yield_unless(node, read_queue(node, 0));
}

void traffic_poll(struct node *node)
{
	poll_or_yield(node);
}

static void require_no_failure(const struct statistics *stats)
{
	require(!stats->error, "an operation failed: %s: %s", fi_strerror(stats->error),
		stats->text);
}

unsigned traffic_poll_siblings(struct node *first)
{
	struct node *node = first;
	unsigned pending = 0;
	bool found = false;

	do {
		found |= read_queue(node, 0);
		require_no_failure(&node->traffic->stats);
		pending += node->traffic->stats.pending;
	} while ((node = node->sibling));
	yield_unless(first, found);
	return pending;
}

static bool wait_on_descriptor(struct node *node, int milliseconds)
{
	struct pollfd wait = { .events = POLLIN };
	struct fid *queue = &node->cq->fid;
	int verdict = fi_trywait(node->fabric, &queue, 1);

	if (verdict != -FI_EAGAIN) {
		must(verdict);
		must(fi_control(queue, FI_GETWAIT, &wait.fd));
		if (poll(&wait, 1, milliseconds) == 0)
			return false;
	}
	return read_queue(node, 0);
}

static bool wait_on_counter(struct node *node, int milliseconds)
{
	int verdict = fi_cntr_wait(node->counter, node->traffic->counted + 1, milliseconds);

	if (verdict == -FI_ETIMEDOUT)
		return false;
	if (verdict != -FI_EAVAIL)
		must(verdict);
	require(read_queue(node, 0), "the counter is ahead of the completion queue");
	return true;
}

static bool wait_once(struct node *node, int milliseconds)
{
	switch (node->options.waiting) {
	case BY_SREAD:
		return read_queue(node, milliseconds);
	case BY_DESCRIPTOR:
		return wait_on_descriptor(node, milliseconds);
	case BY_COUNTER:
		return wait_on_counter(node, milliseconds);
	default:
		return poll_or_yield(node);
	}
}

/* A completion that is found only at the deadline does not count: its wake-up was missed. */
bool traffic_wait(struct node *node, double seconds)
{
	double limit = now() + seconds;

	while (now() < limit)
		if (wait_once(node, (int)((limit - now()) * 1000) + 2))
			return now() < limit;
	return false;
}

struct statistics traffic_settle(struct node *node)
{
	struct statistics *stats = &node->traffic->stats, result;

	while (stats->pending)
		require(traffic_wait(node, WAIT_SECONDS - 10),
			"%u operations never ended, among them number %u of kind %d; %u failed: %s",
			stats->pending, TAILQ_FIRST(&node->traffic->pending)->sequence,
			TAILQ_FIRST(&node->traffic->pending)->kind, stats->failed, stats->text);
	result = *stats;
	*stats = (struct statistics){ .remote_writes = result.remote_writes };
	return result;
}

void traffic_finish(struct node *node)
{
	const struct statistics *stats = &node->traffic->stats;

	/* After a failure the rest may never end, so do not wait for them. */
	while (stats->pending && !stats->error && traffic_wait(node, WAIT_SECONDS - 10))
		continue;
	require_no_failure(stats);
	require(!stats->pending, "%u operations never ended, among them number %u of kind %d",
		stats->pending, TAILQ_FIRST(&node->traffic->pending)->sequence,
		TAILQ_FIRST(&node->traffic->pending)->kind);
	traffic_settle(node);
}

struct statistics traffic_statistics(const struct node *node)
{
	return node->traffic->stats;
}
