/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Where shared memory cannot be had, a pair uses the core, and nobody is told. Other network
 * namespaces are tested in tests/hosts/local.c, and release 1.0 in tests/compat/mixed.c.
 */
#include <poll.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "harness/local.h"
#include "support/forbid.h"

/* What the kernel reports for any user that the reader's user namespace has no number for. */
#define OVERFLOW_USER 65534

static const struct node_options sleepy = { .waiting = BY_SREAD, .window = true };

/* One side has the hindrance. Each is tried with that side as the dialer, and as the listener. */
struct pair {
	struct actor *hindered, *other;
	bool hindered_dials;
};

static struct pair start(bool hindered_dials)
{
	struct pair pair = { .hindered_dials = hindered_dials };

	pair.hindered = actor_start();
	pair.other = actor_start();
	return pair;
}

static void open_both(const struct pair *pair)
{
	open_endpoint(pair->hindered, &sleepy);
	open_endpoint(pair->other, &sleepy);
	introduce(pair->hindered, pair->other);
	finish_both(pair->hindered, pair->other);
}

static void connect_pair(const struct pair *pair)
{
	if (pair->hindered_dials)
		make_contact(pair->hindered, pair->other);
	else
		make_contact(pair->other, pair->hindered);
}

/* A detour is part of the same attempt, so it waits for no timer and counts as one dial. */
static void expect_no_fuss(const struct pair *pair)
{
	check_equal(counters(pair->hindered).dials + counters(pair->other).dials, 1);
	expect_silence(pair->hindered);
	expect_silence(pair->other);
}

static void expect_fall_back(const struct pair *pair)
{
	connect_pair(pair);
	use_everything(pair->hindered, pair->other);
	expect_core(pair->hindered, pair->other);
	expect_no_fuss(pair);
}

/* hinder runs before the endpoints open. */
static void fall_back_from(void (*hinder)(const struct pair *pair))
{
	for (int dials = 0; dials < 2; dials++) {
		struct pair pair = start(dials);

		hinder(&pair);
		open_both(&pair);
		expect_fall_back(&pair);
	}
}

static void turn_off_step(struct node *node, void *unused)
{
	set_parameter("SHM", "0");
}

static void turn_off(const struct pair *pair)
{
	actor_order(pair->hindered, turn_off_step, NULL, 0);
}

static void one_side_has_it_off(void)
{
	fall_back_from(turn_off);
}

static void change_one_user(const struct pair *pair)
{
	become_user(pair->hindered, ONE_USER);
}

static void the_users_differ(void)
{
	fall_back_from(change_one_user);
}

static void become_the_overflow_user(const struct pair *pair)
{
	become_user(pair->hindered, OVERFLOW_USER);
	become_user(pair->other, OVERFLOW_USER);
}

static void both_seem_to_be_the_overflow_user(void)
{
	fall_back_from(become_the_overflow_user);
}

static void forbid_memory_files(const struct pair *pair)
{
	forbid(pair->hindered, SYS_memfd_create);
}

static void memfd_create_is_forbidden(void)
{
	fall_back_from(forbid_memory_files);
}

static void forbid_sockets_step(struct node *node, void *unused)
{
	forbid_unix_sockets();
}

static void forbid_sockets(const struct pair *pair)
{
	if (!can_forbid())
		skip("needs seccomp");
	actor_order(pair->hindered, forbid_sockets_step, NULL, 0);
}

static void unix_sockets_are_forbidden(void)
{
	fall_back_from(forbid_sockets);
}

/* Less than a page, but enough for the actor's log to show a complaint. */
static void limit_file_size(const struct pair *pair)
{
	limit_resource(pair->hindered, RLIMIT_FSIZE, 2 * KIB);
}

/* Guards against SIGXFSZ too, which would end the actor. */
static void files_must_be_tiny(void)
{
	fall_back_from(limit_file_size);
}

/* The dialer makes the file of the rings, which is the only large one. */
static void the_dialer_may_make_only_small_files(void)
{
	struct pair pair = start(true);

	limit_resource(pair.hindered, RLIMIT_FSIZE, 64 * KIB);
	open_both(&pair);
	expect_fall_back(&pair);
}

/* Leaves room for a connection of the core, but not for a link's rings. */
static bool falls_back_in_little_address_space(bool hindered_dials)
{
	struct pair pair = start(hindered_dials);
	struct actor *remote = actor_start();
	bool fell_back;

	/* The first connection makes the pools that later ones share. */
	open_both(&pair);
	actor_order(remote, turn_off_step, NULL, 0);
	open_endpoint(remote, &sleepy);
	introduce(remote, pair.hindered);
	make_contact(remote, pair.hindered);
	exchange(remote, pair.hindered, 1, 8);
	limit_resource(pair.hindered, RLIMIT_AS, usage_of(pair.hindered->process).mapped + MIB);
	connect_pair(&pair);
	limit_resource(pair.hindered, RLIMIT_AS, RLIM_INFINITY);
	use_everything(pair.hindered, pair.other);
	fell_back = !counters(pair.other).shm_connections;
	(fell_back ? expect_core : expect_shared_memory)(pair.hindered, pair.other);
	expect_no_fuss(&pair);
	return fell_back;
}

/* The provider may free idle memory just then, and so make room; that attempt tests nothing. */
static void address_space_is_short(void)
{
	if (usage_is_distorted())
		skip("a sanitizer needs the address space itself");
	for (int dials = 0; dials < 2; dials++) {
		for (int attempt = 1; !falls_back_in_little_address_space(dials); attempt++)
			require(attempt < 5, "the rings always find room");
	}
}

static void leave_descriptors(struct node *node, void *count)
{
	int taken[256], used = 0;

	while (used < (int)COUNT_OF(taken) && (taken[used] = dup(STDERR_FILENO)) >= 0)
		used++;
	check(used < (int)COUNT_OF(taken) && used >= *(int *)count);
	for (int i = 1; i <= *(int *)count; i++)
		close(taken[used - i]);
}

/* Returns whether the pair got shared memory. */
static bool connect_with_free_descriptors(bool hindered_dials, int count)
{
	struct pair pair = start(hindered_dials);
	bool is_local;

	open_both(&pair);
	limit_resource(pair.hindered, RLIMIT_NOFILE, 128);
	actor_run(pair.hindered, leave_descriptors, &count, sizeof(count));
	connect_pair(&pair);
	exchange(pair.hindered, pair.other, 5, ALL_SIZES);
	is_local = counters(pair.other).shm_connections;
	(is_local ? expect_shared_memory : expect_core)(pair.hindered, pair.other);
	expect_no_fuss(&pair);
	limit_resource(pair.hindered, RLIMIT_NOFILE, RLIM_INFINITY);
	return is_local;
}

/* The core needs one descriptor. Each further one lets the local handshake get a step further. */
static void descriptors_are_few(void)
{
	need_sockets();
	for (int dials = 0; dials < 2; dials++) {
		int count = 1;

		for (; !connect_with_free_descriptors(dials, count); count++)
			require(count < 6, "shared memory is not used with %d descriptors", count);
		note("as the %s it needs %d free descriptors", dials ? "dialer" : "listener",
		     count);
		check(count > 1);
	}
}

struct squat {
	union address address;
	uid_t victim;
	int listener;
	unsigned dials;
};

static void squat_step(struct node *node, void *argument)
{
	struct squat *squat = argument;

	squat->listener = local_listen(&squat->address, squat->victim);
}

/* A greeting would bring the dialer's memory with it. */
static void find_nothing_step(struct node *node, void *argument)
{
	struct squat *squat = argument;
	struct pollfd waiting = { .fd = squat->listener, .events = POLLIN };

	for (; poll(&waiting, 1, 0) == 1; squat->dials++) {
		int connection = accept(squat->listener, NULL, NULL);

		await_readable(connection);
		check_equal(recv(connection, &(char){ 0 }, 1, 0), 0);
		close(connection);
	}
}

/* Anyone may bind any abstract name. The squatter takes dials, and never answers. */
static void another_user_has_taken_the_name(void)
{
	struct pair pair = start(false);
	struct actor *squatter = actor_start();
	struct squat squat = { .address = pair.hindered->address, .victim = geteuid() };

	become_user(squatter, OTHER_USER);
	actor_run(squatter, squat_step, &squat, sizeof(squat));
	open_both(&pair);
	expect_fall_back(&pair);
	actor_run(squatter, find_nothing_step, &squat, sizeof(squat));
	check_equal(squat.dials, 1);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(one_side_has_it_off),
		CASE(the_users_differ),
		CASE(both_seem_to_be_the_overflow_user),
		CASE(memfd_create_is_forbidden),
		CASE(unix_sockets_are_forbidden),
		CASE(files_must_be_tiny),
		CASE(the_dialer_may_make_only_small_files),
		CASE(address_space_is_short),
		CASE(descriptors_are_few),
		CASE(another_user_has_taken_the_name),
	};

	allow_core_traffic();
	return local_main(argc, argv, cases, COUNT_OF(cases), 2);
}
