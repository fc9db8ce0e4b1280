/*
 * Answers the steps of looks; see wire/look_format.h. A look walks the domains, their workers,
 * their endpoints and their peers. It holds a worker's lock for one short *slice* at a time, and
 * keeps its place between slices in the worker's bookmarks, so that peers and endpoints may come
 * and go. It allocates nothing. The caller serializes all calls, and holds no worker's lock.
 */
#ifndef WEFT_LOOK_H
#define WEFT_LOOK_H

#include "look/describe.h"

/* One look's place. */
struct weft_look {
	uint64_t id;          /* the looker's number for it */
	uint32_t step;        /* the next to be asked for; 0 if this entry is free */
	uint64_t asked_at;    /* when the last was */
	uint64_t domain;      /* the look_number of its domain; those below are done */
	unsigned worker;      /* the index of its worker there */
	bool has_bookmark;    /* it has begun that worker */
	bool in_endpoint;     /* it has begun an endpoint's element, and not ended it */
	uint64_t waits_since; /* since when it has failed to get the worker's lock; or 0 */
	uint64_t longest;     /* its longest slice */
	uint64_t slices;
	struct weft_totals totals; /* of that endpoint */
};

/* weft_worker_leave_slowly, which lies in a layer above. */
typedef void weft_leave_function(struct weft_worker *worker, bool by_application);

/* What can be looked at, and the looks that are under way. */
struct weft_looks {
	struct weft_list domains; /* by rising look_number */
	uint64_t last_number;
	weft_leave_function *leave;
	struct weft_look looks[WEFT_LOOKS]; /* each has the workers' bookmark of its index */
};

void weft_looks_init(struct weft_looks *looks, weft_leave_function *leave);
void weft_looks_add(struct weft_looks *looks, struct weft_domain *domain);
void weft_looks_remove(struct weft_domain *domain);

/*
 * Writes the answer to a datagram, and returns its size; or 0 if there is none. is_permitted says
 * whether the sender may look. It takes at most a few milliseconds, whoever holds a lock.
 */
size_t weft_looks_answer(struct weft_looks *looks, const uint8_t *request, size_t size,
			 bool is_permitted, uint8_t answer[WEFT_LOOK_ANSWER_MAX]);

#endif
