#include "transport/core/trailer.h"

#include "transport/core/core.h"
#include "util/os.h"

void weft_trailers_open(struct weft_core *core)
{
	struct weft_trailers *trailers = &core->trailers;
	struct weft_transport *transport = &core->transport;
	struct weft_trailer_table *table = &transport->runtime->trailers;
	const struct iovec memory = { trailers->words, sizeof(trailers->words) };
	struct weft_range range;

	/* The tcp cores give a registration the key that is asked for, and offsets as addresses. */
	if (table->seed)
		core->next_key = table->key;
	trailers->mr =
		transport->ops->register_memory(transport, 0, &memory, FI_REMOTE_READ, &range);
	if (!trailers->mr)
		return;
	if (table->seed)
		core->next_key = weft_os_random() >> 1;
	else
		*table = (struct weft_trailer_table){ range.addr, range.key, weft_os_random() | 1 };
	transport->has_trailers = range.addr == table->addr && range.key == table->key;
	for (unsigned i = 0; i < WEFT_TRAILER_WORDS; i++)
		trailers->words[i] = weft_trailer_word(table->seed, i);
}
