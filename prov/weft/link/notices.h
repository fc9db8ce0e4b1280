/* A core event queue, and its entries in one form. The domain's lock must be held. */
#ifndef WEFT_NOTICES_H
#define WEFT_NOTICES_H

#include <stdbool.h>

#include <rdma/fi_domain.h>

#include "link/traits.h"

/* The most connection data that any core delivers. */
#define WEFT_NOTICE_DATA 256

struct weft_notices {
	struct fid_fabric *fabric;
	struct fid_eq *eq;
	struct fid_wait *wait; /* where fi_trywait does nothing */
	int fd;                /* -1 if the core has none */
	unsigned lost_errors;  /* errors that named no connection */
};

enum weft_notice_kind {
	WEFT_NOTICE_REQUEST,
	WEFT_NOTICE_CONNECTED,
	WEFT_NOTICE_DOWN,
	WEFT_NOTICE_OTHER,
};

struct weft_notice {
	enum weft_notice_kind kind;
	struct fid *fid;
	struct fi_info *request; /* the reader's to free */
	int error;               /* 0 for an orderly shutdown */
	int status;              /* the core's prov_errno */
	size_t size;
	uint8_t data[WEFT_NOTICE_DATA];
};

int weft_notices_open(struct weft_notices *notices, struct fid_fabric *fabric,
		      const struct weft_traits *traits);
void weft_notices_close(struct weft_notices *notices);
/* If there is nothing, errno is what the core's last system call left, or 0. */
bool weft_notices_read(struct weft_notices *notices, struct weft_notice *notice);

/* Whether a dial was rejected by a host at which somebody listens, but has no room for it now. */
bool weft_notice_is_busy(const struct weft_notice *notice, const struct weft_traits *traits);

/* Prepares the descriptor for a sleep. False if there is something to read first. */
bool weft_notices_rest(struct weft_notices *notices);

#endif
