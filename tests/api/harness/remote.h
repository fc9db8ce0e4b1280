/* Memory regions, and the reads, writes and atomics that reach them. */
#ifndef API_REMOTE_H
#define API_REMOTE_H

#include <rdma/fi_atomic.h>
#include <rdma/fi_rma.h>

#include "op.h"

#define REMOTE_ACCESS (FI_REMOTE_READ | FI_REMOTE_WRITE)

/* A test may pass an edited copy, to use a wrong key or range. */
struct region {
	struct node *node;
	struct fid_mr *mr;
	uint8_t *bytes;
	size_t size;
	uint64_t key;
	uint64_t origin; /* the remote address of its first byte */
	struct region *next;
};

/* Blank at first. */
struct region *region_open(struct node *node, size_t size, uint64_t access);
/* Returns the new pattern. */
unsigned region_fill(const struct region *region);
void regions_free(void);

#define WRITE(from, region, ...) \
	FROM_HERE(remote_write(from, region, &(struct transfer){ __VA_ARGS__ }))
#define READ(from, region, ...) \
	FROM_HERE(remote_read(from, region, &(struct transfer){ __VA_ARGS__ }))
struct op *remote_write(struct node *node, const struct region *region,
			const struct transfer *transfer);
struct op *remote_read(struct node *node, const struct region *region,
		       const struct transfer *transfer);

/* Whether the region holds what the write carried. */
bool is_written(const struct op *write, const struct region *region);

/* Waits for the read, which must have found this pattern in the region. */
#define reads(read, pattern) FROM_HERE(remote_check_read(read, pattern))
void remote_check_read(struct op *read, unsigned pattern);

/*
 * Makes fi_atomic if result is NULL, fi_fetch_atomic if compare is NULL, or else fi_compare_atomic.
 */
struct atomic {
	enum fi_datatype datatype;
	enum fi_op op;
	size_t count;
	size_t element; /* the size of one element */
	void *operand, *compare, *result;
	struct transfer transfer; /* its size and memory are not used */
};

#define ATOMIC(from, region, ...) \
	FROM_HERE(remote_atomic(from, region, &(struct atomic){ __VA_ARGS__ }))
#define ONE_WORD .datatype = FI_UINT64, .count = 1, .element = sizeof(uint64_t)
struct op *remote_atomic(struct node *node, const struct region *region,
			 const struct atomic *atomic);

#endif
