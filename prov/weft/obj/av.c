#include "obj/av.h"

#include "util/array.h"

void weft_av_init(struct weft_av *av)
{
	*av = (struct weft_av){ 0 };
	weft_hash_init(&av->by_addr);
	weft_list_init(&av->watchers);
}

void weft_av_fini(struct weft_av *av)
{
	for (size_t i = 0; i < av->capacity; i++)
		weft_os_free(av->entries[i]);
	weft_os_free(av->entries);
	weft_hash_fini(&av->by_addr);
}

struct weft_av_entry *weft_av_find(const struct weft_av *av, const struct weft_addr *addr)
{
	weft_hash_each (node, &av->by_addr, weft_addr_hash(addr)) {
		struct weft_av_entry *entry = weft_owner(node, struct weft_av_entry, node);

		if (!weft_addr_compare(&entry->addr, addr))
			return entry;
	}
	return NULL;
}

static bool weft_av_make_room(struct weft_av *av)
{
	struct weft_av_entry **entries;

	while (weft_av_at(av, av->lowest_free))
		av->lowest_free++;
	if (av->lowest_free < av->capacity)
		return true;
	entries = weft_array_grow(av->entries, &av->capacity, 0, sizeof(void *));
	if (entries)
		av->entries = entries;
	return entries;
}

struct weft_av_entry *weft_av_add(struct weft_av *av, const union weft_sockaddr *sockaddr)
{
	struct weft_av_entry *entry;
	struct weft_addr addr;

	weft_addr_from_sockaddr(&addr, sockaddr);
	entry = weft_av_find(av, &addr);
	if (entry) {
		entry->insertions++;
		return entry;
	}
	entry = weft_av_make_room(av) ? weft_os_alloc(sizeof(*entry)) : NULL;
	if (!entry)
		return NULL;
	*entry = (struct weft_av_entry){ .addr = addr,
					 .sockaddr = *sockaddr,
					 .index = av->lowest_free,
					 .reported = av->lowest_free,
					 .insertions = 1 };
	av->entries[entry->index] = entry;
	weft_hash_insert(&av->by_addr, &entry->node, weft_addr_hash(&addr));
	return entry;
}

static void weft_av_announce(struct weft_av *av, fi_addr_t index)
{
	weft_list_each (node, &av->watchers) {
		struct weft_av_watcher *watcher = weft_owner(node, struct weft_av_watcher, node);

		watcher->changed(watcher, index);
	}
}

void weft_av_drop(struct weft_av *av, struct weft_av_entry *entry)
{
	if (--entry->insertions)
		return;
	av->entries[entry->index] = NULL;
	av->lowest_free = weft_min(av->lowest_free, entry->index);
	weft_hash_remove(&av->by_addr, &entry->node);
	weft_av_announce(av, entry->index);
	weft_os_free(entry);
}

void weft_av_rename(struct weft_av *av, struct weft_av_entry *entry, fi_addr_t reported)
{
	entry->reported = reported;
	weft_av_announce(av, entry->index);
}
