/*
 * The application's memory. Each piece is an allocation of its exact size, freed as soon as the
 * provider has given it back, so that AddressSanitizer sees any stray or late access.
 */
#ifndef SIM_BUFFER_H
#define SIM_BUFFER_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/uio.h>

#define BUFFER_PIECES 4
/*
 * A stamp is a pattern number (support/pattern.h). So many leading bytes are enough to identify it.
 */
#define STAMP_SIZE sizeof(uint32_t)

struct buffer {
	struct iovec pieces[BUFFER_PIECES];
	size_t count, size;
};

/* Allocates size bytes as count pieces of random lengths. */
void buffer_open(struct buffer *buffer, size_t size, size_t count);
void buffer_close(struct buffer *buffer);

void buffer_fill(struct buffer *buffer, uint32_t stamp);
/* Whether the first length bytes are what buffer_fill writes. */
bool buffer_holds(const struct buffer *buffer, uint32_t stamp, size_t length);
/* The stamp that the buffer was filled with, as read from its first bytes. */
uint32_t buffer_stamp(const struct buffer *buffer);

#endif
