/* What a domain and its endpoints take of the process's descriptors, and leave behind. */
#include <errno.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "harness/test.h"
#include "support/environment.h"
#include "support/process.h"

#define DOMAINS 16

/* MPICH opens a domain for each of its VCIs, and some systems allow a process 256 descriptors. */
API_TEST(descriptors, of_a_domain_with_one_endpoint_are_few)
{
	size_t before;

	if (strcmp(core_name(), "tcp") != 0)
		skip("needs the tcp core");
	NODE();
	before = count_descriptors("");
	for (int i = 0; i < DOMAINS; i++)
		NODE();
	during("%zu for each", (count_descriptors("") - before) / DOMAINS);
	/* With shared memory: the endpoint's local listener, and the worker's set of sockets. */
	check(count_descriptors("") - before <=
	      DOMAINS *
		      ((fi_version() < FI_VERSION(1, 18) ? 12U : 11U) + 2 * shared_memory_is_on()));
}

#define ENDPOINTS 1000

/* What a domain with so many endpoints takes if it has one worker, and no listener shares. */
static size_t core_bound(void)
{
	if (!strcmp(core_name(), "net"))
		return 7 * ENDPOINTS + 12;
	return fi_version() < FI_VERSION(1, 18) ? 4 * ENDPOINTS + 9 : 7 * ENDPOINTS + 6;
}

/* Shared memory adds a listener for each endpoint, and a set of sockets. */
static size_t descriptor_bound(void)
{
	return core_bound() + (shared_memory_is_on() ? ENDPOINTS + 1 : 0);
}

static void open_many_endpoints(bool own_queues)
{
	static struct fixture fixtures[ENDPOINTS];
	struct rlimit former, raised;
	struct node *node;
	size_t before, taken;

	if (!over_sockets())
		skip("needs a core whose listeners are sockets");
	must_system(getrlimit(RLIMIT_NOFILE, &former));
	if (former.rlim_max < descriptor_bound() + ENDPOINTS)
		skip("needs a higher hard limit on descriptors (ulimit -Hn)");
	raised = (struct rlimit){ descriptor_bound() + ENDPOINTS, former.rlim_max };
	must_system(setrlimit(RLIMIT_NOFILE, &raised));
	/* What libfabric opens once for the process is not the domain's. */
	NODE(.stage = STAGE_DOMAIN);
	before = count_descriptors("");
	node = NODE(.stage = STAGE_DOMAIN);
	node_open_queues(node);
	for (struct fixture *each = fixtures; each < fixtures + ENDPOINTS; each++) {
		*each = node->fixture;
		if (own_queues)
			must(fixture_open_queues(each, NULL, &(struct fi_cq_attr){ 0 }));
		must(fixture_open_endpoint(each));
		must(fixture_bind(each, 0));
		must(fi_enable(each->ep));
	}
	taken = count_descriptors("") - before;
	note("%zu descriptors", taken);
	require(taken <= descriptor_bound(), "%zu descriptors, and %zu are allowed", taken,
		descriptor_bound());
	for (struct fixture *each = fixtures; each < fixtures + ENDPOINTS; each++) {
		close_object(each->ep);
		if (own_queues)
			close_object(each->cq);
	}
	must_system(setrlimit(RLIMIT_NOFILE, &former));
}

API_TEST(descriptors, of_many_endpoints_with_one_queue)
{
	open_many_endpoints(false);
}

/* These are spread over workers, whose own descriptors the shared listeners must make up for. */
API_TEST(descriptors, of_many_endpoints_with_their_own_queues)
{
	open_many_endpoints(true);
}

/* Returns a connected socket, or minus the error. */
static int dial(const struct node *node)
{
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), error;

	check(fd >= 0);
	if (!connect(fd, &node->name.any, (socklen_t)node->name_size))
		return fd;
	error = errno;
	close(fd);
	return -error;
}

static uint64_t process_time(void)
{
	struct timespec now;

	must(clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now));
	return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

/* The child holds a copy of every descriptor, until the pipe that is returned is closed. */
static int fork_bystander(pid_t *child)
{
	int ends[2];
	char byte;

	must(pipe(ends));
	*child = fork();
	check(*child >= 0);
	if (!*child) {
		close(ends[1]);
		_exit((int)read(ends[0], &byte, 1));
	}
	close(ends[0]);
	return ends[1];
}

/* Its listener shares an event queue with its worker, so the core's object outlives it. */
static void check_port_is_freed(struct node *leaver, struct node *sibling)
{
	struct node *other = NODE();
	uint64_t start;
	pid_t child;
	int release_child = fork_bystander(&child);

	node_close_endpoint(leaver);
	check_equal(dial(leaver), -ECONNREFUSED);

	/* The service thread must not spin on the socket that is gone. */
	start = process_time();
	backend_pause(200 * MILLISECOND);
	check(process_time() - start < 50 * MILLISECOND);

	passes(other, sibling, SMALL);
	node_reopen_endpoint(leaver);
	passes(other, leaver, SMALL);
	close(release_child);
	check_equal(waitpid(child, NULL, 0), child);
}

API_TEST(descriptors, the_first_endpoint_frees_its_port_though_the_domain_goes_on)
{
	struct node *first;

	if (strcmp(core_name(), "tcp") != 0)
		skip("needs the tcp core");
	needs_version(1, 18);
	first = NODE(.port = reserve_port());
	check_port_is_freed(first, NODE(.domain_of = first));
}

API_TEST(descriptors, an_endpoint_of_a_later_worker_frees_its_port_too)
{
	struct node *first;

	if (strcmp(core_name(), "tcp") != 0)
		skip("needs the tcp core");
	first = NODE(.settings = MANY_WORKERS);
	check_port_is_freed(NODE(.domain_of = first, .port = reserve_port()), first);
}
