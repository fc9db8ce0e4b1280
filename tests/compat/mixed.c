/*
 * A process of this build and one of the release, in one job. WEFT_TEST_ODD_PATH names the
 * release's plug-in, which the second actor of each case then loads.
 */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "harness/local.h"
#include "support/key.h"

#define RESETS 6

static const struct node_options options = { .waiting = BY_SREAD, .window = true };
static struct actor *ours, *released;

static bool has_loaded(const struct actor *actor, const char *directory)
{
	char path[64], line[PATH_MAX + 128], *plugin;
	bool found = false;
	FILE *maps;

	snprintf(line, sizeof(line), "%s/libweft-fi.so", directory);
	plugin = realpath(line, NULL);
	snprintf(path, sizeof(path), "/proc/%d/maps", actor->process);
	maps = fopen(path, "re");
	check(plugin && maps);
	while (!found && fgets(line, sizeof(line), maps))
		found = strstr(line, plugin);
	fclose(maps);
	free(plugin);
	return found;
}

static void begin(void)
{
	const char *release = actor_plugin_path(1);

	if (!release)
		skip("runs only under 'util/run test compat'");
	start_pair(&ours, &released, &options);
	check(has_loaded(released, release) && !has_loaded(ours, release));
}

/* Messages of every size, writes and atomics, in both directions; then the writes are read back. */
static void work(struct actor *breaker)
{
	struct actor *pair[] = { ours, released };

	for (unsigned i = 0; i < 2; i++) {
		post(pair[i], SEND, pair[!i], SIZE_COUNT, .size = ALL_SIZES);
		post(pair[i], WRITE, pair[!i], WINDOW_SLOTS, .size = ALL_SIZES);
		post(pair[i], FETCH_ADD, pair[!i], 5);
		post(pair[i], RECEIVE, pair[!i], SIZE_COUNT, .size = ALL_SIZES);
	}
	if (breaker)
		eventually(reset_connections(breaker));
	finish_both(ours, released);
	for (unsigned i = 0; i < 2; i++)
		post(pair[i], READ, pair[!i], WINDOW_SLOTS, .size = ALL_SIZES);
	finish_both(ours, released);
}

static void dial_and_work(struct actor *dialer, struct actor *listener)
{
	const unsigned rounds = (SIZE_COUNT + WINDOW_SLOTS - 1) / WINDOW_SLOTS;

	make_contact(dialer, listener);
	for (unsigned round = 0; round < rounds; round++)
		work(NULL);
	check(counters(dialer).dials == 1 && counters(listener).dials == 0);
	expect_silence(ours);
	expect_silence(released);
	/* The release has no shared memory, and no counters for the transports. */
	check(counters(ours).core_received_bytes > counters(ours).rendezvous_received_bytes);
	check_equal(counters(ours).shm_sent_bytes + counters(ours).shm_received_bytes, 0);

	for (unsigned round = 0; round < RESETS; round++)
		work(round % 2 ? ours : released);
	for (unsigned i = 0; i < 2; i++) {
		struct actor *actor = i ? ours : released;

		expect_drained(actor);
		check(counters(actor).breaks >= RESETS / 2 && counters(actor).failures == 0);
		check(counters(actor).atomics_served == 5 * (rounds + RESETS));
	}
}

static void we_dial(void)
{
	begin();
	dial_and_work(ours, released);
}

static void the_release_dials(void)
{
	begin();
	dial_and_work(released, ours);
}

/* Both must pick the same winner, whichever has the higher address. */
static void dials_cross(void)
{
	struct actor *pair[2];
	unsigned crossed[2] = { 0 };

	begin();
	pair[0] = ours, pair[1] = released;
	for (unsigned round = 0; crossed[0] < 5 || crossed[1] < 5; round++) {
		unsigned late = round / 2 % 2;
		union address first = ours->address;

		require(round < 1000, "the dials do not cross");
		for (unsigned i = 0; i < 2; i++) {
			close_endpoint(pair[i]);
			actor_await(pair[i]);
		}
		ours->address = released->address;
		released->address = first;
		for (unsigned i = 0; i < 2; i++)
			open_endpoint(pair[i], &options);
		introduce(ours, released);
		finish_both(ours, released);

		actor_stop(pair[late]);
		post(pair[!late], SEND, pair[late], 3, .size = ALL_SIZES);
		post(pair[late], SEND, pair[!late], 3, .size = ALL_SIZES);
		watch(pair[!late], 0.002);
		actor_continue(pair[late]);
		for (unsigned i = 0; i < 2; i++)
			post(pair[i], RECEIVE, pair[!i], 3, .size = ALL_SIZES);
		finish_both(ours, released);
		eventually(counters(ours).connections == 1 && counters(released).connections == 1);
		check(counters(ours).breaks == 0 && counters(released).breaks == 0);
		crossed[round % 2] += counters(ours).dials && counters(released).dials;
	}
}

/* The release knows nothing of the probes of an idle link, and must not mind them. */
static void an_idle_link_lasts(void)
{
	set_parameter("SILENCE_TIMEOUT", "3s");
	begin();
	make_contact(ours, released);
	watch(ours, 5);
	work(NULL);
	check(counters(ours).breaks == 0 && counters(released).breaks == 0);
	expect_quiet(ours);
	expect_quiet(released);
}

/* Whether or not the connection is closed, nothing may be lost. */
static void its_address_is_removed(void)
{
	must_system(setenv("FI_AV_REMOVE_CLEANUP", "1", 1));
	begin();
	make_contact(released, ours);
	for (unsigned round = 0; round < 3; round++) {
		expect_drained(ours);
		make_unknown(ours, released);
		watch(ours, 0.1);
		make_known(ours, released);
		work(NULL);
	}
}

static void say_goodbye(struct actor *leaver, struct actor *stayer)
{
	make_contact(leaver, stayer);
	post(stayer, SEND, leaver, 1, .size = LARGE);
	await_unexpected(leaver, 1);
	post(leaver, SEND, stayer, 100, .size = 1000, .inject = true);
	actor_dismiss(leaver);
	expect_failures(stayer, leaver, 1, FI_ESHUTDOWN);
	post(stayer, RECEIVE, leaver, 100, .size = 1000);
	finish(stayer);
}

static void we_close(void)
{
	begin();
	say_goodbye(ours, released);
}

static void the_release_closes(void)
{
	begin();
	say_goodbye(released, ours);
}

/* The release ignores the variable. Whoever dials, it does not talk us down to no key. */
static void our_key_keeps_the_release_out(void)
{
	use_key(JOB_KEY);
	begin();
	post(released, SEND, ours, 1, .size = 8);
	expect_failures(released, ours, 1, FI_ENOPROTOOPT);
	check(actor_logged(ours, "refused a connection from .*it has no key") > 0);
	post(ours, SEND, released, 1, .size = 8);
	check(strstr(expect_failures(ours, released, 1, FI_EKEYREJECTED).text, "it has no key"));
	check(!counters(ours).accepts && !counters(ours).unexpected_depth);
	check(!counters(released).accepts && !counters(released).unexpected_depth);
}

/* The release must take our checked dials for plain ones, also when each side resumes in turn. */
static void work_unchecked(bool we_begin)
{
	set_parameter("CHECKSUM", "1");
	begin();
	make_contact(we_begin ? ours : released, we_begin ? released : ours);
	for (unsigned round = 0; round < RESETS; round++)
		work(round % 2 ? ours : released);
	check_equal(actor_logged(ours, "runs ofi_weft 1.0, which has no checksums"), 1);
	check(!counters(ours).checked_connections && !counters(ours).checksum_mismatches);
	check(!counters(ours).failures && !counters(released).failures);
}

static void checksums_are_off_with_the_release_that_we_dial(void)
{
	work_unchecked(true);
}

static void checksums_are_off_with_the_release_that_dials(void)
{
	work_unchecked(false);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(an_idle_link_lasts),
		CASE(our_key_keeps_the_release_out),
		CASE(checksums_are_off_with_the_release_that_we_dial),
		CASE(checksums_are_off_with_the_release_that_dials),
		CASE(we_dial),
		CASE(the_release_dials),
		CASE(dials_cross),
		CASE(we_close),
		CASE(the_release_closes),
		CASE(its_address_is_removed),
	};

	return suite_main(argc, argv, cases, COUNT_OF(cases), 3);
}
