/*
 * A domain's budget of connections: the count that its workers share, and the rules for taking a
 * slot. peer/admission.h queues the dials and parks links to keep to it. Any thread may call these.
 * Times are on the system's clock.
 *
 * Some slots are a *reserve* that dials leave alone, or two full domains could only dial each other
 * in vain. Dials get even those while they hold less than half, so that accepts cannot starve them.
 */
#ifndef WEFT_BUDGET_H
#define WEFT_BUDGET_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What a slot is held for. */
enum weft_slot {
	WEFT_SLOT_NONE,
	WEFT_SLOT_DIAL,
	WEFT_SLOT_ACCEPT,
	WEFT_SLOT_PROBE, /* a path probe, which is brief and urgent, and may take any free slot */
	WEFT_SLOT_SIDE,  /* a side link, which gets only a slot that nobody else wants */
};

struct weft_budget {
	size_t most; /* as it was set, or derived from the limits of the system */
	/* The member most is the limit on file descriptors, of which links get only a part. */
	bool by_descriptors;
	atomic_size_t overhead;      /* about how many of those the workers and listeners take */
	atomic_size_t used;          /* slots that are held */
	atomic_size_t dialed;        /* those of them that are WEFT_SLOT_DIAL */
	atomic_size_t closing;       /* those whose links are being parked */
	atomic_size_t waiting;       /* dials that wait for a slot */
	_Atomic uint64_t refused_at; /* when an accept or a probe last found no slot; or 0 */
	/* The system has refused a connection when this many were held, at this time; or 0. */
	atomic_size_t shrunk_to;
	_Atomic uint64_t shrunk_at;
	atomic_bool
		is_short; /* the other domains are yet to hear of that; see progress/shortage.h */
	atomic_size_t established; /* main links that are up */
	_Atomic uint64_t
		unlinked_at; /* when one last closed, here or in another domain for our sake */
};

/* Returns whether there was a slot. */
bool weft_budget_take(struct weft_budget *budget, enum weft_slot slot, uint64_t now);
void weft_budget_put(struct weft_budget *budget, enum weft_slot slot);

/* Whether a connection is being held up for lack of a slot. */
bool weft_budget_is_wanted(const struct weft_budget *budget, uint64_t now);
/* Whether more links must be parked, to make room for the waiting dials and the reserve. */
bool weft_budget_is_exceeded(const struct weft_budget *budget, uint64_t now);

/*
 * The system has refused a connection within the budget. Lowers the budget, for a while, to the
 * held slots that it has allowed. Returns false, and does nothing, if parking could not help,
 * because the domain has had no link lately.
 */
bool weft_budget_shrink(struct weft_budget *budget, size_t held, uint64_t now);
/*
 * Another domain of the process, needy, has run short. If this one holds more, it is lowered by a
 * quarter, and needy may count on getting room. Returns whether it was lowered.
 */
bool weft_budget_give_way(struct weft_budget *budget, struct weft_budget *needy, uint64_t now);

#endif
