/* The hash table, against an array that is searched from end to end. */
#include "util/hash.h"

#include <criterion/criterion.h>

#include "fakes.h"

static struct item {
	struct weft_hash_node node;
	uint64_t hash;
	size_t since; /* 0 while it is not in the table */
} items[500];

static void check_hash(const struct weft_hash *table, uint64_t hash)
{
	size_t expected = 0, found = 0, previous = 0;

	for (size_t i = 0; i < weft_count(items); i++)
		expected += items[i].since && items[i].hash == hash;
	weft_hash_each (node, table, hash) {
		const struct item *item = weft_owner(node, struct item, node);

		if (item->hash != hash || item->since <= previous)
			cr_assert_fail("a node is foreign, removed or out of order");
		previous = item->since;
		found++;
	}
	if (found != expected)
		cr_assert_fail("found %zu nodes of %zu", found, expected);
}

static void churn(struct weft_hash *table)
{
	for (size_t step = 1; step < 20000; step++) {
		struct item *item = &items[random_below(weft_count(items))];

		if (item->since) {
			weft_hash_remove(table, &item->node);
			item->since = 0;
		} else {
			/* Many share a hash, and many hashes share a bucket. */
			item->hash = random_below(4) << 40 | random_below(25);
			item->since = step;
			weft_hash_insert(table, &item->node, item->hash);
		}
		check_hash(table, item->hash);
	}
}

Test(hash, equal_hashes_stay_in_order_of_insertion)
{
	struct weft_hash table;

	weft_hash_init(&table);
	churn(&table);
	cr_expect_geq(table.mask + 1, table.distinct);
	weft_hash_fini(&table);
	cr_expect_eq(fakes.live_blocks, 0);
	cr_expect_null(weft_hash_find(&table, items[0].hash));
}

Test(hash, works_without_memory)
{
	struct weft_hash table;

	fakes.out_of_memory = true;
	weft_hash_init(&table);
	churn(&table);
	weft_hash_fini(&table);
}

Test(hash, a_huge_table_is_freed_when_it_empties)
{
	static struct weft_hash_node nodes[200000];
	struct weft_hash table;

	weft_hash_init(&table);
	for (size_t i = 0; i < weft_count(nodes); i++)
		weft_hash_insert(&table, &nodes[i], weft_hash_mix(i, 0));
	for (size_t i = 0; i < weft_count(nodes); i++)
		weft_hash_remove(&table, &nodes[i]);
	cr_expect_eq(fakes.live_blocks, 0);
}
