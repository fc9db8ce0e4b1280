/*
 * A link is one MSG endpoint of the core, from its dial until the last work posted on it has come
 * back. Its owner closes it exactly once and then forgets it.
 */
#ifndef WEFT_CORE_LINK_H
#define WEFT_CORE_LINK_H

#include "transport/core/packet_pool.h"
#include "transport/core/tcp_info.h"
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
	unsigned trailers;    /* asked for so far */
	int socket;           /* the core's, or -1 */
	int socket_hint;      /* the descriptor that a dial's socket probably got */
	unsigned lost_errors; /* the event queue's count, when the link was opened */
	int failure;
	bool established;
	bool kept_alive; /* by TCP, while its dial waits to be accepted */
	bool blocked;    /* the owner wants to hear when a send or read completes */
	struct weft_list failed;
	struct weft_list early; /* buffers that came before it was established */
};

struct weft_read {
	struct weft_work work;
	void *owner;
	size_t size;
	size_t in_flight;   /* bytes in the link's reads when it was posted, its own included */
	uint64_t posted_at; /* on the system's clock */
	uint64_t trailer, expected_trailer; /* equal if it is whole, or has no trailer */
};

/* What to read, and for whom. */
struct weft_read_request {
	struct iovec into;
	struct fid_mr *mr; /* of into, or NULL */
	struct weft_range from;
	const struct weft_trailer_table *trailers; /* the peer's */
	void *owner;
	size_t in_flight;
	uint64_t now;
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
bool weft_link_read(struct weft_link *link, const struct weft_read_request *request);

/*
 * Whether a link that is not yet established is with the peer's host, where it waits its turn. The
 * core then reports it if that host goes away, and dialing again would only lengthen the queue.
 */
bool weft_link_is_queued(struct weft_link *link);

/* How the link's bytes move. Of a device's link only the backlog is known, as 0 or not. */
struct weft_link_activity weft_link_sample(const struct weft_link *link);

/* The address of our end of an established link. False if the core does not tell. */
bool weft_link_source(const struct weft_link *link, struct weft_addr *source);

/* Sets the queue sizes of a link in a core's info. */
void weft_link_size_queues(const struct weft_core *core, struct fi_info *info);

#endif
