/* SPDX-License-Identifier: BSD-2-Clause */
#include "local.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/forbid.h"
#include "support/local_links.h"

struct limit {
	int resource;
	rlim_t value;
};

struct local_name {
	struct sockaddr_un address;
	socklen_t size;
};

int local_main(int argc, char **argv, const struct test_case *cases, size_t count, unsigned at_once)
{
	set_parameter("SHM", NULL);
	return suite_main(argc, argv, cases, count, at_once);
}

static void forbid_step(struct node *node, void *call)
{
	forbid_call(*(long *)call);
}

void forbid(struct actor *actor, long call)
{
	if (!can_forbid())
		skip("needs seccomp");
	actor_run(actor, forbid_step, &call, sizeof(call));
}

static void user_step(struct node *node, void *argument)
{
	uid_t *user = argument;

	if (setresuid(*user, *user, *user)) {
		*user = 0;
		return;
	}
	/* The change of user has undone both, which a program started by that user would have. */
	must_system(prctl(PR_SET_DUMPABLE, 1));
	must_system(prctl(PR_SET_PDEATHSIG, SIGKILL));
}

void become_user(struct actor *actor, uid_t user)
{
	/* Over verbs the plug-in is yet to be loaded, and another user may not be able to read it.
	 */
	need_sockets();
	actor_run(actor, user_step, &user, sizeof(user));
	if (!user)
		skip("needs the privilege to change users");
}

static void limit_step(struct node *node, void *argument)
{
	const struct limit *limit = argument;
	struct rlimit setting;

	must_system(getrlimit(limit->resource, &setting));
	setting.rlim_cur = limit->value < setting.rlim_max ? limit->value : setting.rlim_max;
	must_system(setrlimit(limit->resource, &setting));
}

void limit_resource(struct actor *actor, int resource, uint64_t value)
{
	struct limit limit = { resource, value };

	actor_run(actor, limit_step, &limit, sizeof(limit));
}

/* A child may read its parent's memory under the same rules as a sibling's. */
void need_single_copy(void)
{
	pid_t parent = getpid(), child = fork_dependent();
	struct iovec word = { &parent, sizeof(parent) };
	int status;

	if (child == 0)
		_exit(process_vm_readv(parent, &word, 1, &word, 1, 0) < 0);
	eventually(waitpid(child, &status, WNOHANG) == child);
	if (status)
		skip("process_vm_readv is forbidden here");
}

void use_everything(struct actor *first, struct actor *second)
{
	struct actor *pair[] = { first, second };

	exchange(first, second, SIZE_COUNT, ALL_SIZES);
	for (unsigned done = 0; done < SIZE_COUNT; done += WINDOW_SLOTS) {
		for (unsigned i = 0; i < 2; i++) {
			post(pair[i], WRITE, pair[!i], WINDOW_SLOTS, .size = ALL_SIZES,
			     .flags = FI_DELIVERY_COMPLETE);
			post(pair[i], FETCH_ADD, pair[!i], 3);
		}
		finish_both(first, second);
		for (unsigned i = 0; i < 2; i++)
			post(pair[i], READ, pair[!i], WINDOW_SLOTS, .size = ALL_SIZES);
		finish_both(first, second);
	}
}

static void expect_transport(struct actor *actor, const struct actor *peer, bool is_local)
{
	struct fi_weft_counters counted = peer_counters(actor, peer);
	uint64_t payload = counted.eager_received_bytes + counted.rendezvous_received_bytes;

	during("rank %u, of its peer %u", actor->rank, peer->rank);
	check_equal(counted.connections, 1);
	check_equal(counted.shm_connections, is_local);
	if (is_local) {
		check(counted.shm_sent_bytes > 0 && counted.shm_received_bytes > payload);
		check_equal(counted.core_sent_bytes + counted.core_received_bytes, 0);
	} else {
		check(counted.core_sent_bytes > 0 && counted.core_received_bytes > payload);
		check_equal(counted.shm_sent_bytes + counted.shm_received_bytes, 0);
	}
	during("%s", "");
}

void expect_shared_memory(struct actor *first, struct actor *second)
{
	expect_transport(first, second, true);
	expect_transport(second, first, true);
}

void expect_core(struct actor *first, struct actor *second)
{
	expect_transport(first, second, false);
	expect_transport(second, first, false);
}

void expect_silence(struct actor *actor)
{
	check_equal(counters(actor).breaks, 0);
	actor_expect_unlogged(actor, ".");
}

static struct local_name local_name(const union address *address, uid_t user)
{
	struct local_name name = { .address.sun_family = AF_UNIX };
	int length = snprintf(name.address.sun_path + 1, sizeof(name.address.sun_path) - 1,
			      LOCAL_NAME_PREFIX "%u/%s/%s", user, over_sockets() ? "tcp" : "verbs",
			      address_text(address));

	name.size = offsetof(struct sockaddr_un, sun_path) + 1 + length;
	return name;
}

static int local_socket(void)
{
	int descriptor = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

	must_system(descriptor);
	return descriptor;
}

int local_listen(const union address *address, uid_t user)
{
	struct local_name name = local_name(address, user);
	int listener = local_socket();

	must_system(bind(listener, (struct sockaddr *)&name.address, name.size));
	must_system(listen(listener, SOMAXCONN));
	return listener;
}

int local_connect(const union address *address, uid_t user)
{
	struct local_name name = local_name(address, user);
	int connection = local_socket();

	if (!connect(connection, (struct sockaddr *)&name.address, name.size))
		return connection;
	close(connection);
	return -1;
}

bool local_is_invited(int connection)
{
	char invitation[2];

	await_readable(connection);
	return recv(connection, invitation, sizeof(invitation), 0) == 1;
}

bool local_name_exists(const union address *address)
{
	struct local_name name = local_name(address, geteuid());
	FILE *sockets = fopen("/proc/net/unix", "re");
	char line[256], ending[128];
	bool found = false;

	check(sockets);
	snprintf(ending, sizeof(ending), " @%s\n", name.address.sun_path + 1);
	while (!found && fgets(line, sizeof(line), sockets))
		found = strstr(line, ending);
	fclose(sockets);
	return found;
}

void await_readable(int socket)
{
	struct pollfd wait = { .fd = socket, .events = POLLIN };

	require(poll(&wait, 1, (int)(WAIT_SECONDS * 1000)) == 1, "nothing comes on the socket");
}
