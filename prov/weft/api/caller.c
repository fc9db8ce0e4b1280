#include "api/caller.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <string.h>

#include "util/macros.h"

/*
 * Stack frames to examine: enough for our own in a build without optimization, and for libfabric's
 * hooks.
 */
#define WEFT_CALLER_DEPTH 24

static const struct {
	const char *prefix;
	enum weft_caller caller;
} weft_libraries[] = {
	/* Open MPI 5 builds its components into its two libraries, unless told not to. */
	{ "libmpi", WEFT_CALLER_MPI },
	{ "libopen-pal", WEFT_CALLER_OPEN_MPI_BTL },
	{ "mca_mtl_ofi", WEFT_CALLER_MPI },
	{ "mca_btl_ofi", WEFT_CALLER_OPEN_MPI_BTL },
};

static bool weft_file_begins(const char *path, const char *prefix)
{
	const char *slash = strrchr(path, '/');

	return !strncmp(slash ? slash + 1 : path, prefix, strlen(prefix));
}

/*
 * Libraries to skip in a backtrace: libfabric and its plug-ins only forward the call, and a
 * sanitizer's library wraps backtrace itself.
 */
static bool weft_file_passes_calls_on(const char *path)
{
	return weft_file_begins(path, "libfabric.") || strstr(path, "-fi.so") ||
	       strstr(path, "san.so");
}

enum weft_caller weft_caller_find(void)
{
	void *frames[WEFT_CALLER_DEPTH];
	int count = backtrace(frames, WEFT_CALLER_DEPTH);
	Dl_info object;

	for (int depth = 0; depth < count; depth++) {
		if (!dladdr(frames[depth], &object) || !object.dli_fname)
			break;
		if (weft_file_passes_calls_on(object.dli_fname))
			continue;
		for (size_t i = 0; i < weft_count(weft_libraries); i++) {
			if (weft_file_begins(object.dli_fname, weft_libraries[i].prefix))
				return weft_libraries[i].caller;
		}
		break;
	}
	return WEFT_CALLER_PROGRAM;
}
