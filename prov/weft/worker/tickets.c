#include "worker/tickets.h"

#include "util/macros.h"

void weft_tickets_init(struct weft_tickets *table)
{
	weft_hash_init(&table->by_number);
	weft_list_init(&table->list);
	table->active_at = 0;
}

void weft_tickets_fini(struct weft_tickets *table)
{
	weft_tickets_expire(table, UINT64_MAX);
}

struct weft_ticket *weft_tickets_find(const struct weft_tickets *table, uint32_t number)
{
	struct weft_hash_node *node = weft_hash_find(&table->by_number, number);

	return node ? weft_owner(node, struct weft_ticket, by_number) : NULL;
}

static void weft_tickets_remove(struct weft_tickets *table, struct weft_ticket *ticket)
{
	weft_hash_remove(&table->by_number, &ticket->by_number);
	weft_list_cut(&ticket->node);
	weft_os_free(ticket);
}

struct weft_ticket *weft_tickets_add(struct weft_tickets *table, uint32_t number, uint64_t now)
{
	struct weft_ticket *ticket = weft_tickets_find(table, number);

	if (!ticket && table->by_number.distinct == WEFT_TICKETS_MAX)
		ticket = weft_owner(table->list.next, struct weft_ticket, node);
	if (ticket)
		weft_tickets_remove(table, ticket);
	ticket = weft_os_alloc(sizeof(*ticket));
	if (!ticket)
		return NULL;
	ticket->issued_at = table->active_at = now;
	weft_hash_insert(&table->by_number, &ticket->by_number, number);
	weft_list_append(&table->list, &ticket->node);
	return ticket;
}

void weft_tickets_use(struct weft_tickets *table, struct weft_ticket *ticket, uint64_t now)
{
	weft_tickets_remove(table, ticket);
	table->active_at = now;
}

bool weft_tickets_expire(struct weft_tickets *table, uint64_t now)
{
	weft_list_each_safe (node, &table->list) {
		struct weft_ticket *ticket = weft_owner(node, struct weft_ticket, node);

		if (now - table->active_at < WEFT_TICKET_LIFE &&
		    now - ticket->issued_at < WEFT_TICKET_LIFE_MAX)
			return true;
		weft_tickets_remove(table, ticket);
	}
	/* The buckets go back too. */
	weft_hash_fini(&table->by_number);
	return false;
}
