/* A core event queue, and its entries in one form. The worker's lock must be held. */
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
	struct fid_wait *wait; /* where fi_trywait does nothing */
	int fd;                /* -1 if the core has none */
	unsigned lost_errors;  /* errors that named no connection */
};

enum weft_cm_event_kind {
	WEFT_CM_CONNREQ,
	WEFT_CM_CONNECTED,
	WEFT_CM_DOWN,
	WEFT_CM_OTHER,
};

struct weft_cm_event {
	enum weft_cm_event_kind kind;
	struct fid *fid;
	struct fi_info *request; /* the reader's to free */
	int error;               /* 0 for an orderly shutdown */
	int status;              /* the core's prov_errno */
	size_t size;
	uint8_t data[WEFT_CM_DATA];
};

int weft_cm_queue_open(struct weft_cm_queue *cm, struct fid_fabric *fabric,
		       const struct weft_traits *traits);
void weft_cm_queue_close(struct weft_cm_queue *cm);
/* If there is nothing, errno is what the core's last system call left, or 0. */
bool weft_cm_queue_read(struct weft_cm_queue *cm, struct weft_cm_event *event);

/* Whether a dial was rejected by a host at which somebody listens, but has no room for it now. */
bool weft_cm_event_is_busy(const struct weft_cm_event *event, const struct weft_traits *traits);

/* Prepares the descriptor for a sleep. False if there is something to read first. */
bool weft_cm_queue_arm(struct weft_cm_queue *cm);

#endif
