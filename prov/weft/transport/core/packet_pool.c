#include "transport/core/packet_pool.h"

#include "wire/packet.h"

void weft_packet_pools_init(struct weft_core *core, const struct weft_pool_hooks *hooks)
{
	const size_t sizes[WEFT_PACKET_CLASSES] = { 304, 4096 + WEFT_PACKET_OVERHEAD,
						    WEFT_PACKET_MIN, core->packet_size };

	for (size_t i = 0; i < WEFT_PACKET_CLASSES; i++)
		weft_pool_init(&core->packets[i], sizeof(struct weft_packet) + sizes[i], hooks);
}

struct weft_packet *weft_packet_borrow(struct weft_core *core, size_t *pool)
{
	while (++*pool < WEFT_PACKET_CLASSES) {
		if (core->packets[*pool].free)
			return weft_pool_get(&core->packets[*pool]);
	}
	return NULL;
}

int weft_packet_shortage(const struct weft_core *core, size_t size)
{
	return weft_core_cause(core, core->packets[weft_packet_pool(core, size)].error,
			       FI_WEFT_NO_MEMORY);
}
