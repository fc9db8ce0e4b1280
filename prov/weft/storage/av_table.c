#include "storage/av_table.h"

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
	weft_os_free(av->holes);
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

union weft_sockaddr weft_av_sockaddr(const struct weft_av_entry *entry)
{
	union weft_sockaddr sockaddr = { .ib = { 0 } };

	memcpy(&sockaddr, entry->inserted, sizeof(entry->inserted));
	weft_sockaddr_set_port(&sockaddr, weft_addr_port(&entry->addr));
	return sockaddr;
}

bool weft_av_second_rail(const struct weft_av_entry *entry, struct weft_rail_addr *rail)
{
	union weft_sockaddr sockaddr;

	if (!entry)
		return false;
	sockaddr = weft_av_sockaddr(entry);
	return weft_rail_addr_extract(&sockaddr, rail);
}

/* The heap of holes is as large as the table, so that a removal never allocates. */
static bool weft_av_make_room(struct weft_av *av)
{
	size_t capacity = av->capacity;
	struct weft_av_entry **entries;
	fi_addr_t *holes;

	if (av->hole_count || av->end < av->capacity)
		return true;
	holes = weft_array_grow(NULL, &capacity, 0, sizeof(*holes));
	entries = holes ? weft_array_grow(av->entries, &av->capacity, 0, sizeof(void *)) : NULL;
	if (!entries) {
		weft_os_free(holes);
		return false;
	}
	weft_os_free(av->holes);
	av->holes = holes;
	av->entries = entries;
	return true;
}

static void weft_av_put_index(struct weft_av *av, fi_addr_t index)
{
	size_t place = av->hole_count++;

	for (; place && av->holes[(place - 1) / 2] > index; place = (place - 1) / 2)
		av->holes[place] = av->holes[(place - 1) / 2];
	av->holes[place] = index;
}

/* Takes the lowest free index. */
static fi_addr_t weft_av_get_index(struct weft_av *av)
{
	fi_addr_t lowest, last;
	size_t place = 0;

	if (!av->hole_count)
		return av->end++;
	lowest = av->holes[0];
	last = av->holes[--av->hole_count];
	for (size_t child = 1; child < av->hole_count; child = 2 * place + 1) {
		child += child + 1 < av->hole_count && av->holes[child + 1] < av->holes[child];
		if (last < av->holes[child])
			break;
		av->holes[place] = av->holes[child];
		place = child;
	}
	av->holes[place] = last;
	return lowest;
}

void weft_av_watch(struct weft_av *av, struct weft_av_watcher *watcher)
{
	weft_lock(&av->watchers_lock);
	weft_list_append(&av->watchers, &watcher->node);
	weft_unlock(&av->watchers_lock);
}

void weft_av_unwatch(struct weft_av *av, struct weft_av_watcher *watcher)
{
	weft_lock(&av->watchers_lock);
	weft_list_remove(&watcher->node);
	weft_unlock(&av->watchers_lock);
}

static void weft_av_announce(struct weft_av *av, const struct weft_av_entry *entry)
{
	weft_list_each (node, &av->watchers) {
		struct weft_av_watcher *watcher = weft_owner(node, struct weft_av_watcher, node);

		watcher->changed(watcher, entry);
	}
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
					 .index = weft_av_get_index(av),
					 .insertions = 1 };
	memcpy(entry->inserted, sockaddr, sizeof(entry->inserted));
	entry->reported = entry->index;
	av->entries[entry->index] = entry;
	weft_hash_insert(&av->by_addr, &entry->node, weft_addr_hash(&addr));
	weft_av_announce(av, entry);
	return entry;
}

void weft_av_drop(struct weft_av *av, struct weft_av_entry *entry)
{
	if (--entry->insertions)
		return;
	av->entries[entry->index] = NULL;
	weft_av_put_index(av, entry->index);
	weft_hash_remove(&av->by_addr, &entry->node);
	weft_av_announce(av, entry);
	weft_os_free(entry);
}

void weft_av_rename(struct weft_av *av, struct weft_av_entry *entry, fi_addr_t reported)
{
	entry->reported = reported;
	weft_av_announce(av, entry);
}
