/*
 * Payloads that prove themselves. Each begins with its sender, its sequence number and a checksum
 * of the rest, as far as it has room. Every later word depends on both and on its own position.
 */
#ifndef HARNESS_PAYLOAD_H
#define HARNESS_PAYLOAD_H

#include <stddef.h>
#include <stdint.h>

/* In place of a size: each sequence number takes the next of all the sizes that matter. */
#define ALL_SIZES SIZE_MAX
#define SIZE_COUNT 23
#define LARGEST_SIZE (3 * 1024 * 1024 + 5)

size_t payload_size(size_t size, uint32_t sequence);
void payload_fill(void *buffer, size_t size, uint32_t sender, uint32_t sequence);
/* Fails the test unless every byte is as payload_fill left it. */
void payload_check(const void *buffer, size_t size, uint32_t sender, uint32_t sequence);

#endif
