#include "process.h"

#include <signal.h>
#include <stdlib.h>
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

char *read_whole(int descriptor)
{
	struct stat status;
	char *text;

	must_system(fstat(descriptor, &status));
	text = allocate(status.st_size + 1);
	must_system(pread(descriptor, text, status.st_size, 0));
	return text;
}
