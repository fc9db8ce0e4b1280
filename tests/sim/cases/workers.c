/* Several workers in a domain, jobs that run without the lock, and the transport to oneself. */
#include "cases/cases.h"

#define POLL_GAP (50 * WEFT_US)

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
	{ CASE(listener_closes_during_an_accept), .sites = 2, .only = "verbs" },
	{ CASE(self_needs_no_core), .sites = 1 },
	{ 0 },
};
