#include "usage.h"

#include <dirent.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "support/check.h"

static size_t read_kilobytes(const char *path, const char *label)
{
	FILE *file = fopen(path, "re");
	char line[256];

	require(file, "cannot open %s", path);
	while (fgets(line, sizeof(line), file)) {
		if (!strncmp(line, label, strlen(label))) {
			fclose(file);
			return strtoull(line + strlen(label), NULL, 10) * KIB;
		}
	}
	fail("%s has no %s", path, label);
}

static unsigned count_entries(const char *path)
{
	DIR *directory = opendir(path);
	const struct dirent *entry;
	unsigned count = 0;

	require(directory, "cannot open %s", path);
	while ((entry = readdir(directory)))
		count += entry->d_name[0] != '.';
	closedir(directory);
	return count;
}

static unsigned count_lines(const char *path, const char *text)
{
	FILE *file = fopen(path, "re");
	unsigned count = 0;
	char line[512];

	require(file, "cannot open %s", path);
	while (fgets(line, sizeof(line), file))
		count += strstr(line, text) != NULL;
	fclose(file);
	return count;
}

struct usage usage_of(pid_t process)
{
	char status[64], descriptors[64], maps[64];
	struct timespec time;
	clockid_t clock;

	snprintf(status, sizeof(status), "/proc/%d/status", process);
	snprintf(descriptors, sizeof(descriptors), "/proc/%d/fd", process);
	snprintf(maps, sizeof(maps), "/proc/%d/maps", process);
	check(clock_getcpuclockid(process, &clock) == 0);
	must_system(clock_gettime(clock, &time));
	return (struct usage){
		.resident = read_kilobytes(status, "VmRSS:"),
		.pinned = read_kilobytes(status, "VmPin:"),
		.descriptors = count_entries(descriptors),
		.device_queues = count_lines(maps, "/infiniband/uverbs"),
		.processor = (double)time.tv_sec + (double)time.tv_nsec / 1e9,
	};
}

bool usage_is_distorted(void)
{
	return dlsym(RTLD_DEFAULT, "__asan_init") || dlsym(RTLD_DEFAULT, "__tsan_init");
}
