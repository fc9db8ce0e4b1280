/* The faults of single rails: injecting them, and what they keep from crossing. */
#include <sys/param.h>

#include "core/objects.h"

static const char *const fault_names[SIM_RAIL_FAULTS] = {
	"dark", "mute", "deaf", "down", "out of retries", "limited to short packets", "removed",
};

/* Until when the rail, or its host, stops a message. harmless is the other direction's fault. */
static uint64_t blocked_until(const struct sim_rail *rail, enum sim_rail_fault harmless,
			      size_t size)
{
	const struct sim_host *host = rail->host;
	uint64_t until = MAX(host->silent_until, host->unaddressed_until);

	if (size > SIM_SMALL_MTU)
		until = MAX(until, host->small_mtu_until);
	else if (rail->fault == SIM_RAIL_SMALL_MTU)
		return until;
	return rail->fault == harmless ? until : MAX(until, rail->faulty_until);
}

static uint64_t removed_until(const struct sim_rail *rail)
{
	return rail->fault == SIM_RAIL_REMOVED ? rail->faulty_until : 0;
}

uint64_t sim_rails_open_from(const struct sim_rail *from, const struct sim_rail *to, size_t size)
{
	/* Within a host, a message needs the devices and not their cables. */
	if (from->host == to->host)
		return MAX(removed_until(from), removed_until(to));
	return MAX(blocked_until(from, SIM_RAIL_DEAF, size),
		   blocked_until(to, SIM_RAIL_MUTE, size));
}

static void review_end(struct sim_end *end)
{
	if (end->domain && end->domain->is_lost)
		sim_end_lose(end, FI_ENODEV);
	sim_channel_review(&end->wire);
}

static void lose_domains(const struct sim_rail *rail)
{
	for (struct sim_domain *domain = rail->newest_domain; domain; domain = domain->previous) {
		struct sim_listener *listener;

		domain->is_lost = true;
		LIST_FOREACH (listener, &domain->fabric->listeners, sibling)
			sim_listener_lose(listener, FI_ENODEV);
	}
}

static void set_fault(struct sim_rail *rail, enum sim_rail_fault fault, uint64_t duration)
{
	sim_trace("rail %s at %08x is %s for %.6f s", rail->name, rail->address, fault_names[fault],
		  (double)duration / WEFT_SECOND);
	rail->fault = fault;
	rail->faulty_until = duration == SIM_NEVER ? SIM_NEVER : sim_now + duration;
	rail->was_faulty = true;
	if (fault == SIM_RAIL_REMOVED)
		lose_domains(rail);
	sim_core_each_end(review_end);
}

static void stop_flapping(struct sim_rail *rail)
{
	sim_timer_stop(&rail->flap_timer);
	rail->flaps_until = 0;
}

void sim_rail_fail(struct sim_rail *rail, enum sim_rail_fault fault, uint64_t duration)
{
	stop_flapping(rail);
	set_fault(rail, fault, duration);
}

static void relapse(struct sim_timer *timer)
{
	struct sim_rail *rail = weft_owner(timer, struct sim_rail, flap_timer);

	set_fault(rail, rail->fault, rail->flap_outage);
	if (sim_now + rail->flap_period < rail->flaps_until)
		sim_timer_set(timer, sim_now + rail->flap_period);
}

void sim_rail_flap(struct sim_rail *rail, enum sim_rail_fault fault, uint64_t outage,
		   uint64_t period, unsigned count)
{
	check(count && outage < period);
	stop_flapping(rail);
	rail->fault = fault;
	rail->flap_outage = outage;
	rail->flap_period = period;
	rail->flaps_until = sim_now + (count - 1) * period + outage;
	rail->flap_timer.fire = relapse;
	relapse(&rail->flap_timer);
}

void sim_rail_mend(struct sim_rail *rail)
{
	sim_trace("rail %s at %08x is mended", rail->name, rail->address);
	stop_flapping(rail);
	rail->faulty_until = 0;
	sim_core_each_end(review_end);
}

static void move_end(struct sim_end *end, const struct sim_rail *rail)
{
	if (end->domain && end->domain->rail == rail)
		sim_end_lose(end, FI_EADDRNOTAVAIL);
}

void sim_rail_change_port(struct sim_rail *rail)
{
	sim_trace("rail %s at %08x changes its port", rail->name, rail->address);
	rail->was_faulty = true;
	for (struct sim_domain *domain = rail->newest_domain; domain; domain = domain->previous) {
		struct sim_listener *listener;

		LIST_FOREACH (listener, &domain->fabric->listeners, sibling) {
			if (!address_is_wildcard(&listener->address))
				sim_listener_lose(listener, FI_EADDRNOTAVAIL);
		}
	}
	for (struct sim_connection *each = sim_core.newest; each; each = each->previous) {
		move_end(&each->dialer, rail);
		move_end(&each->acceptor, rail);
	}
}
