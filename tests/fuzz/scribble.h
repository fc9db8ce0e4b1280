/* What a hostile local peer does to the memory that it shares with the victim. */
#ifndef FUZZ_SCRIBBLE_H
#define FUZZ_SCRIBBLE_H

#include "forgery.h"

/* Writes what the input says to the segment of the link between the two, or to a bell. */
void scribble(void);

/* Writes a record that the hostile peer's provider knows nothing of, with the right stamp. */
void scribble_record(void);

/* Edits bytes in shared memory as the input says, without changing their number. */
void scribble_on(const uint8_t *bytes, size_t size);

/* Whether these bytes lie in the ring from the hostile peer to the victim. */
bool scribble_can_reach(const uint8_t *bytes);

#endif
