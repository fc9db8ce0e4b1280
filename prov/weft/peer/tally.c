#include "peer/tally.h"

#include <inttypes.h>
#include <stdio.h>

#define WEFT_COUNTER(name)                                     \
	{                                                      \
#name, offsetof(struct fi_weft_counters, name) \
	}

static const struct weft_tally_column {
	const char *name;
	size_t offset;
} weft_tally_columns[] = {
	WEFT_COUNTER(eager_sent),
	WEFT_COUNTER(eager_sent_bytes),
	WEFT_COUNTER(eager_received),
	WEFT_COUNTER(eager_received_bytes),
	WEFT_COUNTER(rendezvous_sent),
	WEFT_COUNTER(rendezvous_sent_bytes),
	WEFT_COUNTER(rendezvous_received),
	WEFT_COUNTER(rendezvous_received_bytes),
	WEFT_COUNTER(rma_started),
	WEFT_COUNTER(rma_started_bytes),
	WEFT_COUNTER(rma_served),
	WEFT_COUNTER(rma_served_bytes),
	WEFT_COUNTER(atomics_started),
	WEFT_COUNTER(atomics_served),
	WEFT_COUNTER(direct_bytes),
	WEFT_COUNTER(copied_bytes),
	WEFT_COUNTER(frames_sent),
	WEFT_COUNTER(packets_sent),
	WEFT_COUNTER(acks_sent),
	WEFT_COUNTER(timer_flushes),
	WEFT_COUNTER(credit_stalls),
	WEFT_COUNTER(dials),
	WEFT_COUNTER(accepts),
	WEFT_COUNTER(redials),
	WEFT_COUNTER(breaks),
	WEFT_COUNTER(replays),
	WEFT_COUNTER(failures),
	WEFT_COUNTER(failed_ops),
	WEFT_COUNTER(dropped_injects),
	WEFT_COUNTER(unexpected_depth),
	WEFT_COUNTER(unexpected_bytes),
	WEFT_COUNTER(peers),
	WEFT_COUNTER(connections),
	WEFT_COUNTER(pending_ops),
	WEFT_COUNTER(unacked_packets),
	WEFT_COUNTER(wire_ids),
};

_Static_assert(weft_count(weft_tally_columns) * sizeof(uint64_t) == sizeof(struct fi_weft_counters),
	       "every counter has a column");

static uint64_t weft_tally_value(const struct fi_weft_counters *counters, size_t column)
{
	return *(const uint64_t *)((const char *)counters + weft_tally_columns[column].offset);
}

static void weft_tally_add(struct fi_weft_counters *sum, const struct fi_weft_counters *part)
{
	for (size_t i = 0; i < weft_count(weft_tally_columns); i++)
		*(uint64_t *)((char *)sum + weft_tally_columns[i].offset) +=
			weft_tally_value(part, i);
}

void weft_tally_counted(struct fi_weft_counters *sum, const struct weft_peer *peer)
{
	const struct weft_common_counters *common = &peer->counters;

	sum->eager_sent += common->eager_sent;
	sum->eager_sent_bytes += common->eager_sent_bytes;
	sum->eager_received += common->eager_received;
	sum->eager_received_bytes += common->eager_received_bytes;
	sum->frames_sent += common->frames_sent;
	sum->packets_sent += common->packets_sent;
	sum->acks_sent += common->acks_sent;
	sum->dials += common->dials;
	sum->accepts += common->accepts;
	sum->unexpected_depth += common->unexpected_depth;
	sum->unexpected_bytes += common->unexpected_bytes;
	sum->pending_ops += common->pending_ops;
	sum->wire_ids += common->wire_ids;
	if (peer->rare_counters)
		weft_tally_add(sum, peer->rare_counters);
}

static void weft_tally_one(struct fi_weft_counters *sum, const struct weft_peer *peer)
{
	weft_tally_counted(sum, peer);
	sum->peers += peer->identity == peer;
	sum->connections += peer->conn.state == WEFT_CONN_UP;
	sum->unacked_packets += peer->stream.next_sequence - peer->stream.acked;
}

void weft_tally_peer(struct fi_weft_counters *sum, const struct weft_peer *peer)
{
	const struct weft_peer *mirror = peer->port->mirror;

	peer = peer->identity;
	weft_tally_one(sum, peer);
	if (mirror && mirror->identity == peer)
		weft_tally_one(sum, mirror);
}

void weft_tally_port(struct fi_weft_counters *sum, const struct weft_port *port)
{
	weft_tally_add(sum, &port->former);
	weft_list_each (node, &port->peers)
		weft_tally_one(sum, weft_owner(node, struct weft_peer, member));
}

static void weft_tally_line(const struct weft_port *port, const char *whom,
			    const struct fi_weft_counters *counters)
{
	char line[weft_count(weft_tally_columns) * 48] = "", name[WEFT_ADDR_TEXT];
	size_t length = 0;

	for (size_t i = 0; i < weft_count(weft_tally_columns); i++) {
		if (weft_tally_value(counters, i))
			length += (size_t)snprintf(line + length, sizeof(line) - length,
						   " %s=%" PRIu64, weft_tally_columns[i].name,
						   weft_tally_value(counters, i));
	}
	weft_tell(FI_LOG_INFO, FI_LOG_EP_CTRL, "counters of %s, %s:%s\n",
		  weft_addr_text(&port->listener.name, name), whom, line);
}

void weft_tally_log(const struct weft_port *port)
{
	struct fi_weft_counters total = { 0 };

	weft_list_each (node, &port->peers) {
		const struct weft_peer *peer = weft_owner(node, struct weft_peer, member);
		char name[WEFT_ADDR_TEXT], whom[WEFT_ADDR_TEXT + sizeof("peer ")];
		struct fi_weft_counters counters = { 0 };

		if (peer->identity != peer)
			continue;
		weft_tally_peer(&counters, peer);
		snprintf(whom, sizeof(whom), "peer %s", weft_addr_text(&peer->route, name));
		weft_tally_line(port, whom, &counters);
	}
	weft_tally_port(&total, port);
	weft_tally_line(port, "total", &total);
}
