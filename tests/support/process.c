#include "process.h"

#include <dirent.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "check.h"
#include "random.h"

pid_t fork_dependent(void)
{
	pid_t parent = getpid(), child = fork();

	must_system(child);
	if (child)
		return child;
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent)
		_exit(EXIT_FAILURE);
	random_seed(getpid());
	return 0;
}

void *allocate_shared(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	check(memory != MAP_FAILED);
	return memory;
}

char *read_whole(int descriptor)
{
	struct stat status;
	char *text;

	must_system(fstat(descriptor, &status));
	text = allocate(status.st_size + 1);
	must_system(pread(descriptor, text, status.st_size, 0));
	return text;
}

size_t count_descriptors(const char *kind)
{
	DIR *directory = opendir("/proc/self/fd");
	size_t count = 0;

	check(directory);
	for (const struct dirent *entry; (entry = readdir(directory));) {
		char target[64] = "";

		if (readlinkat(dirfd(directory), entry->d_name, target, sizeof(target) - 1) > 0)
			count += !strncmp(target, kind, strlen(kind));
	}
	closedir(directory);
	return count;
}
