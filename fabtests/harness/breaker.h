/* Breaking or delaying the calling process's own connections behind its provider's back. */
#ifndef HARNESS_BREAKER_H
#define HARNESS_BREAKER_H

/*
 * Ends its local links, and resets its TCP sockets or disconnects its queue pairs. Returns how many
 * there were.
 */
unsigned break_connections(void);

/* From now on, accepting a connection of any transport takes so many seconds longer. */
void delay_accepts(double seconds);
/* The connections that have been accepted, whatever became of them. */
unsigned count_accepts(void);

#endif
