#include "transport/core/tokens.h"

#include "transport/core/core_data.h"
#include "transport/core/rx_buffer.h"
#include "transport/core/turns.h"
#include "transport/events.h"

/* Tokens beyond the window, for packets that only acknowledge. */
#define WEFT_TOKENS_EXTRA 4
/* The quota with which a request and its answer need no token packet. */
#define WEFT_TOKENS_DIALOGUE 2
/* So many packets with frames, SETTINGS and one more, do not yet show that a link is in use. */
#define WEFT_TOKENS_GREETINGS 2
/* A sender that had to wait gets its quota multiplied by this. */
#define WEFT_TOKENS_GROWTH 6
/* How many borrowers are looked at each time that the spare buffers run out. */
#define WEFT_TOKENS_SCAN 2

static struct weft_core_link *weft_tokens_link(struct weft_tokens *tokens)
{
	return weft_owner(tokens, struct weft_core_link, tokens);
}

static unsigned weft_tokens_due(const struct weft_tokens *tokens)
{
	return tokens->due & WEFT_TOKENS_COUNT;
}

/* The quota with which the window alone limits a sender. */
static unsigned weft_tokens_full_quota(const struct weft_core *core)
{
	return core->traits.window + WEFT_TOKENS_EXTRA;
}

static unsigned weft_tokens_borrowed(const struct weft_tokens *tokens)
{
	return tokens->quota - WEFT_TOKENS_LEAST;
}

/* Whether the other end has no token left, or must hear of a recall. */
static bool weft_tokens_are_urgent(const struct weft_tokens *tokens)
{
	return weft_tokens_due(tokens) >= tokens->quota || tokens->due & WEFT_TOKENS_RECALL;
}

void weft_tokens_init(struct weft_core_link *link, const struct weft_hello *hello)
{
	*link->tokens = (struct weft_tokens){ .left = WEFT_TOKENS_LEAST,
					      .quota = WEFT_TOKENS_LEAST,
					      .dialed = hello->kind != WEFT_HELLO_ACCEPT,
					      .is_side = hello->kind == WEFT_HELLO_SIDE_DIAL };
	weft_list_init(&link->tokens->borrowing);
	weft_list_init(&link->tokens->owing);
}

void weft_tokens_meet(struct weft_core_link *link, const uint8_t *hello, size_t size)
{
	struct weft_hello other;

	if (!weft_hello_is_decoded(weft_hello_decode(&other, hello, size)))
		return;
	link->tokens->ignored = !(other.features & WEFT_FEATURE_TOKENS);
	link->tokens->is_side |= other.kind == WEFT_HELLO_SIDE_DIAL;
}

/*
 * Raises the quota towards wanted, while the spare buffers that are lent stay within limit and
 * memory lasts. Returns false if the limit was in the way.
 */
static bool weft_tokens_lend(struct weft_core_link *link, size_t wanted, size_t limit)
{
	struct weft_core *core = weft_link_core(link);
	struct weft_tokens *tokens = link->tokens;
	size_t asked = wanted - weft_min(wanted, tokens->quota);
	size_t allowed = weft_min(asked, limit - weft_min(limit, core->srx.lent));
	size_t count = weft_srx_lend(core, allowed, false);

	tokens->quota += (uint8_t)count;
	tokens->due += (uint8_t)count;
	if (count && !tokens->ignored && weft_list_empty(&tokens->borrowing)) {
		weft_list_append(&core->borrowers, &tokens->borrowing);
		core->borrower_count++;
	}
	return allowed == asked;
}

static void weft_tokens_stop_borrowing(struct weft_core_link *link)
{
	if (weft_list_empty(&link->tokens->borrowing))
		return;
	weft_list_remove(&link->tokens->borrowing);
	weft_link_core(link)->borrower_count--;
}

void weft_tokens_start(struct weft_core_link *link)
{
	struct weft_core *core = weft_link_core(link);
	struct weft_tokens *tokens = link->tokens;
	size_t full = weft_tokens_full_quota(core);

	if (!core->srx.ep) {
		/* One buffer may be in our hands when its token goes back, and one is to advance.
		 */
		tokens->quota = (uint8_t)(core->traits.link_receives - 2);
		tokens->due = tokens->quota - WEFT_TOKENS_LEAST;
	} else if (tokens->ignored) {
		/* It will send a whole window unasked, and give nothing back. */
		weft_tokens_lend(link, full, core->srx.spare / 2);
	} else if (!tokens->is_side) {
		weft_tokens_lend(link, weft_min(full, tokens->quota + weft_srx_unclaimed(core)),
				 core->srx.spare);
	}
}

void weft_tokens_stop(struct weft_core_link *link)
{
	weft_tokens_stop_borrowing(link);
	weft_list_remove(&link->tokens->owing);
}

void weft_tokens_fini(struct weft_core_link *link)
{
	weft_srx_take_back(weft_link_core(link), weft_tokens_borrowed(link->tokens));
}

/*
 * An end's last token must bring the other end to two or more, with at least one new. That end can
 * then answer whatever else is under way, and keep one. If too few are due for that, one is
 * advanced beyond the quota, until the next packet comes. Returns false if there is no memory.
 */
static bool weft_tokens_advance(struct weft_core_link *link)
{
	struct weft_tokens *tokens = link->tokens;

	if (tokens->left > 1 || (weft_tokens_due(tokens) && tokens->quota > 1))
		return true;
	if (!weft_srx_lend(weft_link_core(link), 1, true))
		return false;
	tokens->quota++;
	tokens->due++;
	tokens->advanced = true;
	weft_tokens_watch(link);
	return true;
}

/* Takes up to count of the tokens that are due out of the quota. */
static void weft_tokens_withhold(struct weft_core_link *link, unsigned count)
{
	struct weft_tokens *tokens = link->tokens;

	count = weft_min(count, weft_min(weft_tokens_due(tokens), weft_tokens_borrowed(tokens)));
	tokens->quota -= (uint8_t)count;
	tokens->due -= (uint8_t)count;
	weft_srx_take_back(weft_link_core(link), count);
	if (weft_tokens_borrowed(tokens))
		return;
	tokens->recalled = false;
	weft_tokens_stop_borrowing(link);
}

enum weft_post weft_tokens_claim_last(struct weft_core_link *link, const struct weft_packet *packet)
{
	struct weft_tokens *tokens = link->tokens;
	bool is_new = !(tokens->due & WEFT_TOKENS_WANTED) && packet->size > WEFT_PACKET_HEADER;

	if (tokens->ignored)
		tokens->left = INT32_MAX;
	if (tokens->left)
		return weft_tokens_advance(link) ? WEFT_POSTED : WEFT_POST_RETRY;
	tokens->starved = true;
	weft_tokens_watch(link);
	if (!is_new)
		return WEFT_POST_FULL;
	tokens->due |= WEFT_TOKENS_WANTED;
	return WEFT_POST_NO_BUFFER;
}

/* Sends a token packet. Returns false if the link or the memory does not allow that now. */
static bool weft_tokens_send(struct weft_core_link *link)
{
	struct weft_packet_pools *pools = &link->base.transport->packets;
	struct weft_packet *packet;
	uint8_t *cursor;
	bool posted;

	if (!weft_core_has_room(&link->base) || !weft_tokens_advance(link))
		return false;
	packet = weft_packet_get(pools, WEFT_TOKEN_PACKET);
	if (!packet)
		return false;
	cursor = packet->bytes;
	weft_put(&cursor, link->base.remote_id, 4);
	weft_put(&cursor, link->tokens->due, 1);
	packet->size = WEFT_TOKEN_PACKET;
	posted = weft_core_post_packet(link, packet) == WEFT_POSTED;
	if (posted)
		weft_tokens_spend(link);
	weft_packet_put(pools, packet);
	return posted;
}

void weft_tokens_put_off(struct weft_core_link *link)
{
	if (weft_list_empty(&link->tokens->owing))
		weft_list_append(&weft_link_core(link)->owing, &link->tokens->owing);
	link->base.transport->runtime->needs_maintenance = true;
}

/* Sends what is urgent. If the link lacks the token for that, the packet that brings one retries.
 */
static void weft_tokens_settle(struct weft_core_link *link)
{
	struct weft_tokens *tokens = link->tokens;

	if (link->base.failure || !weft_tokens_are_urgent(tokens) || !tokens->left ||
	    weft_turns_hold_packet(link))
		return;
	if ((tokens->yielding && tokens->yielded_at == (uint32_t)link->base.bytes_sent) ||
	    !weft_tokens_send(link))
		weft_tokens_put_off(link);
}

/*
 * The owner is about to send, and its packet will carry the tokens. A token packet would take the
 * very token that it has waited for.
 */
static void weft_tokens_yield(struct weft_core_link *link)
{
	link->tokens->yielding = true;
	link->tokens->yielded_at = (uint32_t)link->base.bytes_sent;
	weft_tokens_put_off(link);
}

void weft_tokens_maintain(struct weft_core *core)
{
	struct weft_list owing, *node;

	weft_list_init(&owing);
	weft_list_splice(&owing, &core->owing);
	while ((node = weft_list_pop(&owing))) {
		struct weft_tokens *tokens = weft_owner(node, struct weft_tokens, owing);
		struct weft_core_link *link = weft_tokens_link(tokens);

		/* The owner may have its turn only after this call, so a yield lasts until the
		 * next. */
		weft_tokens_settle(link);
		tokens->yielding = false;
		if (link->packet_turn && !link->reads && weft_turns_count_down(link))
			weft_tokens_put_off(link);
	}
}

static void weft_tokens_recall(struct weft_core_link *link)
{
	struct weft_tokens *tokens = link->tokens;

	tokens->recalled = true;
	tokens->quiet = WEFT_QUIET_RECALLED;
	weft_tokens_watch(link);
	weft_tokens_withhold(link, WEFT_TOKENS_COUNT);
	if (tokens->recalled)
		tokens->due |= WEFT_TOKENS_RECALL;
	weft_tokens_settle(link);
}

/*
 * Looks at the borrower whose turn it is. One that has sent nothing since its last turn, or has
 * borrowed more than share, is recalled. Returns true if it is to be recalled at its next turn,
 * unless it sends.
 */
static bool weft_tokens_review_next(struct weft_core *core, size_t share)
{
	struct weft_tokens *tokens =
		weft_owner(core->borrowers.next, struct weft_tokens, borrowing);

	weft_list_move(&core->borrowers, &tokens->borrowing);
	if (tokens->quiet == WEFT_QUIET_RECALLED)
		return false;
	if (tokens->quiet == WEFT_QUIET_SEEN ||
	    (!tokens->recalled && weft_tokens_borrowed(tokens) > share)) {
		weft_tokens_recall(weft_tokens_link(tokens));
		return false;
	}
	tokens->quiet = WEFT_QUIET_SEEN;
	weft_tokens_watch(weft_tokens_link(tokens));
	return true;
}

bool weft_tokens_trim(struct weft_core *core)
{
	bool again = false;

	/* The least number of buffers stays posted in any case. */
	if (weft_srx_claimed(core) <= core->traits.srx_min)
		return false;
	for (size_t count = core->borrower_count; count; count--)
		again |= weft_tokens_review_next(core, SIZE_MAX);
	return again;
}

/* The other end has had to wait. If the spare buffers have run out, they are shared out anew. */
static void weft_tokens_grow(struct weft_core_link *link)
{
	struct weft_core *core = weft_link_core(link);
	size_t wanted = weft_min(link->tokens->quota * WEFT_TOKENS_GROWTH + 0U,
				 weft_tokens_full_quota(core));
	size_t share = weft_max(core->srx.spare / (core->borrower_count + 1), 1);

	if (weft_tokens_lend(link, wanted, core->srx.spare) ||
	    weft_tokens_borrowed(link->tokens) >= share)
		return;
	for (int turn = 0; turn < WEFT_TOKENS_SCAN && core->borrower_count; turn++)
		weft_tokens_review_next(core, 2 * share);
}

/* Changes the quota of a link that shares its buffers, after a packet with these flags. */
static void weft_tokens_adapt(struct weft_core_link *link, unsigned flags, bool has_frames)
{
	struct weft_tokens *tokens = link->tokens;

	if (tokens->recalled)
		weft_tokens_withhold(link, WEFT_TOKENS_COUNT);
	else if (tokens->quota == WEFT_TOKENS_LEAST && tokens->greetings < WEFT_TOKENS_GREETINGS)
		tokens->greetings += has_frames;
	else if (flags & WEFT_TOKENS_WANTED)
		weft_tokens_grow(link);
	else if (has_frames)
		weft_tokens_lend(link, WEFT_TOKENS_DIALOGUE, weft_link_core(link)->srx.spare / 2);
}

/*
 * Answers a recall. A posted buffer cannot be taken back, so each token is spent on a token packet,
 * which frees one. A link that is busy soon spends them anyway.
 */
static void weft_tokens_give_up(struct weft_core_link *link)
{
	if (link->tokens->starved || link->base.sends)
		return;
	while (link->tokens->left > WEFT_TOKENS_LEAST && weft_tokens_send(link))
		;
}

/* Counts a packet whose token byte is given, and acts on its flags. */
static void weft_tokens_take(struct weft_core_link *link, unsigned given, bool has_frames)
{
	struct weft_tokens *tokens = link->tokens;

	if (weft_tokens_due(tokens) < tokens->quota)
		tokens->due++;
	else
		weft_core_link_fail(link, FI_WEFT_PROTOCOL);
	tokens->left += given & WEFT_TOKENS_COUNT;
	tokens->quiet = WEFT_NOT_QUIET;
	weft_tokens_withhold(link, tokens->advanced);
	tokens->advanced = false;
	if (weft_link_core(link)->srx.ep)
		weft_tokens_adapt(link, given, has_frames);
	if (given & WEFT_TOKENS_RECALL)
		weft_tokens_give_up(link);
	if (tokens->starved && tokens->left && !link->base.failure) {
		tokens->starved = false;
		weft_tokens_yield(link);
		weft_on_room(&link->base);
	}
	tokens->alert = tokens->quota - 1;
	if (tokens->starved || tokens->recalled || tokens->advanced || tokens->quiet)
		weft_tokens_watch(link);
}

void weft_tokens_take_packet(struct weft_core_link *link, const uint8_t *bytes, size_t size)
{
	struct weft_tokens *tokens = link->tokens;
	bool has_header = size >= WEFT_PACKET_HEADER;

	weft_srx_note_heard(link);
	if (tokens->ignored) {
		tokens->due = 0;
		tokens->alert = WEFT_TOKENS_COUNT;
		if (has_header)
			weft_on_packet(&link->base, bytes, size);
		return;
	}
	weft_thread_cancel_defer(&link->base.transport->runtime->guard);
	weft_tokens_take(link, bytes[has_header ? WEFT_PACKET_TOKENS_AT : WEFT_TOKEN_PACKET - 1],
			 size > WEFT_PACKET_HEADER);
	link->refs++;
	if (has_header) {
		if (bytes[WEFT_PACKET_FLAGS_AT] & WEFT_PACKET_ACK_NOW)
			weft_tokens_yield(link);
		weft_on_packet(&link->base, bytes, size);
	}
	if (link->base.owner)
		weft_tokens_settle(link);
	weft_core_link_put(link);
}
