/* The record of pending operations that posting (traffic.c) and completion (completion.c) share. */
#ifndef HARNESS_PENDING_H
#define HARNESS_PENDING_H

#include <sys/queue.h>

#include "traffic.h"

/* A tag names the sender and the number, so that even an empty message can be told apart. */
#define TAG_OF(rank, sequence) ((uint64_t)(rank) << 32 | (sequence))
#define TAG_RANK(tag) ((uint32_t)((tag) >> 32))
#define TAG_SEQUENCE(tag) ((uint32_t)(tag))

struct operation {
	TAILQ_ENTRY(operation) entry;
	bool pending, unchecked;
	enum kind kind;
	unsigned rank;
	uint32_t sequence;
	size_t size;
	void *buffer;
	void *allocation;
};

TAILQ_HEAD(operation_list, operation);

struct traffic {
	/* Ended operations are reused oldest first, so that a duplicate completion is caught. */
	struct operation_list pending, ended;
	/* The next sequence number, by peer and kind. */
	uint32_t next[RANK_LIMIT + 1][KIND_COUNT];
	uint32_t writes_seen[WINDOW_SLOTS];
	uint64_t counted; /* successes that the node's counter must have seen */
	unsigned idle_polls;
	struct statistics stats;
};

void operation_end(struct traffic *traffic, struct operation *operation);

#endif
