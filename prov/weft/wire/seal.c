#include "wire/seal.h"

#include <sodium.h>

#include "wire/bytes.h"
#include "wire/hello.h"

#define WEFT_TAG_AT (WEFT_SEAL_AT + WEFT_TICKET_SIZE)

/* One keyed BLAKE2b hash gives both. */
struct weft_seal_hash {
	uint8_t next_secret[WEFT_KEY_SIZE];
	uint8_t tag[WEFT_TAG_SIZE];
};

/* Hashes the hello as it is with the seal's ticket, and with zeros for its tag and CRC. */
static void weft_seal_hash(const struct weft_seal *seal, const uint8_t *hello,
			   struct weft_seal_hash *hash)
{
	uint8_t bytes[WEFT_HELLO_SIZE], *ticket = bytes + WEFT_SEAL_AT;

	memcpy(bytes, hello, sizeof(bytes));
	weft_put(&ticket, seal->ticket, WEFT_TICKET_SIZE);
	memset(bytes + WEFT_TAG_AT, 0, WEFT_TAG_SIZE);
	weft_hello_blank_crc(bytes);
	crypto_generichash((uint8_t *)hash, sizeof(*hash), bytes, sizeof(bytes), seal->secret.bytes,
			   WEFT_KEY_SIZE);
}

void weft_seal_apply(const struct weft_seal *seal, uint8_t *hello)
{
	uint8_t *ticket = hello + WEFT_SEAL_AT;
	struct weft_seal_hash hash;

	weft_seal_hash(seal, hello, &hash);
	weft_put(&ticket, seal->ticket, WEFT_TICKET_SIZE);
	memcpy(hello + WEFT_TAG_AT, hash.tag, WEFT_TAG_SIZE);
}

bool weft_seal_follow(struct weft_seal *seal, const uint8_t *hello)
{
	const uint8_t *ticket = hello + WEFT_SEAL_AT;
	struct weft_seal_hash hash;

	weft_seal_hash(seal, hello, &hash);
	if (weft_take(&ticket, WEFT_TICKET_SIZE) != seal->ticket ||
	    sodium_memcmp(hash.tag, hello + WEFT_TAG_AT, WEFT_TAG_SIZE))
		return false;
	memcpy(seal->secret.bytes, hash.next_secret, WEFT_KEY_SIZE);
	return true;
}
