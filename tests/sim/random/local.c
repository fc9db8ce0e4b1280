/* Draws what helps and hinders shared memory between the processes of one host. */

#include "random/plan.h"
#include "transport/shm/bell.h"

/* A ring that cannot grow loses its link, which is logged. Other forbidden calls are silent. */
static unsigned draw_call(void)
{
	unsigned call = 1U << random_below(SIM_CALLS);

	return plan.severity == NO_FAULTS ? call & ~SIM_CALL_GROW : call;
}

void plan_local_process(struct sim_process *process)
{
	sim_set("SHM", random_permille(60) ? "0" : "1");
	process->user += random_permille(40);
	process->has_user_namespace = random_permille(40);
	process->pid_namespace = random_permille(150) ? 1 + random_below(2) : 0;
	process->pid_is_reused = random_permille(500);
	process->processor = random_below(3);
	if (random_permille(200))
		process->forbidden |= SIM_CALL_COPY;
	if (random_permille(80))
		process->forbidden |= draw_call();
	if (plan.severity != NO_FAULTS && random_permille(250))
		process->call_failure_rate = random_spread(300);
	sim_trace("%s is user %u in namespaces %d and %u; calls %#x and %u in 1000 fail",
		  process->name, process->user, process->has_user_namespace, process->pid_namespace,
		  process->forbidden, process->call_failure_rate);
}

static void reset_a_link(void)
{
	struct sim_pair *pair = sim_local.newest;

	while (pair && (pair->has_ended || random_permille(200)))
		pair = pair->previous;
	if (!pair || !plan.resets_left)
		return;
	plan.resets_left--;
	sim_pair_reset(pair);
}

/* The next link of a session may then have another transport than the last. */
static void change_what_is_forbidden(struct sim_process *process)
{
	if (process->forbidden && random_permille(700))
		process->forbidden = 0;
	else
		process->forbidden |= random_permille(250) ? SIM_CALL_COPY : draw_call();
	sim_trace("the calls %#x of %s fail", process->forbidden, process->name);
}

/* Records may then wait until their link is found silent, which takes the whole budget. */
static void garble_bell(const struct sim_process *process)
{
	struct sim_file *bell = sim_local_bell(process);
	uint64_t words[sizeof(struct weft_bell) / sizeof(uint64_t)] = { 0 };

	if (!bell || plan.outage_left < WEFT_SECOND)
		return;
	plan.outage_left = 0;
	sim_trace("the bell of %s is garbled", process->name);
	for (size_t i = random_below(2); i < weft_count(words); i++)
		words[i] = random_permille(500) ? random_next() : 0;
	sim_local.may_miss_wakes = true;
	sim_file_write(bell, 0, words, sizeof(words));
}

/* Dials back off meanwhile, so it may cost twice as long as it lasts. */
static void fill_queues(struct sim_process *process)
{
	uint64_t duration = random_spread(plan.outage_left / 2);

	plan.outage_left -= 2 * duration;
	process->busy_calls = random_permille(500) ? SIM_CALL_CONNECT : SIM_CALL_SEND;
	process->busy_until = sim_now + duration;
	sim_trace("the calls %#x of %s are busy for %.6f s", process->busy_calls, process->name,
		  (double)duration / WEFT_SECOND);
}

void local_fault_step(struct actor *actor)
{
	uint64_t choice = random_below(100);

	if (choice < 4) {
		garble_bell(actor->process);
		return;
	}
	if (choice < 50)
		change_what_is_forbidden(actor->process);
	else if (choice < 65)
		fill_queues(actor->process);
	if (choice >= 20)
		reset_a_link();
}
