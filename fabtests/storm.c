/* Many endpoints dial one that is slow to accept. It is busy, not dead, and all get through. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "harness/bare.h"
#include "harness/breaker.h"
#include "harness/script.h"

#define DIALER_LIMIT 60
#define BACKLOG_SETTING "/proc/sys/net/rdma_ucm/max_backlog"

static const struct node_options sleepy = { .waiting = BY_SREAD };
static struct actor *server, *dialers[DIALER_LIMIT];
static unsigned count;

static void start_dialers(unsigned how_many)
{
	for (count = 0; count < how_many; count++) {
		dialers[count] = actor_start();
		open_endpoint(dialers[count], &sleepy);
		introduce(server, dialers[count]);
	}
	for (unsigned i = 0; i < count; i++)
		actor_await(dialers[i]);
	actor_await(server);
}

static void dial_at_once(void)
{
	for (unsigned i = 0; i < count; i++) {
		post(dialers[i], SEND, server, 1, .size = 8, .flags = FI_DELIVERY_COMPLETE);
		finish(dialers[i]);
	}
}

static void receive_all(void)
{
	for (unsigned i = 0; i < count; i++)
		actor_await(dialers[i]);
	for (unsigned i = 0; i < count; i++)
		post(server, RECEIVE, dialers[i], 1, .size = 8);
	finish(server);
}

static void delay_step(struct node *node, void *seconds)
{
	delay_accepts(*(double *)seconds);
}

static void count_step(struct node *node, void *accepts)
{
	*(unsigned *)accepts = count_accepts();
}

/* Guards against a dialer that times out, redials, and so goes to the end of the backlog. */
static void each_costs_about_one_accept(void)
{
	double delay = (double)scaled(900, 900, 500) / 1000, started;
	unsigned accepts = 0, dials = 0;

	server = start_node(&sleepy);
	start_dialers(scaled(16, 16, DIALER_LIMIT));
	actor_run(server, delay_step, &delay, sizeof(delay));
	started = now();
	dial_at_once();
	receive_all();
	actor_run(server, count_step, &accepts, sizeof(accepts));
	for (unsigned i = 0; i < count; i++)
		dials += counters(dialers[i]).dials;
	note("%u dialers took %u dials, %u accepts and %.1f s", count, dials, accepts,
	     now() - started);
	check(dials <= count + count / 8);
	check(accepts >= count && accepts <= count + count / 8);
}

/* Returns the former value. */
static const char *set_backlog(const char *value)
{
	static char former[16];
	char present[sizeof(former)] = "";
	int setting = open(BACKLOG_SETTING, O_RDWR | O_CLOEXEC);

	must_system(setting);
	must_system(pread(setting, present, sizeof(present) - 1, 0));
	must_system(pwrite(setting, value, strlen(value), 0));
	close(setting);
	return memcpy(former, present, sizeof(former));
}

/* With its backlog full the kernel rejects dials, although the listener is alive. */
static void a_full_backlog_is_no_refusal(void)
{
	const char *usual;

	need_core();
	if (!getenv("WEFT_LAB_NODE"))
		skip("changes a setting of the kernel, so it runs only in the guest");
	set_parameter("DIAL_TIMEOUT", "1s");
	/* The kernel reads the setting only when a listener opens, so it is lowered briefly. */
	server = start_node(&sleepy);
	usual = set_backlog("2");
	open_endpoint(server, &sleepy);
	actor_await(server);
	set_backlog(usual);
	start_dialers(5);
	actor_stop(server);
	dial_at_once();
	nap(6);
	actor_continue(server);
	receive_all();
}

/* Over verbs, a reject by a listener has another reason than one for a port with no listener. */
static void a_listener_that_rejects_is_alive(void)
{
	struct hello hello = { 0 }, no_reason = { 0 };
	struct actor *dialer;

	need_core();
	if (over_sockets())
		skip("this core reports both alike");
	set_parameter("DIAL_TIMEOUT", "500ms");
	server = actor_start();
	actor_run(server, bare_listen, &server->address, sizeof(server->address));
	dialer = start_node(&sleepy);
	make_known(dialer, server);
	post(dialer, SEND, server, 1, .size = 8);
	actor_await(dialer);
	for (double limit = now() + 3; now() < limit;) {
		struct statistics stats;

		actor_run(server, bare_take_dial, &hello, sizeof(hello));
		actor_run(server, bare_reject, &no_reason, sizeof(no_reason));
		stats = watch(dialer, 0.6);
		require(stats.pending == 1, "%s", stats.text);
	}
	actor_kill(dialer);
	actor_kill(server);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(each_costs_about_one_accept),
		CASE(a_full_backlog_is_no_refusal),
		CASE(a_listener_that_rejects_is_alive),
	};

	return suite_main(argc, argv, cases, COUNT_OF(cases), 1);
}
