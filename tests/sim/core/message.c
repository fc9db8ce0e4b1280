/* The messages that a channel carries. */
#include <stdlib.h>
#include <string.h>

#include "core/objects.h"

struct sim_message *sim_message_make(enum sim_kind kind, const void *data, size_t length)
{
	struct sim_message *message = malloc(sizeof(*message) + length);

	require(message, "no memory for the simulator");
	*message = (struct sim_message){ .kind = kind, .length = length };
	if (data)
		memcpy(message->data, data, length);
	return message;
}

struct sim_message *sim_message_edit(struct sim_message *message, const void *data, size_t length)
{
	struct sim_message *edited = sim_message_make(message->kind, data, length);

	edited->work = message->work;
	edited->status = message->status;
	edited->is_forged = true;
	sim_message_free(message);
	return edited;
}

static size_t extent(const struct sim_message *reply)
{
	size_t length = 0;

	for (size_t i = 0; i < SIM_READ_PIECES; i++)
		length += reply->ranges[i].length;
	return length;
}

size_t sim_message_size(const struct sim_message *message)
{
	return SIM_TCP_HEADER + (message->kind == SIM_REPLY ? extent(message) : message->length);
}

struct sim_message *sim_message_fetch(struct sim_message *reply)
{
	struct sim_message *filled = sim_message_make(SIM_REPLY, NULL, extent(reply));
	unsigned char *place = filled->data;

	for (size_t i = 0; i < SIM_READ_PIECES && reply->ranges[i].length; i++)
		place = mempcpy(place, reply->ranges[i].source, reply->ranges[i].length);
	filled->missing = reply->missing;
	sim_message_free(reply);
	return filled;
}

void sim_message_free(struct sim_message *message)
{
	if (message && message->info)
		fi_freeinfo(message->info);
	free(message);
}

void sim_messages_drop(struct sim_messages *messages)
{
	struct sim_message *message = TAILQ_FIRST(messages), *next;

	for (; message; message = next) {
		next = TAILQ_NEXT(message, entry);
		sim_message_free(message);
	}
	TAILQ_INIT(messages);
}
