/* Reads and writes that the target's device serves under a lease, and how leases end. */
#include <rdma/fi_rma.h>

#include "cases/cases.h"

#define QUARTER (256 << 10)
#define BATCH 6
/* Above the key of any region that the oracle opens. */
#define DIRECT_KEY (1ULL << 40)

static struct actor *initiator, *target;

static void start(bool initiator_writes, bool target_writes)
{
	sim_set("NATIVE_WRITES", initiator_writes ? "1" : "0");
	initiator = script_start(0);
	sim_set("NATIVE_WRITES", target_writes ? "1" : "0");
	target = script_start(1);
}

static struct op *finish(struct op *op)
{
	check(op);
	oracle_await(op, 5 * MOMENT);
	return op;
}

/* Makes the first access to a new region of the target's. */
static struct op *first_access(enum op_kind kind, size_t size)
{
	return finish(op_access(initiator, target->site, kind, size, 0, FI_WEFT_OK));
}

static struct op *revisit(const struct op *first, enum op_kind kind, uint64_t flags)
{
	return op_revisit(initiator, first, kind, flags, FI_WEFT_OK);
}

static void stop(struct actor *actor)
{
	actor->process->suspended_until = sim_now + 5 * WEFT_SECOND;
}

static bool stopped_target_is_read_and_written(unsigned round)
{
	struct op *first;

	start(true, true);
	first = first_access(round & 1 ? OP_WRITE : OP_READ, round & 2 ? QUARTER : SMALL);
	stop(target);
	for (int i = 0; i < 100; i++)
		finish(revisit(first, i % 2 ? OP_WRITE : OP_READ, 0));
	check(oracle_total(rma_native) == 100);
	return round < 3;
}

static bool native_writes_need_both_sides(unsigned round)
{
	struct op *first;

	start(round == 1, round == 2);
	first = first_access(OP_WRITE, SMALL);
	finish(revisit(first, OP_WRITE, 0));
	check(!oracle_total(rma_native));
	finish(revisit(first, OP_READ, 0));
	check(oracle_total(rma_native) == 1);
	return round < 2;
}

static bool no_lease_without_zero_copy(unsigned round)
{
	sim_set("ZERO_COPY", round ? "0" : "1");
	initiator = script_start(0);
	sim_set("ZERO_COPY", round ? "1" : "0");
	target = script_start(1);
	finish(revisit(first_access(OP_READ, SMALL), OP_READ, 0));
	check(!oracle_total(rma_native) && !oracle_total(leases));
	return !round;
}

/* The oracle demands the right cause of each. */
static bool mistakes_cost_no_connection(unsigned round)
{
	enum op_kind kind = round & 1 ? OP_WRITE : OP_READ;
	struct op *first;

	start(true, true);
	first = first_access(kind, round & 2 ? QUARTER : SMALL);
	finish(op_revisit(initiator, first, kind, 0, FI_WEFT_BAD_RANGE));
	check(oracle_total(leases) == 1);
	op_revoke(first);
	check(!oracle_total(leases));
	finish(revisit(first, kind, 0));
	check(!oracle_total(breaks));
	expect_no_warning();
	return round < 3;
}

/* The device would serve the closed key for ever, so only the link's end protects the memory. */
static bool stopped_holder_loses_its_lease(unsigned round)
{
	struct op *first;
	uint64_t began;

	sim_core.keys_linger = true;
	start(true, true);
	first = first_access(OP_READ, SMALL);
	stop(initiator);
	began = sim_now;
	op_revoke(first);
	check(sim_now - began < 300 * WEFT_MS);
	initiator->process->suspended_until = sim_now;
	finish(revisit(first, round ? OP_WRITE : OP_READ, 0));
	return !round;
}

/* Posts ordered accesses to two leased regions, short and long. */
static void post_batch(bool is_ordered, struct op *firsts[2])
{
	oracle.orders = is_ordered;
	sim_core.keys_linger = true;
	start(true, true);
	firsts[0] = first_access(OP_WRITE, SMALL);
	firsts[1] = first_access(OP_WRITE, LARGE);
	oracle_run(5 * MOMENT);
	for (size_t i = 0; i < 2; i++) {
		struct op *op = revisit(firsts[i], OP_WRITE, 0);

		for (int left = BATCH; left; left--)
			op = op_follow(op, left % 3 ? OP_WRITE : OP_READ);
	}
}

static bool batch_is_broken_at_every_step(unsigned round)
{
	struct op *firsts[2];
	bool more;

	post_batch(round & 1, firsts);
	more = script_advance(round / 2) && oracle.pending[OP_READ] + oracle.pending[OP_WRITE];
	script_reset_all();
	oracle_settle();
	check(round > 1 || oracle_total(rma_reissued));
	return more;
}

/* Only a long transfer in software, which follows once the lease is gone, may cost the link. */
static bool region_closes_at_every_step(unsigned round)
{
	struct op *firsts[2];
	bool more;

	post_batch(true, firsts);
	more = script_advance(round / 2) && oracle.pending[OP_READ] + oracle.pending[OP_WRITE];
	op_revoke(firsts[round & 1]);
	oracle_settle();
	check(round & 1 || !oracle_total(breaks));
	return more;
}

/* The target of a long write has no frame to send but the LEASE, which it may fail to write. */
static bool lease_is_given_up_at_every_allocation(unsigned round)
{
	struct op *op;

	start(false, false);
	script_deliver(initiator, target, SMALL, MOMENT);
	op = op_access(initiator, target->site, OP_WRITE, LARGE, 0, FI_WEFT_OK);
	check(op);
	target->process->failing_request = target->process->requests + round + 1;
	check_equal(oracle_await(op, 5 * WEFT_SECOND), FI_WEFT_OK);
	return target->process->denials;
}

/* With the target stopped, nothing that it has not taken in may be overtaken. */
static bool native_access_keeps_its_place(unsigned round)
{
	struct op *first, *later;

	oracle.orders = round & 1;
	start(false, false);
	first = first_access(OP_READ, SMALL);
	stop(target);
	if (round & 2) {
		op_send(initiator, target->site, SMALL, 0, 0);
		later = revisit(first, OP_READ, oracle.orders ? 0 : FI_FENCE);
	} else {
		later = op_follow(revisit(first, OP_WRITE, 0), OP_READ);
	}
	oracle_run(5 * MOMENT);
	check(later->state == OP_PENDING);
	return round < 3;
}

/* A fence also holds back what follows it, here behind a send that has completed already. */
static bool fence_holds_back_later_accesses(unsigned round)
{
	struct op *first, *later;

	start(false, false);
	first = first_access(OP_READ, SMALL);
	stop(target);
	op_send(initiator, target->site, SMALL, 0, AS_INJECT);
	op_send(initiator, target->site, SMALL, 0, FI_FENCE);
	later = revisit(first, OP_READ, 0);
	oracle_run(5 * MOMENT);
	check(later->state == OP_PENDING);
	oracle_await(later, 6 * WEFT_SECOND);
	oracle_run(5 * MOMENT);
	stop(target);
	op_send(initiator, target->site, SMALL, 0, AS_INJECT);
	finish(revisit(first, OP_READ, 0));
	return false;
}

/* Only the first write needs an answer, to learn that no lease comes with it. */
static bool writes_without_a_lease_are_quiet(unsigned round)
{
	struct op *first;
	uint64_t frames;

	initiator = script_start(0);
	sim_set("ZERO_COPY", "0");
	target = script_start(1);
	first = first_access(OP_WRITE, SMALL);
	frames = actor_counters(target, initiator->site).frames_sent;
	finish(revisit(first, OP_WRITE, 0));
	check_equal(actor_counters(target, initiator->site).frames_sent, frames);
	return false;
}

static bool ordered_writes_share_a_round_trip(unsigned round)
{
	struct op *op;
	uint64_t sends;

	oracle.orders = true;
	start(true, true);
	op = first_access(OP_WRITE, SMALL);
	oracle_run(5 * MOMENT);
	sends = sim_core.sends;
	op = revisit(op, OP_WRITE, 0);
	for (int i = 0; i < BATCH; i++)
		op = op_follow(op, OP_WRITE);
	check(actor_counters(initiator, target->site).rma_started == BATCH + 2);
	finish(op);
	check(sim_core.sends == sends);
	return false;
}

static unsigned registrations;

static void count_registration(void)
{
	registrations++;
}

/* Moves the buffer to or from the region of an access, behind the oracle's back. */
static void move_directly(const struct op *access, char *buffer, void *descriptor, bool is_write)
{
	uint64_t key = fi_mr_key(op_region_mr(access));
	struct fid_cntr *counter = initiator->counters[is_write ? OP_WRITE : OP_READ];
	struct fi_cq_tagged_entry entry;

	sim_current = initiator->process;
	must(is_write ? fi_write(initiator->ep, buffer, QUARTER, descriptor, 1, 0, key, buffer)
		      : fi_read(initiator->ep, buffer, QUARTER, descriptor, 1, 0, key, buffer));
	sim_run(MOMENT);
	sim_current = initiator->process;
	check(fi_cq_read(initiator->node.cq, &entry, 1) == 1 && entry.op_context == buffer);
	must(fi_cntr_set(counter, fi_cntr_read(counter) - 1));
}

/* Writes back what it has read. Returns the calls that registered or deregistered meanwhile. */
static unsigned count_registrations(const struct op *access, char *buffer, void *descriptor)
{
	registrations = 0;
	sim_core.slow_call = count_registration;
	move_directly(access, buffer, descriptor, false);
	move_directly(access, buffer, descriptor, true);
	sim_core.slow_call = NULL;
	return registrations;
}

/* A descriptor that is wrong, stale or not one at all only costs a registration. */
static bool regions_are_registered_once(unsigned round)
{
	static char buffer[QUARTER];
	struct fid_mr *whole, *half;
	struct op *first;
	void *descriptor;

	start(round, round);
	first = first_access(OP_READ, QUARTER);
	sim_current = initiator->process;
	must(fi_mr_reg(initiator->node.domain, buffer, QUARTER, FI_READ | FI_WRITE, 0, 0, 0, &whole,
		       NULL));
	must(fi_mr_reg(initiator->node.domain, buffer, QUARTER / 2, FI_READ | FI_WRITE, 0, 0, 0,
		       &half, NULL));
	descriptor = fi_mr_desc(whole);
	check(count_registrations(first, buffer, descriptor));
	check(!count_registrations(first, buffer, descriptor));
	check(count_registrations(first, buffer, fi_mr_desc(half)));
	check(count_registrations(first, buffer, (void *)1));
	close_object(whole);
	close_object(half);
	check(count_registrations(first, buffer, descriptor));
	return !round;
}

/* Without a descriptor, an access of this size is copied through a stage. */
static bool short_access_uses_its_region(unsigned round)
{
	static char buffer[4096];
	struct fi_cq_tagged_entry entry;
	struct fid_mr *mr;
	uint64_t key;

	start(false, false);
	key = fi_mr_key(op_region_mr(first_access(OP_READ, sizeof(buffer))));
	sim_current = initiator->process;
	must(fi_mr_reg(initiator->node.domain, buffer, sizeof(buffer) >> (round == 2), FI_READ, 0,
		       0, 0, &mr, NULL));
	must(fi_read(initiator->ep, buffer, sizeof(buffer), round ? fi_mr_desc(mr) : NULL, 1, 0,
		     key, buffer));
	sim_run(MOMENT);
	sim_current = initiator->process;
	check_equal(fi_cq_read(initiator->node.cq, &entry, 1), 1);
	must(fi_cntr_set(initiator->counters[OP_READ], 1));
	close_object(mr);
	check_equal(oracle_total(rma_native), 1);
	check_equal(oracle_total(direct_bytes), round == 1 ? sizeof(buffer) : 0);
	return round < 2;
}

static bool refresh_ends_the_lease(unsigned round)
{
	struct op *first;

	start(false, false);
	first = first_access(OP_READ, SMALL);
	sim_current = target->process;
	must(fi_mr_refresh(op_region_mr(first), NULL, 0, 0));
	check(!oracle_total(leases));
	finish(revisit(first, OP_READ, 0));
	check(oracle_total(leases) == 1 && !oracle_total(breaks));
	return false;
}

static bool short_access_is_discarded_without_a_break(unsigned round)
{
	start(true, true);
	revisit(first_access(OP_READ, SMALL), round ? OP_WRITE : OP_READ, 0);
	actor_close(initiator);
	oracle_run(MOMENT);
	expect_no_warning();
	return !round;
}

static bool cancel_ends_a_native_access(unsigned round)
{
	struct op *op;

	start(true, true);
	op = first_access(OP_READ, round & 2 ? QUARTER : SMALL);
	initiator->site->host->silent_until = sim_now + 3 * WEFT_SECOND;
	op = revisit(op, round & 1 ? OP_WRITE : OP_READ, 0);
	op_cancel(op);
	check(oracle_await(op, WEFT_SECOND) == FI_WEFT_CANCELED);
	return round < 3;
}

/* Registers memory at the target, behind the oracle's back. */
static struct fid_mr *expose(void *memory, size_t size, uint64_t key)
{
	struct fid_mr *mr;

	sim_current = target->process;
	must(fi_mr_reg(target->node.domain, memory, size, FI_REMOTE_READ, 0, key, 0, &mr, NULL));
	return mr;
}

static void read_first_word(struct fid_mr *mr)
{
	struct fi_cq_tagged_entry entry;
	uint64_t word, end = sim_now + 5 * WEFT_SECOND;
	ssize_t count;

	sim_current = initiator->process;
	must(fi_read(initiator->ep, &word, sizeof(word), NULL, 1, 0, fi_mr_key(mr), &word));
	do {
		check(sim_now < end);
		sim_run(WEFT_MS);
		sim_current = initiator->process;
	} while ((count = fi_cq_read(initiator->node.cq, &entry, 1)) == -FI_EAGAIN);
	check_equal(count, 1);
	must(fi_cntr_set(initiator->counters[OP_READ], 0));
}

/* Each locks a whole page, and pins may take a quarter of the limit. */
static bool tiny_regions_leave_room_to_lock(unsigned round)
{
	static uint64_t words[600];
	struct fid_mr *mrs[weft_count(words)];
	struct sim_process *process = site_process(&oracle.sites[1]);

	process->lock_limit = 4 * MIB;
	initiator = script_start(0);
	target = actor_open(&oracle.sites[1], process);
	for (size_t i = 0; i < weft_count(words); i++) {
		mrs[i] = expose(&words[i], sizeof(*words), DIRECT_KEY + i);
		read_first_word(mrs[i]);
	}
	check_equal(oracle_total(leases), process->lock_limit / 4 / WEFT_PAGE);
	sim_current = process;
	for (size_t i = 0; i < weft_count(words); i++)
		close_object(mrs[i]);
	return false;
}

static void register_slowly(void)
{
	if (sim_current != target->process)
		return;
	registrations++;
	weft_os_pause(WEFT_SECOND / 2);
}

/* A device may take long to refuse a large region, and the answer to the access waits for that. */
static bool slow_refusal_is_seldom_repeated(unsigned round)
{
	static char memory[4 * MIB];
	struct fid_mr *mr;

	start(false, false);
	script_deliver(initiator, target, SMALL, MOMENT);
	mr = expose(memory, sizeof(memory), DIRECT_KEY);
	target->process->lock_limit = target->process->locked + sizeof(memory) / 2;
	registrations = 0;
	sim_core.slow_call = register_slowly;
	for (int i = 0; i < 10; i++) {
		read_first_word(mr);
		sim_run(WEFT_SECOND / 2);
	}
	sim_core.slow_call = NULL;
	check_equal(registrations, 1);
	target->process->lock_limit = SIZE_MAX;
	sim_run(60 * WEFT_SECOND);
	read_first_word(mr);
	check_equal(oracle_total(leases), 1);
	sim_current = target->process;
	close_object(mr);
	return false;
}

const struct sim_case lease_cases[] = {
	{ CASE(stopped_target_is_read_and_written), .sites = 2, .only = "verbs" },
	{ CASE(native_writes_need_both_sides), .sites = 2, .only = "verbs" },
	{ CASE(no_lease_without_zero_copy), .sites = 2, .only = "verbs" },
	{ CASE(mistakes_cost_no_connection), .sites = 2, .only = "verbs" },
	{ CASE(stopped_holder_loses_its_lease), .sites = 2, .only = "verbs" },
	{ CASE(batch_is_broken_at_every_step), .sites = 2, .only = "verbs-2.6" },
	{ CASE(region_closes_at_every_step), .sites = 2, .only = "verbs-1.17" },
	{ CASE(lease_is_given_up_at_every_allocation), .sites = 2, .only = "verbs" },
	{ CASE(native_access_keeps_its_place), .sites = 2, .only = "verbs" },
	{ CASE(fence_holds_back_later_accesses), .sites = 2, .only = "verbs" },
	{ CASE(writes_without_a_lease_are_quiet), .sites = 2, .only = "verbs" },
	{ CASE(ordered_writes_share_a_round_trip), .sites = 2, .only = "verbs" },
	{ CASE(regions_are_registered_once), .sites = 2, .only = "verbs" },
	{ CASE(short_access_uses_its_region), .sites = 2, .only = "verbs" },
	{ CASE(refresh_ends_the_lease), .sites = 2, .only = "verbs" },
	{ CASE(short_access_is_discarded_without_a_break), .sites = 2, .only = "verbs" },
	{ CASE(cancel_ends_a_native_access), .sites = 2, .only = "verbs" },
	{ CASE(tiny_regions_leave_room_to_lock), .sites = 2, .only = "verbs-2.6-shared" },
	{ CASE(slow_refusal_is_seldom_repeated), .sites = 2, .only = "verbs-2.6-shared" },
	{ 0 },
};
