/* Where an endpoint reports one kind of operation. The domain's lock must be held. */
#ifndef WEFT_OUTLET_H
#define WEFT_OUTLET_H

#include "obj/counter.h"
#include "obj/cq.h"

enum weft_outlet_kind {
	WEFT_OUTLET_SEND,
	WEFT_OUTLET_RECEIVE,
	WEFT_OUTLET_READ,
	WEFT_OUTLET_WRITE,
	WEFT_OUTLET_REMOTE_READ,
	WEFT_OUTLET_REMOTE_WRITE,
	WEFT_OUTLETS,
};

struct weft_outlet {
	struct weft_cq *cq;
	struct weft_counter *counter;
};

/* Writes a success into a reserved entry. */
static weft_inline void weft_outlet_write(const struct weft_outlet *outlet,
					  const struct fi_cq_tagged_entry *entry, fi_addr_t source)
{
	struct weft_completion *completion = weft_cq_push(outlet->cq);

	completion->entry = *entry;
	completion->source = source;
	completion->cause = 0;
}

/* Writes an error into a reserved entry. peer may be NULL. */
static inline void weft_outlet_write_error(const struct weft_outlet *outlet,
					   const struct fi_cq_tagged_entry *entry, fi_addr_t source,
					   int cause, const struct weft_addr *peer, size_t overflow)
{
	struct weft_completion *completion = weft_cq_push(outlet->cq);

	*completion = (struct weft_completion){
		.entry = *entry, .source = source, .cause = cause, .overflow = overflow
	};
	completion->has_peer = peer;
	if (peer)
		completion->peer = *peer;
}

#endif
