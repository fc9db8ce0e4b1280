#include "receive/directed.h"

#include "receive/match.h"

static void weft_directed_regroup(struct weft_peer *peer)
{
	struct weft_endpoint *endpoint = peer->endpoint;
	bool filed = false;

	weft_list_each (node, &peer->receives) {
		struct weft_posting *posting =
			&weft_owner(node, struct weft_receive, directed)->posting;

		posting->pattern.from = peer->holder;
		filed |= posting->tables & WEFT_POSTING_IN_PATTERNS;
	}
	for (size_t i = 0; i < weft_count(endpoint->matcher.inboxes); i++) {
		if (filed)
			weft_posted_refile(&endpoint->matcher.inboxes[i].posted);
		if (peer->counters.unexpected_depth)
			weft_unexpected_reindex(&endpoint->matcher.inboxes[i].unexpected);
	}
	weft_list_each_safe (node, &peer->receives)
		weft_match_again(endpoint, weft_owner(node, struct weft_receive, directed));
}

static size_t weft_directed_fail(struct weft_peer *peer, int cause)
{
	size_t failed = 0;

	for (; !weft_list_empty(&peer->receives); failed++)
		weft_receive_end(peer->endpoint,
				 weft_owner(peer->receives.next, struct weft_receive, directed),
				 cause);
	return failed;
}

const struct weft_endpoint_hooks weft_directed_hooks = { weft_directed_regroup,
							 weft_directed_fail };
