/* The live provider's matching, step by step against two plain lists. */
#include <string.h>

#include "input.h"
#include "oracle/script.h"

#define SENDERS 3
#define MOST_STEPS 200
#define ARRIVAL (200 * WEFT_US)

static struct list {
	struct op *ops[MOST_STEPS];
	size_t count;
} posted, unexpected;

static struct input input;
static struct actor *receiver;

static bool matches(const struct op *receive, const struct op *send)
{
	return (receive->flags & FI_TAGGED) == (send->flags & FI_TAGGED) &&
	       (receive->tag | receive->ignore) == (send->tag | receive->ignore) &&
	       (!receive->site || receive->site == send->actor->site);
}

static struct op *take(struct list *list, size_t index)
{
	struct op *op = list->ops[index];

	memmove(list->ops + index, list->ops + index + 1,
		(--list->count - index) * sizeof(struct op *));
	return op;
}

/* Four bits of the input, spread over a word as MPI spreads context, source and tag. */
static uint64_t spread(uint8_t bits)
{
	return (bits & 3) | (uint64_t)(bits >> 2 & 1) << 32 | (uint64_t)(bits >> 3 & 1) << 63;
}

static void send_message(uint8_t choice)
{
	struct actor *sender = oracle.sites[1 + choice % SENDERS].actor;
	uint64_t flags = (choice & 0xe0 ? FI_TAGGED : 0) | (choice & 0x18 ? 0 : FI_MATCH_COMPLETE);
	struct op *send = op_send(sender, receiver->site, SMALL, spread(input_byte(&input)),
				  flags | FI_REMOTE_CQ_DATA);
	size_t index = 0;

	oracle_run(ARRIVAL);
	while (index < posted.count && !matches(posted.ops[index], send))
		index++;
	require(send->match == (index < posted.count ? take(&posted, index) : NULL),
		"send %u meets the wrong receive", send->id);
	if (!send->match)
		unexpected.ops[unexpected.count++] = send;
}

static void receive_message(uint8_t choice, uint64_t flags)
{
	struct site *from = choice % 4 ? &oracle.sites[choice % 4] : NULL;
	uint8_t bits = input_byte(&input);
	uint64_t ignore = (choice & 4 ? spread(bits >> 4) : 0) | (choice & 8 ? 1ULL << 60 : 0);
	struct op *receive = op_receive(receiver, from, SMALL, spread(bits),
					choice & 0xf0 ? ignore : ~0ULL, flags);
	size_t index = 0;

	oracle_run(ARRIVAL);
	while (index < unexpected.count && !matches(receive, unexpected.ops[index]))
		index++;
	if (index < unexpected.count) {
		require(receive->state == OP_DONE, "receive %u misses its message", receive->id);
		if (flags != (FI_TAGGED | FI_PEEK))
			require(take(&unexpected, index)->match == receive,
				"receive %u takes the wrong message", receive->id);
		return;
	}
	require(receive->state == (flags & FI_PEEK ? OP_FAILED : OP_PENDING),
		"receive %u finds what is not there", receive->id);
	if (!(flags & FI_PEEK))
		posted.ops[posted.count++] = receive;
}

static void cancel(struct list *list, uint8_t choice)
{
	struct op *op;

	if (!list->count || list->ops[choice % list->count]->state != OP_PENDING)
		return;
	op = take(list, choice % list->count);
	op_cancel(op);
	require(oracle_await(op, MOMENT) == FI_WEFT_CANCELED, "cannot cancel %u", op->id);
}

static void take_step(void)
{
	static const uint64_t receives[] = { FI_TAGGED,
					     FI_TAGGED,
					     FI_TAGGED,
					     0,
					     FI_TAGGED | FI_PEEK,
					     FI_TAGGED | FI_PEEK | FI_CLAIM,
					     FI_TAGGED | FI_PEEK | FI_DISCARD };
	uint8_t kind = input_byte(&input) % 16, choice = input_byte(&input);

	if (kind < weft_count(receives))
		receive_message(choice, receives[kind]);
	else if (kind < 14)
		send_message(choice);
	else
		cancel(kind == 14 ? &posted : &unexpected, choice);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	input = (struct input){ bytes, size };
	posted.count = unexpected.count = 0;
	sim_world_open(0, "the fuzzer with the input that it has saved");
	oracle_open(0, 1 + SENDERS);
	sim_core.latency = 0;
	sim_set("PACKING", "0");
	receiver = script_start(0);
	for (size_t i = 1; i <= SENDERS; i++)
		script_deliver(script_start(i), receiver, SMALL, MOMENT);
	for (int steps = 0; steps < MOST_STEPS && input.left; steps++)
		take_step();
	oracle_close();
	sim_world_close();
	return 0;
}
