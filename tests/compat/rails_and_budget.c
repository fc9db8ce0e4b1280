/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The release knows neither rails nor parking, and must still work with a peer that uses them.
 * WEFT_TEST_ODD_PATH names its plug-in, which the actors of odd rank then load.
 */
#include "hosts/rails.h"

#define RELEASES 6
#define CROWD 12
#define BUDGET 2

static void need_release(void)
{
	if (!actor_plugin_path(1))
		skip("runs only under 'util/run test compat'");
}

/* The release is given the same settings, as in a job, and a name with a second address in it. */
static void we_have_rails(bool release_dials)
{
	need_release();
	begin_with_two_rails();
	make_contact(release_dials ? far : near, release_dials ? near : far);
	flow_start(near, far, &(struct flow_plan){ .size = ALL_SIZES, .pause = 0.02 });
	check(*flow_read(0).rails[1].name && !*flow_read(1).rails[0].name);
	hostctl("cut host2 1");
	flow_await_rounds(SIZE_COUNT / 2);
	check_equal(flow_read(0).breaks + flow_read(1).breaks + flow_read(0).striped_bytes, 0);
	actor_expect_unlogged(near, ".");
	actor_expect_unlogged(far, ".");

	hostctl("reset host2");
	flow_await_rounds(2);
	hostctl("cut host2 0");
	nap(1.5);
	hostctl("restore host2");
	flow_await_rounds(2);
	flow_finish();
}

static void we_have_rails_and_dial(void)
{
	we_have_rails(false);
}

static void we_have_rails_and_the_release_dials(void)
{
	we_have_rails(true);
}

/* Returns our actor, which the releases know and are known to. */
static struct actor *start_with_small_budget(struct actor **releases, unsigned count)
{
	struct actor *ours;

	need_release();
	set_parameter("MAX_CONNECTIONS", LINE_TEXT(BUDGET));
	ours = start_node(NULL);
	for (unsigned i = 0; i < count; i++) {
		releases[i] = start_node(NULL);
		introduce(ours, releases[i]);
		/* It uses up an even rank. */
		actor_start();
	}
	return ours;
}

static void our_budget_is_small(void)
{
	struct actor *releases[RELEASES], *ours = start_with_small_budget(releases, RELEASES);

	for (unsigned round = 0; round < 3; round++) {
		for (unsigned i = 0; i < RELEASES; i++) {
			post(releases[i], SEND, ours, 4, .size = ALL_SIZES);
			post(releases[i], RECEIVE, ours, 4, .size = ALL_SIZES);
			finish(releases[i]);
			post(ours, SEND, releases[i], 4, .size = ALL_SIZES);
			post(ours, RECEIVE, releases[i], 4, .size = ALL_SIZES);
		}
		for (double limit = now() + WAIT_SECONDS; watch(ours, 0.002).pending;) {
			check(counters(ours).connections <= BUDGET);
			require(now() < limit, "some operations never end");
		}
		finish(ours);
		for (unsigned i = 0; i < RELEASES; i++)
			actor_await(releases[i]);
	}
	check_equal(counters(ours).failures, 0);
}

/*
 * The release takes most rejections for refusals, and gives a peer up after a dial timeout of them.
 * Each of these has a long send pending, so it dials again whenever it is parked.
 */
static void releases_wait_for_room_beyond_their_dial_timeout(void)
{
	struct actor *releases[CROWD], *ours;

	set_parameter("DIAL_TIMEOUT", "500ms");
	ours = start_with_small_budget(releases, CROWD);
	for (unsigned i = 0; i < CROWD; i++) {
		post(releases[i], SEND, ours, 1, .size = LARGE);
		finish(releases[i]);
	}
	watch(ours, 2.5);
	for (unsigned i = 0; i < CROWD; i++) {
		actor_expect_unlogged(releases[i], "gave up");
		post(ours, RECEIVE, releases[i], 1, .size = LARGE);
	}
	finish(ours);
	for (unsigned i = 0; i < CROWD; i++)
		actor_await(releases[i]);
	actor_await(ours);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(we_have_rails_and_dial),
		CASE(we_have_rails_and_the_release_dials),
		CASE(our_budget_is_small),
		CASE(releases_wait_for_room_beyond_their_dial_timeout),
	};

	suite_keep_log_level();
	return suite_main(argc, argv, cases, COUNT_OF(cases), COUNT_OF(cases));
}
