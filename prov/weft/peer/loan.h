/*
 * Loans: our record of the leases that a peer holds on our regions; see peer/lease.h. A region is
 * lent with the answer to the first access that the peer makes in software. A loan ends when the
 * peer returns it or the link closes, and always before its region lets go of the pin.
 */
#ifndef WEFT_LOAN_H
#define WEFT_LOAN_H

#include "peer/peer.h"
#include "worker/pin.h"

/* The slow path of weft_loan_offer. */
void weft_loan_offer_region(struct weft_peer *peer, uint64_t key);

/*
 * Call it before answering an access that the frame's targets permit. Lends the first of their
 * regions if that is possible, and ahead of the answer.
 */
static inline void weft_loan_offer(struct weft_peer *peer, const struct weft_frame *frame)
{
	if (weft_peer_carrier(peer)->is_device && frame->target_count)
		weft_loan_offer_region(peer, frame->targets[0].key);
}

/* Asks for the loans of a withdrawn pin back. Call it again while any is left: a link may be full.
 */
void weft_loans_recall(struct weft_pin *pin);
/* Ends the pin's loans by closing their links, which stops the devices at once. */
void weft_loans_seize(struct weft_pin *pin);

/* The handler of RETURN. */
int weft_loan_take_return(struct weft_peer *peer, const struct weft_frame *frame);

/* Ends every loan, when the peer can use none any more. */
void weft_loans_close(struct weft_peer *peer);

#endif
