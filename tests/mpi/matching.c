/* SPDX-License-Identifier: BSD-2-Clause */
/* What depends on the moment of a match: probes, synchronous sends, cancelling and truncation. */
#include "job.h"

#include <stdlib.h>

enum {
	TAG_FIRST = 1,
	TAG_SECOND,
	TAG_NEVER
};

static const size_t sizes[] = { 0, 24, 8 * KIB, 300 * KIB };

static void probe_size(const struct job *job, size_t size)
{
	void *first = pattern_alloc(size, job->rank, 1),
	     *second = pattern_alloc(size, job->rank, 2);
	void *in = allocate(size);
	MPI_Request sends[2];
	MPI_Message claimed;
	MPI_Status status;
	int found;

	MPI_Isend(first, size, MPI_BYTE, job->next, TAG_FIRST, MPI_COMM_WORLD, &sends[0]);
	MPI_Isend(second, size, MPI_BYTE, job->next, TAG_FIRST, MPI_COMM_WORLD, &sends[1]);
	MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
	expect_status(&status, job->previous, TAG_FIRST, size);
	MPI_Iprobe(MPI_ANY_SOURCE, TAG_NEVER, MPI_COMM_WORLD, &found, &status);
	check(!found);

	/* Once the first is claimed, an ordinary receive must get the second. */
	MPI_Mprobe(job->previous, TAG_FIRST, MPI_COMM_WORLD, &claimed, &status);
	expect_status(&status, job->previous, TAG_FIRST, size);
	MPI_Recv(in, size, MPI_BYTE, job->previous, TAG_FIRST, MPI_COMM_WORLD, &status);
	pattern_check(in, size, pattern_of(job->previous, 2));
	MPI_Mrecv(in, size, MPI_BYTE, &claimed, &status);
	pattern_check(in, size, pattern_of(job->previous, 1));

	MPI_Waitall(2, sends, MPI_STATUSES_IGNORE);
	free(in);
	free(second);
	free(first);
}

void part_probes(const struct job *job)
{
	for (size_t i = 0; i < COUNT_OF(sizes); i++)
		probe_size(job, sizes[i]);
}

/* A synchronous send that has arrived stays incomplete until its receive is posted. */
void part_synchronous(const struct job *job)
{
	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		void *out = pattern_alloc(sizes[i], job->rank, i), *in = allocate(sizes[i]);
		MPI_Request send;
		int done;

		MPI_Issend(out, sizes[i], MPI_BYTE, job->next, TAG_FIRST, MPI_COMM_WORLD, &send);
		MPI_Probe(job->previous, TAG_FIRST, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		MPI_Barrier(MPI_COMM_WORLD);
		MPI_Test(&send, &done, MPI_STATUS_IGNORE);
		check(!done);
		MPI_Barrier(MPI_COMM_WORLD);
		MPI_Recv(in, sizes[i], MPI_BYTE, job->previous, TAG_FIRST, MPI_COMM_WORLD,
			 MPI_STATUS_IGNORE);
		MPI_Wait(&send, MPI_STATUS_IGNORE);
		pattern_check(in, sizes[i], pattern_of(job->previous, i));
		free(in);
		free(out);
	}
}

static void cancel_receive(const struct job *job)
{
	MPI_Request receive;
	MPI_Status status;
	int unused, cancelled;

	MPI_Irecv(&unused, 1, MPI_INT, job->previous, TAG_NEVER, MPI_COMM_WORLD, &receive);
	MPI_Cancel(&receive);
	MPI_Wait(&receive, &status);
	MPI_Test_cancelled(&status, &cancelled);
	check(cancelled);
}

static void truncate_receive(const struct job *job, MPI_Comm lenient, size_t size)
{
	uint8_t *out = pattern_alloc(size, job->rank, 0), *in = allocate(size);
	MPI_Request send;
	int error, class;

	MPI_Isend(out, size, MPI_BYTE, job->next, TAG_SECOND, lenient, &send);
	error = MPI_Recv(in, size / 2, MPI_BYTE, job->previous, TAG_SECOND, lenient,
			 MPI_STATUS_IGNORE);
	MPI_Error_class(error, &class);
	check(class == MPI_ERR_TRUNCATE);
	for (size_t i = size / 2; i < size; i++)
		check(in[i] == 0);
	error = MPI_Wait(&send, MPI_STATUS_IGNORE);
	check(error == MPI_SUCCESS);
	free(in);
	free(out);
}

void part_mishaps(const struct job *job)
{
	MPI_Comm lenient;

	cancel_receive(job);
	MPI_Comm_dup(MPI_COMM_WORLD, &lenient);
	MPI_Comm_set_errhandler(lenient, MPI_ERRORS_RETURN);
	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		if (sizes[i])
			truncate_receive(job, lenient, sizes[i]);
	}
	MPI_Comm_free(&lenient);
}
