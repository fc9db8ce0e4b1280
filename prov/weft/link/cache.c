#include "link/cache.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/*
 * libfabric's default monitor hooks brk. UCX, merely by being loaded, replaces sbrk with a version
 * that never calls it, and an MPI that was built for both libraries loads both.
 */
bool weft_cache_misses_heap(void)
{
	const char *monitor = getenv("FI_MR_CACHE_MONITOR");
	void *ucx;

	if (monitor && *monitor && strcmp(monitor, "memhooks") != 0)
		return false;
	ucx = dlopen("libucm.so.0", RTLD_LAZY | RTLD_NOLOAD);
	if (ucx)
		dlclose(ucx);
	return ucx;
}

uint64_t weft_cache_flags(const void *address)
{
	return (uintptr_t)address < (uintptr_t)syscall(SYS_brk, 0) ? WEFT_MR_NOCACHE : 0;
}
