/*
 * The greeting: the first message each way on a link's socket. It is a hello, followed by what the
 * other end needs to reach ours. A rejection is a hello alone. See fi_weft_protocol(7). Needs no
 * lock.
 */
#ifndef WEFT_GREETING_H
#define WEFT_GREETING_H

#include "wire/hello.h"

#define WEFT_GREETING_SIZE (WEFT_HELLO_SIZE + 13)

struct weft_greeting {
	uint32_t ring_size; /* of each of the segment's two rings; the dialer chooses it */
	uint32_t slot;      /* the link's slot in the sender's bell */
	uint32_t lifeline;  /* the value of that bell's lifeline; 0 if it has none */
};

void weft_greeting_encode(const struct weft_greeting *greeting, const struct weft_hello *hello,
			  uint8_t bytes[WEFT_GREETING_SIZE]);

/* Decodes and checks untrusted bytes, but for the hello at their start. */
bool weft_greeting_decode(struct weft_greeting *greeting, const uint8_t *bytes, size_t size);

#endif
