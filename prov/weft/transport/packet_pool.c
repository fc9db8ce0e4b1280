#include "transport/packet_pool.h"

#include "wire/packet.h"

void weft_packet_pools_init(struct weft_packet_pools *pools, size_t longest,
			    const struct weft_pool_hooks *hooks)
{
	const size_t sizes[WEFT_PACKET_CLASSES] = { WEFT_PACKET_SHORT, 4096 + WEFT_PACKET_OVERHEAD,
						    WEFT_PACKET_MIN, longest };

	for (size_t i = 0; i < WEFT_PACKET_CLASSES; i++)
		weft_pool_init(&pools->classes[i], sizeof(struct weft_packet) + sizes[i], hooks);
}

size_t weft_packet_pools_fini(struct weft_packet_pools *pools)
{
	return weft_pools_fini(pools->classes, WEFT_PACKET_CLASSES);
}

bool weft_packet_pools_trim(struct weft_packet_pools *pools, struct weft_garbage **garbage)
{
	return weft_pools_trim(pools->classes, WEFT_PACKET_CLASSES, garbage);
}

struct weft_packet *weft_packet_borrow(struct weft_packet_pools *pools, size_t *pool)
{
	while (++*pool < WEFT_PACKET_CLASSES) {
		if (pools->classes[*pool].free)
			return weft_pool_get(&pools->classes[*pool]);
	}
	return NULL;
}
