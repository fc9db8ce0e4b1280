#include "matching/inbox.h"

void weft_matcher_init(struct weft_matcher *matcher)
{
	matcher->min_multi_recv = WEFT_MIN_MULTI_RECV;
	for (size_t i = 0; i < weft_count(matcher->inboxes); i++) {
		weft_posted_init(&matcher->inboxes[i].posted);
		weft_unexpected_init(&matcher->inboxes[i].unexpected);
	}
	weft_list_init(&matcher->claimed);
	weft_hash_init(&matcher->claims);
	weft_hash_init(&matcher->offers);
}

void weft_matcher_fini(struct weft_matcher *matcher)
{
	for (size_t i = 0; i < weft_count(matcher->inboxes); i++) {
		weft_posted_fini(&matcher->inboxes[i].posted);
		weft_unexpected_fini(&matcher->inboxes[i].unexpected);
	}
	weft_hash_fini(&matcher->claims);
	weft_hash_fini(&matcher->offers);
}
