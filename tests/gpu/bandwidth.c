/*
 * gpu_bandwidth [ROUNDS [WINDOW]]: streams long messages between two processes of this host, with
 * either end or both on the GPU. It sets each rate against the lesser of two: that between host
 * buffers, and that of the driver's copies from locked pages. Without WEFT_TEST_GPU=real the driver
 * is the stand-in, which needs STANDIN_RATE.
 */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/clock.h"
#include "support/environment.h"
#include "support/fixture.h"
#include "support/gpu.h"
#include "support/process.h"

#define LONGEST (64 * MIB)
#define ROUNDS_MAX 99
#define BYTES_IN_A_RUN (512 * MIB)
/* A bit for each process whose buffer is on the GPU. */
#define KINDS 4

static struct meeting {
	union address names[2];
	_Atomic unsigned present;
} * meeting;

static struct fixture node;
static unsigned rank;
static size_t window = 16;

static void open_node(void)
{
	const union address source = address_parse(local_address(), 0);
	struct fi_av_attr av = { .type = FI_AV_TABLE };
	struct fi_cq_attr cq = { .format = FI_CQ_FORMAT_CONTEXT };
	size_t size = sizeof(source);

	gpu_load();
	must(fixture_discover(&node, TEST_API,
			      fixture_hints(provider_name(), FI_EP_RDM, FI_MSG | FI_HMEM),
			      &source));
	must(fixture_open_domain(&node) ?: fixture_open_queues(&node, &av, &cq));
	must(fixture_open_endpoint(&node) ?: fixture_bind(&node, 0));
	must(fi_enable(node.ep) ?: fi_getname(&node.ep->fid, &meeting->names[rank], &size));
	meeting->present++;
	eventually(meeting->present == 2);
	check_equal(fi_av_insert(node.av, &meeting->names[!rank], 1, NULL, 0, NULL), 1);
}

/* Sends or receives count messages, of which a window is pending at a time. */
static void transfer(bool sends, void *buffer, size_t size, size_t count)
{
	double deadline = now() + WAIT_SECONDS;
	struct fi_cq_entry entry;

	for (size_t posted = 0, done = 0; done < count;) {
		ssize_t ret;

		for (; posted < MIN(count, done + window); posted++)
			must(sends ? fi_send(node.ep, buffer, size, NULL, 0, NULL)
				   : fi_recv(node.ep, buffer, size, NULL, 0, NULL));
		ret = fi_cq_read(node.cq, &entry, 1);
		check(ret == 1 || (ret == -FI_EAGAIN && now() < deadline));
		done += ret == 1;
	}
}

/* Returns gigabytes a second. */
static double stream(void *buffer, size_t size, size_t bytes)
{
	size_t count = bytes / size;
	double start;

	transfer(rank, NULL, 0, 1);
	start = now();
	transfer(!rank, buffer, size, count);
	transfer(rank, NULL, 0, 1);
	return (double)(count * size) / (now() - start) / 1e9;
}

static int compare(const void *one, const void *other)
{
	return (*(const double *)one > *(const double *)other) -
	       (*(const double *)one < *(const double *)other);
}

static double median(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), compare);
	return values[count / 2];
}

/* Of the slower direction. The stand-in copies at the rate that it is told. */
static double copy_rate(void *host, void *gpu)
{
	const char *modelled = getenv("STANDIN_RATE");
	double longest = 0;

	if (gpu_mode() != GPU_REAL) {
		require(modelled, "set STANDIN_RATE, or WEFT_TEST_GPU=real");
		return strtod(modelled, NULL);
	}
	gpu_lock_pages(host, LONGEST, true);
	for (int turn = 0; turn < 3; turn++) {
		double start = now();

		gpu_copy(turn % 2 ? host : gpu, turn % 2 ? gpu : host, LONGEST);
		longest = turn ? MAX(longest, now() - start) : 0;
	}
	gpu_lock_pages(host, LONGEST, false);
	return LONGEST / longest / 1e9;
}

static void measure(void *buffers[2], size_t size, size_t rounds, double copy)
{
	double rates[KINDS][ROUNDS_MAX], link;

	for (size_t round = 0; round < rounds; round++) {
		for (unsigned kind = 0; kind < KINDS; kind++) {
			stream(buffers[kind >> rank & 1], size, LONGEST);
			rates[kind][round] = stream(buffers[kind >> rank & 1], size,
						    rounds > 1 ? BYTES_IN_A_RUN : LONGEST);
		}
	}
	link = median(rates[0], rounds);
	if (!rank)
		printf("%8zu %7.2f %7.2f %12.2f %12.2f %12.2f\n", size / KIB, link, copy,
		       median(rates[1], rounds) / MIN(link, copy),
		       median(rates[2], rounds) / MIN(link, copy),
		       median(rates[3], rounds) / MIN(link, copy));
}

/* Gives each process a processor of its own, if there are two. */
static void take_processor(void)
{
	cpu_set_t allowed, own;
	unsigned seen = 0;

	must_system(sched_getaffinity(0, sizeof(allowed), &allowed));
	CPU_ZERO(&own);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, &allowed) && seen++ % 2 == rank)
			CPU_SET(cpu, &own);
	}
	if (seen > 1)
		must_system(sched_setaffinity(0, sizeof(own), &own));
}

int main(int argc, char **argv)
{
	size_t rounds = argc > 1 ? strtoul(argv[1], NULL, 10) : 9;
	void *buffers[2];
	double copy;
	int status;

	window = argc > 2 ? strtoul(argv[2], NULL, 10) : window;
	require(argc <= 3 && window && rounds && rounds <= ROUNDS_MAX,
		"usage: %s [ROUNDS (up to %d) [WINDOW]]", argv[0], ROUNDS_MAX);
	meeting = allocate_shared(sizeof(*meeting));
	rank = !fork_dependent();
	take_processor();
	buffers[0] = memset(allocate(LONGEST), 1, LONGEST);
	buffers[1] = gpu_allocate(LONGEST, false);
	copy = rank ? 0 : copy_rate(buffers[0], buffers[1]);
	open_node();
	if (!rank)
		printf("         GB/s            part of the lesser of the two\n"
		       "     KiB    host    copy  GPU to host  host to GPU   GPU to GPU\n");
	for (size_t size = 256 * KIB; size <= LONGEST; size *= 4)
		measure(buffers, size, rounds, copy);
	fixture_close(&node);
	gpu_free(buffers[1]);
	free(buffers[0]);
	return !rank && (wait(&status) < 0 || status);
}
