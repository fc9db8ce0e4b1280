/*
 * How the API tests reach the provider. backend_real.c goes through libfabric to a real core;
 * the simulator brings its own implementation.
 */
#ifndef API_BACKEND_H
#define API_BACKEND_H

#include <stdbool.h>
#include <stdint.h>

#define MILLISECOND 1000000ULL
#define SECOND (1000 * MILLISECOND)

/* The deadline, on backend_now's clock, for anything that must happen. */
#define WAIT_LIMIT (30 * SECOND)
#define WAIT_LIMIT_MS ((int)(WAIT_LIMIT / MILLISECOND))

enum backend_feature {
	BACKEND_BLOCKING,  /* waits that sleep in the kernel, and threads of the test's own */
	BACKEND_SERVICE,   /* the provider makes progress during backend_pause */
	BACKEND_IPV6,      /* "::1" can be bound and dialed */
	BACKEND_SIMULATED, /* time is virtual, and no real interface is touched */
	BACKEND_LOG,       /* backend_log counts the provider's warnings */
	BACKEND_SPEED,     /* gigabytes may be moved */
};

/* Called first in a test, and last, once all is closed: a backend may check for leaks there. */
void backend_start(void);
void backend_finish(void);

bool backend_has(enum backend_feature feature);

/* The IPv4 address that endpoints bind, as text. They ask for any port, or a closed endpoint's. */
const char *backend_address(void);

/* Monotonic nanoseconds, on the provider's clock. */
uint64_t backend_now(void);

/* Lets a little time pass, after a polling loop has found nothing for so many rounds in a row. */
void backend_idle(unsigned rounds);

/* Lets this much time pass with no call into the provider. */
void backend_pause(uint64_t nanoseconds);

/* How many of the provider's warnings so far contain text; "" counts them all. */
unsigned backend_log(const char *text);

#endif
