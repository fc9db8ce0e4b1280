/* Bits that a rail flips in what it sends. */
#include "core/objects.h"

/* A dial's process is known only once it has arrived. */
static bool is_checked(const struct sim_channel *channel, const struct sim_message *message)
{
	const struct sim_listener *listener =
		message->kind == SIM_REQUEST ? sim_listener_find(channel->to->connection) : NULL;
	const struct sim_process *to = listener ? listener->fabric->process : channel->to->process;

	return channel->from->process->has_checksum || (to && to->has_checksum);
}

void sim_flips_strike(const struct sim_channel *channel, struct sim_message *message)
{
	struct sim_rail *from = channel->from->rail, *to = channel->to->rail;
	struct sim_flips *flips = &from->flips;
	size_t bit;

	if (!flips->left || from->host == to->host || !(flips->kinds >> message->kind & 1) ||
	    !message->length || message->length < flips->shortest ||
	    (flips->longest && message->length > flips->longest) || !is_checked(channel, message) ||
	    random_permille(flips->spared))
		return;
	bit = flips->has_bit         ? flips->bit % (8 * message->length)
	      : random_permille(500) ? random_spread(8 * message->length - 1)
				     : random_below(8 * message->length);
	sim_trace("rail %s flips bit %zu of %zu bytes", from->name, bit, message->length);
	message->data[bit / 8] ^= (unsigned char)(1 << bit % 8);
	flips->left--;
	sim_core.flips++;
	from->was_faulty = from->had_flip = to->had_flip = true;
	/* The first rail's domain takes a wildcard's connections, whichever interface they use. */
	to->host->rails->had_flip |= to->host->second != 0;
}
