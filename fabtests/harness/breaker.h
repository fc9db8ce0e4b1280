/* Breaking the calling process's own connections behind its provider's back. */
#ifndef HARNESS_BREAKER_H
#define HARNESS_BREAKER_H

/* Resets its sockets, or disconnects its queue pairs. Returns how many there were. */
unsigned break_connections(void);

#endif
