/*
 * Running out of descriptors or lockable memory gives an error that names the limit, and recovers.
 */
#include <linux/capability.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "harness/local.h"

static struct actor *poor, *peer;

static void fill_table(struct node *node, void *unused)
{
	while (dup(STDERR_FILENO) >= 0)
		continue;
}

static void use_up_descriptors(void)
{
	limit_resource(poor, RLIMIT_NOFILE, 128);
	actor_run(poor, fill_table, NULL, 0);
}

static void expect_limit(int error, enum fi_weft_cause cause, const char *name)
{
	struct statistics stats = expect_failures(poor, peer, 1, error);

	require(FI_WEFT_CAUSE(stats.prov_errno) == cause && strstr(stats.text, name),
		"\"%s\" does not blame %s", stats.text, name);
}

static void expect_recovery(int resource)
{
	limit_resource(poor, resource, RLIM_INFINITY);
	post(poor, SEND, peer, 1, .size = 8, .first = 100);
	post(peer, RECEIVE, poor, 1, .size = 8, .first = 100);
	finish_both(poor, peer);
}

static void no_descriptor_for_a_dial(void)
{
	set_parameter("DIAL_TIMEOUT", over_sockets() ? "300ms" : "1s");
	start_pair(&poor, &peer, NULL);
	use_up_descriptors();
	post(poor, SEND, peer, 1, .size = 8);
	expect_limit(FI_EMFILE, FI_WEFT_NO_DESCRIPTORS, "RLIMIT_NOFILE");
	expect_recovery(RLIMIT_NOFILE);
}

/* A second domain of the actor's process. Its two endpoints hold an idle connection. */
static struct node hoarder = { .rank = 100 };

static void open_hoarder(struct node *node, void *argument)
{
	const union address *names = argument;
	struct node *sibling;

	node_open_domain(&hoarder, &names[0]);
	node_open_endpoint(&hoarder, &names[0]);
	sibling = node_add_sibling(&hoarder, hoarder.rank + 1, &names[1]);
	node_insert(&hoarder, sibling->rank, &names[1], 0);
	node_insert(sibling, hoarder.rank, &names[0], 0);
	traffic_post(&hoarder, &(struct batch){ .kind = SEND, .rank = sibling->rank, .count = 1 });
	traffic_post(sibling, &(struct batch){ .kind = RECEIVE, .rank = hoarder.rank, .count = 1 });
	eventually(!traffic_poll_siblings(&hoarder));
}

static void close_hoarder(struct node *node, void *unused)
{
	eventually(node_counters(&hoarder, ANY_RANK).parks);
	node_close(&hoarder);
}

/* A domain with no link of its own to park once failed its first dial. */
static void another_domain_holds_the_descriptors(void)
{
	union address names[2];

	need_sockets();
	allow_core_traffic();
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		names[i] = address_parse(local_address(), 0);
		address_reserve(&names[i]);
	}
	start_pair(&poor, &peer, NULL);
	actor_run(poor, open_hoarder, names, sizeof(names));
	use_up_descriptors();
	make_contact(poor, peer);
	limit_resource(poor, RLIMIT_NOFILE, RLIM_INFINITY);
	actor_run(poor, close_hoarder, NULL, 0);
}

/*
 * Guards against a dial that stays in the backlog, with the listener spinning on it. The dialer
 * sees a busy listener, and must keep trying for longer than after a refusal.
 */
static void no_descriptor_for_an_answer(void)
{
	need_sockets();
	allow_core_traffic();
	set_parameter("DIAL_TIMEOUT", "300ms");
	start_pair(&poor, &peer, NULL);
	use_up_descriptors();
	post(peer, SEND, poor, 1, .size = 8);
	require(watch(peer, 1.5).pending == 1, "%s", watch(peer, 0).text);
	eventually(counters(peer).dials > 3);
	limit_resource(poor, RLIMIT_NOFILE, RLIM_INFINITY);
	post(poor, RECEIVE, peer, 1, .size = 8);
	finish_both(poor, peer);
	check(actor_logged(poor, PROVIDER_LINE ".*RLIMIT_NOFILE") == 1);
}

/* Drops the capability to lock unlimited memory. Threads inherit that, so it precedes fi_domain. */
static void give_up_privileges(struct node *node, void *unused)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	must_system(syscall(SYS_capset, &header, none));
}

static void begin_unprivileged(void)
{
	need_core();
	if (over_sockets())
		skip("this core locks no memory");
	poor = actor_start();
	actor_order(poor, give_up_privileges, NULL, 0);
	open_endpoint(poor, NULL);
	peer = start_node(NULL);
	introduce(poor, peer);
	actor_await(poor);
}

static void no_locked_memory_for_a_link(void)
{
	set_parameter("RECEIVE_MODE", "link");
	set_parameter("DIAL_TIMEOUT", "1s");
	begin_unprivileged();
	limit_resource(poor, RLIMIT_MEMLOCK, 4 * KIB);
	post(poor, SEND, peer, 1, .size = 8);
	expect_limit(FI_ENOMEM, FI_WEFT_NO_LOCKED_MEMORY, "RLIMIT_MEMLOCK");
	expect_recovery(RLIMIT_MEMLOCK);
}

static void what_cannot_be_locked_is_copied(void)
{
	begin_unprivileged();
	exchange(poor, peer, 4, 10 * KIB);
	limit_resource(poor, RLIMIT_MEMLOCK, usage_of(poor->process).pinned + 4 * KIB);
	exchange(poor, peer, 1, 2 * MIB);
	check(counters(poor).copied_bytes > 0 && counters(peer).copied_bytes > 0);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(no_descriptor_for_a_dial),        CASE(another_domain_holds_the_descriptors),
		CASE(no_descriptor_for_an_answer),     CASE(no_locked_memory_for_a_link),
		CASE(what_cannot_be_locked_is_copied),
	};

	return suite_main(argc, argv, cases, COUNT_OF(cases), 2);
}
