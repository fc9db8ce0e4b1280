#include "transport/core/trailer.h"

#include "util/os.h"

void weft_trailers_open(struct weft_trailers *trailers, struct weft_transport *transport)
{
	const struct iovec memory = { trailers->words, sizeof(trailers->words) };
	struct weft_range range;

	trailers->mr =
		transport->ops->register_memory(transport, 0, &memory, FI_REMOTE_READ, &range);
	if (!trailers->mr)
		return;
	transport->trailers =
		(struct weft_trailer_table){ range.addr, range.key, weft_os_random() | 1 };
	for (unsigned i = 0; i < WEFT_TRAILER_WORDS; i++)
		trailers->words[i] = weft_trailer_word(transport->trailers.seed, i);
}
