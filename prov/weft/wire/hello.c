#include "wire/hello.h"

#include "wire/bytes.h"

#define WEFT_HELLO_MAGIC 0x54464557 /* "WEFT" */
/* Magic and version: the part that no later version may move. */
#define WEFT_HELLO_PREFIX 5
/*
 * The terms byte holds a reject's reason. In other hellos its low bits hold the credit, and the
 * rest the feature bits.
 */
#define WEFT_HELLO_CREDIT_BITS 2

/* Added to the kind of a sealed hello. To version 1.0 that is an unknown kind. */
#define WEFT_HELLO_SEALED_KIND 0x80

_Static_assert(WEFT_TICKET_SIZE + WEFT_TAG_SIZE == sizeof(struct weft_addr),
	       "a seal takes the place of the name");

/* Where the fields are that a checked hello puts to use. */
#define WEFT_HELLO_KIND_AT 5
#define WEFT_HELLO_TERMS_AT 6
#define WEFT_HELLO_GENERATION_AT 41
#define WEFT_HELLO_WINDOW_AT 51
#define WEFT_HELLO_DIALED_AT 53

/*
 * A plain hello has all five feature bits, or from version 1.0 none. A checked one has the mark
 * in their place, which no single flipped bit turns into either. A checked reject has no features,
 * and its mark is a window of all ones.
 */
#define WEFT_HELLO_FEATURE_BITS (WEFT_HELLO_FEATURES & ~WEFT_HELLO_FAILOVER)
#define WEFT_HELLO_MARK 0x1c
/* In the window of a checked dial or accept. */
#define WEFT_HELLO_SAW_DAMAGE 0x8000

#define WEFT_CRC_START 0xffff
#define WEFT_CRC_SIZE 2

#define WEFT_RXM_DIAL_SIZE 24
#define WEFT_RXM_VERSION_LIMIT 16

/* CRC-16/CCITT, which shows up to three flipped bits in a hello. */
static uint16_t weft_crc(unsigned crc, const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		/* Eight steps of the division by x^16 + x^12 + x^5 + 1, taken at once. */
		unsigned quotient = (crc >> 8 ^ bytes[i]) & 0xff;

		quotient ^= quotient >> 4;
		crc = crc << 8 ^ quotient << 12 ^ quotient << 5 ^ quotient;
	}
	return (uint16_t)crc;
}

static size_t weft_hello_crc_at(const uint8_t *bytes)
{
	return (bytes[WEFT_HELLO_KIND_AT] & ~WEFT_HELLO_SEALED_KIND) == WEFT_HELLO_DIAL
		       ? WEFT_HELLO_GENERATION_AT
		       : WEFT_HELLO_DIALED_AT;
}

/* Whether a hello has the mark of a checked one, or had it before a bit flipped. */
static bool weft_hello_has_mark(const uint8_t *bytes)
{
	const uint8_t *window = bytes + WEFT_HELLO_WINDOW_AT;
	unsigned features = bytes[WEFT_HELLO_TERMS_AT] >> WEFT_HELLO_CREDIT_BITS;

	return __builtin_popcountll(weft_take(&window, 2) ^ UINT16_MAX) <= 1 ||
	       __builtin_popcount((features & WEFT_HELLO_FEATURE_BITS) ^ WEFT_HELLO_MARK) <= 1;
}

void weft_hello_apply_crc(uint8_t bytes[WEFT_HELLO_SIZE])
{
	size_t at = weft_hello_crc_at(bytes);
	uint16_t crc;

	if (!weft_hello_has_mark(bytes))
		return;
	crc = weft_crc(WEFT_CRC_START, bytes, at);
	crc = weft_crc(crc, bytes + at + WEFT_CRC_SIZE, WEFT_HELLO_SIZE - at - WEFT_CRC_SIZE);
	bytes[at] = (uint8_t)(crc >> 8);
	bytes[at + 1] = (uint8_t)crc;
}

void weft_hello_blank_crc(uint8_t bytes[WEFT_HELLO_SIZE])
{
	if (weft_hello_has_mark(bytes))
		memset(bytes + weft_hello_crc_at(bytes), 0, WEFT_CRC_SIZE);
}

static void weft_hello_put_prefix(uint8_t **at)
{
	weft_put(at, WEFT_HELLO_MAGIC, 4);
	weft_put(at, WEFT_PROTOCOL_VERSION, 1);
}

/*
 * With our magic and version, a marked hello is damaged if its CRC is wrong. With any other it is
 * a stranger's, unless its CRC shows that it was sent with ours.
 */
static bool weft_hello_is_damaged(const uint8_t *bytes)
{
	uint8_t sent[WEFT_HELLO_SIZE], *at = sent;
	bool has_prefix, has_crc;

	memcpy(sent, bytes, sizeof(sent));
	weft_hello_put_prefix(&at);
	weft_hello_apply_crc(sent);
	has_prefix = !memcmp(sent, bytes, WEFT_HELLO_PREFIX);
	has_crc = !memcmp(at, bytes + WEFT_HELLO_PREFIX, sizeof(sent) - WEFT_HELLO_PREFIX);
	return has_prefix != has_crc;
}

/* Puts back what the mark and the CRC have displaced. */
static void weft_hello_take_mark(struct weft_hello *hello)
{
	if (hello->kind == WEFT_HELLO_DIAL)
		hello->generation |= UINT16_MAX;
	else
		hello->dialed = 0;
	if (hello->kind == WEFT_HELLO_REJECT) {
		hello->window = 0;
		return;
	}
	hello->features |= WEFT_HELLO_FEATURE_BITS;
	hello->saw_damage = hello->window & WEFT_HELLO_SAW_DAMAGE;
	hello->window &= ~WEFT_HELLO_SAW_DAMAGE;
}

static bool weft_hello_has_nonce(const struct weft_hello *hello)
{
	return hello->kind == WEFT_HELLO_INQUIRY || hello->kind == WEFT_HELLO_CHALLENGE;
}

/* An inquiry and a challenge always have a CRC, or damage to them would look like a wrong key. */
static bool weft_hello_needs_crc(const struct weft_hello *hello)
{
	return hello->is_checked || weft_hello_has_nonce(hello);
}

static unsigned weft_hello_join_terms(const struct weft_hello *hello)
{
	unsigned features = hello->features & WEFT_HELLO_FEATURES;

	if (hello->kind == WEFT_HELLO_REJECT)
		return hello->rejection;
	if (weft_hello_needs_crc(hello))
		features = (features & ~WEFT_HELLO_FEATURE_BITS) | WEFT_HELLO_MARK;
	return hello->credit | features << WEFT_HELLO_CREDIT_BITS;
}

static unsigned weft_hello_join_window(const struct weft_hello *hello)
{
	if (hello->is_checked && hello->kind == WEFT_HELLO_REJECT)
		return UINT16_MAX;
	return hello->window | (hello->saw_damage ? WEFT_HELLO_SAW_DAMAGE : 0);
}

static void weft_hello_split_terms(struct weft_hello *hello, unsigned byte)
{
	bool reject = hello->kind == WEFT_HELLO_REJECT;

	hello->rejection = (enum weft_rejection)(reject ? byte : 0);
	hello->credit = (enum weft_credit)(reject ? 0 : byte % (1 << WEFT_HELLO_CREDIT_BITS));
	hello->features = reject ? 0 : byte >> WEFT_HELLO_CREDIT_BITS;
}

void weft_hello_encode(const struct weft_hello *hello, uint8_t bytes[WEFT_HELLO_SIZE])
{
	bool is_sealed = hello->seal.secret.is_set;
	uint8_t *at = bytes;

	weft_hello_put_prefix(&at);
	weft_put(&at, hello->kind | (is_sealed ? WEFT_HELLO_SEALED_KIND : 0), 1);
	weft_put(&at, weft_hello_join_terms(hello), 1);
	memcpy(at, &hello->name, sizeof(hello->name));
	at += sizeof(hello->name);
	if (weft_hello_has_nonce(hello)) {
		memcpy(at, &hello->name, sizeof(hello->name));
		memcpy(at + sizeof(hello->name), hello->nonce, WEFT_NONCE_SIZE);
	} else {
		weft_put(&at, hello->session, 8);
		weft_put(&at, hello->expected, 8);
		weft_put(&at, hello->generation, 4);
		weft_put(&at, hello->link, 4);
		weft_put(&at, hello->packet_size / WEFT_HELLO_PACKET_UNIT, 2);
		weft_put(&at, weft_hello_join_window(hello), 2);
		weft_put(&at, hello->dialed, 2);
	}
	if (is_sealed)
		weft_seal_apply(&hello->seal, bytes);
	if (weft_hello_needs_crc(hello))
		weft_hello_apply_crc(bytes);
}

/* Returns whether the name is one that an endpoint can have. */
static bool weft_hello_take_name(struct weft_hello *hello, const uint8_t **bytes)
{
	memcpy(&hello->name, *bytes, sizeof(hello->name));
	*bytes += sizeof(hello->name);
	return !weft_addr_is_wildcard(&hello->name) && weft_addr_has_port(&hello->name);
}

/* Takes all that follows the name or the seal, and returns whether the hello is sound. */
static bool weft_hello_take_rest(struct weft_hello *hello, const uint8_t *bytes)
{
	hello->session = weft_take(&bytes, 8);
	hello->expected = weft_take(&bytes, 8);
	hello->generation = (uint32_t)weft_take(&bytes, 4);
	hello->link = (uint32_t)weft_take(&bytes, 4);
	hello->packet_size = (uint32_t)weft_take(&bytes, 2) * WEFT_HELLO_PACKET_UNIT;
	hello->window = (uint16_t)weft_take(&bytes, 2);
	hello->dialed = (uint16_t)weft_take(&bytes, 2);
	if (hello->is_checked)
		weft_hello_take_mark(hello);
	if (hello->kind < WEFT_HELLO_DIAL || hello->kind > WEFT_HELLO_SIDE_DIAL ||
	    !weft_session_incarnation(hello->session))
		return false;
	return hello->kind == WEFT_HELLO_REJECT ||
	       (hello->link && hello->window && hello->packet_size >= WEFT_PACKET_MIN &&
		hello->credit <= WEFT_CREDIT_NONE);
}

static bool weft_hello_take_sealed(struct weft_hello *hello, const uint8_t *bytes)
{
	hello->seal.ticket = (uint32_t)weft_take(&bytes, WEFT_TICKET_SIZE);
	bytes += WEFT_TAG_SIZE;
	if (!weft_hello_has_nonce(hello))
		return weft_hello_take_rest(hello, bytes);
	memcpy(hello->nonce, bytes + sizeof(hello->name), WEFT_NONCE_SIZE);
	return weft_hello_take_name(hello, &bytes);
}

/*
 * ofi_rxm's connection data begins with its version, 1. In a reject there follows only the reason,
 * 1 or 2, and the zeros with which verbs pads. A dial has 24 bytes: the second is the byte order,
 * 1 or 2, and the next two are the versions of its packets, which are small and never 0.
 */
static bool weft_hello_is_from_rxm(const uint8_t *bytes, size_t size)
{
	size_t end = size;

	while (end && !bytes[end - 1])
		end--;
	if (end < 2 || bytes[0] != 1 || (bytes[1] != 1 && bytes[1] != 2))
		return false;
	return end == 2 || (size >= WEFT_RXM_DIAL_SIZE && bytes[2] && bytes[3] &&
			    (bytes[2] | bytes[3]) < WEFT_RXM_VERSION_LIMIT);
}

enum weft_hello_verdict weft_hello_decode(struct weft_hello *hello, const uint8_t *bytes,
					  size_t size)
{
	bool is_checked = size >= WEFT_HELLO_SIZE && weft_hello_has_mark(bytes);
	unsigned kind;

	if (weft_hello_is_from_rxm(bytes, size))
		return WEFT_HELLO_RXM;
	if (is_checked && weft_hello_is_damaged(bytes))
		return WEFT_HELLO_DAMAGED;
	if (size < WEFT_HELLO_PREFIX || weft_take(&bytes, 4) != WEFT_HELLO_MAGIC)
		return WEFT_HELLO_FOREIGN;
	if (weft_take(&bytes, 1) != WEFT_PROTOCOL_VERSION)
		return WEFT_HELLO_OTHER_VERSION;
	if (size < WEFT_HELLO_SIZE)
		return WEFT_HELLO_MALFORMED;
	kind = (unsigned)weft_take(&bytes, 1);
	*hello =
		(struct weft_hello){ .kind = (enum weft_hello_kind)(kind & ~WEFT_HELLO_SEALED_KIND),
				     .is_checked = is_checked };
	weft_hello_split_terms(hello, (unsigned)weft_take(&bytes, 1));
	if (kind & WEFT_HELLO_SEALED_KIND)
		return weft_hello_take_sealed(hello, bytes) ? WEFT_HELLO_SEALED
							    : WEFT_HELLO_MALFORMED;
	return weft_hello_take_name(hello, &bytes) && weft_hello_take_rest(hello, bytes)
		       ? WEFT_HELLO_VALID
		       : WEFT_HELLO_MALFORMED;
}

const char *weft_hello_verdict_words(enum weft_hello_verdict verdict)
{
	switch (verdict) {
	case WEFT_HELLO_FOREIGN:
		return "it does not speak ofi_weft's protocol";
	case WEFT_HELLO_OTHER_VERSION:
		return "it speaks another version of the protocol";
	case WEFT_HELLO_RXM:
		return "it runs libfabric's own ofi_rxm";
	case WEFT_HELLO_DAMAGED:
		return "its hello is damaged";
	default:
		return "its hello is malformed";
	}
}

/* Names that differ only in the port never have the same CRC. */
uint16_t weft_hello_digest(const struct weft_addr *name)
{
	return weft_crc(WEFT_CRC_START, (const uint8_t *)name, sizeof(*name));
}
