/*
 * The sizes of the structs of which there may be 100,000. Raise a bound only for a member that
 * nearly every peer or op needs; others can be allocated on first use, or go into an arm.
 */
#include <criterion/criterion.h>

#include "peer/op.h"
#include "receive/receive.h"
#include "transport/core/core_link.h"

/* What an object takes of a pool, with its header and in whole cache lines. */
static size_t pooled(size_t size)
{
	struct weft_pool pool;

	weft_pool_init(&pool, size, NULL);
	return pool.stride;
}

Test(sizes, of_a_peer)
{
	cr_expect_leq(sizeof(struct weft_peer), 656);
	cr_expect_leq(pooled(sizeof(struct weft_hot)), 512);
	cr_expect_leq(sizeof(struct weft_stream), 96);
	cr_expect_leq(sizeof(struct weft_core_link), 128);
}

Test(sizes, of_an_op)
{
	cr_expect_leq(offsetof(struct weft_op, targets.ranges), 232,
		      "the head, zeroed for each op");
	cr_expect_leq(pooled(sizeof(struct weft_op)), 640);
	cr_expect_leq(pooled(sizeof(struct weft_receive)), 320);
}
