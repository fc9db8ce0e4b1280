/* sim_random FIRST COUNT: random workloads and faults, each decided by its seed. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "random/plan.h"
#include "support/gpu.h"
#include "support/key.h"
#include "support/relocation.h"
#include "world/log.h"
#include "world/service.h"

#define PROGRESS_EVERY 20000
/* One seed in so many has GPUs; with WEFT_TEST_GPU=standin all do. */
#define GPU_EVERY 5
/* One seed in so many has a key; with WEFT_TEST_KEY all do. */
#define KEY_EVERY 7
/* In one seed of so many, most processes ask for checksums; with WEFT_TEST_CHECKSUM in all. */
#define CHECKSUM_EVERY 8
/* Descriptors or queue pairs: enough for a dial and an accept, and for what a local one passes. */
#define LEAST_ROOM 4

/* How many seeds have come to each of these. */
static struct {
	uint64_t local_links, failovers, stripes, parks, natives, reissues, gpus, gids, mismatches;
} seen;

struct plan plan;

static void draw_setting(unsigned permille, const char *name, const char *const values[3])
{
	sim_set(name, random_permille(permille) ? values[random_below(3)] : "");
}

static void draw_settings(struct sim_process *process)
{
	draw_setting(300, "EAGER_LIMIT", (const char *[]){ "0", "1k", "20k" });
	draw_setting(200, "UNEXPECTED_BUDGET", (const char *[]){ "0", "2k", "64k" });
	draw_setting(80, "UNEXPECTED_CAP", (const char *[]){ "1", "4k", "64k" });
	draw_setting(200, "CORE_CQ_SIZE", (const char *[]){ "2k", "4k", "8k" });
	draw_setting(300, "SPARE_BUFFERS", (const char *[]){ "0", "6", "40" });
	draw_setting(
		300, "RECEIVE_MODE",
		(const char *[]){ "link", "link", sim_core.srx_limit < 256 ? "auto" : "shared" });
	draw_setting(300, "PACKING", (const char *[]){ "0", "0", "1" });
	draw_setting(plan.transfer_share ? 50 : 300, "ZERO_COPY",
		     (const char *[]){ "0", "0", "1" });
	draw_setting(200, "FAIL_RECEIVES", (const char *[]){ "1", "1", "0" });
	draw_setting(850, "NATIVE_WRITES", (const char *[]){ "1", "1", "1" });
	draw_setting(plan.has_checksums ? 700 : 0, "CHECKSUM", (const char *[]){ "1", "1", "1" });
	setenv("FI_AV_REMOVE_CLEANUP", random_permille(200) ? "1" : "0", 1);
	plan_local_process(process);
	oracle.orders = random_permille(300);
	oracle.queue_size = random_permille(100) ? 1 + random_below(8) : 0;
	oracle.budget = plan.has_budgets && random_permille(750) ? 2 + random_spread(6) : 0;
	sim_set("WORKERS", random_permille(800) ? "4" : "1");
}

/*
 * Limits that the process finds out only by running into them. They leave room for a few links, and
 * for what each worker opens for its first local one.
 */
static void draw_limits(struct sim_process *process)
{
	size_t room = LEAST_ROOM + random_below(6);

	if (!plan.has_budgets || plan.severity == NO_FAULTS || random_permille(800))
		return;
	for (size_t i = 0; i < oracle.site_count; i++)
		room += oracle.sites[i].housemate && oracle.sites[i].actor->process == process ? 2
											       : 0;
	if (random_permille(700))
		process->descriptors_taken =
			process->descriptor_limit - process->descriptors - room;
	if (random_permille(700))
		process->queue_pair_limit = LEAST_ROOM + random_below(3);
}

static bool has_faults(struct sim_host *host)
{
	return MAX(sim_host_faulty_until(host), sim_rail_sound_from(host->rails)) > sim_now;
}

void plan_start(struct site *site)
{
	struct sim_process *process = site_process(site);

	if (!site->housemate) {
		draw_settings(process);
		if (plan.severity != NO_FAULTS && random_permille(150))
			process->lock_limit = (size_t)(8 << 20) << random_below(3);
		/* On five rails, queues of a size that the user has fixed take all of 8 MiB. */
		if (process->lock_limit == 8 << 20 && site->host->rail_count >= 5)
			sim_set("CORE_CQ_SIZE", "");
		/* Over iWARP an overrun breaks the link, which a healthy run must not see. */
		process->lacks_tokens = !sim_core.is_iwarp && random_permille(50) &&
					!plan.has_key && !plan.has_checksums;
	}
	if (actor_open(site, process) && plan.severity == RESOURCE_FAULTS && random_permille(600)) {
		process->denial_rate = random_spread(300);
		process->pinning_denial_rate = random_spread(1000);
	}
	for (size_t i = 0; i < oracle.site_count; i++)
		site->actor->routes[i].uses_alias =
			oracle.sites[i].has_alias && random_permille(500);
	if (has_faults(site->host) && site->actor->predecessor->is_impaired)
		actor_impair(site->actor);
}

static size_t draw_site_count(void)
{
	if (random_permille(30))
		return 5 + random_below(12);
	if (plan.has_budgets && random_permille(850))
		return 3 + random_spread(3);
	return random_permille(600) ? 2 : 1 + plan.has_rails + random_below(4 - plan.has_rails);
}

static void draw_plan(void)
{
	static const enum severity severities[] = { NO_FAULTS,        TRANSIENT_FAULTS,
						    TRANSIENT_FAULTS, FATAL_FAULTS,
						    FATAL_FAULTS,     FATAL_FAULTS,
						    RESOURCE_FAULTS };
	static const size_t sizes[] = { 300, 3000, 20000, 20000, 70000, 70000, 150000 };
	static const int srx_limits[] = { 0, 15, 256, 256, 1023 };
	static const uint64_t times[] = { 3 * WEFT_US, 30 * WEFT_US, 300 * WEFT_US, 3 * WEFT_MS };

	/* Where nothing may fail, a rail that stays dead shows most. */
	plan.severity =
		plan.has_rails && random_permille(250) ? TRANSIENT_FAULTS : RANDOM_PICK(severities);
	plan.fault_rate = plan.severity == NO_FAULTS ? 0 : 20 + random_spread(250);
	plan.rail_fault_rate = plan.has_rails && plan.fault_rate ? 30 + random_below(100) : 0;
	plan.steps = 10 + random_below(random_permille(50) ? 400 : 70);
	plan.longest_gap = RANDOM_PICK(times);
	plan.largest = random_permille(3) ? 5 << 20 : RANDOM_PICK(sizes);
	sim_core.latency = RANDOM_PICK(times);
	sim_core.quirks = random_permille(500) ? random_spread(500) : 0;
	sim_core.is_iwarp = random_permille(300);
	sim_core.drop_rate = random_permille(500) ? random_below(1000) : 0;
	sim_core.srx_limit = random_permille(300) ? RANDOM_PICK(srx_limits) : sim_core.srx_limit;
	sim_core.keys_linger = random_permille(700);
	plan.transfer_share = plan.has_rails && random_permille(400) ? 4 + random_below(10) : 0;
	plan.shares_hosts = random_permille(plan.transfer_share ? 100 : plan.has_rails ? 350 : 700);
	plan.revisit_rate = random_permille(400) ? 300 : 30;
	oracle.descriptor_rate = random_permille(500) ? 400 : 0;
	sim_local.lag_rate = random_permille(300) ? 500 : 0;
	sim_service_delay = RANDOM_PICK(times);
	sim_set("SILENCE_TIMEOUT", "6s");
	oracle.time_limit = 5 * plan.silence_timeout;
}

/* Each use of a buffer is on the host or on either GPU. */
static void *draw_place(const void *buffer)
{
	return random_permille(300) ? (void *)buffer
				    : standin_twin(buffer, random_below(STANDIN_GPUS));
}

static void draw_gpus(void)
{
	relocation = draw_place;
	sim_core.takes_gpus = random_permille(400);
	if (random_permille(100))
		plan.largest = weft_max(plan.largest, 700000);
	seen.gpus++;
}

/* Steps run from a timer, so that other actors keep working while one lingers in fi_close. */
static void take_step(struct sim_timer *timer)
{
	struct actor *actor = plan_site()->actor;

	if (sim_now < plan.paused_until || plan.is_waiting) {
		sim_timer_set(timer, MAX(plan.paused_until, sim_now + 100 * WEFT_US));
		return;
	}
	if (--plan.steps)
		sim_timer_set(timer,
			      sim_now +
				      (random_permille(400) ? 0 : random_spread(plan.longest_gap)));
	if (plan.severity >= FATAL_FAULTS &&
	    random_permille(plan.severity == RESOURCE_FAULTS ? 40 : 15)) {
		sim_core_reveal_resets();
		plan.paused_until = sim_now + plan.silence_timeout / 2;
	}
	if (plan.has_checksums && plan.fault_rate && random_permille(100))
		fault_flips(actor);
	if (random_permille(plan.fault_rate))
		fault_step();
	else if (random_permille(plan.rail_fault_rate) && actor->state == ACTOR_LIVE)
		rail_fault_step(actor);
	else if (actor_can_act(actor))
		traffic_step(actor);
}

/*
 * Even without faults a connection may be lost. A cancel may close one to get its buffer back, and
 * where names differ from addresses, a dialer may abandon a dial that was already accepted.
 */
static bool may_lose_connections(void)
{
	for (size_t i = 0; i < oracle.op_count; i++) {
		if (oracle.ops[i]->was_aborted)
			return true;
	}
	for (size_t i = 0; i < oracle.site_count; i++) {
		if (!address_same_host(&oracle.sites[i].name, &oracle.sites[i].address))
			return true;
	}
	return false;
}

static void check_no_warning(void)
{
	/*
	 * The oracle has checked that our dials over such a rail lead nowhere. Behind a firewall,
	 * the peer's own dial may then bring it back.
	 */
	unsigned lost = sim_log_count(NULL, "does not reach");
	unsigned expected = sim_log_count(NULL, "UNEXPECTED_") + lost +
			    MIN(lost, sim_log_count(NULL, "reaches peer"));

	if (may_lose_connections())
		expected += sim_log_count(NULL, "lost the connection");
	else
		require(!oracle_total(breaks) && !oracle_total(failovers),
			"a healthy run counts a break");
	require(sim_log_count(NULL, "") == expected, "a healthy run warns: %s",
		sim_log_find(NULL, ""));
}

/*
 * Decided by the seed's number, and with no draw. An endpoint with an InfiniBand address cannot
 * listen on several networks.
 */
static bool suits_infiniband(uint64_t seed)
{
	for (size_t i = 0; i < oracle.site_count; i++) {
		if (oracle.sites[i].host->second)
			return false;
	}
	return sim_core.transport == SIM_VERBS && !sim_core.is_iwarp &&
	       seed / SIM_VARIANTS % 3 == 2;
}

/*
 * Where one side's dials are dropped, mending a link can take a second. Many flips in a row would
 * then outlast the silence timeout, and rightly fail the work.
 */
static void limit_flips(void)
{
	for (size_t i = 0; i < oracle.site_count; i++) {
		if (oracle.sites[i].host->firewall || oracle.sites[i].host->gateway)
			plan.flips_left = 4;
	}
}

static void run(const char *program, uint64_t seed)
{
	struct sim_timer driver = { .fire = take_step };
	unsigned variant = seed % SIM_VARIANTS;

	sim_world_open(seed, "%s %" PRIu64 " 1", program, seed);
	sim_trace("%s", sim_variant_name(variant));
	plan = (struct plan){ .silence_timeout = 6 * WEFT_SECOND,
			      .outage_left = 1200 * WEFT_MS,
			      .resets_left = 12,
			      .flips_left = 12,
			      .rail_faults_left = 6 };
	plan.has_rails = random_permille(300);
	plan.has_budgets = random_permille(200);
	oracle_open(variant, draw_site_count());
	plan.has_key = seed / SIM_VARIANTS % KEY_EVERY == KEY_EVERY - 1 || getenv("WEFT_TEST_KEY");
	plan.has_checksums = seed / SIM_VARIANTS % CHECKSUM_EVERY == CHECKSUM_EVERY - 1 ||
			     getenv("WEFT_TEST_CHECKSUM");
	use_key(plan.has_key ? JOB_KEY : NULL);
	draw_plan();
	plan_network();
	limit_flips();
	if (seed / SIM_VARIANTS % GPU_EVERY == GPU_EVERY - 1 || gpu_mode() == GPU_STANDIN)
		draw_gpus();
	sim_core.is_infiniband = suits_infiniband(seed);
	for (size_t i = 0; i < oracle.site_count; i++)
		plan_start(&oracle.sites[i]);
	for (struct sim_process *each = sim_newest_process; each; each = each->previous)
		draw_limits(each);
	if (plan.has_rails)
		plan_introductions();
	sim_timer_set(&driver, sim_now);
	while (plan.steps)
		sim_step(SIM_NEVER);
	sim_timer_stop(&plan.rma_fault);
	oracle_settle();
	fault_end_flips();
	/* When a rail's ban ends, even an idle connection moves back. */
	if (random_permille(50) && !sim_log_count(NULL, "keeps damaging data"))
		oracle_idle(plan.silence_timeout);
	if (plan.severity == NO_FAULTS)
		check_no_warning();
	seen.local_links += sim_local.newest != NULL;
	seen.failovers += oracle_total(failovers) != 0;
	seen.stripes += oracle_total(striped_bytes) != 0;
	seen.parks += oracle_total(parks) != 0;
	seen.natives += oracle_total(rma_native) != 0;
	seen.reissues += oracle_total(rma_reissued) != 0;
	seen.mismatches += oracle_total(checksum_mismatches) != 0;
	seen.gids += sim_core.is_infiniband;
	oracle_close();
	sim_world_close();
}

int main(int argc, char **argv)
{
	uint64_t first, count = argc == 3 ? strtoull(argv[2], NULL, 10) : 0, operations = 0;

	if (!count) {
		fprintf(stderr, "usage: %s FIRST_SEED COUNT\n", argv[0]);
		return 2;
	}
	first = strtoull(argv[1], NULL, 10);
	for (uint64_t done = 1; done <= count; done++) {
		run(argv[0], first + done - 1);
		operations += oracle.op_count;
		if (done % PROGRESS_EVERY == 0 || done == count) {
			printf("%" PRIu64 " seeds from %" PRIu64 " pass, with %" PRIu64
			       " operations; %" PRIu64 " have local links, %" PRIu64
			       " fail over, %" PRIu64 " stripe, %" PRIu64 " park, %" PRIu64
			       " use leases, %" PRIu64 " lose one in use, %" PRIu64
			       " have InfiniBand addresses, %" PRIu64 " have GPUs, %" PRIu64
			       " catch a flipped bit\n",
			       done, first, operations, seen.local_links, seen.failovers,
			       seen.stripes, seen.parks, seen.natives, seen.reissues, seen.gids,
			       seen.gpus, seen.mismatches);
			fflush(stdout);
		}
	}
	return 0;
}
