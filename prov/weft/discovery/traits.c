#include "discovery/traits.h"

#include <strings.h>

#include <rdma/fabric.h>

#include "util/macros.h"
#include "wire/hello.h"
#include "wire/packet.h"

/* A built-in provider's major version is libfabric's, as 100 * major + minor. */
#define WEFT_TCP_TAKES_OVER_NET 118

static const struct weft_traits weft_verbs = {
	.name = "verbs",
	.eager_limit = 16 << 10,
	.window_bytes = 1 << 20,
	.read_chunk = 1 << 20,
	.send_depth = 32,
	.window = 32,
	.link_receives = 16,
	.srx_min = 64,
	.srx_spare = 8,
	.srx_max = 32767,
	.device = true,
	.open_blocks = true,
};

/*
 * A socket that stalls in mid-packet occupies a shared receive buffer, so srx_max leaves room for
 * one buffer for each link.
 */
static const struct weft_traits weft_tcp = {
	.name = "tcp",
	.eager_limit = 64 << 10,
	.packed_bytes = 128 << 10,
	.window_bytes = 4 << 20,
	.read_chunk = 4 << 20,
	.send_depth = 256,
	.window = 256,
	.link_receives = 4,
	.srx_min = 9,
	.srx_spare = 2,
	.srx_max = 65536,
};

bool weft_traits_find(const char *name, unsigned version, struct weft_traits *traits)
{
	if (!strcasecmp(name, "verbs")) {
		*traits = weft_verbs;
	} else if (!strcasecmp(name, "tcp")) {
		*traits = weft_tcp;
		traits->eq_covers_cq = FI_MAJOR(version) >= WEFT_TCP_TAKES_OVER_NET;
	} else if (!strcasecmp(name, "net")) {
		*traits = weft_tcp;
		traits->name = "net";
		traits->eq_covers_cq = true;
		traits->eq_is_fabric_wide = true;
	} else {
		return false;
	}
	return true;
}

size_t weft_traits_eager_limit(const struct weft_traits *traits, const struct weft_params *params)
{
	return params->eager_limit == WEFT_PARAM_AUTO ? traits->eager_limit : params->eager_limit;
}

size_t weft_traits_packet_size(const struct weft_traits *traits, const struct weft_params *params)
{
	size_t eager = weft_traits_eager_limit(traits, params);
	size_t payload = weft_max(eager, weft_min(2 * eager, traits->packed_bytes));

	return weft_max(payload + WEFT_PACKET_OVERHEAD, WEFT_PACKET_MIN) / WEFT_HELLO_PACKET_UNIT *
	       WEFT_HELLO_PACKET_UNIT;
}
