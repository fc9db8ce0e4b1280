#include "oracle/script.h"

#include "oracle/internal.h"

#define EXPECTED 1
#define UNEXPECTED 2

void script_share_host(size_t count)
{
	sim_set("SHM", "1");
	for (size_t i = 1; i < count; i++)
		site_join(&oracle.sites[i], oracle.sites);
}

struct actor *script_start(size_t index)
{
	return actor_start(&oracle.sites[index]);
}

void script_deliver(struct actor *from, struct actor *to, size_t size, uint64_t within)
{
	const uint64_t tag = 1ULL << 40;
	struct op *receive = op_receive(to, from->site, size, tag, 0, FI_TAGGED);
	struct op *send = op_send(from, to->site, size, tag, FI_TAGGED | FI_DELIVERY_COMPLETE);

	op_check(send, !oracle_await(send, within), "fails: %s", send->text);
	op_check(receive, !oracle_await(receive, within), "fails: %s", receive->text);
}

void script_everything(struct actor *from, struct actor *to)
{
	struct site *site = to->site;

	op_receive(to, from->site, SMALL, EXPECTED, 0, FI_TAGGED);
	op_receive(to, from->site, LARGE, EXPECTED, 0, FI_TAGGED);
	op_receive(to, from->site, LARGE + 2 * SMALL, 0, 0, FI_MULTI_RECV);
	op_send(from, site, SMALL, UNEXPECTED, FI_TAGGED | AS_INJECT);
	op_send(from, site, SMALL, EXPECTED, FI_TAGGED | FI_DELIVERY_COMPLETE);
	op_send(from, site, LARGE, UNEXPECTED, FI_TAGGED);
	op_send(from, site, LARGE, EXPECTED, FI_TAGGED);
	op_send(from, site, SMALL, 0, 0);
	op_send(from, site, LARGE, 0, 0);
	op_atomic(from, site, FI_READ);
	op_access(from, site, OP_WRITE, SMALL, FI_REMOTE_CQ_DATA, FI_WEFT_OK);
	op_access(from, site, OP_WRITE, LARGE, 0, FI_WEFT_OK);
	op_access(from, site, OP_READ, SMALL, 0, FI_WEFT_OK);
	op_access(from, site, OP_READ, LARGE, 0, FI_WEFT_OK);
	op_atomic(from, site, 0);
}

void script_receive_the_unexpected(struct actor *from, struct actor *to)
{
	op_receive(to, from->site, SMALL, UNEXPECTED, 0, FI_TAGGED);
	op_receive(to, from->site, LARGE, UNEXPECTED, 0, FI_TAGGED);
}

bool script_advance(unsigned steps)
{
	while (steps && sim_step(sim_now + MOMENT))
		steps--;
	return !steps;
}

void script_reset_all(void)
{
	for (struct sim_connection *each = sim_core.newest; each; each = each->previous)
		sim_connection_reset(each, WEFT_US, WEFT_US);
	sim_local_reset_all();
}
