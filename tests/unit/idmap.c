/* Wire ids: a stale or invented one must find nothing. */
#include "util/idmap.h"

#include <criterion/criterion.h>

#include "fakes.h"
#include "util/macros.h"

Test(idmap, only_live_ids_find_their_object)
{
	static struct {
		uint64_t live, stale;
	} objects[300];
	struct weft_idmap map;

	weft_idmap_init(&map, 32, 32);
	for (int step = 0; step < 50000; step++) {
		__typeof__(*objects) *object = &objects[random_below(weft_count(objects))];

		if (weft_idmap_find(&map, object->live) != (object->live ? object : NULL) ||
		    weft_idmap_find(&map, object->stale) || weft_idmap_find(&map, next_random()))
			cr_assert_fail("wrong answer in step %d", step);
		if (object->live) {
			weft_idmap_remove(&map, object->live);
			object->stale = object->live;
			object->live = 0;
		} else {
			object->live = weft_idmap_add(&map, object);
		}
	}
	cr_expect(map.used > 0 && map.capacity < 2 * weft_count(objects));
	weft_idmap_fini(&map);
	cr_expect_eq(fakes.live_blocks, 0);
}

Test(idmap, generations_wrap_past_zero_and_slots_take_turns)
{
	struct weft_idmap map;

	weft_idmap_init(&map, 4, 2);
	for (size_t i = 0; i < 200; i++) {
		uint64_t id = weft_idmap_add(&map, &map);

		cr_assert_eq(id, (i / 16 % 3 + 1) << 4 | i % 16);
		weft_idmap_remove(&map, id);
	}
	weft_idmap_fini(&map);
}

Test(idmap, a_refusal_changes_nothing)
{
	struct weft_idmap map;
	uint64_t ids[32];

	weft_idmap_init(&map, 5, 8);
	for (size_t i = 0; i < weft_count(ids); i++) {
		fakes.out_of_memory = true;
		if (map.used == map.capacity)
			cr_assert_eq(weft_idmap_add(&map, &map), 0);
		fakes.out_of_memory = false;
		ids[i] = weft_idmap_add(&map, &ids[i]);
	}
	cr_assert_eq(weft_idmap_add(&map, &map), 0, "every index is taken");
	weft_idmap_remove(&map, ids[7]);
	ids[7] = weft_idmap_add(&map, &ids[7]);
	for (size_t i = 0; i < weft_count(ids); i++)
		cr_assert_eq(weft_idmap_find(&map, ids[i]), &ids[i]);
	weft_idmap_fini(&map);
}
