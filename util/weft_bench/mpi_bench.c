/*
 * The report's measurements under MPI.
 * usage: mpi_bench MILLISECONDS SIZE...
 * On two ranks it prints "latency SIZE MICROSECONDS" for each size, then "rate 8
 * MILLIONS_A_SECOND". On more it prints "exchange SIZE MICROSECONDS": the time in which all trade
 * with both neighbours.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "system.h"

enum {
	WINDOW = 64,
	SMALL = 8,
	BATCHES = 7,
	LEAST_EXCHANGES = 16,
	MOST_SIZE = 16 << 20,
	MOST_MILLISECONDS = 3600 * 1000,
};

static int rank, ranks;
static char *outgoing, *incoming;

static _Noreturn void fail(const char *reason)
{
	fprintf(stderr, "mpi_bench: %s\n", reason);
	MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
	exit(EXIT_FAILURE);
}

static int parse(const char *text, long most)
{
	char *end;
	long value = strtol(text, &end, 10);

	if (*end || value < 1 || value > most)
		fail("an argument is not a whole number, or is out of range");
	return (int)value;
}

static void ping_pong(int size)
{
	if (!rank)
		MPI_Send(outgoing, size, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
	MPI_Recv(incoming, size, MPI_BYTE, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	if (rank)
		MPI_Send(outgoing, size, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
}

/* The receiver's reply says that it has the last window, and receives posted for this one. */
static void window(int size)
{
	static MPI_Status statuses[WINDOW];
	MPI_Request requests[WINDOW];

	if (!rank)
		MPI_Recv(NULL, 0, MPI_BYTE, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	for (int i = 0; i < WINDOW; i++) {
		if (rank)
			MPI_Irecv(incoming + (size_t)i * size, size, MPI_BYTE, 0, 0, MPI_COMM_WORLD,
				  &requests[i]);
		else
			MPI_Isend(outgoing, size, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &requests[i]);
	}
	if (rank)
		MPI_Send(NULL, 0, MPI_BYTE, 0, 1, MPI_COMM_WORLD);
	MPI_Waitall(WINDOW, requests, statuses);
}

/* Returns rank 0's seconds for one repetition, on both ranks. */
static double run_batch(void (*repetition)(int), int size, long count)
{
	double start = now(), seconds;

	for (long i = 0; i < count; i++)
		repetition(size);
	seconds = (now() - start) / (double)count;
	MPI_Bcast(&seconds, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
	return seconds;
}

static double measure(void (*repetition)(int), int size, double seconds)
{
	double samples[BATCHES];
	long count = 1;

	memset(outgoing, size % 251 + 1, size);
	memset(incoming, 0, size);
	run_batch(repetition, size, 1);
	while (run_batch(repetition, size, count) * (double)count < seconds / BATCHES / 2)
		count *= 2;
	for (int i = 0; i < BATCHES; i++)
		samples[i] = run_batch(repetition, size, count);
	if (rank && memcmp(incoming, outgoing, size) != 0)
		fail("a message arrived altered");
	return median(samples, BATCHES);
}

/* The ranks form a ring, and each trades a message with both its neighbours. */
static void exchange(int size)
{
	int neighbours[] = { (rank + 1) % ranks, (rank + ranks - 1) % ranks };
	MPI_Request requests[4];
	MPI_Status statuses[4];

	for (int i = 0; i < 2; i++)
		MPI_Irecv(incoming + (size_t)i * size, size, MPI_BYTE, neighbours[i], 0,
			  MPI_COMM_WORLD, &requests[i]);
	for (int i = 0; i < 2; i++)
		MPI_Isend(outgoing, size, MPI_BYTE, neighbours[i], 0, MPI_COMM_WORLD,
			  &requests[2 + i]);
	MPI_Waitall(4, requests, statuses);
}

/*
 * Returns the mean of one long batch. Ranks that share a processor advance in bursts, so the median
 * of short batches would leave out the time that they wait for it.
 */
static double measure_exchange(int size, double seconds)
{
	long count = LEAST_EXCHANGES;
	double each;

	memset(outgoing, size % 251 + 1, size);
	memset(incoming, 0, 2 * (size_t)size);
	run_batch(exchange, size, 2);
	while ((each = run_batch(exchange, size, count)) * (double)count < seconds)
		count *= 2;
	if (memcmp(incoming, outgoing, size) != 0 || memcmp(incoming + size, outgoing, size) != 0)
		fail("a message arrived altered");
	return each;
}

static void print_figure(const char *name, int size, double value)
{
	if (!rank)
		printf("%s %d %g\n", name, size, value);
}

int main(int argc, char **argv)
{
	double seconds;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	if (ranks < 2 || argc < 2)
		fail("usage, on two or more ranks: mpi_bench MILLISECONDS SIZE...");
	seconds = parse(argv[1], MOST_MILLISECONDS) / 1e3;
	outgoing = malloc(MOST_SIZE);
	incoming = malloc(2 * (size_t)MOST_SIZE);
	if (!outgoing || !incoming)
		fail("out of memory");
	for (int i = 2; i < argc; i++) {
		int size = parse(argv[i], MOST_SIZE);

		if (ranks == 2)
			print_figure("latency", size, measure(ping_pong, size, seconds) / 2 * 1e6);
		else
			print_figure("exchange", size, measure_exchange(size, seconds) * 1e6);
	}
	if (ranks == 2)
		print_figure("rate", SMALL, WINDOW / measure(window, SMALL, seconds) / 1e6);
	free(outgoing);
	free(incoming);
	return MPI_Finalize();
}
