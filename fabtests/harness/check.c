#include "check.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <rdma/fi_errno.h>

void fail_at(const char *file, int line, const char *format, ...)
{
	va_list arguments;

	fprintf(stderr, "%s:%d: ", file, line);
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fputc('\n', stderr);
	exit(EXIT_FAILURE);
}

void skip(const char *reason)
{
	dprintf(STDOUT_FILENO, "%s\n", reason);
	exit(EXIT_SKIP);
}

void check_fabric(const char *file, int line, const char *call, long result)
{
	if (result < 0)
		fail_at(file, line, "%s: %s", call, fi_strerror((int)-result));
}

void check_system(const char *file, int line, const char *call, long result)
{
	if (result < 0)
		fail_at(file, line, "%s: %s", call, strerror(errno));
}

void note(const char *format, ...)
{
	char text[512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	dprintf(STDOUT_FILENO, "#   %s\n", text);
}

double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

void nap(double seconds)
{
	struct timespec left = { .tv_sec = (time_t)seconds };

	if (seconds <= 0)
		return;
	left.tv_nsec = (long)((seconds - (double)left.tv_sec) * 1e9);
	while (nanosleep(&left, &left) && errno == EINTR)
		continue;
}

double chance(void)
{
	static pid_t seeded_in;

	if (seeded_in != getpid()) {
		seeded_in = getpid();
		srand48(seeded_in);
	}
	return drand48();
}

const char *provider_name(void)
{
	static char name[64];

	if (!*name)
		snprintf(name, sizeof(name), "%s", getenv("FI_PROVIDER") ?: "tcp;ofi_weft");
	return name;
}

const char *core_name(void)
{
	static char core[32];

	snprintf(core, sizeof(core), "%.*s", (int)strcspn(provider_name(), ";"), provider_name());
	return core;
}

bool over_sockets(void)
{
	return strcmp(core_name(), "verbs") != 0;
}
