/* What the untagged and tagged calls share. Inlined, each call keeps only the checks it needs. */
#ifndef WEFT_API_MESSAGE_H
#define WEFT_API_MESSAGE_H

#include "api/ep.h"
#include "engine/match.h"
#include "engine/transmit.h"

/* Receives complete when their data is in place, and always report CQ data. */
#define WEFT_RECEIVE_FLAGS (FI_COMPLETION | FI_MORE | FI_REMOTE_CQ_DATA | WEFT_LEVEL_FLAGS)

static weft_inline ssize_t weft_message_send(struct fid_ep *fid, struct weft_request request)
{
	struct weft_endpoint *endpoint = &weft_ep(fid)->engine;
	int ret = weft_ep_prepare(&request);

	if (weft_unlikely(ret))
		return ret;
	weft_domain_enter_fast(endpoint->domain);
	ret = weft_transmit_message(endpoint, &request);
	weft_domain_leave(endpoint->domain);
	return ret;
}

static inline ssize_t weft_message_receive(struct fid_ep *fid, struct weft_receive_request *request)
{
	struct weft_endpoint *endpoint = &weft_ep(fid)->engine;
	int ret = weft_ep_measure(request->iov, request->count, &request->size);

	if (weft_unlikely(ret))
		return ret;
	if (weft_unlikely(request->flags & FI_MULTI_RECV && request->count != 1))
		return -FI_EINVAL;
	weft_domain_enter_fast(endpoint->domain);
	if (weft_unlikely(request->flags & (FI_PEEK | FI_CLAIM))) {
		weft_domain_defer_cancel(endpoint->domain);
		ret = weft_match_probe(endpoint, request);
	} else {
		ret = weft_match_receive(endpoint, request);
	}
	weft_domain_leave(endpoint->domain);
	return ret;
}

#endif
