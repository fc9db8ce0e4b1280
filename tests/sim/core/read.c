/*
 * RMA reads, at both ends. The tcp core matches replies to reads by their order alone, and says
 * nothing if it cannot send one because its source faults.
 */
#include <string.h>
#include <sys/param.h>

#include "core/objects.h"

#define HEADER_JUNK 0xb7

/* Truncates a reply whose source memory faults. Returns false if none of it is sent. */
static bool fault(const struct sim_end *end, struct sim_message *reply)
{
	struct sim_process *process = end->process;
	size_t length = sim_message_size(reply) - SIM_TCP_HEADER;
	size_t kept = reply->ranges[0].length * process->sent_before_fault / 1000;

	sim_trace("the source of a reply faults after %zu of %zu bytes", kept, length);
	process->reply_faults--;
	end->rail->was_faulty = true;
	reply->missing = length - kept;
	reply->ranges[0].length = kept;
	reply->ranges[1].length = 0;
	return kept;
}

bool sim_read_serve(struct sim_end *end, const struct sim_message *request)
{
	struct sim_message *reply = sim_message_make(SIM_REPLY, NULL, 0);

	for (size_t i = 0; i < SIM_READ_PIECES && request->ranges[i].length; i++) {
		struct sim_range *range = &reply->ranges[i];

		*range = request->ranges[i];
		range->source = sim_region_resolve(end->domain, range, FI_REMOTE_READ);
		if (!range->source) {
			sim_message_free(reply);
			return false;
		}
	}
	if (sim_end_is_verbs(end) || !end->process->reply_faults || fault(end, reply))
		sim_channel_push(&end->wire, reply);
	else
		sim_message_free(reply);
	return true;
}

static struct sim_work *oldest_read(const struct sim_end *end)
{
	struct sim_work *work;

	TAILQ_FOREACH (work, &end->transmits->list, entry) {
		if (work->flags & FI_READ)
			break;
	}
	return work;
}

static bool has_rma(const struct sim_end *end)
{
	const struct sim_work *work;

	if (end->state != SIM_CONNECTED)
		return false;
	TAILQ_FOREACH (work, &end->transmits->list, entry) {
		if (work->flags & FI_RMA)
			return true;
	}
	return false;
}

bool sim_connection_has_rma(const struct sim_connection *connection)
{
	return has_rma(&connection->dialer) || has_rma(&connection->acceptor);
}

static size_t fill(const struct iovec *piece, size_t offset, const void *bytes, size_t length)
{
	length = offset < piece->iov_len ? MIN(length, piece->iov_len - offset) : 0;
	if (length)
		memcpy((char *)piece->iov_base + offset, bytes, length);
	return length;
}

/* Copies the next bytes of the stream into the oldest read. Returns how many are left over. */
static size_t land(struct sim_end *end, const unsigned char *bytes, size_t length)
{
	struct sim_work *read = oldest_read(end);
	size_t taken = MIN(length, end->reply_left);
	size_t first =
		fill(&(struct iovec){ read->buffer, read->length }, read->landed, bytes, taken);

	if (first < taken)
		fill(&read->trailer, read->landed + first - read->length, bytes + first,
		     taken - first);
	read->landed += taken;
	end->reply_left -= taken;
	if (end->reply_left)
		return 0;
	if (read->landed > read->length + read->trailer.iov_len)
		read->error = FI_ETRUNC;
	sim_end_complete(end, sim_works_take(end->transmits, read));
	if (read->error && sim_is_old())
		sim_end_break(end, 0);
	return length - taken;
}

void sim_read_land(struct sim_end *end, const struct sim_message *reply)
{
	end->reply_left = reply->length + reply->missing;
	land(end, reply->data, reply->length);
}

void sim_read_swallow(struct sim_end *end, const struct sim_message *message)
{
	unsigned char header[SIM_TCP_HEADER];
	size_t left;

	memset(header, HEADER_JUNK, sizeof(header));
	left = land(end, header, sizeof(header));
	left += end->reply_left ? land(end, message->data, message->length) : message->length;
	/* tcp parses the leftover bytes as a header, finds it invalid, and disconnects. */
	if (left)
		sim_end_break(end, 0);
}
