/*
 * Connecting costs the same however many descriptors the application has open. A search for the
 * core's socket has to call getsockname(2) on each, so this program interposes on that and counts.
 */
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "harness/script.h"

#define OTHERS 10000
#define ROUNDS 4

static atomic_uint questions;

int getsockname(int descriptor, __SOCKADDR_ARG address, socklen_t *restrict size)
{
	questions++;
	return (int)syscall(SYS_getsockname, descriptor, address.__sockaddr__, size);
}

/* After each call, the next socket gets a number that is far from the last one's. */
static void open_or_close_others(struct node *node, void *unused)
{
	static int others[OTHERS];
	static bool are_open;

	for (size_t i = 0; i < OTHERS; i++) {
		if (are_open)
			must_system(close(others[i]));
		else
			must_system(others[i] = open("/dev/null", O_RDONLY | O_CLOEXEC));
	}
	are_open = !are_open;
}

static void count_step(struct node *node, void *count)
{
	*(unsigned *)count = questions;
}

static void connect_among_others(bool dials)
{
	struct actor *crowded;
	struct rlimit limit;
	unsigned count = 0;

	need_core();
	need_sockets();
	must_system(getrlimit(RLIMIT_NOFILE, &limit));
	if (limit.rlim_cur < OTHERS + 200)
		skip("the descriptor limit is too low");
	crowded = actor_start();
	actor_order(crowded, open_or_close_others, NULL, 0);
	open_endpoint(crowded, NULL);
	for (unsigned round = 0; round < ROUNDS; round++) {
		struct actor *peer = start_node(NULL);

		introduce(crowded, peer);
		actor_run(crowded, open_or_close_others, NULL, 0);
		make_contact(dials ? crowded : peer, dials ? peer : crowded);
	}
	actor_run(crowded, count_step, &count, sizeof(count));
	note("a listener and %u connections took %u calls of getsockname", ROUNDS, count);
	check(count > 0 && count < OTHERS / 10);
}

static void dialing(void)
{
	connect_among_others(true);
}

static void accepting(void)
{
	connect_among_others(false);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = { CASE(dialing), CASE(accepting) };

	return suite_main(argc, argv, cases, COUNT_OF(cases), 2);
}
