/*
 * RMA reads between local processes. A read is first tried in a single copy, by process_vm_readv.
 * If that fails in any way, the reader writes a FETCH record, and the peer's transport answers with
 * DATA records; the two then copy at the same time, into the ring and out of it.
 *
 * Nothing stops a single copy when the peer closes the link, and a process id can come to mean
 * another process. So a copy counts only if, after it, the link is still open and the peer's
 * lifeline holds.
 */
#ifndef WEFT_SHM_READ_H
#define WEFT_SHM_READ_H

#include "transport/shm/shm_link.h"

/* Memory that peers may read. */
struct weft_shm_exposure {
	struct weft_shm *shm;
	struct iovec memory;
	uint64_t key;  /* its id in shm->exposed */
	uint32_t link; /* the id of the only link that may fetch it */
};

/* A read of ours, or a FETCH of the peer's. Of the latter, only read.from is used. */
struct weft_shm_read {
	struct weft_list node; /* in one of the link's lists */
	struct weft_read read; /* read.from is what has yet to go through the ring */
};

/* The transport's operations of these names. */
void *weft_shm_register(struct weft_transport *transport, uint32_t link, const struct iovec *memory,
			uint64_t access, struct weft_range *range);
void weft_shm_deregister(void *mr);
bool weft_shm_prefers_read(const struct weft_link *base, size_t size);
bool weft_shm_has_room(struct weft_link *base);
enum weft_post weft_shm_read(struct weft_link *base, const struct weft_read *request,
			     const struct weft_trailer_table *trailers);

/*
 * Takes the next steps of the link's reads, and returns how many. Sets link->has_work if more can
 * be taken at once. The link may be closed afterwards.
 */
size_t weft_shm_reads_move(struct weft_shm_link *link);

/* Takes a FETCH or DATA record. False if it is malformed, or of another kind. */
bool weft_shm_reads_take(struct weft_shm_link *link, const struct weft_record *record);

/* Frees the reads of a link that is being closed. */
void weft_shm_reads_abandon(struct weft_shm_link *link);

#endif
