/* Intrusive lists. */
#include "util/list.h"

#include <criterion/criterion.h>

static struct weft_list nodes[6];

/* order holds the nodes' indices as digits. Walks both ways. */
static void expect_order(const struct weft_list *list, const char *order)
{
	const struct weft_list *previous = list;

	weft_list_each (node, list) {
		cr_assert_eq(node - nodes, *order - '0');
		cr_assert_eq(node->prev, previous);
		previous = node;
		order++;
	}
	cr_assert_eq(list->prev, previous);
	cr_assert_str_empty(order);
}

static void fill(struct weft_list *list, size_t first, size_t end)
{
	weft_list_init(list);
	for (size_t i = first; i < end; i++)
		weft_list_append(list, &nodes[i]);
}

Test(list, pop_move_and_remove)
{
	struct weft_list list;

	fill(&list, 0, 4);
	cr_assert_eq(weft_list_pop(&list), &nodes[0]);
	cr_assert(weft_list_empty(&nodes[0]));
	weft_list_move(&list, &nodes[1]);
	weft_list_remove(&nodes[3]);
	weft_list_remove(&nodes[3]);
	expect_order(&list, "21");
	weft_list_each_safe (node, &list)
		weft_list_remove(node);
	cr_assert_null(weft_list_pop(&list));
}

Test(list, splice_goes_before_a_position)
{
	struct weft_list list, other;

	fill(&list, 0, 2);
	fill(&other, 2, 4);
	weft_list_splice(list.next, &other);
	weft_list_splice(&list, &other);
	expect_order(&list, "2301");
	fill(&other, 4, 6);
	weft_list_splice(&list, &other);
	expect_order(&list, "230145");
	expect_order(&other, "");
}
