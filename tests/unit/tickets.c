#include <criterion/criterion.h>

#include "fakes.h"
#include "worker/tickets.h"

Test(tickets, are_bounded_and_the_oldest_gives_way)
{
	struct weft_tickets table;

	weft_tickets_init(&table);
	for (uint32_t number = 0; number < WEFT_TICKETS_MAX + 10; number++)
		cr_assert(weft_tickets_add(&table, number, 1));
	cr_expect_eq(table.by_number.distinct, WEFT_TICKETS_MAX);
	cr_expect(!weft_tickets_find(&table, 9) && weft_tickets_find(&table, 10));
	/* One with a known number replaces that, and no other. */
	cr_assert(weft_tickets_add(&table, 500, 2));
	cr_expect(weft_tickets_find(&table, 10) && weft_tickets_find(&table, 500)->issued_at == 2);
	/* fi_weft(7) states it. */
	cr_expect_leq(sizeof(struct weft_ticket), 160);
	weft_tickets_fini(&table);
	cr_expect(!fakes.live_blocks && !fakes.mapped_bytes);
}

Test(tickets, expire_in_order_and_leave_nothing)
{
	struct weft_tickets table;

	weft_tickets_init(&table);
	for (uint32_t number = 0; number < 1000; number++)
		cr_assert(weft_tickets_add(&table, number, number));
	cr_expect(weft_tickets_expire(&table, WEFT_TICKET_LIFE + 998));
	cr_expect(weft_tickets_find(&table, 0));
	/* While handshakes go on, only the very old are dropped. */
	weft_tickets_use(&table, weft_tickets_find(&table, 999), WEFT_TICKET_LIFE_MAX);
	cr_expect(weft_tickets_expire(&table, WEFT_TICKET_LIFE_MAX + 499));
	cr_expect(!weft_tickets_find(&table, 499) && weft_tickets_find(&table, 500));
	cr_assert(weft_tickets_add(&table, 2000, WEFT_TICKET_LIFE_MAX + 500));
	cr_expect_not(weft_tickets_expire(&table, WEFT_TICKET_LIFE_MAX + 500 + WEFT_TICKET_LIFE));
	cr_expect(!fakes.live_blocks && !fakes.mapped_bytes);
}
