/* What the kernel would tell of a socket, from the simulated connection. */
#include "transport/core/tcp_info.h"

#include <sys/param.h>

#include "core/objects.h"

static struct sim_end *use(struct fid_ep *ep)
{
	sim_object_check(&ep->fid);
	return (struct sim_end *)ep;
}

bool weft_tcp_read_activity(struct fid_ep *ep, int socket, struct weft_link_activity *activity)
{
	const struct sim_end *end = use(ep);
	const struct sim_channel *out = &end->wire, *in = &end->other->wire;
	uint64_t delivered =
		sim_channel_reachable_from(out) > sim_now ? out->acknowledged : out->delivered;

	if (sim_end_is_verbs(end) || (end->state != SIM_CONNECTING && end->state != SIM_CONNECTED))
		return false;
	*activity = (struct weft_link_activity){
		.connected = end->connection->is_taken,
		.backlog = MIN(out->written - delivered, SIM_SOCKET_BUFFER),
		.delivered = delivered,
		.received = in->delivered,
	};
	return true;
}

void weft_tcp_keep_alive(struct fid_ep *ep, int socket, bool on)
{
	if (!sim_end_is_verbs(use(ep)))
		sim_end_keep_alive(use(ep), on);
}
