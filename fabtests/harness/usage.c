#include "usage.h"

#include <ctype.h>
#include <dirent.h>
#include <dlfcn.h>
#include <glob.h>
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

/* Each mapping has a line that begins with its address, and then lines that begin with a label. */
static void add_mappings(struct usage *usage, pid_t process)
{
	bool is_providers = false;
	char line[512];
	FILE *file;

	snprintf(line, sizeof(line), "/proc/%d/smaps", process);
	file = fopen(line, "re");
	check(file);
	while (fgets(line, sizeof(line), file)) {
		if (!isupper((unsigned char)*line)) {
			is_providers = strstr(line, " /memfd:ofi_weft ");
			usage->shared_mappings += is_providers;
			usage->device_queues += strstr(line, "/infiniband/uverbs") != NULL;
			usage->named_shared_files += strstr(line, " rw-s ") && strchr(line, '/') &&
						     !strstr(line, "(deleted)") &&
						     !strstr(line, "/infiniband/");
		} else if (is_providers && !strncmp(line, "Rss:", strlen("Rss:"))) {
			usage->shared_resident += strtoull(line + strlen("Rss:"), NULL, 10) * KIB;
		}
	}
	fclose(file);
}

static void add_thread(struct usage *usage, const char *status)
{
	FILE *file = fopen(status, "re");
	char line[256];

	/* The thread may just have ended. */
	if (!file)
		return;
	while (fgets(line, sizeof(line), file)) {
		usage->running_threads += !strncmp(line, "State:\tR", strlen("State:\tR"));
		if (strstr(line, "voluntary_ctxt_switches:"))
			usage->context_switches += strtoull(strchr(line, ':') + 1, NULL, 10);
	}
	fclose(file);
}

static void add_threads(struct usage *usage, pid_t process)
{
	char pattern[64];
	glob_t threads;

	snprintf(pattern, sizeof(pattern), "/proc/%d/task/*/status", process);
	check(glob(pattern, 0, NULL, &threads) == 0);
	for (size_t i = 0; i < threads.gl_pathc; i++)
		add_thread(usage, threads.gl_pathv[i]);
	globfree(&threads);
}

struct usage usage_of(pid_t process)
{
	char status[64], descriptors[64];
	struct usage usage;
	struct timespec time;
	clockid_t clock;

	snprintf(status, sizeof(status), "/proc/%d/status", process);
	snprintf(descriptors, sizeof(descriptors), "/proc/%d/fd", process);
	check(clock_getcpuclockid(process, &clock) == 0);
	must_system(clock_gettime(clock, &time));
	usage = (struct usage){
		.mapped = read_kilobytes(status, "VmSize:"),
		.resident = read_kilobytes(status, "VmRSS:"),
		.pinned = read_kilobytes(status, "VmPin:"),
		.descriptors = count_entries(descriptors),
		.processor = (double)time.tv_sec + (double)time.tv_nsec / 1e9,
	};
	add_mappings(&usage, process);
	add_threads(&usage, process);
	return usage;
}

bool usage_is_distorted(void)
{
	return dlsym(RTLD_DEFAULT, "__asan_init") || dlsym(RTLD_DEFAULT, "__tsan_init");
}
