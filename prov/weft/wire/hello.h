/*
 * The hello: the connection data of fi_connect, fi_accept and fi_reject. See fi_weft_protocol(7).
 */
#ifndef WEFT_HELLO_H
#define WEFT_HELLO_H

#include "wire/addr.h"
#include "wire/packet.h"
#include "wire/seal.h"
#include "wire/settings.h"

/* The most connection data that the verbs core carries. */
#define WEFT_HELLO_SIZE 55
/* The packet size travels as a multiple of this. */
#define WEFT_HELLO_PACKET_UNIT 64
/* The bits of a hello's member features. Features from the sixth on travel in SETTINGS alone. */
#define WEFT_HELLO_FEATURES 0x3f

/* Among them, and no feature: the dialer has left the last link's path because that failed. */
#define WEFT_HELLO_FAILOVER 0x20
/*
 * A session id is its endpoint's random incarnation, above a count of this many bits. It is never
 * 0.
 */
#define WEFT_SESSION_COUNT_BITS 24
/* The random number in an inquiry and in a challenge. */
#define WEFT_NONCE_SIZE 10

enum weft_hello_kind {
	WEFT_HELLO_DIAL = 1,
	WEFT_HELLO_SELF_DIAL, /* never sent; earlier releases used it to dial themselves */
	WEFT_HELLO_ACCEPT,
	WEFT_HELLO_REJECT,
	WEFT_HELLO_SIDE_DIAL, /* asks for a side link; see peer/side.h */
	/* These two are always sealed, and have only a name and a nonce; see peer/handshake.h. */
	WEFT_HELLO_INQUIRY,
	WEFT_HELLO_CHALLENGE,
};

enum weft_rejection {
	WEFT_REJECT_NONE,
	WEFT_REJECT_BUSY,    /* not enabled, closing, or short of resources */
	WEFT_REJECT_CROSSED, /* dial again shortly: ours wins, or the dial is stale or too early */
	WEFT_REJECT_UNKNOWN, /* no such session to resume */
	WEFT_REJECT_ALIAS,   /* dialed under another address than this hello's name */
	WEFT_REJECT_VERSION, /* the hello is foreign, malformed or of another version */
	/* Never sent: the local transport hangs up, and the dialer goes through the network. */
	WEFT_REJECT_TRANSPORT,
	WEFT_REJECT_FULL,      /* the budget of connections has no room, and some is being made */
	WEFT_REJECT_UNPROVEN,  /* the listener has a key, and the dial does not prove it */
	WEFT_REJECT_KEYLESS,   /* the dial is sealed, and the listener has no key */
	WEFT_REJECT_UNCHECKED, /* the listener wants checksums: dial again, with a checked hello */
	WEFT_REJECT_DAMAGED,   /* the dial was a checked one, and its CRC is wrong */
};

struct weft_hello {
	enum weft_hello_kind kind;
	enum weft_rejection rejection; /* only in a reject */
	enum weft_credit credit;       /* the sender's, in a dial or an accept */
	unsigned features;             /* those of WEFT_HELLO_FEATURES that the sender has */
	struct weft_addr name;         /* the address at which the sender listens */
	uint64_t session;              /* the sender's session id */
	uint64_t expected; /* the other side's session; 0 in a dial that starts afresh */
	/*
	 * The number of the sender's latest dial; in a side dial, the receiver's id for the main
	 * link.
	 */
	uint32_t generation;
	uint32_t link;        /* the sender's link id, to put in packets to it */
	uint32_t packet_size; /* the longest packet that the sender receives */
	uint16_t window;      /* packets to the sender that may be unacknowledged */
	uint16_t dialed;      /* weft_hello_digest of the name that a dial expects to reach */
	/*
	 * It asks for checksums, and has a CRC of its own. It then has every feature, and as a dial
	 * a generation from weft_hello_widen_generation. A side dial has no dialed.
	 */
	bool is_checked;
	bool saw_damage; /* with is_checked: the session's last link failed the sender's check */
	uint8_t nonce[WEFT_NONCE_SIZE];
	/* If its secret is set, encoding seals the hello. Decoding sets the ticket. */
	struct weft_seal seal;
};

enum weft_hello_verdict {
	WEFT_HELLO_VALID,
	WEFT_HELLO_FOREIGN, /* not from ofi_weft */
	WEFT_HELLO_OTHER_VERSION,
	WEFT_HELLO_MALFORMED,
	WEFT_HELLO_RXM, /* a dial or a reject of libfabric's own ofi_rxm */
	/* Well formed, but its seal is yet to be checked. It has a name only if it has a nonce. */
	WEFT_HELLO_SEALED,
	WEFT_HELLO_DAMAGED, /* a checked hello that is not as it was sent */
};

void weft_hello_encode(const struct weft_hello *hello, uint8_t bytes[WEFT_HELLO_SIZE]);
/* Decodes and checks untrusted bytes. */
enum weft_hello_verdict weft_hello_decode(struct weft_hello *hello, const uint8_t *bytes,
					  size_t size);

/*
 * These two write the CRC of an encoded hello, or zeros in its place; a plain hello stays as it is.
 * The CRC covers the seal, so the seal cannot cover the CRC.
 */
void weft_hello_apply_crc(uint8_t bytes[WEFT_HELLO_SIZE]);
void weft_hello_blank_crc(uint8_t bytes[WEFT_HELLO_SIZE]);

/* Whether weft_hello_decode has filled the hello in. */
static inline bool weft_hello_is_decoded(enum weft_hello_verdict verdict)
{
	return verdict == WEFT_HELLO_VALID || verdict == WEFT_HELLO_SEALED;
}

/* Whether it is of a kind that asks for a connection. */
static inline bool weft_hello_is_request(const struct weft_hello *hello)
{
	return hello->kind != WEFT_HELLO_ACCEPT && hello->kind != WEFT_HELLO_REJECT &&
	       hello->kind != WEFT_HELLO_CHALLENGE;
}

const char *weft_hello_verdict_words(enum weft_hello_verdict verdict);
/* The CRC of a name, for the field dialed. */
uint16_t weft_hello_digest(const struct weft_addr *name);

/*
 * A checked dial has its CRC in the lower half of its generation: version 1.0 reads every other
 * field, and only compares that one.
 */
static inline uint32_t weft_hello_widen_generation(uint32_t generation)
{
	return generation << 16 | UINT16_MAX;
}

static inline uint64_t weft_session_incarnation(uint64_t session)
{
	return session >> WEFT_SESSION_COUNT_BITS;
}

/*
 * Whether session is an earlier one of the same incarnation as other. The count wraps, so earlier
 * means by at most half its range.
 */
static inline bool weft_session_precedes(uint64_t session, uint64_t other)
{
	return weft_session_incarnation(session) == weft_session_incarnation(other) &&
	       (session - other) >> (WEFT_SESSION_COUNT_BITS - 1) & 1;
}

static inline uint64_t weft_session_after(uint64_t session)
{
	uint64_t count = (1ULL << WEFT_SESSION_COUNT_BITS) - 1;

	return (session & ~count) | ((session + 1) & count);
}

#endif
