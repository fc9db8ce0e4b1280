/*
 * Operations and their completions. progress() reads every queue and checks the provider's
 * contract: an operation ends once, its data is in place by then, and its buffers are left alone
 * afterwards. Only the test's main thread may use this.
 */
#ifndef API_OP_H
#define API_OP_H

#include <sys/uio.h>

#include "buffers.h"
#include "node.h"

#define MAX_PIECES 8

/*
 * Which variant makes the call: for a send, fi_send, fi_sendv, fi_sendmsg, fi_senddata and so on.
 */
enum call {
	CALL_AUTO, /* the plain one, unless there are flags or pieces */
	CALL_PLAIN,
	CALL_VECTOR,
	CALL_MSG,
	CALL_DATA,
	CALL_INJECT,
	CALL_INJECT_DATA,
};

struct transfer {
	size_t size;
	size_t pieces; /* the number of local buffers */
	void *memory;  /* the test's own buffer, which the harness neither reads nor writes */
	enum call call;
	uint64_t flags;
	uint64_t data;
	int refusal;        /* the error that the call must return */
	bool silent;        /* success must write no entry */
	struct op *context; /* a finished op to use again */

	bool untagged;
	uint64_t tag, ignore;
	struct node *source;

	size_t offset;
	size_t ranges; /* the number of remote buffers */
};

struct completion {
	struct fi_cq_err_entry entry;
	fi_addr_t source;
	char detail[256]; /* err_data */
};

enum op_state {
	OP_IDLE,
	OP_PENDING,
	OP_ENDED,
	OP_EXAMINED,
	OP_LOOSE, /* its entries go to next_entry */
};

struct op {
	struct fi_context2 context;
	struct op *next;
	struct node *node;
	struct transfer transfer;
	uint64_t kind; /* the flags of its completion */
	enum op_state state;
	unsigned pattern;
	struct iovec iov[MAX_PIECES];
	size_t iov_count;
	uint8_t *landed; /* what the buffers held at the moment of completion */
	size_t rank;     /* how many ops ended before it */
	struct completion result;
};

/* Outgoing buffers hold a new pattern, and incoming ones are blank. */
struct op *op_new(struct node *node, const struct transfer *transfer, uint64_t kind);
/* Makes the call until it is accepted, or is refused as transfer.refusal says. */
struct op *op_post(struct op *op, ssize_t (*call)(struct op *op, const void *target),
		   const void *target);
/* A context that belongs to no operation. The test takes its entries with next_entry. */
struct op *op_loose(void);
/* Checks that the buffers are blank, and frees them. */
void op_free_buffers(struct op *op);
/* The endpoint was closed: there must be no entry, and the buffers must stay as they are. */
void op_abandon(struct op *op);
bool op_has_data(const struct op *op);

/* Reads each queue once, and says whether there was anything. */
bool progress(void);
/* Makes progress for 10 ms, so that a test can then check that something has not happened. */
void settle(void);

struct waiting {
	uint64_t deadline;
	unsigned rounds;
};

/* One turn of a polling loop. Fails the test after WAIT_LIMIT. */
void keep_waiting(struct waiting *waiting, const char *what);

#define await(condition)                                     \
	for (struct waiting waiting_ = { 0 }; !(condition);) \
	FROM_HERE(keep_waiting(&waiting_, #condition))

#define await_unexpected(node, depth) await(totals(node).unexpected_depth == (depth))

static inline bool is_pending(const struct op *op)
{
	return op->state == OP_PENDING;
}

/* Each waits for the op's entry and returns it. */
#define outcome(op) FROM_HERE(op_outcome(op))
#define succeeds(op) FROM_HERE(op_expect(op, 0, FI_WEFT_OK))
#define fails(op, error, cause) FROM_HERE(op_expect(op, error, cause))
#define is_canceled(op) fails(op, FI_ECANCELED, FI_WEFT_CANCELED)
const struct completion *op_outcome(struct op *op);
const struct completion *op_expect(struct op *op, int error, enum fi_weft_cause cause);

/* Waits for the node's next entry whose context is NULL or loose. */
#define next_entry(node) FROM_HERE(loose_take(node))
struct completion loose_take(const struct node *node);
size_t loose_count(const struct node *node);

/* Call before the endpoints close: no error or entry is unexamined, and the provider is idle. */
void ops_check(void);
void ops_free(void);

#endif
