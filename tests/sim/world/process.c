#include "world/process.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>

/* Above every real process id. */
#define FIRST_PID (1 << 23)
#define USER 1000
#define DESCRIPTOR_LIMIT (1 << 20)

struct sim_process *sim_current, *sim_newest_process;

struct sim_process *sim_process_open(struct sim_host *host, const char *name, ...)
{
	struct sim_process *process = sim_keep(sizeof(*process));
	va_list arguments;

	va_start(arguments, name);
	vsnprintf(process->name, sizeof(process->name), name, arguments);
	va_end(arguments);
	process->host = host;
	process->user = USER;
	process->descriptor_limit = DESCRIPTOR_LIMIT;
	process->queue_pair_limit = process->lock_limit = SIZE_MAX;
	process->previous = sim_newest_process;
	process->pid = process->previous ? process->previous->pid + 1 : FIRST_PID;
	return sim_newest_process = process;
}

struct sim_process *sim_process_find(pid_t pid)
{
	struct sim_process *process = sim_newest_process;

	while (process && process->pid != pid)
		process = process->previous;
	return process;
}

void sim_process_check_empty(const struct sim_process *process)
{
	require(!process->blocks, "%s leaks %zu bytes in %zu blocks", process->name, process->bytes,
		process->blocks);
	require(!process->core_objects, "%s leaks %zu objects of the core", process->name,
		process->core_objects);
	require(!process->locked && !process->counted_as_pinned,
		"%s leaks %zu locked bytes, and counts %zu", process->name, process->locked,
		process->counted_as_pinned);
	require(!process->threads, "%s leaks %zu threads", process->name, process->threads);
	require(!process->descriptors && !process->mappings,
		"%s leaks %zu descriptors and %zu shared mappings", process->name,
		process->descriptors, process->mappings);
}

bool sim_process_request(const char *what)
{
	struct sim_process *process = sim_current;

	if (++process->requests != process->failing_request &&
	    !random_permille(process->denial_rate) && process->out_of_memory_until <= sim_now)
		return true;
	sim_trace("is denied %s", what);
	process->denials++;
	return false;
}

static bool has_room(size_t used, size_t limit, const char *what)
{
	if (used < limit)
		return true;
	sim_trace("is out of %s", what);
	sim_current->shortages++;
	return false;
}

bool sim_process_has_descriptor(void)
{
	const struct sim_process *process = sim_current;

	return has_room(process->descriptors_taken + process->descriptors + process->sockets,
			process->descriptor_limit, "descriptors");
}

bool sim_process_has_queue_pair(void)
{
	return has_room(sim_current->queue_pairs, sim_current->queue_pair_limit, "queue pairs");
}

bool sim_process_lock(size_t bytes)
{
	if (!has_room(sim_current->locked + bytes - 1, sim_current->lock_limit, "locked memory"))
		return false;
	sim_current->locked += bytes;
	return true;
}

void sim_process_add_connection(void)
{
	struct sim_process *process = sim_current;

	process->connections++;
	process->most_connections = MAX(process->most_connections, process->connections);
	require(!process->budget || process->connections <= process->budget,
		"has %zu connections, with a budget of %zu", process->connections, process->budget);
}
