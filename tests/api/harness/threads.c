#include "threads.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "backend.h"

struct thread threads[THREADS];

static void *thread_run(void *argument)
{
	struct thread *thread = argument;

	thread->id = gettid();
	thread->work(thread->index);
	thread->done = true;
	return NULL;
}

void start_thread(size_t index, void (*work)(size_t index))
{
	threads[index] = (struct thread){ .index = index, .work = work };
	must(pthread_create(&threads[index].thread, NULL, thread_run, &threads[index]));
}

void finish_thread(size_t index)
{
	await(threads[index].done);
	must(pthread_join(threads[index].thread, NULL));
}

void start_threads(void (*work)(size_t index))
{
	for (size_t i = 0; i < THREADS; i++)
		start_thread(i, work);
}

void join_threads(void)
{
	for (size_t i = 0; i < THREADS; i++)
		must(pthread_join(threads[i].thread, NULL));
}

static bool is_asleep(const struct thread *thread)
{
	char path[64], line[256] = "";
	FILE *file;

	if (!thread->id)
		return false;
	snprintf(path, sizeof(path), "/proc/self/task/%d/stat", thread->id);
	file = fopen(path, "r");
	check(file && fgets(line, sizeof(line), file));
	fclose(file);
	return strstr(line, ") S ");
}

void await_sleep(size_t index)
{
	await(is_asleep(&threads[index]));
	backend_pause(MILLISECOND);
}

void start_sleepers(void (*work)(size_t index))
{
	start_threads(work);
	for (size_t i = 0; i < 3 * THREADS; i++)
		await_sleep(i % THREADS);
}

void check_all_wake(void)
{
	for (size_t i = 0; i < THREADS; i++)
		finish_thread(i);
}

void reap(struct fid_cq *cq)
{
	char detail[64];
	struct fi_cq_err_entry entry = { .err_data = detail, .err_data_size = sizeof(detail) };
	ssize_t count = fi_cq_read(cq, &entry, 1);
	struct request *request;

	if (count == -FI_EAVAIL)
		count = fi_cq_readerr(cq, &entry, 0);
	if (count == -FI_EAGAIN)
		return;
	check_equal(count, 1);
	request = entry.op_context;
	request->error = entry.err;
	check(!atomic_exchange(&request->done, true));
}
