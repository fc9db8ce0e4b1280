/* The simulated tcp core has no sockets for the provider to find. */
#include "transport/core/socket.h"

__typeof__(weft_socket_adopt) __wrap_weft_socket_adopt;
__typeof__(weft_socket_adopt_listener) __wrap_weft_socket_adopt_listener;
__typeof__(weft_socket_can_bind) __wrap_weft_socket_can_bind;

int __wrap_weft_socket_adopt(struct weft_core *core, struct fid_ep *ep)
{
	return -1;
}

void __wrap_weft_socket_adopt_listener(struct weft_core *core, struct fid_pep *pep)
{
}

bool __wrap_weft_socket_can_bind(const union weft_sockaddr *address)
{
	return false;
}
