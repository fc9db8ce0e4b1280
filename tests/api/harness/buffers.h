/* The sizes that tests transfer, and buffers that show an overrun. */
#ifndef API_BUFFERS_H
#define API_BUFFERS_H

#include "support/pattern.h"

/* One size for each protocol. MEDIUM is eager over tcp, and not over verbs. */
#define SMALL ((size_t)24)
#define INJECTABLE ((size_t)9000)
#define MEDIUM ((size_t)40000)
#define LARGE ((size_t)200000)

/* SMALL, INJECTABLE, MEDIUM and LARGE in turn. */
#define PROTOCOLS 4
size_t protocol_size(size_t index);

/* The size after this one: both sides of each threshold, then huge_size(), then NO_MORE_SIZES. */
#define NO_MORE_SIZES SIZE_MAX
size_t next_size(size_t size);

/* A size that a large transfer needs several chunks for. */
size_t huge_size(void);

/* CQ data that needs all 64 bits. */
#define WIDE_DATA 0x8123456789abcdef

/* Blank memory between two guards, which guarded_free checks. */
uint8_t *guarded_new(size_t size);
void guarded_free(uint8_t *memory, size_t size);

#endif
