/*
 * What the oracle knows of rails: which endpoints a working path joins, so that none of their
 * operations may fail, and which rails a warning may blame.
 */
#include <stdio.h>
#include <string.h>

#include "oracle/internal.h"

static void list_rails(struct sim_host *host, const char *parameter, bool is_standby)
{
	char list[WEFT_RAILS_MAX * sizeof(host->rails->name)] = "";
	size_t length = 0;

	SIM_EACH_RAIL (rail, host) {
		if (rail != host->rails && rail->is_standby == is_standby &&
		    !sim_rail_has(rail, SIM_RAIL_REMOVED))
			length += snprintf(list + length, sizeof(list) - length, "%s%s",
					   length ? "," : "", rail->name);
	}
	sim_set(parameter, list);
}

void rails_configure(struct sim_host *host)
{
	list_rails(host, "RAILS", false);
	list_rails(host, "STANDBY_RAILS", true);
}

/* The rails travel in each side's first frame, which comes before any answer. */
void rails_note_success(const struct op *op)
{
	bool was_answered = op->kind == OP_SEND ? op->flags & ACKNOWLEDGED : op->kind == OP_READ;
	struct actor *peer = was_answered && op->size ? op->site->actor : NULL;

	if (!peer || peer->opened > op->posted ||
	    op->actor->routes[op->site->index].last_error > op->posted ||
	    peer->routes[op->actor->site->index].last_error > op->posted)
		return;
	op->actor->routes[op->site->index].acquaintance = peer;
	/* Otherwise the peer must first find out that the address which it uses is this endpoint's.
	 */
	if (site_is_at_its_name(op->actor->site))
		peer->routes[op->actor->site->index].acquaintance = op->actor;
}

static bool drops_long_packets(struct sim_host *host)
{
	SIM_EACH_RAIL (rail, host) {
		if (rail->fault == SIM_RAIL_SMALL_MTU && sim_rail_sound_from(rail) > sim_now)
			return true;
	}
	return false;
}

/* Only the side that sends them can tell that long packets are dropped, and it must then dial. */
static bool can_leave_first(const struct site *here, const struct site *there)
{
	return (site_can_dial(here, there) && site_can_dial(there, here)) ||
	       (!drops_long_packets(here->host) && !drops_long_packets(there->host));
}

static bool is_sound(const struct sim_rail *near, const struct sim_rail *far)
{
	if (near->host == far->host)
		return !sim_rail_has(near, SIM_RAIL_REMOVED) &&
		       !sim_rail_has(far, SIM_RAIL_REMOVED);
	return sim_rail_sound_from(near) <= sim_now && sim_rail_sound_from(far) <= sim_now;
}

/* Whoever can dial on the first rails may be the one that has to dial on the others. */
static bool can_replace_first(const struct site *here, struct sim_rail *near,
			      const struct site *there, struct sim_rail *far)
{
	bool out = site_can_dial(here, there), back = site_can_dial(there, here);

	return (out || back) && (!out || site_can_dial_over(here, near, there, far)) &&
	       (!back || site_can_dial_over(there, far, here, near));
}

/* How many of the site's rails, from its first, the actor's provider must know of. */
static size_t known_rails(const struct actor *actor, const struct site *site, bool as_stranger)
{
	const struct route *route = &actor->routes[site->index];

	if (site->actor && route->acquaintance == site->actor && !as_stranger)
		return site->host->rail_count;
	if (!site_can_dial(actor->site, site))
		return 0;
	return site->actor && route->named == site->actor && site->host->rail_count > 1 ? 2 : 1;
}

bool actor_is_joined(const struct actor *actor, const struct site *site, bool as_stranger)
{
	struct sim_rail *rails = site->host->rails;
	size_t known;

	if (is_sound(actor->site->host->rails, rails))
		return true;
	/* Under another address than its name, it has to dial to find out that it is itself. */
	if (site == actor->site)
		return site_is_at_its_name(site);
	known = can_leave_first(actor->site, site) ? known_rails(actor, site, as_stranger) : 0;
	SIM_EACH_RAIL (near, actor->site->host) {
		for (struct sim_rail *far = rails; far < rails + known; far++) {
			if (is_sound(near, far) && can_replace_first(actor->site, near, site, far))
				return true;
		}
	}
	return false;
}

static bool all_are_joined(void)
{
	EACH_OP (op) {
		if (op->site && op->actor->state != ACTOR_GONE &&
		    !actor_is_joined(op->actor, op->site, false))
			return false;
	}
	return true;
}

bool oracle_survives(struct sim_rail *rail, enum sim_rail_fault fault)
{
	const struct sim_rail before = *rail;
	bool survives;

	rail->fault = fault;
	rail->faulty_until = SIM_NEVER;
	survives = all_are_joined();
	*rail = before;
	return survives;
}

static size_t count_in_subnet(struct sim_host *host, const struct sim_rail *like)
{
	size_t count = 0;

	SIM_EACH_RAIL (rail, host)
		count += rail->transport == like->transport &&
			 SIM_SUBNET(rail->address) == SIM_SUBNET(like->address);
	return count;
}

/*
 * A fault at either end of a path is enough, and so is a partner that cannot be dialed. The
 * provider picks that partner in the rail's subnet, and any at all if there are too few.
 */
static bool may_blame(const struct site *here, struct sim_rail *near, const struct site *there)
{
	if (near->was_faulty || sim_host_faulty_until(here->host) ||
	    sim_host_faulty_until(there->host) ||
	    count_in_subnet(there->host, near) < count_in_subnet(here->host, near))
		return true;
	/* Without memory for a packet, a process is silent on its link and still answers probes. */
	if (there->actor && there->actor->process->denials)
		return true;
	SIM_EACH_RAIL (far, there->host) {
		bool is_partner = far->segment == near->segment ||
				  SIM_SUBNET(far->address) == SIM_SUBNET(near->address);

		if (is_partner && far->transport == near->transport &&
		    (far->was_faulty || !site_can_dial_over(here, near, there, far) ||
		     !can_replace_first(here, near, there, far)))
			return true;
	}
	return false;
}

/* Until its first frame has come, a peer is known by the rail from which it dialed. */
static bool is_named_by_a_rail(const struct site *site, const char *text)
{
	SIM_EACH_RAIL (rail, site->host) {
		union address seen = address_make(rail->address, address_port(&site->name));

		if (rail_address_is_named(rail, &seen, text))
			return true;
	}
	return false;
}

/* A mismatch is told only of a rail over which a flipped bit has come or gone. */
static void check_mismatch_blame(const char *warning)
{
	char name[sizeof(oracle.sites->host->rails->name)] = "";
	const struct sim_rail *rail;

	if (oracle.has_forgery || sscanf(warning, "checksum mismatch on rail %7[^:]", name) != 1)
		return;
	rail = sim_host_find_rail(sim_current->host, name);
	require(rail && rail->had_flip, "blames a rail that has flipped no bit: %s", warning);
}

void rails_check_blame(const char *warning)
{
	const char *verdict = strstr(warning, " does not reach peer ");
	const struct site *here = oracle.sites, *end = oracle.sites + oracle.site_count;
	char name[sizeof(here->host->rails->name)] = "";
	struct sim_rail *rail;

	check_mismatch_blame(warning);
	if (!verdict || oracle.has_forgery)
		return;
	sscanf(warning, "rail %7s", name);
	rail = sim_host_find_rail(sim_current->host, name);
	require(rail, "names no rail: %s", warning);
	while (here->host != rail->host)
		here++;
	for (const struct site *there = oracle.sites; there < end; there++) {
		if ((site_is_named(there, verdict) || is_named_by_a_rail(there, verdict)) &&
		    may_blame(here, rail, there))
			return;
	}
	fail("blames a rail that has had no fault: %s", warning);
}
