/*
 * Wraps a core's event queue, and gives its connection management (CM) events and error entries one
 * form. The worker's lock must be held.
 */
#ifndef WEFT_CM_QUEUE_H
#define WEFT_CM_QUEUE_H

#include <stdbool.h>

#include <rdma/fi_domain.h>

#include "discovery/traits.h"

/* The most connection data that any core delivers. */
#define WEFT_CM_DATA 256

struct weft_cm_queue {
	struct fid_fabric *fabric;
	struct fid_eq *eq;
	struct fid_wait *wait; /* a wait set, for cores whose fi_trywait does nothing; or NULL */
	int fd;                /* the queue's wait object; -1 if the core has none */
	unsigned lost_errors;  /* errors that named no connection */
	size_t refusals;       /* those of them that refusals.h has yet to attribute */
};

enum weft_cm_event_kind {
	WEFT_CM_CONNREQ,
	WEFT_CM_CONNECTED,
	WEFT_CM_DOWN, /* FI_SHUTDOWN, or an error entry */
	WEFT_CM_OTHER,
};

struct weft_cm_event {
	enum weft_cm_event_kind kind;
	struct fid *fid;            /* the core's endpoint or passive endpoint */
	struct fi_info *request;    /* of a WEFT_CM_CONNREQ; the reader frees it */
	int error;                  /* 0 for an orderly shutdown */
	int status;                 /* the core's prov_errno */
	size_t size;                /* bytes in data */
	uint8_t data[WEFT_CM_DATA]; /* the connection data: a hello, if the peer is ours */
};

int weft_cm_queue_open(struct weft_cm_queue *cm, struct fid_fabric *fabric,
		       const struct weft_traits *traits);
void weft_cm_queue_close(struct weft_cm_queue *cm);
/* Returns whether there was an event. If not, errno is from the core's last system call, or 0. */
bool weft_cm_queue_read(struct weft_cm_queue *cm, struct weft_cm_event *event);

/*
 * Whether a dial was rejected because the listener's backlog is full, not for lack of a listener.
 */
bool weft_cm_event_is_busy(const struct weft_cm_event *event, const struct weft_traits *traits);

/* Prepares cm->fd for a sleep. False if there is an event to read first. */
bool weft_cm_queue_arm(struct weft_cm_queue *cm);

#endif
