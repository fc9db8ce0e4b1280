#include "engine/endpoint.h"

#include "engine/store.h"

void weft_endpoint_init(struct weft_endpoint *endpoint, struct weft_domain *domain,
			const struct fi_info *info)
{
	struct weft_port *port = &endpoint->port;
	const struct fi_tx_attr *tx = info->tx_attr;

	weft_port_init(port, &domain->hub);
	port->queue_limit = tx && tx->size ? tx->size : WEFT_TX_SIZE;
	port->order = tx ? tx->msg_order : 0;
	port->names_sources = endpoint->caps & FI_SOURCE;
	port->names_strangers = endpoint->caps & FI_SOURCE_ERR;
	endpoint->domain = domain;
	endpoint->min_multi_recv = WEFT_MIN_MULTI_RECV;
	for (size_t i = 0; i < weft_count(endpoint->inboxes); i++) {
		weft_posted_init(&endpoint->inboxes[i].posted);
		weft_unexpected_init(&endpoint->inboxes[i].unexpected);
	}
	weft_list_init(&endpoint->claimed);
	weft_hash_init(&endpoint->claims);
	weft_hash_init(&endpoint->offers);
	weft_store_review_credit(endpoint);
	weft_list_append(&domain->endpoints, &endpoint->node);
}

void weft_endpoint_fini(struct weft_endpoint *endpoint)
{
	weft_list_cut(&endpoint->node);
	for (size_t i = 0; i < weft_count(endpoint->inboxes); i++) {
		weft_posted_fini(&endpoint->inboxes[i].posted);
		weft_unexpected_fini(&endpoint->inboxes[i].unexpected);
	}
	weft_hash_fini(&endpoint->claims);
	weft_hash_fini(&endpoint->offers);
	weft_port_fini(&endpoint->port);
}
