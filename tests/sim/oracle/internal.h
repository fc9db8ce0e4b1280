/* The calls between the oracle's source files. Tests use oracle.h. */
#ifndef SIM_INTERNAL_H
#define SIM_INTERNAL_H

#include <rdma/fi_errno.h>

#include "oracle/oracle.h"

#define FIRST_HOST 0x0a000001
/* Distinct within a domain, and from the keys of regions, which are the ids of operations. */
#define ATOMIC_KEY(site) ((site)->housemate ? (site)->index << 32 : 0)
#define ACKNOWLEDGED (FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE | FI_MATCH_COMPLETE)

#define op_check(op, condition, format, ...) \
	require(condition, "%s: " format, op_describe(op), ##__VA_ARGS__)

#define EACH_OP(each) for (struct op *each = op_find(1); each; (each) = op_find((each)->id + 1))

/* oracle.c */
/* The actor on the site with this index, or NULL unless it is live. */
struct actor *oracle_living(size_t index);
/*
 * Polls, with growing sleeps in between, until find_unfinished returns NULL, or the duration is
 * over. Returns its last result.
 */
const struct op *oracle_run_until(const struct op *(*find_unfinished)(const struct op *),
				  const struct op *op, uint64_t duration);

/* actor.c */
/* The fi_addr_t that the actor uses for the site; FI_ADDR_UNSPEC for NULL. */
fi_addr_t actor_address(const struct actor *actor, const struct site *site);

/* site.c */
/* Whether the address that the others insert is the name that it declares. */
bool site_is_at_its_name(const struct site *site);
bool site_can_dial(const struct site *from, const struct site *to);
/* The same between two given rails of their hosts, whatever their faults. */
bool site_can_dial_over(const struct site *from, struct sim_rail *source, const struct site *to,
			const struct sim_rail *destination);
/* For a site that has_alias: the fi_addr_t of its declared name, in every address vector. */
fi_addr_t site_alias(const struct site *site);
/* Whether it has dialed from a rail that the actor cannot know of, as if through a translator. */
bool site_came_from_unknown_rail(const struct site *site, const struct actor *at);
/* Whether the provider at the actor may not yet know that the site's fi_addr_t is the sender's. */
bool site_may_be_unidentified(const struct site *site, const struct actor *at);
bool site_may_be_source(const struct site *site, const struct actor *at, fi_addr_t source);
/* Whether text has the site's address, its name, or the address's host with the name's port. */
bool site_is_named(const struct site *site, const char *text);
/* Whether the text has an address of the rail, in the form that the provider knows it by. */
bool rail_address_is_named(const struct sim_rail *rail, const union address *inner,
			   const char *text);

/* rails.c */
/* Names the host's further rails for the domains that open from now on. */
void rails_configure(struct sim_host *host);
/* Called when op has succeeded. Notes whether that proves that its ends know each other's rails. */
void rails_note_success(const struct op *op);
/* Fails the test if the current process's warning blames a rail that has had no fault. */
void rails_check_blame(const char *warning);

/* cancel.c */
/* Called after a poll: fails the test if a canceled operation has been pending for too long. */
void cancels_check(const struct actor *actor);
/* Whether FI_ECANCELED is explained by a cancel of op, or of its matching operation at the peer. */
bool cancel_explains(struct op *op);
/* Whether it was canceled in time to have no effect. */
bool op_was_canceled_in_time(const struct op *op);

/* op.c */
struct op *op_open(struct actor *actor, struct site *site, enum op_kind kind, size_t size,
		   uint64_t flags);
/* Records what the libfabric call that posted op has returned. Returns op. */
struct op *op_posted(struct op *op, ssize_t result);
void op_end(struct op *op, enum op_state state);
struct op *op_find(uint64_t id);
const char *op_describe(const struct op *op);
/* Whether one of its ends is a fuzzer's hostile site, so that any outcome is allowed. */
bool op_is_forged(const struct op *op);
/* Whether an injected fault allows the actor's operations to the site to fail. */
bool actor_is_excused(const struct actor *actor, const struct site *site);
/* op took effect at actor. Checks that it was allowed to, and was not meant for a predecessor. */
void op_check_reached(const struct op *op, const struct actor *actor);

/* message.c */
/* Checks a completion of the receive, failed or not. Returns whether it is the last one. */
bool receive_complete(struct op *receive, const struct fi_cq_err_entry *entry, fi_addr_t source);
bool receive_matches(const struct op *receive, const struct op *send);

/* history.c */
bool message_is_owed(const struct op *send);
void message_verify(const struct op *send);
void receive_verify(const struct op *receive);

/* memory.c */
void access_complete(struct op *access);
/* Checks the entry that a write with FI_REMOTE_CQ_DATA gives its target. */
void access_verify_cq_data(struct actor *actor, const struct fi_cq_err_entry *entry);
/* Called when send's message has arrived: a write that is ordered before it must have landed. */
void access_precede(const struct op *send);
void access_verify(const struct op *access);
void regions_close(struct actor *actor);
void regions_free(struct actor *actor);

/* atomic.c */
void atomic_verify(const struct op *atomic);

#endif
