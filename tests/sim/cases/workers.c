/*
 * Several workers in a domain, the service thread beside applications that poll more or less, jobs
 * that run without the lock, and the transport to oneself.
 */
#include "api/fid_ep.h"
#include "cases/cases.h"
#include "world/service.h"

#define POLL_GAP (50 * WEFT_US)
#define SPIN_GAP (2 * WEFT_US)
#define RARE_GAP (4 * WEFT_MS)
#define NO_POLLS SIM_NEVER

/* A second endpoint in the actor's domain, with its own queue and so its own worker. */
static struct fixture open_sibling(struct actor *actor)
{
	struct fixture sibling = actor->node;
	union address name = actor->site->name;

	sim_current = actor->process;
	address_set_port(&name, SITE_PORT + 1);
	must(fixture_open_queues(&sibling, NULL, &(struct fi_cq_attr){ 0 }));
	must(sim_node_endpoint(&sibling, &sibling.ep));
	must(fi_setname(&sibling.ep->fid, &name, address_size(&name)));
	must(fi_enable(sibling.ep));
	return sibling;
}

/*
 * A poll that finds nothing also polls the thread's other workers. In the odd rounds an unread
 * error prevents that, so the service thread must serve one worker while it stands by for the
 * other.
 */
static bool neglected_worker_is_served(unsigned round)
{
	struct actor *target, *reader;
	struct fixture sibling;
	struct fi_cq_entry entry;
	struct op *read;

	sim_set("WORKERS", "2");
	target = script_start(0), reader = script_start(1);
	sibling = open_sibling(target);
	if (round & 1) {
		must(fi_recv(sibling.ep, NULL, 0, NULL, FI_ADDR_UNSPEC, &entry));
		must(fi_cancel(&sibling.ep->fid, &entry));
	}
	if (round & 2)
		script_deliver(reader, target, SMALL, MOMENT);
	read = op_access(reader, target->site, OP_READ, LARGE, 0, FI_WEFT_OK);
	for (uint64_t end = sim_now + 5 * MOMENT; read->state == OP_PENDING; sim_run(POLL_GAP)) {
		check(sim_now < end);
		sim_current = target->process;
		check_equal(fi_cq_read(sibling.cq, &entry, 1), round & 1 ? -FI_EAVAIL : -FI_EAGAIN);
		actor_poll(reader);
	}
	check(read->state == OP_DONE);
	sim_current = target->process;
	close_object(sibling.ep);
	close_object(sibling.cq);
	return round < 3;
}

/*
 * Returns how long op takes to end, while its actor polls at one interval and the peer at another.
 * Polls fall on multiples of the interval. Neither side ever sleeps in the provider.
 */
static uint64_t time_to_end(const struct op *op, uint64_t own_gap, uint64_t peer_gap)
{
	uint64_t start = sim_now;

	while (op->state == OP_PENDING) {
		check(sim_now - start < WEFT_SECOND);
		sim_run(SPIN_GAP - sim_now % SPIN_GAP);
		if (sim_now % own_gap == 0)
			actor_poll(op->actor);
		if (sim_now % peer_gap == 0)
			actor_poll(op->site->actor);
	}
	check(op->state == OP_DONE);
	return sim_now - start;
}

/* Leaves the two connected, and their service threads with no reason to nap. */
static void meet(struct actor *first, struct actor *second)
{
	time_to_end(op_access(first, second->site, OP_READ, LARGE, 0, FI_WEFT_OK), SPIN_GAP,
		    SPIN_GAP);
	sim_run(MOMENT);
}

/* In round 1 the target has been spinning before, for long enough to earn the longest naps. */
static bool rare_polls_do_not_delay_reads(unsigned round)
{
	struct actor *reader = script_start(0), *target = script_start(1);
	const unsigned reads = 200;
	uint64_t total = 0;

	meet(reader, target);
	for (uint64_t end = sim_now + 3 * MOMENT; round && sim_now < end; sim_run(POLL_GAP))
		actor_poll(target);
	for (unsigned i = 0; i < reads; i++)
		total += time_to_end(op_access(reader, target->site, OP_READ, SMALL, 0, FI_WEFT_OK),
				     SPIN_GAP, RARE_GAP);
	require(total / reads < RARE_GAP / 25, "a read takes %u ns", (unsigned)(total / reads));
	return !round;
}

static uint64_t time_transfers(struct actor *sender, struct actor *receiver, uint64_t gap)
{
	struct op *sends[16];
	uint64_t time = 0;

	for (size_t i = 0; i < weft_count(sends); i++) {
		op_receive(receiver, sender->site, 2 << 20, 0, 0, 0);
		sends[i] = op_send(sender, receiver->site, 2 << 20, 0, 0);
	}
	for (size_t i = 0; i < weft_count(sends); i++)
		time += time_to_end(sends[i], gap, gap);
	return time;
}

static bool rare_polls_do_not_slow_transfers(unsigned round)
{
	struct actor *sender = script_start(0), *receiver = script_start(1);
	uint64_t spinning, rare;

	sender->site->host->rails->rate = 1 << 30;
	meet(sender, receiver);
	rare = time_transfers(sender, receiver, RARE_GAP);
	spinning = time_transfers(sender, receiver, SPIN_GAP);
	require(rare < spinning * 5 / 4, "%u ns, against %u", (unsigned)rare, (unsigned)spinning);
	return false;
}

/* Each side polls until its own write completes, and makes no call while the other's comes. */
static bool flags_arrive_without_a_call(unsigned round)
{
	struct actor *sides[] = { script_start(0), script_start(1) };
	const unsigned writes = 500;
	uint64_t total = 0;

	for (size_t i = 0; i < weft_count(sides); i++)
		weft_ep(sides[i]->ep)->endpoint.worker->domain->info->domain_attr->data_progress =
			FI_PROGRESS_AUTO;
	meet(sides[0], sides[1]);
	for (unsigned i = 0; i < writes; i++)
		total += time_to_end(op_access(sides[i % 2], sides[1 - i % 2]->site, OP_WRITE,
					       SMALL, 0, FI_WEFT_OK),
				     SPIN_GAP, NO_POLLS);
	require(total / writes < 50 * WEFT_US, "a write takes %u ns", (unsigned)(total / writes));
	return false;
}

static bool spinning_keeps_the_thread_asleep(unsigned round)
{
	struct actor *reader = script_start(0), *target = script_start(1);
	uint64_t wakes = sim_service_wakes;

	meet(reader, target);
	for (unsigned phase = 0; phase < 2; phase++) {
		wakes = sim_service_wakes;
		for (uint64_t end = sim_now + MOMENT; sim_now < end;)
			time_to_end(op_access(reader, target->site, OP_READ, SMALL, 0, FI_WEFT_OK),
				    SPIN_GAP, SPIN_GAP);
	}
	/* Each of the two threads wakes twice for a long nap, and may be rung for a timer. */
	require(sim_service_wakes - wakes <= 2 * 3 * (MOMENT / WEFT_NAP + 1), "%u wake-ups",
		(unsigned)(sim_service_wakes - wakes));
	return false;
}

static struct actor *leaver;

/* As another thread may, while the one that accepts has released the lock. */
static void close_the_acceptor(const struct sim_end *end)
{
	if (end->process != leaver->process)
		return;
	sim_core.enabling = NULL;
	close_object(leaver->ep);
	sim_current = leaver->process;
}

/* The job must not answer the request through the listener that is gone. */
static bool listener_closes_during_an_accept(unsigned round)
{
	struct actor *dialer = script_start(0);
	struct fi_cq_tagged_entry entry;
	struct op *send;

	leaver = script_start(1);
	actor_impair(leaver);
	sim_core.enabling = close_the_acceptor;
	send = op_send(dialer, leaver->site, SMALL, 0, FI_DELIVERY_COMPLETE);
	/* These polls keep the service thread away, so the job runs inside one of them. */
	for (uint64_t end = sim_now + MOMENT; leaver->ep; sim_run(POLL_GAP)) {
		check(sim_now < end);
		sim_current = leaver->process;
		check_equal(fi_cq_read(leaver->node.cq, &entry, 1), -FI_EAGAIN);
	}
	actor_close(leaver);
	check(oracle_await(send, 2 * DIAL_TIMEOUT));
	return false;
}

static bool self_needs_no_core(unsigned round)
{
	struct actor *actor = script_start(0);
	bool is_under_way;

	script_everything(actor, actor);
	script_receive_the_unexpected(actor, actor);
	is_under_way = script_advance(round);
	if (is_under_way)
		actor_close(actor);
	oracle_settle();
	check(!sim_core.newest && !sim_core.sends);
	return is_under_way;
}

const struct sim_case worker_cases[] = {
	{ CASE(neglected_worker_is_served), .sites = 2 },
	{ CASE(rare_polls_do_not_delay_reads), .sites = 2, .is_long = true },
	{ CASE(rare_polls_do_not_slow_transfers), .sites = 2, .is_long = true },
	{ CASE(flags_arrive_without_a_call), .sites = 2, .is_long = true },
	{ CASE(spinning_keeps_the_thread_asleep), .sites = 2, .is_long = true },
	{ CASE(listener_closes_during_an_accept), .sites = 2, .only = "verbs" },
	{ CASE(self_needs_no_core), .sites = 1 },
	{ 0 },
};
