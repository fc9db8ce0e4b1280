#include "transport/core/free_port.h"

#include "diag/log.h"
#include "discovery/port_range.h"
#include "transport/core/listener.h"
#include "transport/core/socket.h"

/*
 * The cores bind with SO_REUSEADDR, so two processes can bind one port. Whichever listens second
 * then fails with EADDRINUSE. That happens to about one in a hundred processes that start at once
 * and fill their range.
 */
#define WEFT_LISTEN_ATTEMPTS 64

static void weft_free_port_tell(const struct weft_core *core, const struct weft_port_range *range,
				const char *problem)
{
	char bounds[32] = "";

	if (range->is_in_force)
		snprintf(bounds, sizeof(bounds), " %d to %d", range->low, range->high);
	weft_log_always(FI_LOG_WARN, FI_LOG_EP_CTRL,
			"cannot listen on %s: the port range%s %s; change %s and %s\n",
			core->transport.interface, bounds, problem, range->low_variable,
			range->high_variable);
}

/* Tells the user if error is the fault of the port range. Returns the error to report. */
static int weft_free_port_explain(const struct weft_core *core, const union weft_sockaddr *address,
				  int error)
{
	const struct weft_port_range range = weft_port_range_read(core->traits.name);

	if (error == -FI_EACCES && range.is_in_force)
		weft_free_port_tell(core, &range, "has ports that only root may use");
	/*
	 * A full range gives the same error as an address that is not this host's, and as a
	 * wildcard for which the host has no address. The range may come from libfabric.conf, and
	 * not from the environment.
	 */
	if (error != -FI_EADDRNOTAVAIL ||
	    !(range.is_in_force || weft_sockaddr_is_concrete(address)) ||
	    !weft_socket_can_bind(address))
		return error;
	weft_free_port_tell(core, &range, "is full, and each endpoint on this host needs a port");
	return -FI_EADDRINUSE;
}

int weft_free_port_listen(struct weft_transport *transport, const union weft_sockaddr *sockaddr,
			  uint64_t session, void *owner, struct weft_listener **result)
{
	const struct weft_core *core = weft_core_of(transport);
	union weft_sockaddr address;
	int ret = weft_listener_open(transport, sockaddr, session, owner, result);

	if (!ret || core->traits.device)
		return ret;
	if (sockaddr)
		address = *sockaddr;
	else if (!weft_sockaddr_read(&address, core->info->src_addr, core->info->src_addrlen))
		return ret;
	if (weft_sockaddr_port(&address))
		return ret;
	for (int attempt = 1; ret == -FI_EADDRINUSE && attempt < WEFT_LISTEN_ATTEMPTS; attempt++)
		ret = weft_listener_open(transport, sockaddr, session, owner, result);
	return weft_free_port_explain(core, &address, ret);
}
