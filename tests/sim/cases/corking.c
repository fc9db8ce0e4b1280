/* When a packet is kept open for further frames, and when that is given up. */
#include "cases/cases.h"

/* Sends two messages, and computes. Returns whether the second was held back meanwhile. */
static bool send_twice(struct actor *from, struct actor *to, uint64_t work)
{
	uint64_t sends = sim_core.sends;
	bool late;
	struct op *receive;

	op_receive(to, from->site, SMALL, 0, 0, 0);
	receive = op_receive(to, from->site, SMALL, 0, 0, 0);
	op_send(from, to->site, SMALL, 0, 0);
	op_send(from, to->site, SMALL, 0, 0);
	late = sim_core.sends - sends < 2;
	sim_run(work);
	check(!oracle_await(receive, MOMENT));
	script_deliver(to, from, SMALL, MOMENT);
	return late;
}

/* Send, send, compute for 40 microseconds: the second message was once held back every time. */
static bool short_computation_ends_corking(unsigned round)
{
	struct actor *sender = script_start(0), *receiver = script_start(1);
	unsigned late = 0;

	script_deliver(sender, receiver, SMALL, MOMENT);
	for (int i = 0; i < 500; i++)
		late += send_twice(sender, receiver, 40 * WEFT_US);
	check(late && late <= 10);
	return false;
}

/* A phase in which corks did not pay must not cost a later stream its packing for long. */
static bool long_bursts_bring_corking_back(unsigned round)
{
	struct actor *sender = script_start(0), *receiver = script_start(1);
	uint64_t sends = 0;

	script_deliver(sender, receiver, SMALL, MOMENT);
	for (int i = 0; i < 600; i++)
		send_twice(sender, receiver, 40 * WEFT_US);
	for (int burst = 0; burst < 25; burst++) {
		sends = sim_core.sends;
		for (int i = 0; i < 30; i++) {
			op_receive(receiver, sender->site, SMALL, 0, 0, 0);
			op_send(sender, receiver->site, SMALL, 0, 0);
		}
		sends = sim_core.sends - sends;
		oracle_run(MOMENT);
	}
	check(sends < 10);
	return false;
}

const struct sim_case corking_cases[] = {
	{ CASE(short_computation_ends_corking), .sites = 2, .is_long = true },
	{ CASE(long_bursts_bring_corking_back), .sites = 2, .is_long = true },
	{ 0 },
};
