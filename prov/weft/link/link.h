/*
 * A link is one MSG endpoint of the core, from its dial until the last work posted on it has come
 * back. Its owner closes it exactly once and then forgets it.
 */
#ifndef WEFT_LINK_H
#define WEFT_LINK_H

#include "link/packet.h"
#include "wire/hello.h"

struct weft_listener;

struct weft_link {
	struct fid_ep *ep; /* NULL once closed, or while a thread opens it */
	struct weft_core *core;
	void *owner; /* NULL once closed */
	uint32_t id;
	uint32_t remote_id;
	unsigned refs;  /* the owner, and each piece of work in flight */
	unsigned sends; /* and reads */
	unsigned reads;
	int socket; /* the core's, or -1 */
	int failure;
	bool established;
	bool blocked; /* the owner wants to hear when a send or read completes */
	struct weft_list failed;
	struct weft_list early; /* buffers that came before it was established */
};

struct weft_read {
	struct weft_work work;
	void *owner;
	size_t size;
};

/* Each fills in hello's link and limits, and returns 0 or a cause. */
int weft_link_dial(struct weft_listener *from, const struct weft_addr *to, struct weft_hello *hello,
		   void *owner, struct weft_link **link);
/* If it fails, the request is still the caller's to reject. */
int weft_link_accept(struct weft_core *core, struct fi_info *request, struct weft_hello *hello,
		     void *owner, struct weft_link **link);

/* The rest of a dial, once its endpoint is open. Returns 0 or a cause. */
int weft_link_connect(struct weft_link *link, const struct fi_info *info, const uint8_t *hello);

void weft_link_establish(struct weft_link *link, uint32_t remote_id);

/* Once this returns, the core touches no memory on the link's behalf. */
void weft_link_close(struct weft_link *link);

/* Stops the posting, and keeps the first cause for weft_link_next_failed. */
void weft_link_fail(struct weft_link *link, int cause);
struct weft_link *weft_link_next_failed(struct weft_core *core);

void weft_link_free(struct weft_link *link);

static inline void weft_link_put(struct weft_link *link)
{
	if (weft_unlikely(--link->refs == 0))
		weft_link_free(link);
}

/* If not, the owner hears of it later, unless the link has nothing in flight. */
bool weft_link_has_room(struct weft_link *link);

/* These need weft_link_has_room, and return false if the core did not take the work. */
bool weft_link_send(struct weft_link *link, struct weft_packet *packet);
bool weft_link_read(struct weft_link *link, const struct iovec *into, struct fid_mr *mr,
		    const struct weft_range *from, void *owner);

/* Sets the queue sizes of a link in a core's info. */
void weft_link_size_queues(const struct weft_core *core, struct fi_info *info);

#endif
