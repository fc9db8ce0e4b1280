#include "peer/alias.h"

#include "peer/connect.h"
#include "peer/identity.h"
#include "peer/op.h"
#include "peer/session.h"

/* The timers of both peers act on the change, and free an alias that is no longer used. */
static void weft_alias_set_holder(struct weft_peer *peer, struct weft_peer *holder)
{
	struct weft_peer *former = peer->holder;

	weft_list_remove(&peer->naming.alias);
	peer->holder = holder;
	peer->source = FI_ADDR_NOTAVAIL;
	if (former != peer) {
		former->source = FI_ADDR_NOTAVAIL;
		weft_peer_put(former);
	}
	if (holder != peer)
		weft_list_append(&weft_peer_get(holder)->naming.aliases, &peer->naming.alias);
	weft_peer_check_soon(peer);
	weft_peer_check_soon(holder);
}

/* Whether the op was posted to the peer's address. After a new insert, its slot would not tell. */
static bool weft_alias_is_target(const struct weft_peer *peer, const struct weft_op *op)
{
	const struct weft_av_entry *entry = weft_endpoint_av_at(peer->endpoint, op->addr);

	return entry && !weft_addr_compare(&entry->addr, &peer->address);
}

/* Moves queued work between peers: all of it, or if only is set, what was posted to its address. */
static void weft_alias_move_work(struct weft_peer *from, struct weft_peer *to,
				 const struct weft_peer *only)
{
	bool has_memory = true;

	weft_list_each_safe (node, &from->hot->ops) {
		struct weft_op *op = weft_owner(node, struct weft_op, member);

		/* A reissued op may have taken effect, so it stays with that process. */
		if (only ? !weft_op_is_unsent(op) || !weft_alias_is_target(only, op)
			 : !weft_op_is_waiting(op))
			continue;
		/* Once an op has failed, none that was queued behind it may succeed. */
		has_memory = has_memory && weft_peer_warm(to);
		if (has_memory)
			weft_op_move(op, to);
		else
			weft_op_end(op, FI_WEFT_NO_MEMORY);
	}
}

static void weft_alias_join(struct weft_peer *peer, struct weft_peer *holder, bool guessed)
{
	struct weft_fate_verdict verdict;

	weft_alias_split_all(peer, false);
	weft_connect_reset(peer);
	verdict = weft_fate_join(&peer->fate, &holder->fate, holder->naming.incarnation);
	if (verdict.fail_queued)
		weft_session_abandon(peer, FI_WEFT_RESTARTED, 0, false);
	if (verdict.has_gap && holder->conn.state == WEFT_CONN_UP)
		weft_session_check_partner(holder);
	weft_identity_forget(peer);
	peer->naming.guessed = guessed;
	peer->naming.seeking = false;
	holder->naming.renumber = true;
	weft_alias_move_work(peer, holder, NULL);
	/* The aliases that remain have no address, and hold messages of earlier sessions. */
	weft_list_each_safe (node, &peer->naming.aliases) {
		weft_alias_set_holder(weft_alias_at(node), holder);
		peer->endpoint->hooks->regroup(weft_alias_at(node));
	}
	weft_alias_set_holder(peer, holder);
	peer->endpoint->hooks->regroup(peer);
}

void weft_alias_prove(struct weft_peer *peer, struct weft_peer *holder)
{
	struct weft_addr route = peer->route;

	weft_alias_join(peer, holder, false);
	if (!weft_addr_compare(&holder->address, &holder->endpoint->name) &&
	    holder->naming.has_address && !holder->naming.declared) {
		holder->naming.answered_at = holder->worker->now;
		return;
	}
	/* The answer to a dial under way must be judged by the address that was dialed. */
	if (holder->conn.state == WEFT_CONN_DIALING &&
	    (!holder->naming.proven || !holder->conn.remote))
		weft_connect_drop(holder);
	if (holder->conn.state == WEFT_CONN_DIALING ||
	    (holder->conn.state == WEFT_CONN_UP && holder->naming.proven))
		return;
	holder->route = route;
	holder->naming.proven = true;
	holder->naming.answered_at = holder->worker->now;
}

/* Whether the peer's address may be taken to mean an endpoint that has never answered there. */
static bool weft_alias_is_free(const struct weft_peer *peer)
{
	return !peer->naming.incarnation && !peer->holder->conn.remote &&
	       weft_addr_compare(&peer->address, &peer->endpoint->name);
}

/* An endpoint that we met while the address still meant another one is not that one's successor. */
static bool weft_alias_may_mean(const struct weft_peer *peer, const struct weft_peer *holder)
{
	return holder->naming.met_at >= peer->naming.vacated_at;
}

/* Makes the orphan's unexpected messages match the heir's address. The caller regroups the heir. */
static void weft_alias_inherit(struct weft_peer *heir, struct weft_peer *orphan)
{
	weft_connect_reset(orphan);
	weft_identity_forget(orphan);
	weft_alias_set_holder(orphan, heir);
	orphan->endpoint->hooks->regroup(orphan);
}

/* The address may have been inserted after its endpoint had sent its messages and left. */
static void weft_alias_guess_orphan(struct weft_peer *peer)
{
	struct weft_peer *orphan = weft_identity_guess_orphan(peer->endpoint, &peer->address);

	if (!orphan || !weft_alias_may_mean(peer, orphan))
		return;
	weft_alias_inherit(peer, orphan);
	peer->endpoint->hooks->regroup(peer);
}

bool weft_alias_guess(struct weft_peer *peer)
{
	struct weft_peer *holder;
	bool ambiguous;

	if (!peer->naming.has_address || peer->holder != peer || !weft_alias_is_free(peer))
		return false;
	holder = weft_identity_guess(peer->endpoint, &peer->address, &ambiguous);
	if (!holder && !ambiguous)
		weft_alias_guess_orphan(peer);
	if (holder && weft_alias_may_mean(peer, holder))
		weft_alias_join(peer, holder, true);
	else if (ambiguous && weft_peer_has_ops(peer))
		weft_connect_give_up(peer, FI_WEFT_ALIAS);
	else
		return false;
	return true;
}

/*
 * Makes the peer at address a guessed alias of holder. Returns that peer, or NULL if the address is
 * not free. Unless busy is set, a peer with receives, work or unexpected messages is refused, since
 * joining it could produce completions.
 */
static struct weft_peer *weft_alias_take(struct weft_peer *holder, const struct weft_addr *address,
					 bool busy)
{
	struct weft_peer *peer = weft_endpoint_get_peer(holder->endpoint, address);

	if (!peer || peer->holder == holder)
		return peer;
	if (!weft_alias_is_free(peer) || !weft_alias_may_mean(peer, holder))
		return NULL;
	if (!busy && (!weft_list_empty(&peer->receives) || weft_peer_has_ops(peer->holder) ||
		      peer->holder->counters.unexpected_depth))
		return NULL;
	if (weft_peer_is_alias(peer))
		weft_alias_split(peer);
	weft_alias_join(peer, holder, true);
	return peer;
}

/* A name that two live endpoints declare means neither. */
static bool weft_alias_owns_name(struct weft_peer *holder)
{
	bool ambiguous;
	struct weft_peer *meant =
		weft_identity_guess(holder->endpoint, &holder->naming.name, &ambiguous);

	return meant ? meant == holder : !ambiguous;
}

static struct weft_peer *weft_alias_take_inserted(struct weft_peer *holder, bool busy)
{
	const struct weft_endpoint *endpoint = holder->endpoint;
	struct weft_peer *peer = NULL;

	if (!holder->naming.incarnation)
		return NULL;
	if (!holder->naming.has_address && weft_endpoint_av_entry(endpoint, &holder->address))
		peer = weft_alias_take(holder, &holder->address, busy);
	if (!peer && weft_endpoint_av_entry(endpoint, &holder->naming.name) &&
	    weft_alias_owns_name(holder))
		peer = weft_alias_take(holder, &holder->naming.name, busy);
	return peer;
}

void weft_alias_claim(struct weft_peer *holder)
{
	struct weft_peer *alias;

	if (holder->naming.has_address || !weft_list_empty(&holder->naming.aliases))
		return;
	alias = weft_alias_take_inserted(holder, true);
	/* The slot keeps the alias, which nothing else may refer to yet. */
	if (alias)
		weft_endpoint_fill_slot(holder->endpoint,
					weft_endpoint_av_entry(holder->endpoint, &alias->address),
					alias);
}

void weft_alias_restore_route(struct weft_peer *holder)
{
	if (!weft_addr_compare(&holder->route, weft_peer_own_route(holder)))
		return;
	if (holder->conn.state == WEFT_CONN_DIALING)
		weft_connect_drop(holder);
	holder->route = *weft_peer_own_route(holder);
	holder->naming.proven = holder->naming.has_address;
}

void weft_alias_split(struct weft_peer *alias)
{
	struct weft_peer *holder = alias->holder;

	if (holder->conn.state != WEFT_CONN_UP)
		weft_alias_move_work(holder, alias, alias);
	weft_fate_split(&alias->fate, &holder->fate);
	alias->naming.deserted = holder->fate.departed && alias->naming.guessed;
	alias->naming.guessed = false;
	alias->naming.reported = false;
	/* The endpoint at its address may have seen the holder's session id, which is newer. */
	alias->naming.renumber = true;
	weft_alias_set_holder(alias, alias);
	if (!weft_addr_compare(&holder->route, &alias->address))
		weft_alias_restore_route(holder);
	/* A departed peer's unexpected messages stay receivable under this address. */
	if (weft_identity_is_orphan(holder))
		weft_alias_inherit(alias, holder);
	alias->endpoint->hooks->regroup(alias);
}

void weft_alias_split_all(struct weft_peer *holder, bool keep_guessed)
{
	weft_list_each_safe (node, &holder->naming.aliases) {
		struct weft_peer *alias = weft_alias_at(node);

		if (alias->naming.has_address && !(keep_guessed && alias->naming.guessed))
			weft_alias_split(alias);
	}
}

void weft_alias_review_name(struct weft_peer *holder)
{
	struct weft_peer *named = weft_endpoint_find_peer(holder->endpoint, &holder->naming.name);

	if (!named || named->holder == holder)
		return;
	/* A real dial to the name may reach the holder's endpoint, and end our session with it. */
	if (named->conn.state == WEFT_CONN_DIALING && !named->conn.remote &&
	    !named->naming.probing_address)
		weft_connect_drop(named);
	if (named->naming.guessed && !named->naming.reported && named->holder->conn.remote &&
	    weft_addr_compare(&named->address, &named->holder->address))
		weft_alias_split(named);
}

const struct weft_av_entry *weft_alias_entry(const struct weft_peer *holder)
{
	const struct weft_av_entry *entry = holder->naming.entry;

	weft_list_each (node, &holder->naming.aliases) {
		if (!entry)
			entry = weft_alias_at(node)->naming.entry;
	}
	return entry;
}

const struct weft_addr *weft_alias_shown(const struct weft_peer *holder)
{
	const struct weft_av_entry *entry = holder->naming.proven ? NULL : weft_alias_entry(holder);

	return entry ? &entry->addr : &holder->route;
}

/*
 * The alias of lowest rank is the source address. One that has been reported stays so. Next come a
 * proven one, the holder's location and its name, in whatever order they became aliases.
 */
static int weft_alias_rank(const struct weft_peer *alias)
{
	if (alias->naming.reported)
		return 0;
	if (!alias->naming.guessed)
		return 1;
	return weft_addr_compare(&alias->address, &alias->holder->address) ? 3 : 2;
}

static const struct weft_av_entry *weft_alias_best_entry(const struct weft_peer *holder)
{
	const struct weft_peer *best = NULL;

	if (holder->naming.entry)
		return holder->naming.entry;
	weft_list_each (node, &holder->naming.aliases) {
		const struct weft_peer *alias = weft_alias_at(node);

		if (alias->naming.entry &&
		    (!best || weft_alias_rank(alias) < weft_alias_rank(best)))
			best = alias;
	}
	return best ? best->naming.entry : NULL;
}

const struct weft_av_entry *weft_alias_identify(struct weft_peer *holder)
{
	const struct weft_av_entry *entry = weft_alias_best_entry(holder);
	struct weft_peer *named;

	if (!entry && (holder->naming.declared || !holder->naming.has_address) &&
	    weft_alias_take_inserted(holder, false))
		entry = weft_alias_entry(holder);
	if (!entry)
		return NULL;
	named = entry == holder->naming.entry
			? holder
			: weft_endpoint_find_peer(holder->endpoint, &entry->addr);
	named->naming.reported = named != holder;
	weft_endpoint_fill_slot(holder->endpoint, entry, named);
	holder->source = entry->reported;
	return entry;
}

const struct weft_addr *weft_alias_introduce(struct weft_peer *holder)
{
	struct weft_naming *naming = &holder->naming;
	/* Prefer the name, if nothing translates it. The dial's source port is a last resort. */
	const struct weft_addr *choices[] = { naming->proven ? &naming->name : &holder->address,
					      &holder->address, &naming->name,
					      &holder->origin->address };

	if (naming->has_address)
		return &holder->address;
	weft_list_each (node, &naming->aliases) {
		if (weft_alias_at(node)->naming.reported)
			return &weft_alias_at(node)->address;
	}
	for (size_t i = 0; i < weft_count(choices); i++) {
		struct weft_peer *alias;

		if (choices[i] == &naming->name && !weft_alias_owns_name(holder))
			continue;
		alias = weft_alias_take(holder, choices[i], false);
		if (alias) {
			alias->naming.reported = true;
			return &alias->address;
		}
	}
	return &holder->origin->address;
}

bool weft_alias_is_awaited(const struct weft_peer *holder)
{
	weft_list_each (node, &holder->naming.aliases) {
		if (!weft_list_empty(&weft_alias_at(node)->receives))
			return true;
	}
	return holder->holder == holder && !weft_list_empty(&holder->receives);
}

void weft_alias_next_route(struct weft_peer *holder)
{
	bool passed = !weft_addr_compare(&holder->route, &holder->address);

	weft_list_each (node, &holder->naming.aliases) {
		const struct weft_peer *alias = weft_alias_at(node);

		if (!alias->naming.has_address || alias->naming.guessed ||
		    !weft_addr_compare(&alias->address, &holder->address))
			continue;
		if (passed) {
			holder->route = alias->address;
			holder->naming.proven = true;
			return;
		}
		passed = !weft_addr_compare(&holder->route, &alias->address);
	}
	if (holder->naming.has_address)
		holder->route = holder->address;
}
