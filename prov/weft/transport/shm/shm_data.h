/* The data path of shared memory: sending packets, and polling the bell and the watched rings. */
#ifndef WEFT_SHM_DATA_H
#define WEFT_SHM_DATA_H

#include "transport/shm/shm_link.h"

/* The transport's operations of these names. */
enum weft_post weft_shm_send(struct weft_link *base, struct weft_packet *packet);
enum weft_post weft_shm_send_in_place(struct weft_link *base, struct weft_packet *packet,
				      const struct weft_payload *payload);
void weft_shm_recover(struct weft_link *base, struct weft_packet *packet);
size_t weft_shm_poll(struct weft_transport *transport);

/* Reports the records that a link's peer wrote before it went. Only while shm->reporting. */
void weft_shm_link_drain(struct weft_shm_link *link);

#endif
