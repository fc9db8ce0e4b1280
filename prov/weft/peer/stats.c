#include "peer/stats.h"

#include <inttypes.h>
#include <stdio.h>

#include "peer/dormant.h"
#include "peer/lease.h"
#include "peer/paths.h"
#include "wire/bytes.h"

#define WEFT_COLUMN(type, member, present)                                                 \
	{                                                                                  \
		.offset = offsetof(type, member), .name = #member, .is_present = (present) \
	}
/* A running total, and a present value. */
#define WEFT_COUNTER(member) WEFT_COLUMN(struct fi_weft_counters, member, false)
#define WEFT_GAUGE(member) WEFT_COLUMN(struct fi_weft_counters, member, true)
#define WEFT_RAIL_COUNTER(member) WEFT_COLUMN(struct fi_weft_rail_counters, member, false)
#define WEFT_RAIL_GAUGE(member) WEFT_COLUMN(struct fi_weft_rail_counters, member, true)

static const struct weft_stats_column weft_stats_columns[] = {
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
	WEFT_GAUGE(unexpected_depth),
	WEFT_GAUGE(unexpected_bytes),
	WEFT_GAUGE(peers),
	WEFT_GAUGE(connections),
	WEFT_GAUGE(pending_ops),
	WEFT_GAUGE(unacked_packets),
	WEFT_GAUGE(wire_ids),
	WEFT_COUNTER(core_sent_bytes),
	WEFT_COUNTER(core_received_bytes),
	WEFT_COUNTER(shm_sent_bytes),
	WEFT_COUNTER(shm_received_bytes),
	WEFT_COUNTER(shm_single_copy_bytes),
	WEFT_GAUGE(shm_connections),
	WEFT_COUNTER(failovers),
	WEFT_COUNTER(striped_bytes),
	WEFT_COUNTER(parks),
	WEFT_COUNTER(budget_waits),
	WEFT_GAUGE(parked),
	WEFT_COUNTER(buffer_waits),
	WEFT_COUNTER(rma_native),
	WEFT_COUNTER(rma_native_bytes),
	WEFT_COUNTER(rma_reissued),
	WEFT_GAUGE(leases),
	WEFT_COUNTER(key_refusals),
	WEFT_COUNTER(checksum_mismatches),
	WEFT_GAUGE(checked_connections),
};

_Static_assert(weft_count(weft_stats_columns) * sizeof(uint64_t) == sizeof(struct fi_weft_counters),
	       "every counter has a column");

static const struct weft_stats_column weft_stats_rail_columns[] = {
	WEFT_RAIL_COUNTER(sent_bytes), WEFT_RAIL_COUNTER(received_bytes),
	WEFT_RAIL_COUNTER(failures),   WEFT_RAIL_COUNTER(recoveries),
	WEFT_RAIL_GAUGE(connections),  WEFT_RAIL_COUNTER(checksum_mismatches),
};

_Static_assert(weft_count(weft_stats_rail_columns) * sizeof(uint64_t) ==
		       sizeof(struct fi_weft_rail_counters) -
			       offsetof(struct fi_weft_rail_counters, sent_bytes),
	       "every counter of a rail has a column");

const struct weft_stats_table weft_stats_of_peers = { weft_stats_columns,
						      weft_count(weft_stats_columns) };
const struct weft_stats_table weft_stats_of_rails = { weft_stats_rail_columns,
						      weft_count(weft_stats_rail_columns) };

static uint64_t weft_stats_value(const struct fi_weft_counters *counters, size_t column)
{
	return weft_stats_read_column(&weft_stats_columns[column], counters);
}

static void weft_stats_increase(struct fi_weft_counters *sum, size_t column, uint64_t value)
{
	*(uint64_t *)((char *)sum + weft_stats_columns[column].offset) += value;
}

static void weft_stats_add(struct fi_weft_counters *sum, const struct fi_weft_counters *part)
{
	for (size_t i = 0; i < weft_count(weft_stats_columns); i++)
		weft_stats_increase(sum, i, weft_stats_value(part, i));
}

/* Each counter that is not 0 is its column, the length of its value, and the value. */
size_t weft_stats_pack(const struct fi_weft_counters *counters,
		       uint8_t packed[WEFT_STATS_PACKED_MAX])
{
	uint8_t *cursor = packed;

	for (size_t i = 0; i < weft_count(weft_stats_columns); i++) {
		uint64_t value = weft_stats_value(counters, i);
		size_t length;

		if (!value)
			continue;
		length = sizeof(value) - (size_t)__builtin_clzll(value) / 8;
		weft_put(&cursor, i | length << 8, 2);
		weft_put(&cursor, value, length);
	}
	return (size_t)(cursor - packed);
}

void weft_stats_unpack(struct fi_weft_counters *sum, const uint8_t *packed, size_t size)
{
	for (const uint8_t *cursor = packed; cursor < packed + size;) {
		size_t column = weft_take(&cursor, 1), length = weft_take(&cursor, 1);

		weft_stats_increase(sum, column, weft_take(&cursor, weft_min(length, 8)));
	}
}

void weft_stats_add_counted(struct fi_weft_counters *sum, const struct weft_peer *peer)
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
	sum->wire_ids += peer->hot->wire_ids;
	if (peer->rare_counters)
		weft_stats_add(sum, peer->rare_counters);
	if (peer->dormant)
		weft_stats_unpack(sum, peer->dormant->packed, peer->dormant->packed_size);
}

static bool weft_stats_is_on_rail(const struct weft_peer *peer, const struct weft_link *link)
{
	return link->transport != peer->worker->local && !link->transport->is_loopback;
}

static void weft_stats_add_link(struct fi_weft_counters *sum, const struct weft_peer *peer,
				const struct weft_link *link)
{
	if (link->transport == peer->worker->local) {
		sum->shm_sent_bytes += link->bytes_sent;
		sum->shm_received_bytes += link->bytes_received;
	} else if (weft_stats_is_on_rail(peer, link)) {
		sum->core_sent_bytes += link->bytes_sent;
		sum->core_received_bytes += link->bytes_received;
	}
}

void weft_stats_retire_link(struct weft_peer *peer, const struct weft_link *link)
{
	struct weft_endpoint *endpoint = peer->endpoint;
	struct weft_rail *rail = &endpoint->rails[weft_endpoint_rail_of(endpoint, link->transport)];

	if (!link->bytes_sent && !link->bytes_received)
		return;
	weft_stats_add_link(weft_peer_rare_counters(peer), peer, link);
	if (!weft_stats_is_on_rail(peer, link))
		return;
	rail->sent_bytes += link->bytes_sent;
	rail->received_bytes += link->bytes_received;
}

/* Lists the peer's established links. Returns how many. */
static size_t weft_stats_list_links(const struct weft_peer *peer,
				    const struct weft_link *links[1 + WEFT_RAILS_MAX])
{
	size_t count = 0;

	if (peer->hot->link && peer->hot->link->established)
		links[count++] = peer->hot->link;
	if (!peer->hot->paths)
		return count;
	weft_each_path (path, peer) {
		if (path->state == WEFT_SIDE_UP)
			links[count++] = path->link;
	}
	return count;
}

void weft_stats_begin_rail(struct fi_weft_rail_counters *counters,
			   const struct weft_endpoint *endpoint, size_t rail)
{
	const struct weft_rail *own = &endpoint->rails[rail];
	const struct weft_transport *transport = own->listener->transport;

	*counters = (struct fi_weft_rail_counters){ .standby = transport->standby,
						    .sent_bytes = own->sent_bytes,
						    .received_bytes = own->received_bytes,
						    .failures = own->failures,
						    .recoveries = own->recoveries,
						    .checksum_mismatches = own->mismatches };
	snprintf(counters->name, sizeof(counters->name), "%s", transport->interface);
}

void weft_stats_add_to_rail(struct fi_weft_rail_counters *counters, const struct weft_peer *peer,
			    size_t rail)
{
	const struct weft_link *links[1 + WEFT_RAILS_MAX];
	size_t count = weft_stats_list_links(peer, links);

	for (size_t i = 0; i < count; i++) {
		if (links[i]->transport != peer->endpoint->rails[rail].listener->transport)
			continue;
		counters->sent_bytes += links[i]->bytes_sent;
		counters->received_bytes += links[i]->bytes_received;
		counters->connections++;
	}
}

void weft_stats_read_rail(struct fi_weft_rail_counters *counters,
			  const struct weft_endpoint *endpoint, size_t rail)
{
	weft_stats_begin_rail(counters, endpoint, rail);
	weft_list_each (node, &endpoint->peers)
		weft_stats_add_to_rail(counters, weft_owner(node, struct weft_peer, member), rail);
}

void weft_stats_add_own(struct fi_weft_counters *sum, const struct weft_peer *peer)
{
	const struct weft_link *links[1 + WEFT_RAILS_MAX];
	size_t count = weft_stats_list_links(peer, links);

	weft_stats_add_counted(sum, peer);
	sum->peers += peer->holder == peer;
	for (size_t i = 0; i < count; i++)
		weft_stats_add_link(sum, peer, links[i]);
	if (peer->conn.state == WEFT_CONN_UP) {
		sum->connections += count + peer->transport->is_loopback;
		sum->shm_connections += weft_peer_is_local(peer);
		sum->checked_connections += peer->hot->link->is_checked ? count : 0;
	}
	sum->parked += peer->conn.rest == WEFT_REST_PARKED;
	sum->leases += weft_leases_of(peer) ? weft_leases_of(peer)->count : 0;
	sum->unacked_packets += peer->hot->stream.next_sequence - peer->hot->stream.acked;
}

void weft_stats_add_peer(struct fi_weft_counters *sum, const struct weft_peer *peer)
{
	weft_stats_add_own(sum, peer->holder);
}

void weft_stats_add_endpoint(struct fi_weft_counters *sum, const struct weft_endpoint *endpoint)
{
	weft_stats_add(sum, &endpoint->former);
	weft_list_each (node, &endpoint->peers)
		weft_stats_add_own(sum, weft_owner(node, struct weft_peer, member));
}

static void weft_stats_line(const struct weft_endpoint *endpoint, const char *whom,
			    const struct fi_weft_counters *counters)
{
	char line[weft_count(weft_stats_columns) * 48] = "", name[WEFT_ADDR_TEXT];
	size_t length = 0;

	for (size_t i = 0; i < weft_count(weft_stats_columns); i++) {
		if (weft_stats_value(counters, i))
			length += (size_t)snprintf(line + length, sizeof(line) - length,
						   " %s=%" PRIu64, weft_stats_columns[i].name,
						   weft_stats_value(counters, i));
	}
	weft_log_always(FI_LOG_INFO, FI_LOG_EP_CTRL, "counters of %s, %s:%s\n",
			weft_addr_text(&endpoint->name, name), whom, line);
}

static void weft_stats_log_peer(const struct weft_peer *peer)
{
	char name[WEFT_ADDR_TEXT], whom[WEFT_ADDR_TEXT + sizeof("peer ")];
	struct fi_weft_counters counters = { 0 };

	if (peer->holder != peer)
		return;
	weft_stats_add_peer(&counters, peer);
	snprintf(whom, sizeof(whom), "peer %s", weft_addr_text(&peer->route, name));
	weft_stats_line(peer->endpoint, whom, &counters);
}

void weft_stats_log_leaver(const struct weft_peer *peer)
{
	/* A closing endpoint has logged all its peers already. */
	if (peer->worker->params.counters && peer->endpoint->state == WEFT_ENDPOINT_ENABLED &&
	    (peer->counters.dials || peer->counters.accepts))
		weft_stats_log_peer(peer);
}

static void weft_stats_log_rail(const struct weft_endpoint *endpoint, size_t index)
{
	struct fi_weft_rail_counters rail;
	char name[WEFT_ADDR_TEXT];

	weft_stats_read_rail(&rail, endpoint, index);
	weft_log_always(FI_LOG_INFO, FI_LOG_EP_CTRL,
			"counters of %s, %srail %s: sent_bytes=%" PRIu64 " received_bytes=%" PRIu64
			" failures=%" PRIu64 " recoveries=%" PRIu64 " connections=%" PRIu64
			" checksum_mismatches=%" PRIu64 "\n",
			weft_addr_text(&endpoint->name, name), rail.standby ? "standby " : "",
			rail.name, rail.sent_bytes, rail.received_bytes, rail.failures,
			rail.recoveries, rail.connections, rail.checksum_mismatches);
}

void weft_stats_log(const struct weft_endpoint *endpoint)
{
	struct fi_weft_counters total = { 0 };

	weft_list_each (node, &endpoint->peers)
		weft_stats_log_peer(weft_owner(node, struct weft_peer, member));
	for (size_t i = 0; endpoint->rail_count > 1 && i < endpoint->rail_count; i++)
		weft_stats_log_rail(endpoint, i);
	weft_stats_add_endpoint(&total, endpoint);
	weft_stats_line(endpoint, "total", &total);
}
