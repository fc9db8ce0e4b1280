#include "fakes.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include <rdma/fi_errno.h>

#include "diag/log.h"
#include "util/os.h"

struct fakes fakes;
struct fi_provider weft_provider;

uint64_t next_random(void)
{
	static uint64_t state = 0x2545f4914f6cdd1dULL;

	state ^= state << 13;
	state ^= state >> 7;
	state ^= state << 17;
	return state;
}

void *weft_os_zalloc(size_t size)
{
	if (fakes.out_of_memory)
		return NULL;
	fakes.allocations++;
	fakes.live_blocks++;
	return calloc(1, size);
}

void *weft_os_alloc(size_t size)
{
	void *memory = weft_os_zalloc(size);

	return memory ? memset(memory, 0xa5, size) : NULL;
}

void weft_os_free(void *memory)
{
	fakes.live_blocks -= memory != NULL;
	free(memory);
}

void *weft_os_map(size_t size)
{
	if (fakes.out_of_memory)
		return NULL;
	fakes.allocations++;
	fakes.mapped_bytes += size;
	return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

void weft_os_keep_from_children(void *pages, size_t size)
{
}

void weft_os_unmap(void *pages, size_t size)
{
	fakes.mapped_bytes -= size;
	munmap(pages, size);
}

void fi_log(const struct fi_provider *prov, enum fi_log_level level, enum fi_log_subsys subsys,
	    const char *func, int line, const char *fmt, ...)
{
	va_list arguments;

	va_start(arguments, fmt);
	vsnprintf(fakes.last_line, sizeof(fakes.last_line), fmt, arguments);
	va_end(arguments);
	fakes.log_lines++;
}

int fi_param_define(const struct fi_provider *provider, const char *param_name,
		    enum fi_param_type type, const char *help_string_fmt, ...)
{
	snprintf(fakes.defined[fakes.definitions++], sizeof(*fakes.defined), "%s", param_name);
	return 0;
}

const char *fi_strerror(int errnum)
{
	return strerror(errnum);
}
