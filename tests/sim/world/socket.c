/* The simulated tcp core has no sockets for the provider to find. */
#include "transport/core/socket.h"

__typeof__(weft_socket_adopt) __wrap_weft_socket_adopt;
__typeof__(weft_socket_adopt_listener) __wrap_weft_socket_adopt_listener;

int __wrap_weft_socket_adopt(struct weft_core *core, struct fid_ep *ep)
{
	return -1;
}

void __wrap_weft_socket_adopt_listener(struct weft_core *core, struct fid_pep *pep)
{
}
