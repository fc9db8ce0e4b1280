/* Reaches the plug-in through libfabric, over the core that FI_PROVIDER names. */
#include "backend.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <rdma/fi_ext.h>

#include "support/clock.h"
#include "support/environment.h"
#include "support/fixture.h"

/* Ends a test that hangs inside a call, where no deadline of ours is looked at. */
#define WATCHDOG_SECONDS 200

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static char log_lines[256][1024];
static size_t log_count;

static int log_enabled(const struct fi_provider *source, enum fi_log_level level,
		       enum fi_log_subsys subsystem, uint64_t flags)
{
	return level == FI_LOG_WARN && !strcmp(source->name, "ofi_weft");
}

static int log_ready(const struct fi_provider *source, enum fi_log_level level,
		     enum fi_log_subsys subsystem, uint64_t flags, uint64_t *showtime)
{
	return log_enabled(source, level, subsystem, flags);
}

static void log_line(const struct fi_provider *source, enum fi_log_level level,
		     enum fi_log_subsys subsystem, const char *function, int line, const char *text)
{
	fprintf(stderr, "%s: %s: %s", source->name, function, text);
	if (strcmp(source->name, "ofi_weft"))
		return;
	pthread_mutex_lock(&log_lock);
	if (log_count < COUNT_OF(log_lines))
		snprintf(log_lines[log_count++], sizeof(log_lines[0]), "%s", text);
	pthread_mutex_unlock(&log_lock);
}

static void capture_log(void)
{
	static struct fi_ops_log ops = { .enabled = log_enabled,
					 .ready = log_ready,
					 .log = log_line };
	static struct fid_logging logging = { .ops = &ops };

	must(fi_import_log(TEST_API, 0, &logging));
}

void backend_start(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, capture_log);
	alarm(WATCHDOG_SECONDS);
}

void backend_finish(void)
{
	pthread_mutex_lock(&log_lock);
	log_count = 0;
	pthread_mutex_unlock(&log_lock);
}

bool backend_has(enum backend_feature feature)
{
	switch (feature) {
	case BACKEND_IPV6:
		return over_sockets() && has_ipv6_loopback();
	case BACKEND_SIMULATED:
		return false;
	case BACKEND_SPEED:
		return over_sockets();
	default:
		return true;
	}
}

const char *backend_address(void)
{
	return local_address();
}

uint64_t backend_now(void)
{
	return (uint64_t)(now() * SECOND);
}

void backend_idle(unsigned rounds)
{
	/* On a busy machine a yield gives a whole time slice away, and a short sleep does not. */
	if (rounds > 20)
		backend_pause(rounds > 500 ? MILLISECOND : MILLISECOND / 50);
}

void backend_pause(uint64_t nanoseconds)
{
	nap((double)nanoseconds / SECOND);
}

unsigned backend_log(const char *text)
{
	unsigned count = 0;

	pthread_mutex_lock(&log_lock);
	for (size_t i = 0; i < log_count; i++)
		count += strstr(log_lines[i], text) != NULL;
	pthread_mutex_unlock(&log_lock);
	return count;
}
