/* Setting up the oracle, polling the actors, and the checks at the end of a test. */
#include <sys/param.h>

#include "oracle/internal.h"
#include "world/log.h"

#define FIRST_GAP (4 * WEFT_US)
#define LONGEST_GAP (250 * WEFT_MS)

struct oracle oracle;

void oracle_open(unsigned variant, size_t site_count)
{
	sim_variant_open(variant);
	sim_log_watcher = rails_check_blame;
	oracle = (struct oracle){
		.sites = sim_keep(site_count * sizeof(struct site)),
		.site_count = site_count,
		.ops = oracle.ops,
		.time_limit = 200 * WEFT_SECOND,
		.slowest_rate = UINT64_MAX,
	};
	for (size_t i = 0; i < site_count; i++) {
		oracle.sites[i].index = i;
		oracle.sites[i].address = address_make(FIRST_HOST + i, SITE_PORT);
		oracle.sites[i].name = oracle.sites[i].address;
		oracle.sites[i].host = sim_host_open(FIRST_HOST + i);
	}
}

struct actor *oracle_living(size_t index)
{
	struct actor *actor = oracle.sites[index].actor;

	return actor && actor->state == ACTOR_LIVE ? actor : NULL;
}

uint64_t oracle_sum_counter(size_t offset)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < oracle.site_count; i++) {
		struct fi_weft_counters counters;

		if (!oracle_living(i))
			continue;
		counters = actor_counters(oracle_living(i), NULL);
		sum += *(const uint64_t *)((const char *)&counters + offset);
	}
	return sum;
}

void oracle_poll(void)
{
	for (size_t i = 0; i < oracle.site_count; i++) {
		if (actor_can_act(oracle_living(i)))
			actor_poll(oracle_living(i));
	}
}

/* Otherwise the service threads would stand by for applications that poll too rarely to keep up. */
static void prepare_to_sleep(void)
{
	for (size_t i = 0; i < oracle.site_count; i++) {
		struct actor *actor = oracle_living(i);
		struct fid *cq;

		if (!actor_can_act(actor))
			continue;
		sim_current = actor->process;
		cq = &actor->node.cq->fid;
		while (fi_trywait(actor->node.fabric, &cq, 1) == -FI_EAGAIN)
			actor_poll(actor);
	}
}

const struct op *oracle_run_until(const struct op *(*find_unfinished)(const struct op *),
				  const struct op *op, uint64_t duration)
{
	uint64_t limit = sim_now + duration;

	for (uint64_t gap = FIRST_GAP;; gap = MIN(2 * gap, LONGEST_GAP)) {
		const struct op *unfinished;

		oracle_poll();
		prepare_to_sleep();
		unfinished = find_unfinished ? find_unfinished(op) : NULL;
		if (sim_now >= limit || (find_unfinished && !unfinished))
			return unfinished;
		sim_run(MIN(gap, limit - sim_now));
	}
}

void oracle_run(uint64_t duration)
{
	oracle_run_until(NULL, NULL, duration);
}

static const struct op *if_pending(const struct op *op)
{
	return op->state == OP_PENDING ? op : NULL;
}

enum fi_weft_cause oracle_await(const struct op *op, uint64_t within)
{
	op_check(op, !oracle_run_until(if_pending, op, within), "does not end in time");
	return FI_WEFT_CAUSE(op->cause);
}

void oracle_close(void)
{
	oracle_settle();
	for (size_t i = 0; i < oracle.site_count; i++) {
		if (oracle_living(i))
			actor_close(oracle_living(i));
	}
	for (size_t i = 0; i < oracle.site_count; i++) {
		for (struct actor *actor = oracle.sites[i].actor; actor; actor = actor->predecessor)
			regions_free(actor);
	}
	EACH_OP (op)
		buffer_close(&op->buffer);
	sim_variant_close();
}
