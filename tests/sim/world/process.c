#include "world/process.h"

#include <stdarg.h>
#include <stdio.h>

struct sim_process *sim_current;

struct sim_process *sim_process_open(struct sim_host *host, const char *name, ...)
{
	struct sim_process *process = sim_keep(sizeof(*process));
	va_list arguments;

	va_start(arguments, name);
	vsnprintf(process->name, sizeof(process->name), name, arguments);
	va_end(arguments);
	process->host = host;
	return process;
}

void sim_process_check_empty(const struct sim_process *process)
{
	require(!process->blocks, "%s leaks %zu bytes in %zu blocks", process->name, process->bytes,
		process->blocks);
	require(!process->core_objects, "%s leaks %zu objects of the core", process->name,
		process->core_objects);
	require(!process->threads, "%s leaks %zu threads", process->name, process->threads);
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
