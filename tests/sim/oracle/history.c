/*
 * Checks on delivery and order that need the whole history, once every message has been received.
 */
#include "oracle/internal.h"

/*
 * Whether the send's message must arrive at the process that now runs at its destination. It must
 * if the peer acknowledged it, or if the send completed and no fault excuses a loss.
 */
bool message_is_owed(const struct op *send)
{
	const struct actor *sender = send->actor, *target = send->site->actor;

	if (send->state != OP_DONE || op_is_forged(send) || !target ||
	    target->state != ACTOR_LIVE || target->opened > send->posted)
		return false;
	return send->flags & ACKNOWLEDGED ||
	       (!actor_is_excused(sender, send->site) && !sender->process->dead);
}

static bool had_listener(const struct op *send)
{
	for (const struct actor *actor = send->site->actor; actor; actor = actor->predecessor) {
		if (actor->opened < send->ended && (!actor->gone || actor->gone > send->posted))
			return true;
	}
	return false;
}

/* A directed receive matches only once the provider knows that its address leads to the sender. */
static bool may_match_late(const struct op *receive)
{
	return receive->site && (receive->site->has_alias ||
				 site_may_be_unidentified(receive->site, receive->actor));
}

static bool is_taken_in_order(const struct op *first, const struct op *second)
{
	if (first->match == second->match)
		return first->offset + first->size <= second->offset;
	return first->match->posted < second->match->posted || may_match_late(second->match);
}

/* A message is missing although a later one arrived. Its sender must have read an error for it. */
static void verify_gap(const struct op *lost, const struct op *send)
{
	const struct actor *target = send->match->actor;

	/* An inject may have gone to the target's predecessor, before its death was noticed. */
	if (lost->state != OP_DONE || target->state != ACTOR_LIVE || target->predecessor)
		return;
	op_check(lost,
		 lost->actor->routes[lost->site->index].last_error > lost->posted ||
			 lost->actor->state == ACTOR_GONE,
		 "is lost with no error, though send %u arrived", send->id);
}

void message_verify(const struct op *send)
{
	const struct op *receive = send->match;

	op_check(send, receive || !message_is_owed(send), "completed, and never arrives");
	if (send->state == OP_DONE && send->flags & ACKNOWLEDGED)
		op_check(send, had_listener(send), "is acknowledged by nobody");
	if (!receive)
		return;
	op_check_reached(send, receive->actor);
	if (send->state == OP_DONE && send->flags & FI_MATCH_COMPLETE)
		op_check(send, receive->posted < send->ended, "completes before its match");
	for (const struct op *first = send->earlier; first; first = first->earlier) {
		if (first->kind != OP_SEND)
			continue;
		if (!first->match)
			verify_gap(first, send);
		else if (first->match->actor == receive->actor && receive_matches(receive, first))
			op_check(send, is_taken_in_order(first, send), "overtakes send %u",
				 first->id);
	}
}

/*
 * A receive that was canceled in time had no match, so no later receive may have taken a message
 * that it matches.
 */
void receive_verify(const struct op *receive)
{
	if (!op_was_canceled_in_time(receive) || may_match_late(receive))
		return;
	for (const struct op *send = receive->actor->last_taken; send; send = send->taken_before) {
		if (send->taken < receive->canceled && send->match->posted > receive->posted)
			op_check(receive, !receive_matches(receive, send),
				 "is passed over by send %u", send->id);
	}
}
