#include "transport/core/opener.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <unistd.h>

#include "transport/core/listener.h"
#include "transport/core/socket.h"
#include "util/os.h"

#define WEFT_OPENERS 64

/*
 * The core's info with a dial's own addresses and queue sizes. It borrows the rest from the
 * domain's, where fi_dupinfo would make a dozen allocations.
 */
struct weft_route {
	struct fi_info info;
	struct fi_tx_attr tx_attr;
	struct fi_rx_attr rx_attr;
	struct fi_ep_attr ep_attr;
	union weft_sockaddr source, destination;
};

struct weft_opening {
	struct weft_list node;
	struct weft_core *core;
	struct weft_link *link;
	struct weft_route route;
	uint8_t hello[WEFT_HELLO_SIZE];
	pthread_t thread;
	/* The thread's, until done. */
	struct fid_ep *ep;
	int result;
	int socket_hint;
	atomic_bool done;
};

/* Without a descriptor for a new connection, librdmacm says that it has no memory. */
static int weft_opening_true_error(const struct weft_core *core)
{
	int probe = fcntl(core->doorbell.bell, F_DUPFD_CLOEXEC, 0);

	if (probe < 0)
		return errno == EMFILE ? -FI_EMFILE : -FI_ENOMEM;
	close(probe);
	return -FI_ENOMEM;
}

static void weft_opening_open(struct weft_opening *opening)
{
	opening->socket_hint = weft_socket_predict(opening->core);
	opening->result = fi_endpoint(opening->core->domain, &opening->route.info, &opening->ep,
				      opening->link);
	if (opening->result == -FI_ENOMEM && opening->core->traits.device)
		opening->result = weft_opening_true_error(opening->core);
}

static void *weft_opening_run(void *arg)
{
	struct weft_opening *opening = arg;

	weft_opening_open(opening);
	opening->done = true;
	weft_doorbell_ring(&opening->core->doorbell);
	return NULL;
}

static void weft_opening_end(struct weft_opening *opening)
{
	struct weft_link *link = opening->link;
	int cause = 0;

	if (opening->result) {
		cause = weft_core_cause(opening->core, opening->result, FI_WEFT_BROKEN);
	} else if (link->owner) {
		link->ep = opening->ep;
		link->socket_hint = opening->socket_hint;
		cause = weft_link_connect(link, &opening->route.info, opening->hello);
	} else {
		fi_close(&opening->ep->fid);
	}
	if (cause)
		weft_link_fail(link, cause);
	weft_link_put(link);
	weft_os_free(opening);
}

static void weft_opener_launch(struct weft_core *core)
{
	struct weft_list *node;

	while (core->openers < WEFT_OPENERS && (node = weft_list_pop(&core->unopened))) {
		struct weft_opening *opening = weft_owner(node, struct weft_opening, node);

		if (!opening->link->owner) {
			opening->result = -FI_ECANCELED;
		} else if (core->traits.open_blocks &&
			   !weft_os_thread_start(&opening->thread, "weft-dial", weft_opening_run,
						 opening)) {
			weft_list_append(&core->opening, node);
			core->openers++;
			continue;
		} else {
			weft_opening_open(opening);
		}
		weft_opening_end(opening);
	}
}

static void weft_route_init(struct weft_route *route, const struct weft_listener *from,
			    const struct weft_addr *to)
{
	struct fi_info *info = &route->info;

	*info = *from->core->info;
	info->next = NULL;
	route->tx_attr = *info->tx_attr;
	route->rx_attr = *info->rx_attr;
	route->ep_attr = *info->ep_attr;
	info->tx_attr = &route->tx_attr;
	info->rx_attr = &route->rx_attr;
	info->ep_attr = &route->ep_attr;
	weft_link_size_queues(from->core, info);
	weft_listener_route(from, to, &route->source, &route->destination);
	info->src_addr = &route->source;
	info->src_addrlen = weft_sockaddr_size(&route->source);
	info->dest_addr = &route->destination;
	info->dest_addrlen = weft_sockaddr_size(&route->destination);
}

int weft_opener_start(struct weft_link *link, const struct weft_listener *from,
		      const struct weft_addr *to, const struct weft_hello *hello)
{
	struct weft_opening *opening = weft_os_alloc(sizeof(*opening));

	if (!opening)
		return FI_WEFT_NO_MEMORY;
	opening->core = link->core;
	opening->link = link;
	atomic_init(&opening->done, false);
	weft_route_init(&opening->route, from, to);
	weft_hello_encode(hello, opening->hello);
	link->refs++;
	weft_list_append(&link->core->unopened, &opening->node);
	weft_opener_launch(link->core);
	return 0;
}

static void weft_opener_join(struct weft_core *core, bool wait)
{
	weft_list_each_safe (node, &core->opening) {
		struct weft_opening *opening = weft_owner(node, struct weft_opening, node);

		if (!wait && !opening->done)
			continue;
		pthread_join(opening->thread, NULL);
		weft_list_cut(node);
		core->openers--;
		weft_opening_end(opening);
	}
	weft_opener_launch(core);
}

void weft_opener_collect(struct weft_core *core)
{
	weft_opener_join(core, false);
}

void weft_opener_finish(struct weft_core *core)
{
	weft_opener_join(core, true);
}
