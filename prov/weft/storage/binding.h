/*
 * A binding is the completion queue and counter to which an endpoint reports one kind of operation.
 * The worker's lock must be held.
 */
#ifndef WEFT_BINDING_H
#define WEFT_BINDING_H

#include "storage/counter.h"
#include "storage/cq_ring.h"

enum weft_binding_kind {
	WEFT_BINDING_SEND,
	WEFT_BINDING_RECEIVE,
	WEFT_BINDING_READ,
	WEFT_BINDING_WRITE,
	WEFT_BINDING_REMOTE_READ,
	WEFT_BINDING_REMOTE_WRITE,
	WEFT_BINDINGS,
};

struct weft_binding {
	struct weft_cq *cq;           /* the worker's part of the bound queue, or NULL */
	struct weft_counter *counter; /* the bound counter, or NULL */
};

/* Writes a success into a reserved entry. */
static weft_inline void weft_binding_write(const struct weft_binding *binding,
					   const struct fi_cq_tagged_entry *entry, fi_addr_t source)
{
	struct weft_cq *cq = binding->cq;
	struct weft_completion *completion = weft_cq_push(cq);

	completion->entry = *entry;
	completion->source = source;
	completion->cause = 0;
	weft_wait_signal(cq->wait);
}

/* Writes an error into a reserved entry. peer may be NULL. */
static inline void weft_binding_write_error(const struct weft_binding *binding,
					    const struct fi_cq_tagged_entry *entry,
					    fi_addr_t source, int cause,
					    const struct weft_addr *peer, size_t overflow)
{
	struct weft_completion *completion = weft_cq_push(binding->cq);

	*completion = (struct weft_completion){
		.entry = *entry, .source = source, .cause = cause, .overflow = overflow
	};
	completion->has_peer = peer;
	if (peer)
		completion->peer = *peer;
	weft_wait_signal(binding->cq->wait);
}

#endif
