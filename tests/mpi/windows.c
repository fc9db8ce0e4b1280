/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * One-sided communication. But for part_window_kinds, windows are made over private memory, so no
 * rank can map another's.
 */
#include "job.h"

#include <stdlib.h>

#define ROUNDS 20

/* The words of each rank's window in part_atomics. */
enum {
	LOCK,
	GUARDED,
	SUMS,
	SUM_COUNT = 2048,
	WORD_COUNT = SUMS + SUM_COUNT
};

static void put_between_fences(const struct job *job, MPI_Win window, void *exposed, size_t size)
{
	void *out = pattern_alloc(size, job->rank, size);

	MPI_Win_fence(0, window);
	MPI_Put(out, size, MPI_BYTE, job->next, 0, size, MPI_BYTE, window);
	MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
	pattern_check(exposed, size, pattern_of(job->previous, size));
	free(out);
}

/* A flush promises that the data is at the target, so a read that follows must see it. */
static void put_and_get_under_lock(const struct job *job, MPI_Win window, size_t size)
{
	void *out = pattern_alloc(size, job->rank, size + 1), *in = allocate(size);

	MPI_Barrier(MPI_COMM_WORLD);
	MPI_Win_lock(MPI_LOCK_EXCLUSIVE, job->previous, 0, window);
	MPI_Put(out, size, MPI_BYTE, job->previous, 3, size, MPI_BYTE, window);
	MPI_Win_flush(job->previous, window);
	MPI_Get(in, size, MPI_BYTE, job->previous, 3, size, MPI_BYTE, window);
	MPI_Win_unlock(job->previous, window);
	pattern_check(in, size, pattern_of(job->rank, size + 1));
	MPI_Barrier(MPI_COMM_WORLD);
	free(in);
	free(out);
}

void part_windows(const struct job *job)
{
	void *exposed = allocate(job->largest);
	MPI_Win window;

	MPI_Win_create(exposed, job->largest, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
	for (size_t size = 1; size < job->largest; size *= 8) {
		put_between_fences(job, window, exposed, size);
		put_and_get_under_lock(job, window, size);
	}
	MPI_Win_free(&window);
	free(exposed);
}

static void put_to_attached_memory(const struct job *job)
{
	int64_t *word = allocate(sizeof(*word)), rank = job->rank, seen, unset = 0;
	MPI_Aint own, next;
	MPI_Win window;

	MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window);
	MPI_Win_attach(window, word, sizeof(*word));
	MPI_Get_address(word, &own);
	MPI_Sendrecv(&own, 1, MPI_AINT, job->previous, 0, &next, 1, MPI_AINT, job->next, 0,
		     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	MPI_Win_fence(0, window);
	MPI_Put(&rank, 1, MPI_INT64_T, job->next, next, 1, MPI_INT64_T, window);
	MPI_Win_fence(0, window);
	MPI_Compare_and_swap(&unset, &unset, &seen, MPI_INT64_T, job->rank, own, window);
	MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
	check_equal(seen, job->previous);
	MPI_Win_detach(window, word);
	MPI_Win_free(&window);
	free(word);
}

/* The kinds of window that the other parts do not make. Open MPI has several components for them.
 */
void part_window_kinds(const struct job *job)
{
	const size_t size = 64 * KIB;
	MPI_Comm host;
	MPI_Win window;
	MPI_Aint first_size;
	void *exposed, *first;
	int unit, leader = job->rank;

	put_to_attached_memory(job);
	MPI_Win_allocate(size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &exposed, &window);
	put_between_fences(job, window, exposed, size);
	MPI_Win_free(&window);

	MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
	MPI_Bcast(&leader, 1, MPI_INT, 0, host);
	MPI_Win_allocate_shared(size, 1, MPI_INFO_NULL, host, &exposed, &window);
	MPI_Win_fence(0, window);
	pattern_fill(exposed, size, pattern_of(job->rank, 0), 0);
	MPI_Win_fence(0, window);
	MPI_Win_shared_query(window, 0, &first_size, &unit, &first);
	pattern_check(first, size, pattern_of(leader, 0));
	MPI_Win_free(&window);
	MPI_Comm_free(&host);
}

static int64_t fetch(MPI_Win window, int word, MPI_Op op, int64_t operand)
{
	int64_t old;

	MPI_Fetch_and_op(&operand, &old, MPI_INT64_T, 0, word, op, window);
	MPI_Win_flush(0, window);
	return old;
}

/* Each ticket must be drawn exactly once. */
static void draw_tickets(const struct job *job)
{
	int count = ROUNDS * job->ranks, *drawn = allocate(count * sizeof(*drawn));
	int64_t *next = allocate(sizeof(*next));
	MPI_Info hints;
	MPI_Win window;

	/* Without both hints MPICH emulates atomics with messages. */
	MPI_Info_create(&hints);
	MPI_Info_set(hints, "disable_shm_accumulate", "true");
	MPI_Info_set(hints, "which_accumulate_ops", "sum");
	MPI_Win_create(next, sizeof(*next), sizeof(*next), hints, MPI_COMM_WORLD, &window);
	MPI_Info_free(&hints);
	MPI_Win_lock_all(0, window);
	for (int i = 0; i < ROUNDS; i++) {
		int64_t ticket = fetch(window, 0, MPI_SUM, 1);

		check(ticket >= 0 && ticket < count);
		drawn[ticket]++;
	}
	MPI_Win_unlock_all(window);
	MPI_Win_free(&window);

	MPI_Allreduce(MPI_IN_PLACE, drawn, count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	for (int i = 0; i < count; i++)
		check(drawn[i] == 1);
	free(next);
	free(drawn);
}

/* A lock made of compare-and-swap guards an increment that is not atomic in itself. */
static void increment_under_lock(const struct job *job, MPI_Win window)
{
	const int64_t unheld = 0, mine = job->rank + 1;
	int64_t holder;

	do {
		MPI_Compare_and_swap(&mine, &unheld, &holder, MPI_INT64_T, 0, LOCK, window);
		MPI_Win_flush(0, window);
	} while (holder != unheld);
	fetch(window, GUARDED, MPI_REPLACE, fetch(window, GUARDED, MPI_NO_OP, 0) + 1);
	MPI_Compare_and_swap(&unheld, &mine, &holder, MPI_INT64_T, 0, LOCK, window);
	MPI_Win_flush(0, window);
	check(holder == mine);
}

static void accumulate(const struct job *job, MPI_Win window)
{
	int64_t terms[SUM_COUNT], sums[SUM_COUNT];

	for (int i = 0; i < SUM_COUNT; i++)
		terms[i] = (int64_t)i * (job->rank + 1);
	for (int to = 0; to < job->ranks; to++)
		MPI_Accumulate(terms, SUM_COUNT, MPI_INT64_T, to, SUMS, SUM_COUNT, MPI_INT64_T,
			       MPI_SUM, window);
	MPI_Win_flush_all(window);
	MPI_Barrier(MPI_COMM_WORLD);
	MPI_Get_accumulate(terms, SUM_COUNT, MPI_INT64_T, sums, SUM_COUNT, MPI_INT64_T, job->next,
			   SUMS, SUM_COUNT, MPI_INT64_T, MPI_NO_OP, window);
	MPI_Win_flush(job->next, window);
	for (int i = 0; i < SUM_COUNT; i++)
		check(sums[i] == (int64_t)i * job->ranks * (job->ranks + 1) / 2);
}

void part_atomics(const struct job *job)
{
	int64_t *words = allocate(WORD_COUNT * sizeof(*words));
	MPI_Win window;

	draw_tickets(job);
	MPI_Win_create(words, WORD_COUNT * sizeof(*words), sizeof(*words), MPI_INFO_NULL,
		       MPI_COMM_WORLD, &window);
	MPI_Win_lock_all(0, window);
	/* On one host, Open MPI 4.1 crashes in a compare-and-swap on the caller's own window. */
	if (job->rank != 0)
		increment_under_lock(job, window);
	MPI_Barrier(MPI_COMM_WORLD);
	check(fetch(window, GUARDED, MPI_NO_OP, 0) == job->ranks - 1);
	accumulate(job, window);
	MPI_Win_unlock_all(window);
	MPI_Win_free(&window);
	free(words);
}
