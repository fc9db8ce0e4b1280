#include "look/describe.h"

#include "peer/alias.h"
#include "peer/op.h"
#include "peer/paths.h"
#include "peer/stats.h"
#include "receive/receive.h"
#include "receive/store.h"

/* How many of the oldest are shown: of each queue of receives or messages, and of a peer's ops. */
#define WEFT_SHOWN_QUEUED 8
#define WEFT_SHOWN_OPS 4
/* Posted receives are counted by walking their lists, and so only up to this. */
#define WEFT_COUNTED_RECEIVES 1000
/* Asking about a link takes system calls, so it is done only after this much silence. */
#define WEFT_QUIET WEFT_SECOND

static void weft_describe_address(struct weft_slice *slice, const char *name,
				  const struct weft_addr *address)
{
	char text[WEFT_ADDR_TEXT];

	weft_item_text(&slice->items, name, weft_addr_text(address, text));
}

static void weft_describe_cause(struct weft_slice *slice, const char *name, int cause)
{
	char text[WEFT_ERR_DATA_SIZE];

	if (cause > 0)
		weft_item_text(&slice->items, name, weft_cause_text(cause, text, sizeof(text)));
}

/* then is on the worker's clock. */
static void weft_describe_since(struct weft_slice *slice, const char *name, uint64_t then)
{
	weft_item_time(&slice->items, name, slice->now - weft_min(then, slice->now));
}

static void weft_describe_age(struct weft_slice *slice, uint64_t stamp)
{
	weft_item_time(&slice->items, "age",
		       slice->system_now - weft_worker_stamp_time(slice->worker, stamp));
}

/* Running totals go into one group, and present values into another. */
static void weft_describe_counters(struct weft_slice *slice, const struct weft_stats_table *table,
				   const void *counters, bool with_zeros)
{
	for (int present = 0; present <= 1; present++) {
		weft_item_group(&slice->items, present ? "gauges" : "counters");
		for (size_t i = 0; i < table->count; i++) {
			const struct weft_stats_column *column = &table->columns[i];
			uint64_t value = weft_stats_read_column(column, counters);

			if (column->is_present == present && (value || with_zeros))
				weft_item_number(&slice->items, column->name, value);
		}
		weft_item_end(&slice->items);
	}
}

/* Ends the group or element that the caller has begun. */
static void weft_describe_receive(struct weft_slice *slice, const struct weft_receive *receive)
{
	const struct weft_pattern *pattern = &receive->posting.pattern;

	if (receive->flags & FI_TAGGED) {
		weft_item_bits(&slice->items, "tag", pattern->tag);
		weft_item_bits(&slice->items, "ignore", pattern->ignore);
	}
	if (pattern->from)
		weft_describe_address(slice, "from", &pattern->from->route);
	weft_item_number(&slice->items, "size", receive->size);
	weft_describe_age(slice, receive->stamp);
	weft_item_end(&slice->items);
}

static const struct weft_receive *weft_receive_at(const struct weft_list *node)
{
	return weft_owner(node, struct weft_receive, posting.node);
}

/* Each of the three lists is in the order of posting. */
static void weft_describe_posted(struct weft_slice *slice, const struct weft_posted *posted)
{
	const struct weft_list *lists[] = { &posted->filed, &posted->odd, &posted->fresh };
	const struct weft_list *heads[] = { lists[0]->next, lists[1]->next, lists[2]->next };

	for (size_t shown = 0; shown < WEFT_SHOWN_QUEUED; shown++) {
		const struct weft_list **oldest = NULL;

		for (size_t i = 0; i < weft_count(lists); i++) {
			if (heads[i] != lists[i] &&
			    (!oldest ||
			     weft_receive_at(heads[i])->stamp < weft_receive_at(*oldest)->stamp))
				oldest = &heads[i];
		}
		if (!oldest)
			return;
		weft_item_element(&slice->items, "posted");
		weft_describe_receive(slice, weft_receive_at(*oldest));
		*oldest = (*oldest)->next;
	}
}

/* Returns count plus the postings, but at most one more than WEFT_COUNTED_RECEIVES. */
static size_t weft_count_posted(const struct weft_posted *posted, size_t count)
{
	const struct weft_list *lists[] = { &posted->filed, &posted->odd, &posted->fresh };

	for (size_t i = 0; i < weft_count(lists); i++) {
		for (const struct weft_list *node = lists[i]->next;
		     node != lists[i] && count <= WEFT_COUNTED_RECEIVES; node = node->next)
			count++;
	}
	return count;
}

static void weft_describe_unexpected(struct weft_slice *slice, const struct weft_unexpected *queue)
{
	size_t shown = 0;

	weft_list_each (node, &queue->messages) {
		const struct weft_message *message = weft_owner(node, struct weft_message, node);
		struct weft_arrival arrival;

		if (shown++ == WEFT_SHOWN_QUEUED)
			return;
		weft_store_view(message, &arrival);
		weft_item_element(&slice->items, "unexpected");
		if (message->flags & WEFT_FRAME_TAGGED)
			weft_item_bits(&slice->items, "tag", message->tag);
		weft_describe_address(slice, "from", &(*message->sender)->route);
		weft_item_number(&slice->items, "size", arrival.size);
		weft_item_time(&slice->items, "age", weft_store_age(message, slice->system_now));
		weft_item_end(&slice->items);
	}
}

void weft_describe_endpoint(struct weft_slice *slice, const struct weft_endpoint *endpoint)
{
	static const char *const states[] = { [WEFT_ENDPOINT_NEW] = "not enabled",
					      [WEFT_ENDPOINT_ENABLED] = "enabled",
					      [WEFT_ENDPOINT_CLOSING] = "closing" };
	struct weft_items *items = &slice->items;
	size_t posted = 0;

	weft_describe_address(slice, "address", &endpoint->name);
	weft_item_bits(items, "id", weft_session_incarnation(endpoint->session));
	weft_item_text(items, "state", states[endpoint->state]);
	weft_item_number(items, "polls", slice->worker->service.polls);
	weft_item_flag(items, "blocks", slice->worker->service.sleeps);
	weft_item_flag(items, "throttles_senders", endpoint->credit != WEFT_CREDIT_OPEN);
	weft_item_flag(items, "cq_full", endpoint->cq_full);
	for (size_t i = weft_count(endpoint->matcher.inboxes); i--;) {
		const struct weft_inbox *inbox = &endpoint->matcher.inboxes[i];

		weft_describe_posted(slice, &inbox->posted);
		weft_describe_unexpected(slice, &inbox->unexpected);
		posted = weft_count_posted(&inbox->posted, posted);
	}
	weft_item_number(items, "posted_count", weft_min(posted, WEFT_COUNTED_RECEIVES));
	weft_item_flag(items, "more_posted", posted > WEFT_COUNTED_RECEIVES);
}

static const char *weft_state_words(const struct weft_peer *peer)
{
	static const char *const states[] = {
		[WEFT_CONN_IDLE] = "idle",       [WEFT_CONN_WAITING] = "down",
		[WEFT_CONN_DIALING] = "dialing", [WEFT_CONN_ACCEPTING] = "accepting",
		[WEFT_CONN_UP] = "up",           [WEFT_CONN_LEAVING] = "closed",
	};

	if (peer->conn.rest)
		return peer->conn.rest == WEFT_REST_PARKED ? "parked" : "queued";
	if (peer->conn.state == WEFT_CONN_IDLE && peer->fate.departed)
		return "closed";
	if (peer->conn.state == WEFT_CONN_IDLE &&
	    peer->history.latest.event == WEFT_HISTORY_GIVEN_UP)
		return "given-up";
	return states[peer->conn.state];
}

/* What a cause says about the peer, in one word. */
static const char *weft_failure_word(int cause)
{
	enum fi_weft_cause reason = FI_WEFT_CAUSE(cause);

	if (FI_WEFT_CORE_ERROR(cause) == EMSGSIZE)
		return "mtu";
	if (reason == FI_WEFT_CORRUPT)
		return "corrupt";
	if (weft_cause_is_limit(cause))
		return "limit";
	if (reason == FI_WEFT_REFUSED ||
	    (reason == FI_WEFT_BROKEN && FI_WEFT_CORE_ERROR(cause) == ECONNREFUSED))
		return "refused";
	return reason == FI_WEFT_BROKEN || reason == FI_WEFT_SILENT ? "network" : "other";
}

/* Whether something depends on the peer, and it has not been heard for a while. */
static bool weft_is_quiet(const struct weft_slice *slice, const struct weft_peer *peer)
{
	const struct weft_conn *conn = &peer->conn;

	return conn->state != WEFT_CONN_IDLE && conn->state != WEFT_CONN_LEAVING && !conn->rest &&
	       (conn->need != WEFT_NEED_NONE || conn->link_probes) &&
	       slice->now >= conn->heard + WEFT_QUIET;
}

/* Whether the peer's kernel or card takes what we send, as it does for a stopped process. */
static void weft_describe_host(struct weft_slice *slice, const struct weft_peer *peer)
{
	struct weft_link *link = peer->hot->link;
	struct weft_link_activity activity = { 0 };
	bool answers = link && weft_peer_is_local(peer);

	if (link && !answers && link->established) {
		activity = link->transport->ops->sample(link);
		answers = !activity.backlog || activity.is_window_closed;
	} else if (link && !answers) {
		answers = link->transport->ops->is_queued(link) == WEFT_QUEUED;
	}
	weft_item_flag(&slice->items, "host_answers", answers);
	weft_item_number(&slice->items, "host_has_taken", activity.delivered);
}

static void weft_describe_silence(struct weft_slice *slice, const struct weft_peer *peer)
{
	const struct weft_conn *conn = &peer->conn;

	weft_item_bits(&slice->items, "silence_began", conn->heard);
	if (conn->state == WEFT_CONN_UP && !peer->hot->stream.oldest && !peer->hot->reading &&
	    !conn->link_probes)
		return;
	weft_describe_since(slice, "silent", conn->heard);
	weft_describe_host(slice, peer);
}

/* While reads are under way, peer/liveness.c asks, and draws conclusions from the answer. */
bool weft_describe_wants_probe(const struct weft_slice *slice, const struct weft_peer *peer)
{
	return weft_is_quiet(slice, peer) && peer->conn.state == WEFT_CONN_UP &&
	       peer->endpoint->state == WEFT_ENDPOINT_ENABLED && !peer->hot->reading &&
	       !peer->hot->parking && !peer->hot->hanging_up;
}

static void weft_describe_connection(struct weft_slice *slice, const struct weft_peer *peer)
{
	const struct weft_conn *conn = &peer->conn;
	int cause = conn->state == WEFT_CONN_IDLE ? peer->fate.ended_by : conn->cause;
	struct weft_items *items = &slice->items;

	weft_item_text(items, "state", weft_state_words(peer));
	weft_describe_since(slice, "state_age", conn->since);
	if (conn->last_heard)
		weft_describe_since(slice, "heard", conn->last_heard);
	if (weft_is_quiet(slice, peer))
		weft_describe_silence(slice, peer);
	if (cause > 0)
		weft_item_text(items, "failure", weft_failure_word(cause));
	weft_describe_cause(slice, "cause", cause);
	weft_describe_cause(slice, "shortage", peer->hot->shortage);
}

static const struct weft_transport *weft_rail_at(const struct weft_endpoint *endpoint, size_t rail)
{
	return endpoint->rails[rail].listener->transport;
}

static void weft_describe_paths(struct weft_slice *slice, const struct weft_peer *peer)
{
	const struct weft_hot *hot = peer->hot;
	const struct weft_transport *transport = peer->transport;

	if (hot->link)
		transport = hot->link->transport;
	else if (hot->paths && hot->paths->active.local < peer->endpoint->rail_count)
		transport = weft_rail_at(peer->endpoint, hot->paths->active.local);
	if (transport->is_loopback || transport == peer->worker->local) {
		weft_item_text(&slice->items, "transport", transport->is_loopback ? "self" : "shm");
	} else {
		weft_item_text(&slice->items, "transport", transport->is_device ? "verbs" : "tcp");
		weft_item_text(&slice->items, "rail", transport->interface);
	}
	if (!hot->paths)
		return;
	weft_each_path (path, peer) {
		struct weft_pair pair = weft_path_pair(peer, path);

		if (!path->failed || pair.remote >= hot->paths->remote_count)
			continue;
		weft_item_element(&slice->items, "failed_rails");
		weft_item_text(&slice->items, "rail",
			       weft_rail_at(peer->endpoint, pair.local)->interface);
		weft_describe_address(slice, "to", weft_paths_address(peer, pair));
		weft_describe_since(slice, "age", path->changed_at);
		weft_item_end(&slice->items);
	}
}

static const char *weft_op_kind_words(const struct weft_op *op)
{
	if (op->kind & (FI_SEND | FI_RECV))
		return op->kind & FI_SEND ? "send" : "receive";
	if (op->kind & FI_ATOMIC)
		return "atomic";
	if (op->kind & (FI_READ | FI_WRITE))
		return op->kind & FI_READ ? "read" : "write";
	if (op->kind & (FI_REMOTE_READ | FI_REMOTE_WRITE))
		return op->kind & FI_REMOTE_READ ? "remote read" : "remote write";
	return "protocol step";
}

static const char *weft_op_stage_words(const struct weft_op *op)
{
	if (op->cancel_at)
		return "canceled";
	if (weft_op_is_waiting(op))
		return op->phase == WEFT_PHASE_WITHHELD ? "withheld" : "queued";
	if (op->kind & FI_SEND && op->role == WEFT_ROLE_SOURCE && !op->source.pulled)
		return "offered";
	return "under way";
}

/* The oldest receive that names the peer, or failing that one of its first aliases; or NULL. */
static const struct weft_receive *weft_receive_naming(const struct weft_peer *peer)
{
	const struct weft_list *receives = &peer->receives, *aliases = &peer->naming.aliases;
	const struct weft_list *alias = aliases->next;

	for (size_t i = 0; weft_list_empty(receives); i++, alias = alias->next) {
		if (alias == aliases || i == WEFT_SHOWN_QUEUED)
			return NULL;
		receives = &weft_owner(alias, struct weft_peer, naming.alias)->receives;
	}
	return weft_owner(receives->next, struct weft_receive, directed);
}

static void weft_describe_work(struct weft_slice *slice, const struct weft_peer *peer)
{
	const struct weft_receive *receive = weft_receive_naming(peer);
	size_t shown = 0;

	if (receive) {
		weft_item_group(&slice->items, "receive");
		weft_describe_receive(slice, receive);
	}
	weft_list_each (node, &peer->hot->ops) {
		const struct weft_op *op = weft_owner(node, struct weft_op, member);

		if (shown++ == WEFT_SHOWN_OPS)
			return;
		weft_item_element(&slice->items, "pending");
		weft_item_text(&slice->items, "kind", weft_op_kind_words(op));
		weft_item_text(&slice->items, "stage", weft_op_stage_words(op));
		if (op->kind & (FI_SEND | FI_RECV) && op->envelope.flags & WEFT_FRAME_TAGGED)
			weft_item_bits(&slice->items, "tag", op->envelope.tag);
		weft_item_number(&slice->items, "size", op->size);
		weft_describe_age(slice, op->stamp);
		weft_item_end(&slice->items);
	}
}

static void weft_describe_history(struct weft_slice *slice, const struct weft_history *history)
{
	const struct weft_history_entry *entry;

	for (size_t i = 0; (entry = weft_history_at(history, i)); i++) {
		weft_item_element(&slice->items, "events");
		weft_item_text(&slice->items, "event", weft_history_event_words(entry->event));
		weft_describe_cause(slice, "cause", entry->cause);
		weft_item_number(&slice->items, "times", entry->times);
		weft_item_flag(&slice->items, "is_break", entry->event == WEFT_HISTORY_LOST);
		weft_describe_since(slice, "age", entry->at);
		weft_item_end(&slice->items);
	}
}

void weft_describe_peer(struct weft_slice *slice, const struct weft_peer *peer)
{
	const struct weft_av_entry *entry = weft_alias_entry(peer);
	struct fi_weft_counters counters = { 0 };

	weft_item_element(&slice->items, "peers");
	weft_describe_address(slice, "address", &peer->route);
	if (peer->conn.remote)
		weft_item_bits(&slice->items, "id", weft_session_incarnation(peer->conn.remote));
	if (entry)
		weft_item_number(&slice->items, "fi_addr", entry->index);
	weft_describe_paths(slice, peer);
	weft_describe_connection(slice, peer);
	weft_describe_work(slice, peer);
	weft_describe_history(slice, &peer->history);
	weft_stats_add_own(&counters, peer);
	weft_describe_counters(slice, &weft_stats_of_peers, &counters, false);
	weft_item_end(&slice->items);
}

void weft_totals_begin(struct weft_totals *totals, const struct weft_endpoint *endpoint)
{
	*totals = (struct weft_totals){ .counters = endpoint->former };
	for (size_t i = 0; i < endpoint->rail_count; i++)
		weft_stats_begin_rail(&totals->rails[i], endpoint, i);
}

void weft_totals_add(struct weft_totals *totals, const struct weft_peer *peer)
{
	weft_stats_add_own(&totals->counters, peer);
	for (size_t i = 0; i < peer->endpoint->rail_count; i++)
		weft_stats_add_to_rail(&totals->rails[i], peer, i);
}

void weft_describe_totals(struct weft_slice *slice, const struct weft_endpoint *endpoint,
			  const struct weft_totals *totals)
{
	for (size_t i = 0; i < endpoint->rail_count; i++) {
		const struct weft_transport *transport = weft_rail_at(endpoint, i);

		weft_item_element(&slice->items, "rails");
		weft_item_text(&slice->items, "rail", transport->interface);
		weft_describe_address(slice, "address", &endpoint->rail_addrs[i].addr);
		weft_item_flag(&slice->items, "standby", transport->standby);
		weft_describe_counters(slice, &weft_stats_of_rails, &totals->rails[i], true);
		weft_item_end(&slice->items);
	}
	weft_describe_counters(slice, &weft_stats_of_peers, &totals->counters, true);
}
