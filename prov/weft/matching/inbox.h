/*
 * The queues in which an endpoint's receives and messages wait for each other. The worker's lock
 * must be held.
 */
#ifndef WEFT_INBOX_H
#define WEFT_INBOX_H

#include "matching/posted.h"
#include "matching/unexpected.h"

/* The default of FI_OPT_MIN_MULTI_RECV, which is also ofi_rxm's. */
#define WEFT_MIN_MULTI_RECV ((size_t)16 << 10)

/* The two queues for one kind of message, tagged or untagged. */
struct weft_inbox {
	struct weft_posted posted;         /* receives that wait for a message */
	struct weft_unexpected unexpected; /* messages that wait for a receive */
};

/* An endpoint's matching state. receive/match.c and receive/store.c work on it. */
struct weft_matcher {
	struct weft_inbox inboxes[2]; /* untagged, tagged */
	size_t min_multi_recv;        /* FI_OPT_MIN_MULTI_RECV */
	bool min_multi_recv_set;      /* the application has set that option */
	bool warned;                  /* the user has been warned of the exceeded budget */
	size_t stored;                /* bytes that unexpected messages take */
	struct weft_list claimed;     /* messages set aside by FI_CLAIM */
	struct weft_hash claims;      /* the claimed messages, by the claim's context */
	struct weft_hash offers;      /* unclaimed offers, by the sender's op id */
};

/* matcher is zeroed. */
void weft_matcher_init(struct weft_matcher *matcher);
/* Its queues must be empty. */
void weft_matcher_fini(struct weft_matcher *matcher);

static inline struct weft_inbox *weft_matcher_inbox(struct weft_matcher *matcher, bool tagged)
{
	return &matcher->inboxes[tagged];
}

#endif
