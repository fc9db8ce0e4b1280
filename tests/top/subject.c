/*
 * top_subject STEP[=ARGUMENT]...: a process for weft_top to look at. It opens an endpoint on
 * loopback, takes the steps in order, and ends. The table at the end of this file lists them.
 * Processes meet through files in the current directory.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <rdma/fi_tagged.h>

#include "support/clock.h"
#include "support/environment.h"
#include "support/fixture.h"
#include "support/process.h"

/* No output of weft_top may hold these. */
#define SECRET_PAYLOAD "TopSecretPayload"
#define SECRET_DATA 0x5ec2e7da7aULL

#define LONG_SIZE (16 * MIB)

static struct fixture node;
static fi_addr_t peer = FI_ADDR_UNSPEC;
static char buffer[LONG_SIZE];

static uint64_t number(const char *text)
{
	return strtoull(text, NULL, 0);
}

static void open_node(struct fixture *fixture)
{
	struct fi_cq_attr queue = { .format = FI_CQ_FORMAT_TAGGED, .wait_obj = FI_WAIT_UNSPEC };

	must(fixture_discover(
		fixture, TEST_API,
		fixture_hints(provider_name(), FI_EP_RDM, FI_TAGGED | FI_DIRECTED_RECV), NULL));
	must(fixture_open_domain(fixture));
	must(fixture_open_queues(fixture, &(struct fi_av_attr){ .type = FI_AV_TABLE }, &queue));
	must(fixture_open_endpoint(fixture));
	must(fixture_bind(fixture, 0));
	must(fi_enable(fixture->ep));
}

/* Opens one more endpoint on the fixture's queues. */
static struct fid_ep *open_sibling(const struct fixture *fixture)
{
	struct fixture sibling = *fixture;

	must(fixture_open_endpoint(&sibling));
	must(fixture_bind(&sibling, 0));
	must(fi_enable(sibling.ep));
	return sibling.ep;
}

static union address own_name(void)
{
	union address name = { 0 };
	size_t size = sizeof(name);

	must(fi_getname(&node.ep->fid, &name, &size));
	return name;
}

static fi_addr_t insert(const struct fixture *fixture, union address address)
{
	fi_addr_t inserted;

	check_equal(fi_av_insert(fixture->av, &address, 1, &inserted, 0, NULL), 1);
	return inserted;
}

static void poll_once(void)
{
	struct fi_cq_tagged_entry entries[64];

	if (fi_cq_read(node.cq, entries, COUNT_OF(entries)) == -FI_EAVAIL)
		fi_cq_readerr(node.cq, &(struct fi_cq_err_entry){ 0 }, 0);
}

/* The file appears whole. */
static void step_name(const char *file)
{
	union address name = own_name();
	char draft[] = "draftXXXXXX";
	int descriptor = mkstemp(draft);

	check(descriptor >= 0 && write(descriptor, &name, sizeof(name)) == sizeof(name));
	must_system(close(descriptor));
	must_system(rename(draft, file));
}

static void step_await(const char *file)
{
	while (access(file, F_OK))
		nap(0.01);
}

static union address read_name(const char *file)
{
	union address name;
	int descriptor;

	step_await(file);
	must_system(descriptor = open(file, O_RDONLY | O_CLOEXEC));
	check(read(descriptor, &name, sizeof(name)) == sizeof(name));
	must_system(close(descriptor));
	return name;
}

static void step_peer(const char *file)
{
	peer = insert(&node, read_name(file));
}

static void step_receive(const char *tag)
{
	must(fi_trecv(node.ep, buffer, 64, NULL, peer, number(tag), 0, NULL));
}

static void send_bytes(const void *bytes, size_t size, uint64_t tag)
{
	ssize_t ret;

	while ((ret = fi_tsenddata(node.ep, bytes, size, NULL, SECRET_DATA, peer, tag, NULL)) ==
	       -FI_EAGAIN)
		poll_once();
	must(ret);
	poll_once();
}

static void step_send(const char *tag)
{
	send_bytes(SECRET_PAYLOAD, strlen(SECRET_PAYLOAD), number(tag));
}

static void step_send_long(const char *tag)
{
	send_bytes(buffer, LONG_SIZE, number(tag));
}

static void step_receives(const char *count)
{
	for (uint64_t tag = 0; tag < number(count); tag++)
		must(fi_trecv(node.ep, buffer, 64, NULL, peer, tag, 0, NULL));
}

static void step_messages(const char *count)
{
	for (uint64_t tag = 0; tag < number(count); tag++)
		send_bytes(buffer, 0, tag);
}

static void step_bulk(const char *count)
{
	for (uint64_t tag = 0; tag < number(count); tag++)
		send_bytes(buffer, 16 * KIB, tag);
}

/* Addresses on loopback that a receive names. None is dialed for minutes. */
static fi_addr_t add_stranger(struct fid_ep *ep, uint32_t index, void *context)
{
	union address own = own_name();
	fi_addr_t stranger = insert(&node, address_make(0x7f010000 + index, address_port(&own)));

	must(fi_trecv(ep, buffer, 64, NULL, stranger, index, 0, context));
	return stranger;
}

static void step_strangers(const char *count)
{
	for (uint32_t i = 0; i < number(count); i++)
		add_stranger(node.ep, i, NULL);
}

/* So many further endpoints connect to the peer, one after another, and each sends a message. */
static void step_endpoints(const char *count)
{
	for (uint64_t i = 0; i < number(count); i++) {
		struct fid_ep *ep = open_sibling(&node);
		struct fi_cq_tagged_entry entry;

		must(fi_tsend(ep, buffer, 8, NULL, peer, i, NULL));
		check_equal(fi_cq_sread(node.cq, &entry, 1, NULL, WAIT_SECONDS * 1000), 1);
	}
}

static void step_connections(const char *count)
{
	eventually(read_counters(node.ep, FI_ADDR_UNSPEC).connections >= number(count));
}

static void step_domain(const char *unused)
{
	static struct fixture other;

	open_node(&other);
}

static void step_close(const char *unused)
{
	fixture_close(&node);
}

/* Peers, endpoints and domains come and go, until the file exists. */
static void step_churn(const char *file)
{
	while (access(file, F_OK)) {
		struct fid_ep *ep = open_sibling(&node);
		struct fixture other = { 0 };
		fi_addr_t strangers[400];

		open_node(&other);
		for (uint32_t i = 0; i < COUNT_OF(strangers); i++)
			strangers[i] = add_stranger(ep, 0x8000 + i, &strangers[i]);
		for (size_t i = 0; i < COUNT_OF(strangers); i += 2) {
			must(fi_cancel(&ep->fid, &strangers[i]));
			must(fi_av_remove(node.av, &strangers[i], 1, 0));
			poll_once();
		}
		nap(0.005);
		fixture_close(&other);
		close_object(ep);
		for (size_t i = 1; i < COUNT_OF(strangers); i += 2)
			must(fi_av_remove(node.av, &strangers[i], 1, 0));
	}
}

/* The parent sleeps. With an argument, the child opens an endpoint of its own, and goes on. */
static void step_fork(const char *opens)
{
	pid_t child = fork_dependent();

	while (child || !*opens)
		pause();
	node = (struct fixture){ 0 };
	open_node(&node);
}

static void step_rename(const char *name)
{
	must_system(prctl(PR_SET_NAME, name));
}

static void step_exhaust(const char *unused)
{
	must_system(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 64, 64 }));
	while (dup(STDERR_FILENO) >= 0)
		;
}

static void stay_in_handler(int signal)
{
	for (;;)
		pause();
}

/* A send from memory that cannot be read faults while it holds the lock. */
static void step_stick(const char *unused)
{
	signal(SIGSEGV, stay_in_handler);
	send_bytes(mmap(NULL, 64, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 64, 0);
	fail("the send has not faulted");
}

static void step_spin(const char *file)
{
	for (unsigned turn = 0; turn % 4096 || access(file, F_OK); turn++)
		poll_once();
}

static void step_compute(const char *file)
{
	while (access(file, F_OK))
		;
}

static void step_wait(const char *unused)
{
	for (struct fi_cq_tagged_entry entry;;)
		fi_cq_sread(node.cq, &entry, 1, NULL, -1);
}

static void step_measure(const char *seconds)
{
	double longest = 0;

	for (double time = now(), end = time + strtod(seconds, NULL); time < end;) {
		double before = time;

		poll_once();
		time = now();
		longest = time - before > longest ? time - before : longest;
	}
	printf("%.3f\n", 1e3 * longest);
	fflush(stdout);
}

static const struct step {
	const char *name;
	void (*take)(const char *argument);
} steps[] = {
	{ "name", step_name },   /* FILE: writes its address there */
	{ "await", step_await }, /* FILE: sleeps until that exists */
	{ "peer", step_peer },   /* FILE: whom later steps send to and receive from */
	/* TAG: one operation */
	{ "receive", step_receive },
	{ "send", step_send },
	{ "send-long", step_send_long },
	/* COUNT: so many receives, empty messages, messages of 16 KiB, peers or endpoints */
	{ "receives", step_receives },
	{ "messages", step_messages },
	{ "bulk", step_bulk },
	{ "strangers", step_strangers },
	{ "endpoints", step_endpoints },
	{ "connections", step_connections }, /* COUNT: waits until it has so many */
	{ "domain", step_domain },           /* opens a second one */
	{ "close", step_close },             /* closes the first */
	{ "fork", step_fork },
	{ "rename", step_rename },   /* NAME: of its command */
	{ "exhaust", step_exhaust }, /* uses up its file descriptors */
	{ "stick", step_stick },     /* holds the worker's lock for ever */
	{ "wait", step_wait },       /* blocks on its queue for ever */
	/* FILE: until that exists */
	{ "churn", step_churn },
	{ "spin", step_spin },
	{ "compute", step_compute },
	/* SECONDS: polls, and prints the longest poll in milliseconds */
	{ "measure", step_measure },
};

int main(int argc, char **argv)
{
	open_node(&node);
	for (int i = 1; i < argc; i++) {
		size_t length = strcspn(argv[i], "=");
		const struct step *step = steps;

		while (strlen(step->name) != length || strncmp(step->name, argv[i], length) != 0)
			require(++step < steps + COUNT_OF(steps), "there is no step %s", argv[i]);
		step->take(argv[i] + length + (argv[i][length] == '='));
	}
	fixture_close(&node);
	return 0;
}
