/* Which transport two processes get: shared memory, or else the core, and from one to the other. */
#include "cases/local.h"

#define GATEWAY 0x0a000101
/* More packets than any window holds. */
#define OFFERS 600

static struct actor *first, *second;

static void start_neighbours(void)
{
	script_share_host(2);
	first = script_start(0), second = script_start(1);
}

enum copying {
	COPY_WORKS,
	COPY_IS_FORBIDDEN,
	COPY_BECOMES_FORBIDDEN,
	PID_IS_INVISIBLE,
	SENDER_HAS_NO_LIFELINE,
	COPY_FAULTS_ONCE,
	COPYINGS
};

/* Whatever becomes of single copies, long transfers stay in shared memory, and keep their link. */
static bool neighbours_need_no_core(unsigned round)
{
	uint64_t copies = round == COPY_WORKS ? 3 : round == COPY_BECOMES_FORBIDDEN ? 1 : 0;
	struct fi_weft_counters counters;
	struct sim_process *sender;

	script_share_host(2);
	sender = site_process(&oracle.sites[0]);
	sender->forbidden = round == SENDER_HAS_NO_LIFELINE ? SIM_CALL_LIFELINES : 0;
	first = actor_open(&oracle.sites[0], sender), second = script_start(1);
	second->process->forbidden = round == COPY_IS_FORBIDDEN ? SIM_CALL_COPY : 0;
	second->process->pid_namespace = round == PID_IS_INVISIBLE;
	script_deliver(first, second, VAST, MOMENT);
	if (round == COPY_BECOMES_FORBIDDEN)
		second->process->forbidden = SIM_CALL_COPY;
	second->process->call_failure_rate = round == COPY_FAULTS_ONCE ? 1000 : 0;
	script_deliver(first, second, VAST, MOMENT);
	second->process->call_failure_rate = 0;
	script_deliver(first, second, VAST, MOMENT);
	counters = actor_counters(second, NULL);
	check_equal(counters.direct_bytes, 3 * VAST);
	check_equal(counters.shm_single_copy_bytes,
		    (round == COPY_FAULTS_ONCE ? 2 : copies) * VAST);
	exchange_everything(first, second);
	oracle_settle();
	check(!sim_core.newest && !sim_local.newest->previous);
	expect_no_warning();
	return round + 1 < COPYINGS;
}

enum obstacle {
	OTHER_USER,
	OTHER_USER_AS_ROOT, /* both call themselves user 0, so their socket names do meet */
	DIALER_HAS_IT_OFF,
	ACCEPTOR_HAS_IT_OFF, /* as has release 1.0 */
	OTHER_HOST,
	OTHER_CONTAINER,
	OBSTACLES
};

static struct actor *start_with(enum obstacle obstacle, size_t index)
{
	struct site *site = &oracle.sites[index];
	struct sim_process *process = site_process(site);

	sim_set("SHM", obstacle == (index ? ACCEPTOR_HAS_IT_OFF : DIALER_HAS_IT_OFF) ? "0" : "1");
	process->user += obstacle <= OTHER_USER_AS_ROOT ? index : 0;
	process->has_user_namespace = obstacle == OTHER_USER_AS_ROOT;
	return actor_open(site, process);
}

static void expect_the_core_alone(void)
{
	struct fi_weft_counters counters;

	script_deliver(first, second, SMALL, MOMENT);
	exchange_everything(first, second);
	oracle_settle();
	counters = actor_counters(first, NULL);
	check(counters.core_sent_bytes && !counters.shm_received_bytes);
	expect_link(second, first, false);
}

static bool strangers_use_the_core(unsigned round)
{
	if (round < OTHER_HOST)
		script_share_host(2);
	for (uint16_t i = 0; round == OTHER_CONTAINER && i < 2; i++) {
		/* Each names itself by the address that leads to it, as on a bridged network. */
		site_contain(&oracle.sites[i], GATEWAY,
			     address_make(SIM_INNER_NETWORK + 2 + i, SITE_PORT), 0);
		oracle.sites[i].address = oracle.sites[i].name;
	}
	first = start_with(round, 0), second = start_with(round, 1);
	expect_the_core_alone();
	check_equal(sim_local.newest != NULL, round == OTHER_USER_AS_ROOT);
	/* No memory was made, so none was passed to a stranger. */
	check(LIST_EMPTY(&sim_local.files));
	expect_no_warning();
	return round + 1 < OBSTACLES;
}

/* Each call that a link needs fails in turn, at the dialer and at the acceptor. */
static bool local_call_is_forbidden(unsigned round)
{
	const unsigned dialers = SIM_CALL_CONNECT,
		       acceptors = SIM_CALL_LISTEN | SIM_CALL_ACCEPT | SIM_CALL_INVITE;
	unsigned call = 1U << round / 2;
	bool at_dialer = round % 2;
	struct sim_process *processes[2];

	script_share_host(2);
	for (size_t i = 0; i < 2; i++)
		processes[i] = site_process(&oracle.sites[i]);
	processes[!at_dialer]->forbidden = call;
	first = actor_open(&oracle.sites[0], processes[0]);
	second = actor_open(&oracle.sites[1], processes[1]);
	if (call & (at_dialer ? acceptors : dialers)) {
		script_deliver(first, second, SMALL, MOMENT);
		expect_link(first, second, true);
	} else {
		expect_the_core_alone();
	}
	expect_no_warning();
	return call << at_dialer < SIM_CALL_GROW;
}

/* A full backlog, or too many files in transit, is waited out; but not for ever. */
static bool local_calls_are_busy(unsigned round)
{
	static const enum sim_call calls[] = { SIM_CALL_CONNECT, SIM_CALL_SEND, SIM_CALL_SEND };
	bool passes = round % 2;
	struct sim_process *process;

	start_neighbours();
	process = (round / 2 == 2 ? second : first)->process;
	process->busy_calls = calls[round / 2];
	process->busy_until = sim_now + (passes ? WEFT_SECOND / 2 : SILENCE_TIMEOUT);
	script_deliver(first, second, SMALL, passes ? WEFT_SECOND : 2 * DIAL_TIMEOUT);
	check(sim_now >= SIM_EPOCH + WEFT_SECOND / 2);
	expect_link(first, second, passes);
	expect_no_warning();
	return round + 1 < 2 * weft_count(calls);
}

/* More dials than one poll accepts wait at a stopped process, and none has passed it a file. */
static bool crowd_waits_at_a_stopped_listener(unsigned round)
{
	const size_t dialers = oracle.site_count - 1;
	const struct sim_file *file;

	script_share_host(oracle.site_count);
	first = script_start(0);
	first->process->suspended_until = sim_now + 2 * DIAL_TIMEOUT;
	for (size_t i = 1; i <= dialers; i++)
		op_send(script_start(i), first->site, SMALL, 0, FI_DELIVERY_COMPLETE);
	oracle_run(DIAL_TIMEOUT);
	/* Each dialer's bell is open and mapped in its own process, and is nowhere else. */
	LIST_FOREACH (file, &sim_local.files, entry)
		check_equal(file->references, 2);
	oracle_run(DIAL_TIMEOUT + MOMENT);
	check(actor_counters(first, NULL).shm_connections == dialers && !oracle.pending[OP_SEND]);
	expect_no_warning();
	return false;
}

/* A record that will never fit moves the session to the core, with no error and no second try. */
static bool ring_cannot_grow(unsigned round)
{
	start_neighbours();
	script_deliver(first, second, SMALL, MOMENT);
	first->process->forbidden = SIM_CALL_GROW;
	second->process->forbidden = SIM_CALL_COPY;
	for (int i = 0; i < 20; i++)
		script_deliver(first, second, MEDIUM / 4, MOMENT);
	expect_link(first, second, true);
	/* In round 1 the reader has work pending, so it is the first to dial again. */
	if (round)
		op_send(second, first->site, VAST, 1, FI_TAGGED);
	script_deliver(first, second, VAST, 10 * MOMENT);
	expect_link(first, second, false);
	check_equal(actor_counters(first, NULL).breaks, 1);
	return !round;
}

/* Each request for memory or a descriptor fails in turn, at either end. */
static bool each_local_request_fails(unsigned round)
{
	struct sim_process *process;

	start_neighbours();
	process = (round % 2 ? first : second)->process;
	second->process->forbidden = SIM_CALL_COPY;
	process->failing_request = process->requests + 1 + round / 2;
	exchange_everything(first, second);
	oracle_run(MOMENT);
	return process->denials || round % 2 == 0;
}

/* Decides the transport of the next link. */
static void allow_local_links(bool allowed)
{
	first->process->forbidden = second->process->forbidden = allowed ? 0 : SIM_CALL_CONNECT;
}

static void start_on(bool is_local)
{
	start_neighbours();
	allow_local_links(is_local);
	script_deliver(first, second, SMALL, MOMENT);
	expect_link(first, second, is_local);
	allow_local_links(!is_local);
}

/* The link breaks at each step of every protocol, and the next has the other transport. */
static bool session_changes_transport(unsigned round)
{
	bool was_local = round % 2, is_under_way;

	start_on(was_local);
	exchange_everything(first, second);
	is_under_way = script_advance(round / 2);
	script_reset_all();
	exchange_everything(second, first);
	oracle_settle();
	expect_link(first, second, !was_local);
	return is_under_way || !was_local;
}

/* The keys in an offer mean nothing to the transport that replays it, so new ones are fetched. */
static bool offer_is_replayed_on_the_other_transport(unsigned round)
{
	struct fi_weft_counters counters;

	start_on(round);
	oracle_run(MOMENT);
	/* The sender is the last to learn of the break, so its offer goes out on the old link. */
	first->process->suspended_until = sim_now + MOMENT;
	script_reset_all();
	sim_run(MOMENT);
	/* On a local link only the ring holds this one's payload. */
	if (round)
		op_send(first, second->site, MEDIUM, 0, 0);
	script_deliver(first, second, VAST, 10 * MOMENT);
	counters = actor_counters(second, NULL);
	check(actor_counters(first, NULL).replays);
	check(counters.direct_bytes == VAST && !counters.copied_bytes);
	check_equal(counters.shm_single_copy_bytes, round ? 0 : VAST);
	check_equal(counters.breaks, 1);
	expect_link(first, second, !round);
	return !round;
}

/* The first offer that finds the window full is registered already, when its link breaks. */
static bool registered_for_one_transport_sent_on_the_other(unsigned round)
{
	const size_t size = 2000;
	struct fi_weft_counters counters;
	uint64_t offered;

	sim_set("PACKING", "0");
	sim_set("EAGER_LIMIT", "1k");
	start_on(round);
	second->process->suspended_until = sim_now + 2 * MOMENT;
	offered = actor_counters(first, NULL).frames_sent;
	for (int i = 0; i < OFFERS; i++)
		op_send(first, second->site, size, 0, FI_MATCH_COMPLETE);
	sim_run(MOMENT);
	offered = actor_counters(first, NULL).frames_sent - offered;
	check(offered && offered < OFFERS);
	script_reset_all();
	oracle_run(10 * MOMENT);
	oracle_settle();
	counters = actor_counters(second, NULL);
	check_equal(counters.direct_bytes, OFFERS * size);
	check_equal(counters.shm_single_copy_bytes, round ? 0 : counters.direct_bytes);
	check_equal(actor_counters(first, NULL).breaks, 1);
	return !round;
}

/* One receiver has a local and a remote sender. Each byte is counted once, for its transport. */
static bool bytes_are_counted_by_transport(unsigned round)
{
	const uint64_t slack = 1000;
	struct fi_weft_counters near, far, both;
	struct actor *remote;

	start_neighbours();
	remote = script_start(2);
	for (int i = 0; i < 2; i++) {
		op_send(second, first->site, VAST, 0, 0);
		op_send(second, first->site, MEDIUM, 0, 0);
		op_send(remote, first->site, LARGE, 0, 0);
		oracle_settle();
		/* The counts of a link outlive it. */
		if (round)
			script_reset_all();
		oracle_run(10 * MOMENT);
	}
	near = actor_counters(second, NULL), far = actor_counters(remote, NULL);
	both = actor_counters(first, NULL);
	check(near.shm_sent_bytes - 2 * (VAST + MEDIUM) < slack && !near.core_sent_bytes);
	check(far.core_sent_bytes - 2 * LARGE < slack && !far.shm_sent_bytes);
	check_equal(both.shm_received_bytes, near.shm_sent_bytes);
	check_equal(both.core_received_bytes, far.core_sent_bytes);
	check_equal(both.shm_sent_bytes, near.shm_received_bytes);
	check_equal(both.core_sent_bytes, far.core_received_bytes);
	check_equal(both.shm_single_copy_bytes, 2 * VAST);
	check(round || (both.connections == 2 && both.shm_connections == 1));
	return !round;
}

const struct sim_case local_path_cases[] = {
	{ CASE(neighbours_need_no_core), .sites = 2 },
	{ CASE(strangers_use_the_core), .sites = 2 },
	{ CASE(local_call_is_forbidden), .sites = 2 },
	{ CASE(local_calls_are_busy), .sites = 2 },
	{ CASE(crowd_waits_at_a_stopped_listener), .sites = 71, .only = "tcp-2.6-shared" },
	{ CASE(ring_cannot_grow), .sites = 2 },
	{ CASE(each_local_request_fails), .sites = 2, .only = "verbs-2.6-shared" },
	{ CASE(session_changes_transport), .sites = 2 },
	{ CASE(offer_is_replayed_on_the_other_transport), .sites = 2 },
	{ CASE(registered_for_one_transport_sent_on_the_other), .sites = 2 },
	{ CASE(bytes_are_counted_by_transport), .sites = 3 },
	{ 0 },
};
