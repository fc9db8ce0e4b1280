#include "transport/core/tcp_info.h"

#include <linux/sockios.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/ioctl.h>

/* tcp_info.tcpi_state; only <netinet/tcp.h> names it, and that lacks the byte counts. */
#define WEFT_TCP_ESTABLISHED 1
#define WEFT_KEEP_ALIVE_SECONDS 7
#define WEFT_KEEP_ALIVE_PROBES 3

bool weft_tcp_read_activity(struct fid_ep *ep, int socket, struct weft_link_activity *activity)
{
	struct tcp_info info = { 0 };
	socklen_t size = sizeof(info);
	int backlog;

	if (socket < 0 || getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size) ||
	    ioctl(socket, SIOCOUTQ, &backlog))
		return false;
	*activity =
		(struct weft_link_activity){ .connected = info.tcpi_state == WEFT_TCP_ESTABLISHED,
					     .backlog = (uint64_t)backlog,
					     .delivered = info.tcpi_bytes_acked,
					     .received = info.tcpi_bytes_received };
	/* tcpi_probes counts the probes of a closed window that the other host has not answered. */
	activity->is_window_closed =
		backlog && !info.tcpi_unacked && !info.tcpi_snd_wnd && info.tcpi_probes <= 1;
	return true;
}

void weft_tcp_keep_alive(struct fid_ep *ep, int socket, bool on)
{
	const int seconds = WEFT_KEEP_ALIVE_SECONDS, probes = WEFT_KEEP_ALIVE_PROBES, enabled = on;

	setsockopt(socket, IPPROTO_TCP, TCP_KEEPIDLE, &seconds, sizeof(seconds));
	setsockopt(socket, IPPROTO_TCP, TCP_KEEPINTVL, &seconds, sizeof(seconds));
	setsockopt(socket, IPPROTO_TCP, TCP_KEEPCNT, &probes, sizeof(probes));
	setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &enabled, sizeof(enabled));
}
