/* SPDX-License-Identifier: BSD-2-Clause */
/* Point-to-point transfers: sizes, order, a deep backlog, and read-only memory. */
#include "job.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
	TAG_DATA = 1,
	TAG_FENCE
};

#define GUARD 0xa5
#define ORDER_RUN 96
/* Above the default eager limit of every core. */
#define LARGE_SIZE (96 * KIB)

/* Passes one message round the ring, with its receive posted either before or after it arrives. */
static void ring_step(const struct job *job, const void *out, size_t size, bool late)
{
	uint8_t *in = allocate(size + 1);
	MPI_Request requests[2];
	MPI_Status statuses[2];

	in[size] = GUARD;
	if (late) {
		MPI_Isend(out, size, MPI_BYTE, job->next, TAG_DATA, MPI_COMM_WORLD, &requests[1]);
		MPI_Probe(job->previous, TAG_DATA, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	}
	MPI_Irecv(in, size + 1, MPI_BYTE, job->previous, TAG_DATA, MPI_COMM_WORLD, &requests[0]);
	if (!late) {
		MPI_Sendrecv(NULL, 0, MPI_BYTE, job->previous, TAG_FENCE, NULL, 0, MPI_BYTE,
			     job->next, TAG_FENCE, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		MPI_Isend(out, size, MPI_BYTE, job->next, TAG_DATA, MPI_COMM_WORLD, &requests[1]);
	}
	MPI_Waitall(2, requests, statuses);
	expect_status(&statuses[0], job->previous, TAG_DATA, size);
	pattern_check(in, size, pattern_of(job->previous, size));
	check(in[size] == GUARD);
	free(in);
}

/* Thresholds are powers of two, so each is tried from both sides. */
void part_sizes(const struct job *job)
{
	for (size_t power = 1; power <= job->largest; power *= 2) {
		for (size_t size = power - 1; size <= power + 1; size++) {
			void *out = pattern_alloc(size, job->rank, size);

			ring_step(job, out, size, false);
			ring_step(job, out, size, true);
			free(out);
		}
	}
}

static size_t order_size(int index)
{
	static const size_t sizes[] = { 8, 200 * KIB, 0, 4 * KIB, 1, 1, 40 * KIB };

	return sizes[index % COUNT_OF(sizes)];
}

/* All ranks send to all, themselves included. Small messages must not overtake large ones. */
void part_order(const struct job *job)
{
	MPI_Request *sends = allocate(sizeof(MPI_Request) * ORDER_RUN * job->ranks);
	int *arrived = allocate(sizeof(int) * job->ranks);
	void *in = allocate(MIB), *out[ORDER_RUN];
	MPI_Status status;

	for (int i = 0; i < ORDER_RUN; i++) {
		out[i] = pattern_alloc(order_size(i), job->rank, i);
		for (int to = 0; to < job->ranks; to++)
			MPI_Isend(out[i], order_size(i), MPI_BYTE, to, i, MPI_COMM_WORLD,
				  &sends[i * job->ranks + to]);
	}
	for (int i = 0; i < ORDER_RUN * job->ranks; i++) {
		int index;

		MPI_Recv(in, MIB, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
		index = arrived[status.MPI_SOURCE]++;
		expect_status(&status, status.MPI_SOURCE, index, order_size(index));
		pattern_check(in, order_size(index), pattern_of(status.MPI_SOURCE, index));
	}
	MPI_Waitall(ORDER_RUN * job->ranks, sends, MPI_STATUSES_IGNORE);
	for (int i = 0; i < ORDER_RUN; i++)
		free(out[i]);
	free(in);
	free(arrived);
	free(sends);
}

static void backlog_send(const struct job *job, const uint8_t *source)
{
	MPI_Request *sends = allocate(sizeof(MPI_Request) * job->backlog);

	for (int i = 0; i < job->backlog; i++)
		MPI_Isend(source + i, LARGE_SIZE, MPI_BYTE, 1, i, MPI_COMM_WORLD, &sends[i]);
	MPI_Waitall(job->backlog, sends, MPI_STATUSES_IGNORE);
	free(sends);
}

static void backlog_receive(const struct job *job, const uint8_t *source)
{
	enum {
		WINDOW = 100
	};
	uint8_t *in = allocate(WINDOW * LARGE_SIZE);
	MPI_Request receives[WINDOW];

	check(job->backlog % WINDOW == 0);
	MPI_Probe(0, job->backlog - 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	for (int last = job->backlog - 1; last >= 0; last -= WINDOW) {
		for (int i = 0; i < WINDOW; i++)
			MPI_Irecv(in + i * LARGE_SIZE, LARGE_SIZE, MPI_BYTE, 0, last - i,
				  MPI_COMM_WORLD, &receives[i]);
		MPI_Waitall(WINDOW, receives, MPI_STATUSES_IGNORE);
		for (int i = 0; i < WINDOW; i++)
			check(!memcmp(in + i * LARGE_SIZE, source + last - i, LARGE_SIZE));
	}
	free(in);
}

/*
 * Rank 1 waits for the last of thousands of large sends before it receives any, which deadlocks
 * if an unmatched send holds a slot or a credit. Message i is the source from its byte i on.
 */
void part_backlog(const struct job *job)
{
	uint8_t *source = pattern_alloc(LARGE_SIZE + job->backlog, 0, 0);

	if (job->rank == 0)
		backlog_send(job, source);
	else if (job->rank == 1)
		backlog_receive(job, source);
	free(source);
}

/* Verbs cannot register such memory with the write permission that its cache always asks for. */
void part_read_only(const struct job *job)
{
	for (size_t size = 4 * KIB; size <= MIB; size *= 16) {
		void *out = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
				 -1, 0);

		check(out != MAP_FAILED);
		pattern_fill(out, size, pattern_of(job->rank, size), 0);
		check(mprotect(out, size, PROT_READ) == 0);
		ring_step(job, out, size, false);
		ring_step(job, out, size, true);
		munmap(out, size);
	}
}
