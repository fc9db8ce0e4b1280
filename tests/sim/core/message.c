/* What travels in a lane. */
#include <stdlib.h>
#include <string.h>

#include "core/objects.h"

struct sim_message *sim_message_make(enum sim_kind kind, const void *data, size_t length)
{
	struct sim_message *message = malloc(sizeof(*message) + length);

	sim_check(message, "no memory for the simulator");
	*message = (struct sim_message){ .kind = kind, .length = length };
	if (length)
		memcpy(message->data, data, length);
	return message;
}

struct sim_message *sim_message_edit(struct sim_message *message, const void *data, size_t length)
{
	struct sim_message *edited = sim_message_make(message->kind, data, length);

	edited->work = message->work;
	edited->is_forged = true;
	sim_message_free(message);
	return edited;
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
