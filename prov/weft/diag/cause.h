/*
 * A cause says why something failed. It packs a reason (enum fi_weft_cause), a verbs status and the
 * core's error number into one int: the prov_errno of fi_ext_weft.h. 0 is success. Needs no lock.
 */
#ifndef WEFT_CAUSE_H
#define WEFT_CAUSE_H

#include <errno.h>
#include <stdbool.h>

#include <rdma/fi_ext_weft.h>

static inline int weft_cause_make(enum fi_weft_cause reason, int verbs_status, int core_error)
{
	return (int)reason | (verbs_status & 0xff) << 8 | (core_error & 0xfff) << 16;
}

/* The peer runs libfabric's own ofi_rxm. No core reports this error number. */
#define WEFT_CAUSE_REAL_RXM weft_cause_make(FI_WEFT_VERSION, 0, EPROTOTYPE)

/* The ways in which keys do not match. */
#define WEFT_CAUSE_OTHER_KEY weft_cause_make(FI_WEFT_KEY_MISMATCH, 0, EKEYREJECTED)
#define WEFT_CAUSE_PEER_HAS_NO_KEY weft_cause_make(FI_WEFT_KEY_MISMATCH, 0, ENOKEY)
#define WEFT_CAUSE_WE_HAVE_NO_KEY weft_cause_make(FI_WEFT_KEY_MISMATCH, 0, EACCES)
#define WEFT_CAUSE_STALE_PROOF weft_cause_make(FI_WEFT_KEY_MISMATCH, 0, EKEYEXPIRED)

/* With a key: a hello has come damaged, so it may be the peer's or a stranger's. */
#define WEFT_CAUSE_DAMAGED_HANDSHAKE weft_cause_make(FI_WEFT_BROKEN, 0, EBADMSG)

/* The other side has found a checksum mismatch in what we sent. */
#define WEFT_CAUSE_PEER_SAW_DAMAGE weft_cause_make(FI_WEFT_CORRUPT, 0, EREMOTEIO)

/* Replaces the reason of a cause, and keeps its verbs status and core error. */
static inline int weft_cause_recast(int cause, enum fi_weft_cause reason)
{
	return (cause & ~0xff) | (int)reason;
}

/*
 * The cause for a core's error number, of either sign. Its reason is FI_WEFT_NO_DESCRIPTORS or
 * FI_WEFT_NO_MEMORY if the error means that, and else the argument otherwise.
 */
int weft_cause_of_error(int error, enum fi_weft_cause otherwise);

/* Whether this process ran out of memory, file descriptors, lockable memory or core CQ entries. */
bool weft_cause_is_limit(int cause);

/* Whether a failed dial shows that nobody listens at the address, or that another program does. */
bool weft_cause_is_refusal(int cause);

/* Whether a failed dial found no way from this host to the address. */
bool weft_cause_is_no_route(int cause);

/* The positive FI_E* number for an error entry's err. */
int weft_cause_error(int cause);

/* The text of the reason alone, in static storage. */
const char *weft_cause_words(int cause);

/* Formats the reason, the verbs status and the core's error. Returns text. */
char *weft_cause_text(int cause, char *text, size_t size);

#endif
