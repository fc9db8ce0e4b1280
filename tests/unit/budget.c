/* The rules for taking a slot of a domain's budget. */
#include "worker/budget.h"

#include <criterion/criterion.h>

#include "util/os.h"

#define NOW (100 * WEFT_SECOND)

static size_t take_all(struct weft_budget *budget, enum weft_slot slot, uint64_t now)
{
	size_t count = 0;

	while (weft_budget_take(budget, slot, now))
		count++;
	return count;
}

Test(budget, dials_leave_room_for_accepts)
{
	for (size_t most = 2; most < 1000; most += most / 2) {
		struct weft_budget budget = { .most = most };

		cr_expect_geq(take_all(&budget, WEFT_SLOT_DIAL, NOW), most / 2);
		cr_expect_not(weft_budget_is_exceeded(&budget, NOW));
		cr_expect_eq(take_all(&budget, WEFT_SLOT_SIDE, NOW), 0);
		cr_expect_gt(take_all(&budget, WEFT_SLOT_ACCEPT, NOW), 0);
		cr_expect_eq(budget.used, most);
		cr_expect(weft_budget_is_exceeded(&budget, NOW) &&
			  weft_budget_is_wanted(&budget, NOW));
		cr_expect_not(weft_budget_is_wanted(&budget, NOW + WEFT_SECOND));
	}
}

Test(budget, accepts_do_not_starve_dials)
{
	struct weft_budget budget = { .most = 16 };

	take_all(&budget, WEFT_SLOT_ACCEPT, NOW);
	for (int i = 0; i < 8; i++) {
		weft_budget_put(&budget, WEFT_SLOT_ACCEPT);
		cr_expect_eq(take_all(&budget, WEFT_SLOT_DIAL, NOW), 1);
	}
	weft_budget_put(&budget, WEFT_SLOT_ACCEPT);
	cr_expect_eq(take_all(&budget, WEFT_SLOT_DIAL, NOW), 0);
}

Test(budget, shrinks_only_if_there_is_a_link_to_park_and_grows_back)
{
	struct weft_budget budget = { .most = 1000 };

	cr_expect_not(weft_budget_shrink(&budget, 10, NOW));
	budget.established = 1;
	cr_assert(weft_budget_shrink(&budget, 10, NOW));
	cr_expect_eq(take_all(&budget, WEFT_SLOT_ACCEPT, NOW), 10);
	cr_expect_eq(take_all(&budget, WEFT_SLOT_ACCEPT, NOW + WEFT_SECOND), 1);
	cr_expect_eq(take_all(&budget, WEFT_SLOT_ACCEPT, NOW + 10 * WEFT_SECOND), 989);
}

Test(budget, by_descriptors_leaves_ours_and_a_quarter)
{
	struct weft_budget budget = { .most = 100, .by_descriptors = true, .overhead = 20 };

	cr_expect_eq(take_all(&budget, WEFT_SLOT_ACCEPT, NOW), 60);
	budget = (struct weft_budget){ .most = 100, .by_descriptors = true, .overhead = 120 };
	cr_expect_eq(take_all(&budget, WEFT_SLOT_ACCEPT, NOW), 2);
}
