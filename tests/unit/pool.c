/* Pools: growth, registration of slabs, failure, and the return of idle memory. */
#include "util/pool.h"

#include <errno.h>
#include <string.h>

#include <criterion/criterion.h>

#include "fakes.h"

enum {
	SIZE = 1000
};

static unsigned char *objects[5000];
static size_t registered, lockable = SIZE_MAX;

static int attach(void *owner, void *pages, size_t bytes, void **handle)
{
	if (bytes > lockable - registered)
		return -EPERM;
	registered += bytes;
	*handle = pages;
	return 0;
}

static void detach(void *handle)
{
	registered -= ((struct weft_slab *)handle)->bytes;
}

static const struct weft_pool_hooks hooks = { .attach = attach, .detach = detach };

/* Takes objects until the array is full or the pool refuses. Returns how many. */
static size_t take_all(struct weft_pool *pool)
{
	size_t count = 0;

	for (; count < weft_count(objects) && (objects[count] = weft_pool_get(pool)); count++)
		memset(objects[count], (int)count, SIZE);
	return count;
}

Test(pool, objects_are_aligned_apart_and_inside_their_registration)
{
	struct weft_pool pool;

	weft_pool_init(&pool, SIZE, &hooks);
	cr_assert_eq(fakes.mapped_bytes, 0);
	cr_assert_eq(take_all(&pool), weft_count(objects));
	for (size_t i = 0; i < weft_count(objects); i++) {
		unsigned char *object = objects[i], *slab = weft_pool_handle(object);

		if ((uintptr_t)object % 64 || object[0] != i % 256 || object[SIZE - 1] != i % 256 ||
		    object < slab || object + SIZE > slab + ((struct weft_slab *)slab)->bytes)
			cr_assert_fail("object %zu", i);
	}
	cr_expect_lt(fakes.allocations, 16);
	cr_expect_lt(fakes.mapped_bytes, 2 * SIZE * weft_count(objects));
	cr_expect_eq(weft_pool_fini(&pool), weft_count(objects), "leaks are counted");
	cr_expect_eq(fakes.mapped_bytes + registered, 0);
}

Test(pool, failure_to_grow_names_its_cause)
{
	struct weft_pool pool;

	weft_pool_init(&pool, SIZE, &hooks);
	fakes.out_of_memory = true;
	cr_assert_null(weft_pool_get(&pool));
	cr_expect_eq(pool.error, -ENOMEM);

	fakes.out_of_memory = false;
	lockable = 900 << 10;
	cr_expect_gt(take_all(&pool) * SIZE, lockable * 8 / 10, "small slabs use up the limit");
	cr_expect_eq(pool.error, -EPERM);
	cr_expect_eq(fakes.mapped_bytes, registered);

	weft_pool_put(&pool, objects[3]);
	cr_expect_eq(weft_pool_get(&pool), objects[3]);
	weft_pool_fini(&pool);
}

Test(pool, trimming_frees_idle_slabs_only)
{
	const size_t kept = weft_count(objects) / 10;
	struct weft_garbage *garbage = NULL;
	struct weft_pool pool;
	size_t full;

	weft_pool_init(&pool, SIZE, &hooks);
	take_all(&pool);
	full = fakes.mapped_bytes;
	for (size_t i = 0; i < weft_count(objects); i++) {
		if (i != kept)
			weft_pool_put(&pool, objects[i]);
	}
	cr_expect(weft_pool_trim(&pool, &garbage));
	cr_expect_null(garbage);
	cr_expect_eq(fakes.mapped_bytes, full, "all were needed since the last trim");
	cr_expect_not(weft_pool_trim(&pool, &garbage));
	cr_expect_eq(fakes.mapped_bytes, full, "the slow part is left to the owner");
	weft_garbage_free(garbage);
	cr_expect_lt(fakes.mapped_bytes, full / 4);
	cr_expect_eq(objects[kept][SIZE - 1], kept % 256);

	weft_pool_put(&pool, objects[kept]);
	cr_expect_eq(take_all(&pool), weft_count(objects));
	weft_pool_fini(&pool);
	cr_expect_eq(fakes.mapped_bytes + registered, 0);
}
