/* What a domain and its endpoints take of the process's descriptors, and leave behind. */
#include <dirent.h>
#include <errno.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "harness/test.h"
#include "support/environment.h"

#define DOMAINS 16

static size_t open_descriptors(void)
{
	DIR *directory = opendir("/proc/self/fd");
	size_t count = 0;

	check(directory);
	while (readdir(directory))
		count++;
	closedir(directory);
	return count;
}

/* MPICH opens a domain for each of its VCIs, and some systems allow a process 256 descriptors. */
API_TEST(descriptors, of_a_domain_with_one_endpoint_are_few)
{
	size_t before;

	if (strcmp(core_name(), "tcp") != 0)
		skip("needs the tcp core");
	NODE();
	before = open_descriptors();
	for (int i = 0; i < DOMAINS; i++)
		NODE();
	during("%zu for each", (open_descriptors() - before) / DOMAINS);
	check(open_descriptors() - before <=
	      DOMAINS * (fi_version() < FI_VERSION(1, 18) ? 12 : 11));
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

/*
 * The first endpoint's listener shares the domain's event queue, so the core's object outlives it.
 */
API_TEST(descriptors, the_first_endpoint_frees_its_port_though_the_domain_goes_on)
{
	struct node *first, *second, *other;
	uint64_t start;
	pid_t child;
	int release_child;

	if (strcmp(core_name(), "tcp") != 0)
		skip("needs the tcp core");
	needs_version(1, 18);
	first = NODE(), second = NODE(.domain_of = first), other = NODE();
	release_child = fork_bystander(&child);
	node_close_endpoint(first);
	check_equal(dial(first), -ECONNREFUSED);

	/* The service thread must not spin on the socket that is gone. */
	start = process_time();
	backend_pause(200 * MILLISECOND);
	check(process_time() - start < 50 * MILLISECOND);

	passes(other, second, SMALL);
	node_reopen_endpoint(first);
	passes(other, first, SMALL);
	close(release_child);
	check_equal(waitpid(child, NULL, 0), child);
}
