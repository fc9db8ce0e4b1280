/* Breaking or delaying the calling process's own connections behind its provider's back. */
#ifndef HARNESS_BREAKER_H
#define HARNESS_BREAKER_H

/* Resets its sockets, or disconnects its queue pairs. Returns how many there were. */
unsigned break_connections(void);

/* From now on, the core takes so many seconds longer to accept each connection. */
void delay_accepts(double seconds);
/* The connections that the core has accepted, whatever became of them. */
unsigned count_accepts(void);

#endif
