#include "system.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

void compute_for(double seconds)
{
	double end = now() + seconds;

	while (now() < end)
		continue;
}

static int compare_doubles(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

double median(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), compare_doubles);
	return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

/* From the top, because the first processor takes most interrupts. */
void choose_cpus(int cpus[2])
{
	cpu_set_t allowed;
	int found = 0;

	cpus[0] = cpus[1] = 0;
	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		return;
	for (int cpu = CPU_SETSIZE - 1; cpu >= 0 && found < 2; cpu--)
		if (CPU_ISSET(cpu, &allowed))
			cpus[found++] = cpu;
	if (found == 1)
		cpus[1] = cpus[0];
}

int pin_to_cpu(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	return sched_setaffinity(0, sizeof(set), &set);
}

static uint64_t read_memory_field(const char *path, const char *field)
{
	FILE *file = fopen(path, "re");
	uint64_t kibibytes = 0;
	char line[128];

	if (!file)
		return 0;
	while (fgets(line, sizeof(line), file))
		if (!strncmp(line, field, strlen(field)))
			kibibytes = strtoull(line + strlen(field), NULL, 10);
	fclose(file);
	return kibibytes * 1024;
}

/* smaps_rollup walks the page tables; the counters in statm lag behind. */
uint64_t resident_memory(void)
{
	return read_memory_field("/proc/self/smaps_rollup", "Rss:");
}

uint64_t available_memory(void)
{
	return read_memory_field("/proc/meminfo", "MemAvailable:");
}

void raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}
