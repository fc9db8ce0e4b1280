/*
 * Verified operations on a node. Operations of one kind to one peer are numbered, and so are the
 * receives from it. Every completion is checked as it is read: its operation must still be pending,
 * and a message, read or fetch must have brought the data that belongs to its number.
 */
#ifndef HARNESS_TRAFFIC_H
#define HARNESS_TRAFFIC_H

#include "node.h"
#include "support/pattern.h"

enum kind {
	SEND,
	RECEIVE,
	WRITE,     /* with CQ data; write n fills slot n of the window, modulo WINDOW_SLOTS */
	READ,      /* read n expects what write n left */
	FETCH_ADD, /* adds one, so fetch n expects n */
	KIND_COUNT,
};

struct batch {
	enum kind kind;
	unsigned rank; /* ANY_RANK: a receive that takes any message up to its size */
	unsigned count;
	size_t size; /* or ALL_SIZES */
	uint64_t flags;
	uint32_t first;  /* unless 0, the sequence number of its first operation */
	unsigned window; /* unless 0, wait while so many operations are pending */
	bool inject;     /* sends by fi_tinject */
	bool backwards;  /* receives ask for their messages by exact tag, the last first */
	bool unchecked;  /* the caller checks what a receive brings */
	void *buffer;    /* unless NULL, the caller's own, which the caller fills */
};

/* What has happened since the last traffic_settle. */
struct statistics {
	unsigned pending, succeeded, failed, failed_injects;
	unsigned remote_writes; /* since the endpoint was opened */
	int error, prov_errno;  /* of the last failure */
	char text[512];         /* from fi_cq_strerror */

	/* Of the last message received. */
	unsigned sender;        /* the rank that its tag names */
	uint32_t sequence;      /* the number that its tag names */
	unsigned source;        /* the rank whose address was reported, or ANY_RANK */
	union address stranger; /* the address that FI_SOURCE_ERR gave */
};

void traffic_open(struct node *node);
void traffic_close(struct node *node);

/* Posts the batch. It waits for room in the queue, but not for completions. */
void traffic_post(struct node *node, const struct batch *batch);
/* Calls fi_cancel for all that is pending. */
void traffic_cancel(struct node *node);
/* Reads completions without blocking, and yields the processor if there are none. */
void traffic_poll(struct node *node);
/*
 * As traffic_poll, for the node and all its siblings; no operation may fail. Returns how many are
 * still pending.
 */
unsigned traffic_poll_siblings(struct node *first);
/* Waits for one completion, as options.waiting says. Returns false if the time ran out. */
bool traffic_wait(struct node *node, double seconds);
/* Waits until nothing is pending. Returns the statistics, and resets them. */
struct statistics traffic_settle(struct node *node);
/* As traffic_settle, but no operation may have failed. */
void traffic_finish(struct node *node);
struct statistics traffic_statistics(const struct node *node);

#endif
