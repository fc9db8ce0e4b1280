#include "transport/core/trailer.h"

#include "util/os.h"

void weft_trailers_open(struct weft_trailers *trailers, struct weft_core *core)
{
	const struct iovec memory = { trailers->words, sizeof(trailers->words) };
	struct weft_range range;

	if (!weft_trailers_are_needed(core))
		return;
	trailers->mr = weft_core_register(core, &memory, FI_REMOTE_READ, &range);
	if (!trailers->mr)
		return;
	trailers->table =
		(struct weft_trailer_table){ range.addr, range.key, weft_os_random() | 1 };
	for (unsigned i = 0; i < WEFT_TRAILER_WORDS; i++)
		trailers->words[i] = weft_trailer_word(trailers->table.seed, i);
}

void weft_trailers_close(struct weft_trailers *trailers)
{
	if (trailers->mr)
		weft_core_deregister(trailers->mr);
}
