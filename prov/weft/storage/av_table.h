/*
 * The table behind an address vector of either type: an fi_addr_t is an index, the lowest free
 * one. worker/domain.h says which locks must be held.
 */
#ifndef WEFT_AV_TABLE_H
#define WEFT_AV_TABLE_H

#include <rdma/fabric.h>

#include "util/hash.h"
#include "util/lock.h"
#include "wire/rail_addr.h"

struct weft_av_entry {
	struct weft_hash_node node; /* in by_addr */
	struct weft_addr addr;      /* its address in the form that is compared and hashed */
	bool firewalled; /* some insertion had FI_FIREWALL_ADDR: the peer must not be dialed */
	/*
	 * The start of the socket address as it was inserted: all of an IP address, and of an
	 * InfiniBand one what addr does not repeat. Read it with weft_av_sockaddr.
	 */
	uint8_t inserted[sizeof(struct sockaddr_in6)];
	fi_addr_t index;    /* its fi_addr_t */
	fi_addr_t reported; /* its source address in completions: index, or the user id */
	size_t insertions;  /* how often it has been inserted and not removed */
};

/* An endpoint's callback for when an entry is added, removed or given another user id. */
struct weft_av_watcher {
	struct weft_list node;
	void (*changed)(struct weft_av_watcher *watcher, const struct weft_av_entry *entry);
};

struct weft_av {
	struct weft_av_entry **entries; /* by index; NULL where free */
	size_t capacity;                /* elements allocated in entries, and in holes */
	size_t end;                     /* no index from here on has been used */
	fi_addr_t *holes; /* the free indexes below end, as a binary heap with the lowest first */
	size_t hole_count;
	struct weft_hash by_addr;  /* the entries, by addr */
	struct weft_list watchers; /* of struct weft_av_watcher */
	/* For adding and removing watchers from different workers. */
	struct weft_lock watchers_lock;
};

void weft_av_init(struct weft_av *av);
void weft_av_fini(struct weft_av *av);

/* The lock of the watcher's worker must be held for these two. */
void weft_av_watch(struct weft_av *av, struct weft_av_watcher *watcher);
void weft_av_unwatch(struct weft_av *av, struct weft_av_watcher *watcher);

/*
 * Returns the address's entry, or NULL without memory. An address that is already there keeps its
 * entry, and counts one more insertion.
 */
struct weft_av_entry *weft_av_add(struct weft_av *av, const union weft_sockaddr *sockaddr);
/* Undoes one insertion, and frees the entry with the last. */
void weft_av_drop(struct weft_av *av, struct weft_av_entry *entry);
/* Sets the source address that completions report for the entry (FI_AV_USER_ID). */
void weft_av_rename(struct weft_av *av, struct weft_av_entry *entry, fi_addr_t reported);
struct weft_av_entry *weft_av_find(const struct weft_av *av, const struct weft_addr *addr);

/* The entry's address as it was inserted; an InfiniBand one has no scope, and a full mask. */
union weft_sockaddr weft_av_sockaddr(const struct weft_av_entry *entry);

/* As weft_rail_addr_extract, from the entry's address. entry may be NULL. */
bool weft_av_second_rail(const struct weft_av_entry *entry, struct weft_rail_addr *rail);

static inline struct weft_av_entry *weft_av_at(const struct weft_av *av, fi_addr_t index)
{
	return index < av->capacity ? av->entries[index] : NULL;
}

#endif
